"""What memory is worth: the score of the `search` bot as it remembers more of the cards.

To play the matches, print them and draw them, run:

    python -m splunk_experiments.analysis.memory PICTURE
"""

from collections.abc import Iterable, Mapping, Sequence

from splunk_env.support.errors import InputError, check_choice, check_number, shown
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.figure_scripts import picture_argument
from splunk_experiments.matches.match import MatchResult, match
from splunk_experiments.report.plots import check_plot, new_plot, save_plot
from splunk_experiments.runs.arguments import check_path

OPPONENTS = {"open": "threshold:at=19", "hidden": "threshold:at=12"}
"""The best threshold bot of each preset."""

Curve = dict[float, MatchResult]
"""For each share of the cards that is remembered, the match from the side of `search`."""


def memory_curve(
    preset: str,
    shares: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1),
    games: int = 1000,
    seed: int = 0,
) -> Curve:
    """Play `search` against the preset's best threshold bot, with different amounts of memory.

    Args:
        preset: `"open"` or `"hidden"`.
        shares: The shares of the seen cards that `search` remembers, each from 0 to 1.
        games: How many games are played at each share.
        seed: Fixes the deals and the bots' randomness.

    Returns:
        For each share, the match from the side of `search`.
    """
    opponent = OPPONENTS[check_choice("preset", preset, OPPONENTS)]
    if not isinstance(shares, Iterable):
        raise InputError(f"shares must be a list of numbers from 0 to 1, not {shown(shares)}")
    shares = list(shares)
    for share in shares:
        check_number("a share", share, 0, 1)
    return {
        share: match(f"search:forget={1 - share:g}", opponent, preset, games, seed)
        for share in shares
    }


def draw_memory_curves(path: PathLike, curves: Mapping[str, Curve], *, force: bool = False) -> None:
    """Plot the score against the share of cards remembered, with a line for each preset.

    Args:
        path: The PNG file to write.
        curves: For each preset, what `memory_curve` returned.
        force: Replace `path` even if it is read-only or holds something other than a plot.
    """
    check_plot(check_path("path", path), force=force)
    if not isinstance(curves, Mapping):
        raise InputError('curves must be given by preset, as in {"open": memory_curve("open")}')
    for preset, curve in curves.items():
        check_choice("a key of curves", preset, OPPONENTS)
        if not curve:
            raise InputError(f"the curve of {preset} is empty; give memory_curve some shares")
    axes = new_plot(
        "What memory is worth",
        "cards remembered (1 − forget)",
        "score of search, with 95% interval",
    )
    for preset, curve in curves.items():
        shares = list(curve)
        scores = [result.score for result in curve.values()]
        low, high = zip(*(result.interval for result in curve.values()), strict=True)
        label = f"{preset}, against {OPPONENTS[preset]}"
        (line,) = axes.plot(shares, scores, marker=".", label=label)
        axes.fill_between(shares, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="lower right")
    save_plot(path, axes, force=force)


def _main() -> None:
    picture = picture_argument("memory", default="memory.png")
    curves = {preset: memory_curve(preset) for preset in OPPONENTS}
    for preset, curve in curves.items():
        for share, result in curve.items():
            low, high = result.interval
            print(f"{preset:6} {share:4.0%}  {result.score:.3f}  {low:.3f} to {high:.3f}")
    draw_memory_curves(picture.path, curves, force=picture.force)


if __name__ == "__main__":
    _main()
