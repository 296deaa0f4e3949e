"""The figure of a comparison: a row for each opponent, with score against steps and seconds."""

import textwrap
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from splunk_env.support.errors import escaped
from splunk_experiments.report.plots import show_steps
from splunk_experiments.training.charts import _use_logarithmic_steps

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

# These sizes are in inches.
_WIDTH = 10.0
_PANEL_HEIGHT = 2.3
_TEXT_LINE_HEIGHT = 0.22
_MARGIN = 0.3

_CHARACTERS_PER_LABEL_LINE = 105
_CHARACTERS_PER_CAVEAT_LINE = 135
_COLOURS = 10  # Matplotlib's cycle has this many, so further lines need another style.
_LINE_STYLES = ("-", "--", ":", "-.")
_MAX_LINEAR_RATIO = 20  # Times that span a larger ratio are drawn on a logarithmic scale.


def draw_comparison(
    table: pd.DataFrame, curves: pd.DataFrame, caveats: Sequence[str], title: str
) -> "Figure":
    """Draw a comparison's `curves`, with a legend from its `table`, and the `caveats` beneath."""
    from matplotlib.figure import Figure

    opponents = list(curves["opponent"].unique())
    styles = {run: _style(index) for index, run in enumerate(table["run"])}
    rows = table.to_dict("records")
    legend = [_wrapped(_legend_entry(row), _CHARACTERS_PER_LABEL_LINE) for row in rows]
    footnotes = [_wrapped(caveat, _CHARACTERS_PER_CAVEAT_LINE) for caveat in caveats]
    heights = [
        _height_of([title, *legend]),
        _PANEL_HEIGHT * len(opponents) + _MARGIN,
        _height_of(footnotes),
    ]
    figure = Figure(figsize=(_WIDTH, sum(heights)), dpi=110, layout="constrained")
    header, body, footer = figure.subfigures(3, height_ratios=heights, squeeze=False)[:, 0]

    _draw_legend(header, title, legend, list(styles.values()))
    panels = body.subplots(len(opponents), 2, sharex="col", sharey=True, squeeze=False)
    for opponent, (by_steps, by_seconds) in zip(opponents, panels, strict=True):
        scores = curves[curves["opponent"] == opponent]
        _draw_panel(by_steps, scores, "steps", styles)
        _draw_panel(by_seconds, scores, "seconds", styles)
        by_steps.set_ylabel(f"score against\n{escaped(opponent)}", parse_math=False)
    _scale_steps(panels[-1, 0], curves["steps"])
    _scale_seconds(panels[-1, 1], curves["seconds"])
    footer.text(0.02, 0.9, "\n".join(footnotes), va="top", fontsize=9, parse_math=False)
    return figure


def _style(index: int) -> dict[str, Any]:
    line_style = _LINE_STYLES[index // _COLOURS % len(_LINE_STYLES)]
    return {"color": f"C{index % _COLOURS}", "linestyle": line_style, "marker": "."}


def _legend_entry(row: dict[Hashable, Any]) -> str:
    label = str(row["label"])
    return label if row["seeds"] == 1 else f"{label} (mean of {row['seeds']} seeds)"


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(escaped(text), width, break_on_hyphens=False)


def _height_of(texts: Sequence[str]) -> float:
    lines = sum(text.count("\n") + 1 for text in texts)
    return _MARGIN + _TEXT_LINE_HEIGHT * lines


def _draw_legend(
    header: "SubFigure", title: str, entries: list[str], styles: list[dict[str, Any]]
) -> None:
    from matplotlib.lines import Line2D

    samples = [Line2D([], [], **style) for style in styles]
    legend = header.legend(
        samples,
        [""] * len(entries),  # Matplotlib may drop an entry whose text starts with an underscore.
        title=textwrap.shorten(escaped(title), _CHARACTERS_PER_LABEL_LINE, placeholder="…"),
        title_fontsize="large",
        loc="upper center",
        frameon=False,
    )
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=entry, parse_math=False)


def _draw_panel(
    axes: "Axes", scores: pd.DataFrame, across: str, styles: dict[str, dict[str, Any]]
) -> None:
    """Draw each experiment's `scores` against one opponent, with the column `across` as x."""
    for run, rows in scores.groupby("run", sort=False):
        style = styles[str(run)]
        axes.plot(rows[across], rows["score"], **style)
        band = {"color": style["color"], "alpha": 0.15}
        if len(rows) > 1:
            axes.fill_between(rows[across], rows["low"], rows["high"], linewidth=0, **band)
        else:  # A band through one point would have no width.
            axes.vlines(rows[across], rows["low"], rows["high"], linewidth=6, **band)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.set_ylim(-0.03, 1.03)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8ebf0")
    axes.set_axisbelow(True)
    axes.tick_params(labelbottom=True)


def _scale_steps(axes: "Axes", steps: pd.Series) -> None:
    """Give the steps the axis that they have in a run's own `curve.png`."""
    ordered = sorted(set(steps))
    if ordered[0] == 0 and len(ordered) > 2:
        _use_logarithmic_steps(axes, first=ordered[1], last=ordered[-1])
    show_steps(axes)
    axes.set_xlabel("training steps")


def _scale_seconds(axes: "Axes", seconds: pd.Series) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    if seconds.max() > _MAX_LINEAR_RATIO * seconds.min() > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    else:
        axes.set_xlim(left=0)
    axes.set_xlabel("seconds of training and scoring")
