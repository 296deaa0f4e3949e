"""How much stronger `td` gets with a larger search budget.

Each budget plays the next smaller one, and the Elo gains are added up. If the curve levels off,
more search no longer helps. To play the matches, print them and draw them, run:

    python -m splunk_experiments.analysis.budgets PICTURE
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from splunk_env.support.text import PathLike
from splunk_experiments.analysis.figure_scripts import FULL_PRESETS, picture_argument
from splunk_experiments.matches.match import MatchResult, match
from splunk_experiments.report.plots import new_plot, save_plot

NODES = (10, 45, 175, 700, 2800, 11_200)

BudgetMatches = dict[tuple[int, int], MatchResult]
"""For each pair of a smaller and a larger budget, the match from the side of the larger."""

_ELO_PER_LOGIT = 400 / np.log(10)


def budget_steps(preset: str, nodes: Sequence[int] = NODES, games: int = 200) -> BudgetMatches:
    """Play `td` at each budget in `nodes` against `td` at the budget before it."""
    return {
        (smaller, larger): match(
            f"td:nodes={larger}", f"td:nodes={smaller}", preset, games, seed=larger
        )
        for smaller, larger in pairwise(nodes)
    }


def draw_budgets(
    path: PathLike, curves: Mapping[str, BudgetMatches], *, force: bool = False
) -> None:
    """Plot the Elo gain of each budget over the smallest, with a line for each preset."""
    axes = new_plot("What td's budget is worth", "nodes", "Elo, with 95% interval")
    for preset, matches in curves.items():
        smallest, _ = min(matches)
        budgets = [smallest, *(larger for _, larger in matches)]
        elo, errors = _cumulative_elo(list(matches.values()))
        axes.errorbar(budgets, elo, errors, marker=".", capsize=2, label=preset)
        axes.set_xscale("log")
        axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.minorticks_off()
    axes.legend()
    save_plot(path, axes, force=force)


def _cumulative_elo(
    matches: Sequence[MatchResult],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For M matches, each budget's Elo `[M + 1]`, and its errors below and above `[2, M + 1]`."""
    smallest_against_itself = (0.5, 0.5, 0.5)
    measured = [(result.score, *result.interval) for result in matches]
    scores = np.array([smallest_against_itself, *measured])
    # A score of 0 or 1 has no finite Elo gain, so such a match is given one draw.
    one_draw = 0.5 / max(result.games for result in matches)
    gain, low, high = _ELO_PER_LOGIT * logit(scores.clip(one_draw, 1 - one_draw)).T
    # The matches are independent, so their errors add in quadrature.
    errors = np.sqrt(np.cumsum(np.square([gain - low, high - gain]), axis=1))
    return gain.cumsum(), errors


def _main() -> None:
    picture = picture_argument("budgets", default="budgets.png")
    curves = {preset: budget_steps(preset) for preset in FULL_PRESETS}
    for preset, matches in curves.items():
        for (smaller, larger), result in matches.items():
            low, high = result.interval
            print(
                f"{preset}, {larger} against {smaller}: "
                f"{result.score:.3f} ({low:.3f} to {high:.3f}), "
                f"{result.mean_turns:.0f} turns, {result.draws} draws"
            )
    draw_budgets(picture.path, curves, force=picture.force)


if __name__ == "__main__":
    _main()
