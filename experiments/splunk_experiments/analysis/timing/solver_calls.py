"""When the solver calls: by a stack's total and height, and by the sizes of the stocks.

The *gain* of a call is the win chance after calling minus that after passing. It also depends on
the other stacks, so those are sampled from the solver's games against itself, and the gain is
averaged over the sample. A *situation* says how the remaining cards are split between the stocks.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splunk_agents.judges import Chances
from splunk_agents.solver.bot import TIE, Solver
from splunk_agents.solver.solved import Solution
from splunk_env.bots.protocol import Actions, Bot
from splunk_env.rules import Rules
from splunk_env.view import NO_CARD, PLACING, Ints, View
from splunk_experiments.analysis.judged_matches import ObservedBot
from splunk_experiments.matches.match import match

LEVEL_STOCKS = "level stocks"
"""The name of the situation in which both stocks have the same size."""

CallFrom = dict[int, int | None]
"""For each height, the lowest total that is worth calling, or `None` if none is."""

_SAMPLED_GAMES = 200
_SAMPLED_TURNS = 1000  # The turn cap of those games.
_SAMPLE_SIZE = 1000
_MAX_HEIGHTS = 12
_RARE_HEIGHT = 0.01  # The table ends once fewer stacks than this share are not yet over.
_LEADS_EACH_WAY = 3
_ENDGAME_CARDS = 4


@dataclass(frozen=True)
class CallsByHeight:
    """A bot that calls by a table of totals, and always calls a last card.

    Attributes:
        call_from: The total to call from at each height. Taller stacks use the last entry.
        shift: How many points later than that it calls.
        placer: The bot that places its cards.
        name: The bot's name.
    """

    call_from: Mapping[int, int | None]
    shift: int
    placer: Bot
    name: str

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        games = np.arange(len(view))
        totals = view.totals[games, view.pending]
        heights = view.heights[games, view.pending]
        calls = (totals >= self._thresholds(heights)) | (view.opponent_stock == 0)
        actions = np.where(calls, view.rules.call_action, view.rules.pass_action)
        placing = view.pending == PLACING
        if placing.any():
            actions[placing] = self.placer.act(view[placing], rng)
        return actions

    def _thresholds(self, heights: Ints) -> NDArray[np.float64]:
        """The total to call from at each of `heights`. `None` becomes NaN, which none reaches."""
        listed = sorted(self.call_from)
        thresholds = np.array([self.call_from[height] for height in listed], float) + self.shift
        rows = np.searchsorted(listed, heights).clip(max=len(listed) - 1)
        return np.take(thresholds, rows)


class _OtherStacks(NamedTuple):
    """N samples of the stacks beside the one that awaits a call. Both arrays are `[N, S - 1]`."""

    totals: Ints
    heights: Ints


class _Situation(NamedTuple):
    """One way to split the cards that are in the stocks.

    Attributes:
        name: Its name in the report.
        lead: By how many cards the caller's stock is the smaller, or `None` in an endgame.
        own_stock: The size of the caller's stock in each sample, `[N]`.
    """

    name: str
    lead: int | None
    own_stock: Ints


def call_gains(solved: Solution, rules: Rules, seed: int) -> pd.DataFrame:
    """Tabulate what a call gains over a pass.

    Returns:
        A row for each `situation` (with its `lead`), `height` and visible `total`. `gain` is the
        mean gain, and `share` is how often the gain is positive. `cut` marks the heights at which
        the solver cuts down every stack, so that its figures are rougher.
    """
    others = _sample_other_stacks(solved, rules, seed)
    # Where the opponent calls, a last card can still be called, so its owner's stock may be empty.
    min_opponent_stock = 1 if rules.caller == "placer" else 0
    rows = []
    for height, totals in _usual_stacks(solved):
        in_stocks = len(rules.pack) - height - others.heights.sum(axis=1)
        for situation in _situations(rules, in_stocks):
            opponent_stock = in_stocks - situation.own_stock
            possible = (situation.own_stock >= 1) & (opponent_stock >= min_opponent_stock)
            if not possible.any():
                continue
            for total in totals:
                view = _first_stack_awaits_call(
                    totals=np.insert(others.totals[possible], 0, total, axis=1),
                    heights=np.insert(others.heights[possible], 0, height, axis=1),
                    own_stock=situation.own_stock[possible],
                    opponent_stock=opponent_stock[possible],
                    rules=rules,
                )
                gains = _gains(solved, view)
                share = (gains > TIE).mean()
                rows.append((situation.name, situation.lead, height, total, gains.mean(), share))
    table = pd.DataFrame(rows, columns=["situation", "lead", "height", "total", "gain", "share"])
    max_height_kept = solved.model.tallest[-1]
    return table.astype({"lead": "Int64"}).assign(cut=table["height"] > max_height_kept)


def call_from_by_situation(gains: pd.DataFrame) -> dict[str, CallFrom]:
    """For each situation and height in a table of `call_gains`, the first total with a gain."""
    found: dict[str, CallFrom] = {}
    for row in gains.to_dict("records"):
        call_from = found.setdefault(row["situation"], {})
        if call_from.get(row["height"]) is None:
            call_from[row["height"]] = row["total"] if row["gain"] > TIE else None
    return found


def _gains(solved: Solution, view: View) -> Chances:
    chances = solved.win_chances(view)
    return chances[:, view.rules.call_action] - chances[:, view.rules.pass_action]


def _sample_other_stacks(solved: Solution, rules: Rules, seed: int) -> _OtherStacks:
    """Sample the other stacks at the moments when the solver, playing itself, may call."""
    shape = (-1, rules.stacks - 1)
    totals = [np.zeros((0, rules.stacks - 1), np.int32)]
    heights = [np.zeros((0, rules.stacks - 1), np.int32)]

    def keep_other_stacks(view: View, actions: Actions) -> None:
        view = view[view.pending != PLACING]
        is_other = np.arange(rules.stacks) != view.pending[:, None]
        totals.append(view.totals[is_other].reshape(shape))
        heights.append(view.heights[is_other].reshape(shape))

    solver = Solver(precision=solved.model.precision)
    observed = ObservedBot(solver, keep_other_stacks)
    played = replace(rules, draws="independent", max_turns=min(rules.max_turns, _SAMPLED_TURNS))
    match(observed, solver, played, _SAMPLED_GAMES, seed, progress=False)
    seen = _OtherStacks(np.concatenate(totals), np.concatenate(heights))
    chosen = np.random.default_rng(seed).permutation(len(seen.totals))[:_SAMPLE_SIZE]
    return _OtherStacks(seen.totals[chosen], seen.heights[chosen])


def _usual_stacks(solved: Solution) -> Iterator[tuple[int, list[int]]]:
    """Each usual height of a stack that awaits a call, with the totals that it can show."""
    # `reached[height, total]` is a probability. Its last column is for stacks that are surely over.
    reached = solved.model.reached
    for height in range(solved.model.shortest + 1, len(reached))[:_MAX_HEIGHTS]:
        yield height, np.flatnonzero(reached[height]).tolist()
        if reached[height, :-1].sum() < _RARE_HEIGHT:
            return


def _situations(rules: Rules, in_stocks: Ints) -> Iterator[_Situation]:
    """The leads and the endgames to tabulate, for samples with `in_stocks` cards left, `[N]`."""
    # Where the cards cannot be split exactly, the samples take turns to give the caller the spare.
    spare_card = np.arange(len(in_stocks), dtype=np.int32) % 2
    step = max(len(rules.pack) // (2 * _LEADS_EACH_WAY), 1)
    for steps in range(_LEADS_EACH_WAY, -_LEADS_EACH_WAY - 1, -1):
        lead = steps * step
        yield _Situation(_lead_in_words(lead), lead, (in_stocks - lead + spare_card) // 2)
    for cards in range(1, _ENDGAME_CARDS + 1):
        yield _Situation(f"you hold {cards}", None, np.full_like(in_stocks, cards))
    for cards in range(_ENDGAME_CARDS, -1, -1):
        yield _Situation(f"opponent holds {cards}", None, in_stocks - cards)


def _lead_in_words(lead: int) -> str:
    if lead == 0:
        return LEVEL_STOCKS
    return f"{lead} ahead" if lead > 0 else f"{-lead} behind"


def _first_stack_awaits_call(
    totals: Ints, heights: Ints, own_stock: Ints, opponent_stock: Ints, rules: Rules
) -> View:
    """Positions for the solver, which looks at neither the top cards nor the turns left."""
    return View(
        totals=totals,
        tops=np.full_like(totals, NO_CARD),
        heights=heights,
        stock=own_stock,
        opponent_stock=opponent_stock,
        pending=np.zeros_like(own_stock),
        turns_left=np.full_like(own_stock, rules.max_turns),
        rules=rules,
    )
