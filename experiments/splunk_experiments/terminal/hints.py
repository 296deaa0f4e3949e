"""A hint, in words for the person at the terminal."""

import numpy as np

from splunk_agents import load_bot
from splunk_agents.judges import Judge, best_actions
from splunk_env.game import Game
from splunk_env.narration import card_in_words
from splunk_env.records import action_letters
from splunk_env.view import View
from splunk_experiments.analysis.judging import action_name
from splunk_experiments.analysis.remembering import Place, deciding_places, known_places

_ORDINALS = ("next", "second", "third", "fourth")


def hint(game: Game, judge: Judge | None) -> str:
    """Advice for whoever acts: the judge's or, without one, the search's."""
    rules, view = game.rules, View.of([game.view(view=judge.view if judge else "recall")])
    if judge is None:
        (best,) = load_bot("search", rules).act(view, np.random.default_rng(0))
        return f"Hint: {action_name(best, rules)}, from looking a few turns ahead."
    chances = judge.win_chances(view)
    (best,), each = best_actions(chances, view), zip(action_letters(rules), chances[0], strict=True)
    listed = "  ".join(f"[{key}] {chance:.1%}" for key, chance in each if not np.isnan(chance))
    advice = f"Hint: {action_name(best, rules)}. Win chances: {listed}"
    if not (known := known_places(view[0])):
        return advice
    if deciding := deciding_places(view[0], best, judge):
        return f"{advice}\nWhat decides it: {_cards_at(deciding, game)}."
    return f"{advice}\nNo single card decides it, but {_cards_at(known[:2], game)}."


def _cards_at(places: list[Place], game: Game) -> str:
    *others, last = (_card_at(place, game) for place in places)
    return f"{', '.join(others)} and {last}" if others else last


def _card_at(place: Place, game: Game) -> str:
    pile, at = place
    if pile == "bases":
        return f"the base of stack {at} is {card_in_words(game.stacks[at][0])}"
    whose, seat = ("your", game.player) if pile == "stock" else ("their", 1 - game.player)
    return f"{whose} {_ORDINALS[at]} card is {card_in_words(game.stocks[seat][at])}"
