"""When the solver calls: by a stack's total and height, and by the state of the race."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from splunk_agents.solver.bot import TIE, Solver
from splunk_agents.solver.solved import Solution
from splunk_env.bots.protocol import Actions, Bot
from splunk_env.rules import Rules
from splunk_env.view import NO_CARD, PLACING, Ints, View
from splunk_experiments.analysis.watching import Watched
from splunk_experiments.matches.match import match

LEVEL = "level stocks"

CallFrom = dict[int, int | None]
"""By height, the least total worth calling, or `None` if there is none."""

_SAMPLE_GAMES, _SAMPLES = 200, 1000
_MOST_HEIGHTS = 12
_RARE = 1 / 100  # the table ends with the first height at which fewer stacks are not yet over


@dataclass(frozen=True)
class ByHeight:
    """Places as `placer` does, and calls `shift` points later than `call_from` says."""

    call_from: Mapping[int, int | None]
    shift: int
    placer: Bot
    name: str

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        placing, rules = view.pending == PLACING, view.rules
        heights = sorted(self.call_from)
        least = np.array([self.call_from[height] for height in heights], float) + self.shift
        stack = np.arange(len(view)), view.pending
        row = np.searchsorted(heights, view.heights[stack]).clip(max=len(heights) - 1)
        calls = (view.totals[stack] >= least[row]) | (view.opponent_stock == 0)
        actions = np.where(calls, rules.call_action, rules.pass_action)
        if placing.any():
            actions[placing] = self.placer.act(view[placing], rng)
        return actions


def call_gains(solved: Solution, rules: Rules, seed: int) -> pd.DataFrame:
    """What a call gains over a pass, for each `situation`, `height` and visible `total`.

    `gain` is the mean over the other stacks as they lie when the solver plays itself, and `share`
    is how often it is positive. `lead` is by how many cards the caller's stock is the smaller.
    `cut` marks heights that the model keeps for no total, whose figures are rougher.
    """
    totals, heights = _other_stacks(solved, rules, seed)
    rows = []
    for height, reached in _stacks(solved):
        left = len(rules.pack) - height - heights.sum(axis=1)
        for situation, lead, mine in _situations(rules, left):
            fits = (mine >= 1) & (left - mine >= (rules.caller == "placer"))
            if not fits.any():
                continue
            for total in reached:
                view = _view(
                    np.insert(totals[fits], 0, total, axis=1),
                    np.insert(heights[fits], 0, height, axis=1),
                    mine[fits],
                    (left - mine)[fits],
                    rules,
                )
                called, passed = solved.win_chances(view)[:, rules.stacks :].T
                gain = called - passed
                rows.append((situation, lead, height, total, gain.mean(), (gain > TIE).mean()))
    table = pd.DataFrame(rows, columns=["situation", "lead", "height", "total", "gain", "share"])
    return table.astype({"lead": "Int64"}).assign(cut=table["height"] > solved.model.tallest[-1])


def least_totals(gains: pd.DataFrame) -> dict[str, CallFrom]:
    """For each situation and height, the least total at which a call gains."""
    found: dict[str, CallFrom] = {}
    for row in gains.to_dict("records"):
        by_height = found.setdefault(row["situation"], {})
        if by_height.get(row["height"]) is None:
            by_height[row["height"]] = row["total"] if row["gain"] > TIE else None
    return found


def _other_stacks(solved: Solution, rules: Rules, seed: int) -> tuple[Ints, Ints]:
    """Totals and heights `[samples, S - 1]` of the stacks beside one that awaits a call."""
    seen = [np.zeros((0, 2, rules.stacks - 1), np.int32)]

    def keep(view: View, actions: Actions) -> None:
        view = view[view.pending != PLACING]
        others = np.arange(rules.stacks) != view.pending[:, None]
        fields = view.totals[others], view.heights[others]
        seen.append(np.stack([field.reshape(-1, rules.stacks - 1) for field in fields], axis=1))

    solver = Solver(precision=solved.model.precision)
    played = replace(rules, draws="independent", max_turns=min(rules.max_turns, 1000))
    match(Watched(solver, keep), solver, played, _SAMPLE_GAMES, seed, progress=False)
    stacks = np.concatenate(seen)
    chosen = np.random.default_rng(seed).permutation(len(stacks))[:_SAMPLES]
    return stacks[chosen, 0], stacks[chosen, 1]


def _stacks(solved: Solution) -> Iterator[tuple[int, list[int]]]:
    """Each usual height of a stack that awaits a call, with the totals that it can show."""
    model = solved.model
    for height in range(model.shortest + 1, len(model.reached))[:_MOST_HEIGHTS]:
        yield height, np.flatnonzero(model.reached[height]).tolist()
        if model.reached[height, :-1].sum() < _RARE:
            return


def _situations(rules: Rules, left: Ints) -> Iterator[tuple[str, int | None, Ints]]:
    """Each situation's name and lead, and the caller's part of the `left` cards in the stocks."""
    odd_card = np.arange(len(left), dtype=np.int32) % 2  # goes to each player in turn
    step = max(len(rules.pack) // 6, 1)
    for lead in range(3 * step, -4 * step, -step):
        name = f"{abs(lead)} {'ahead' if lead > 0 else 'behind'}" if lead else LEVEL
        yield name, lead, (left - lead + odd_card) // 2
    for cards in (1, 2, 3, 4):
        yield f"you hold {cards}", None, np.full_like(left, cards)
    for cards in (4, 3, 2, 1, 0):
        yield f"opponent holds {cards}", None, left - cards


def _view(totals: Ints, heights: Ints, mine: Ints, theirs: Ints, rules: Rules) -> View:
    """Positions in which stack 0 awaits a call. The solver looks at no top card."""
    tops, turns = np.full_like(totals, NO_CARD), np.full_like(mine, rules.max_turns)
    return View(totals, tops, heights, mine, theirs, np.zeros_like(mine), turns, rules)
