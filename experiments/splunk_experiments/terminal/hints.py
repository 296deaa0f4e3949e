"""A hint, in words for the person at the terminal."""

import numpy as np

from splunk_agents import load_bot
from splunk_agents.judges import Judge, best_actions
from splunk_env.game import Game
from splunk_env.narration import card_in_words
from splunk_env.records import action_letters
from splunk_env.view import GameView, View
from splunk_experiments.analysis.judging import action_name
from splunk_experiments.analysis.known_cards import CardLocation, deciding_cards, known_cards

_ORDINALS = ("next", "second", "third", "fourth")  # One for each card down to `STOCK_DEPTH`.


def hint(game: Game, judge: Judge | None) -> str:
    """Advice for the player to act. Without a judge, it is the move of the `search` bot."""
    if judge is None:
        return _hint_from_search(game)
    view = game.view(view=judge.view)
    batch = View.of([view])
    chances = judge.win_chances(batch)
    (best,) = best_actions(chances, batch)
    chance_by_key = "  ".join(
        f"[{key}] {chance:.1%}"
        for key, chance in zip(action_letters(game.rules), chances[0], strict=True)
        if not np.isnan(chance)
    )
    lines = [f"Hint: {action_name(best, game.rules)}. Win chances: {chance_by_key}"]
    if known_cards(view):
        lines.append(_reason_from_memory(game, view, best, judge))
    return "\n".join(lines)


def _hint_from_search(game: Game) -> str:
    view = View.of([game.view(view="recall")])
    (best,) = load_bot("search", game.rules).act(view, np.random.default_rng(0))
    return f"Hint: {action_name(best, game.rules)}, from looking a few turns ahead."


def _reason_from_memory(game: Game, view: GameView, best: int, judge: Judge) -> str:
    """Name the known cards that make `best` the best move or, failing that, the nearest two."""
    if deciding := deciding_cards(view, best, judge):
        return f"What decides it: {_cards_in_words(deciding, game)}."
    return f"No single card decides it, but {_cards_in_words(known_cards(view)[:2], game)}."


def _cards_in_words(locations: list[CardLocation], game: Game) -> str:
    *others, last = (_card_in_words(location, game) for location in locations)
    return f"{', '.join(others)} and {last}" if others else last


def _card_in_words(location: CardLocation, game: Game) -> str:
    if location.pile == "bases":
        stack = location.offset
        return f"the base of stack {stack} is {card_in_words(game.stacks[stack][0])}"
    if location.pile == "stock":
        owner = "your"
        stock = game.stocks[game.player]
    else:
        owner = "their"
        stock = game.stocks[1 - game.player]
    return f"{owner} {_ORDINALS[location.offset]} card is {card_in_words(stock[location.offset])}"
