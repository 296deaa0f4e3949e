"""What memory is worth: the search's score as it remembers more of the cards.

`python -m splunk_experiments.analysis.memory PICTURE` plays the matches, prints and draws them.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from splunk_env.support.text import PathLike
from splunk_experiments.matches.match import MatchResult, match
from splunk_experiments.report.plots import check_plot, new_plot, save_plot

OPPONENTS = {"open": "threshold:at=19", "hidden": "threshold:at=12"}
"""The best threshold of each preset."""

Curve = dict[float, MatchResult]


def memory_curve(
    preset: str,
    shares: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1),
    games: int = 1000,
    seed: int = 0,
) -> Curve:
    """The search's match against the best threshold, for each share of the cards remembered."""
    return {
        share: match(f"search:forget={1 - share:g}", OPPONENTS[preset], preset, games, seed)
        for share in shares
    }


def draw_memory_curves(path: PathLike, curves: Mapping[str, Curve]) -> None:
    """Plot each preset's scores, with their intervals."""
    axes = new_plot(
        "What memory is worth",
        "cards remembered (1 − forget)",
        "score of search, with 95% interval",
    )
    for preset, curve in curves.items():
        shares, results = list(curve), curve.values()
        label = f"{preset}, against {OPPONENTS[preset]}"
        (line,) = axes.plot(shares, [result.score for result in results], marker=".", label=label)
        low, high = zip(*(result.interval for result in results), strict=True)
        axes.fill_between(shares, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="lower right")
    save_plot(Path(path), axes)


def _main(picture: str = "memory.png") -> None:
    check_plot(picture)
    curves = {preset: memory_curve(preset) for preset in OPPONENTS}
    for preset, curve in curves.items():
        for share, result in curve.items():
            low, high = result.interval
            print(f"{preset:6} {share:4.0%}  {result.score:.3f}  {low:.3f} to {high:.3f}")
    draw_memory_curves(picture, curves)


if __name__ == "__main__":
    _main(*sys.argv[1:])
