"""What a larger budget is worth to `td`, and so whether perfect play is in sight.

`python -m splunk_experiments.analysis.budgets PICTURE` plays the matches, prints and draws them.
"""

import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import logit

from splunk_env.rules import PRESETS
from splunk_env.support.text import PathLike
from splunk_experiments.matches.match import MatchResult, match
from splunk_experiments.report.plots import check_plot, new_plot, save_plot

NODES = (10, 45, 175, 700, 2800, 11_200)

Steps = dict[tuple[int, int], MatchResult]


def budget_steps(preset: str, nodes: Sequence[int] = NODES, games: int = 200) -> Steps:
    """The match of each budget against the one before it."""
    return {
        (less, more): match(f"td:nodes={more}", f"td:nodes={less}", preset, games, seed=more)
        for less, more in pairwise(nodes)
    }


def draw_budgets(path: PathLike, curves: Mapping[str, Steps]) -> None:
    """Plot each preset's Elo over the smallest budget, as the sum of the steps."""
    axes = new_plot("What td's budget is worth", "nodes", "Elo, with 95% interval")
    for preset, steps in curves.items():
        nodes = [min(steps)[0], *(more for _, more in steps)]
        scores = np.array([(0.5,) * 3] + [(m.score, *m.interval) for m in steps.values()])
        least = 0.5 / max(m.games for m in steps.values())  # one virtual draw keeps a step finite
        gain, low, high = 400 / np.log(10) * logit(scores.clip(least, 1 - least)).T
        errors = np.sqrt(np.cumsum(np.square([gain - low, high - gain]), axis=1))
        axes.errorbar(nodes, gain.cumsum(), errors, marker=".", capsize=2, label=preset)
        axes.set_xscale("log")
        axes.set_xticks(nodes, [f"{each:,}" for each in nodes])
    axes.minorticks_off()
    axes.legend()
    save_plot(path, axes)


def _main(picture: str = "budgets.png") -> None:
    check_plot(picture)
    curves = {preset: budget_steps(preset) for preset in PRESETS}
    for preset, steps in curves.items():
        for (less, more), m in steps.items():
            score = "{:.3f} ({:.3f} to {:.3f})".format(m.score, *m.interval)
            games = f"{m.mean_turns:.0f} turns, {m.draws} draws"
            print(f"{preset}, {more} against {less}: {score}, {games}")
    draw_budgets(picture, curves)


if __name__ == "__main__":
    _main(*sys.argv[1:])
