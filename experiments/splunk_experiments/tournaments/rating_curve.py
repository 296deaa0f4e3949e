"""The table and the plot of a training run's Elo rating over its steps."""

from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splunk_env.support.errors import escaped
from splunk_experiments.report.plots import new_plot, show_steps
from splunk_experiments.tournaments.results import Bound
from splunk_experiments.training.charts import _use_logarithmic_steps

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BOUND_WORDS = {Bound.LOWER: "at least", Bound.UPPER: "at most", Bound.UNKNOWN: "not measured"}
_BOUND_MARKERS = {Bound.LOWER: "^", Bound.UPPER: "v"}


def curve_table(
    standings: pd.DataFrame, pairings: pd.DataFrame, steps_by_name: dict[str, int]
) -> pd.DataFrame:
    """The table that `rate_checkpoints` returns, for the checkpoints in `steps_by_name`."""
    checkpoints = list(steps_by_name)
    curve = _measured_ratings(standings).loc[checkpoints]
    cross_table = pairings.pivot(index="bot", columns="opponent", values="score")
    scores = cross_table.loc[checkpoints].drop(columns=checkpoints).sort_index(axis=1)
    curve["steps"] = list(steps_by_name.values())
    curve["score"] = scores.mean(axis=1)
    curve = curve[["steps", "elo", "low", "high", "score", "bound"]]
    return curve.join(scores.add_prefix("score/")).reset_index(drop=True)


def plot_curve(curve: pd.DataFrame, opponents: pd.DataFrame, title: str) -> "Axes":
    """Plot a `curve_table`, with a dashed line for each row of standings in `opponents`."""
    axes = new_plot(title, "training steps", "Elo, with 95% interval")
    runs = list(curve.groupby("run", sort=False)) if "run" in curve else [("checkpoints", curve)]
    colours = (f"C{number}" for number in count())
    for run, rows in runs:
        label = escaped(run)
        if "depth" in rows and rows["depth"].notna().all():
            label += f" at depth {rows['depth'].iloc[0]}"
        _draw_run(axes, rows, label, next(colours))
    for name, rating in _measured_ratings(opponents).iterrows():
        label = escaped(name)
        if rating["bound"] != Bound.NONE:
            label += f", {_BOUND_WORDS[rating['bound']]}"
        axes.axhline(rating["elo"], color=next(colours), linewidth=1, linestyle="--", label=label)
    steps = sorted(set(curve["steps"]))
    if steps[0] == 0 and len(steps) > 2:  # This is the axis of the run's own `curve.png`.
        _use_logarithmic_steps(axes, first=steps[1], last=steps[-1])
        axes.spines["left"].set_position(("outward", 8))  # It would hide the interval at step 0.
    show_steps(axes)
    legend = axes.figure.legend(loc="outside lower center", ncols=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return axes


def _draw_run(axes: "Axes", curve: pd.DataFrame, label: str, colour: str) -> None:
    """Draw a line through the measured ratings, and a hollow arrowhead at each bound."""
    measured = curve[curve["bound"] == Bound.NONE]
    if len(measured):
        errors = [measured["elo"] - measured["low"], measured["high"] - measured["elo"]]
        axes.errorbar(
            measured["steps"],
            measured["elo"],
            errors,
            color=colour,
            marker=".",
            capsize=2,
            clip_on=False,
            label=label,
        )
    for bound, marker in _BOUND_MARKERS.items():
        rows = curve[curve["bound"] == bound]
        if len(rows):
            words = f"{label}, {_BOUND_WORDS[bound]}"
            axes.plot(
                rows["steps"], rows["elo"], marker, color=colour, fillstyle="none", label=words
            )


def _measured_ratings(standings: pd.DataFrame) -> pd.DataFrame:
    """`elo`, `low`, `high` and `bound` by bot, without the figures that only virtual draws gave."""
    table = standings.set_index("bot")[["elo", "low", "high", "bound"]].copy()
    is_lower = table["bound"] == Bound.LOWER
    is_upper = table["bound"] == Bound.UPPER
    is_unknown = table["bound"] == Bound.UNKNOWN
    table.loc[is_lower, "elo"] = table["low"]
    table.loc[is_upper, "elo"] = table["high"]
    table.loc[is_unknown, "elo"] = np.nan
    table.loc[is_upper | is_unknown, "low"] = -np.inf
    table.loc[is_lower | is_unknown, "high"] = np.inf
    return table
