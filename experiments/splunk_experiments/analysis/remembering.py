"""What a judge owes to its memory, found by asking it again with cards forgotten."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from splunk_agents.judges import Judge
from splunk_env.recall import UNSEEN, GameRecall
from splunk_env.records import Record
from splunk_env.view import GameView, View
from splunk_experiments.analysis.accounts import Mistake, worst_mistakes
from splunk_experiments.analysis.judging import Judgement, decisions_of

_NEAR = 4  # cards of each stock that a hint may name
_MOST_NAMED = 3


class Place(NamedTuple):
    """Where a card lies face down: in `"stock"`, `"opponent_stock"` or `"bases"`, and how far."""

    pile: str
    at: int


@dataclass(frozen=True)
class Share:
    """A part of the win chance that a player lost in one game, and its costliest moves."""

    loss: float
    worst: tuple[Mistake, ...]


def split_loss(record: Record, seat: int, judge: Judge, line: int = 1) -> tuple[Share, Share]:
    """What `seat` lost by mistakes that the table showed, and what remembering would have gained.

    The first is as much of each move's loss as the judge still sees with every face-down card
    forgotten. The second is the rest.
    """
    seats, views, actions = decisions_of(record, "recall")
    mine = np.flatnonzero(seats == seat)
    knowing = Judgement.of(View.of(views)[mine], actions[mine], judge)
    faults = np.flatnonzero(knowing.losses)
    knowing = knowing[faults]
    tables = View.of([keeping(view, ()) for view in knowing.view]) if len(faults) else knowing.view
    looking = Judgement.of(tables, knowing.actions, judge)
    shown = np.minimum(looking.losses, knowing.losses)

    def share(verdict: Judgement) -> Share:
        return Share(float(verdict.losses.sum()), tuple(worst_mistakes(verdict, seat, line, 2)))

    rest = knowing.losses - shown
    return share(replace(looking, losses=shown)), share(replace(knowing, losses=rest))


def known_places(view: GameView) -> list[Place]:
    """The face-down cards that `view` knows and that will soon matter, the nearest first."""
    recall = view.recall
    bases = range(view.rules.stacks if view.rules.bases == "down" else 0)
    places = [Place(pile, at) for at in range(_NEAR) for pile in ("stock", "opponent_stock")]
    places[2:2] = [Place("bases", stack) for stack in bases]
    cards = (getattr(recall, pile, ())[at : at + 1] for pile, at in places)
    return [place for place, card in zip(places, cards, strict=True) if card not in ((), (UNSEEN,))]


def deciding_places(view: GameView, action: int, judge: Judge) -> list[Place]:
    """The few known cards without any one of which `action` loses over half its lead.

    Deeper cards are forgotten throughout, since a lone forgotten card could be worked out.
    """
    places = known_places(view)
    views = [keeping(view, set(places) - {place}) for place in [None, *places]]
    chances = judge.win_chances(View.of(views))
    lead, *leads = chances[:, action] - np.nanmax(np.delete(chances, action, axis=1), axis=1)
    needed = [at for at in np.argsort(leads, kind="stable") if lead > max(2 * leads[at], 0)]
    return [places[at] for at in sorted(needed[:_MOST_NAMED])]


def keeping(view: GameView, places: Collection[Place]) -> GameView:
    """The recall view of someone who remembers no face-down cards but those at `places`."""
    assert view.recall is not None

    def kept(pile: str) -> list[int]:
        cards = enumerate(getattr(view.recall, pile))
        return [card if (pile, at) in places else UNSEEN for at, card in cards]

    stacks = view.recall.stacks
    if view.rules.bases == "down":
        stacks = tuple(s and (base, *s[1:]) for base, s in zip(kept("bases"), stacks, strict=True))
    recall = GameRecall.of(view.rules, kept("stock"), kept("opponent_stock"), stacks)
    return replace(view, recall=recall)
