"""The pictures of `splunk timing`. Blue stands for a call, and orange for a pass."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from splunk_agents.solver.bot import TIE
from splunk_experiments.analysis.timing.calls import LEVEL
from splunk_experiments.analysis.timing.study import TimingResult
from splunk_experiments.analysis.timing.thresholds import threshold_name
from splunk_experiments.report.plots import new_plot

_ORANGE, _BLUE = "#eb8228", "#3c82d2"  # people with any colour vision can tell these apart
_WIDEST, _TALLEST = 19, 11  # cells in a picture; the CSV files have them all
_FEWEST = 20  # chances that a cell needs in order to be shown
_HEIGHT = "cards in the stack"
_LABELS = {"height": _HEIGHT, "theirs": "the opponent's next card", "mine": "its own next card"}


def level_gains(result: TimingResult) -> pd.DataFrame:
    """The gain from a call at level stocks, with a row for each height and a column per total."""
    level = result.calls[result.calls["situation"] == LEVEL]
    return level.pivot(index="height", columns="total", values="gain")


def plot_calls(result: TimingResult) -> Axes:
    gains = level_gains(result)
    totals = [int(total) for total in gains.columns]
    last = totals[-1]
    earliest = min((at for at in result.call_from.values() if at is not None), default=last)
    near = gains[[total for total in totals if total >= min(earliest - 4, last - 10)][:_WIDEST]]
    points = 100 * near.to_numpy()
    # The sign matters most, so even the smallest gain has a clear tint.
    strength = 0.2 + 0.6 * abs(points) / max(np.nanmax(abs(points)), TIE)
    shade = np.where(points > 100 * TIE, strength, -strength)
    title = "Call (blue) or pass (orange): points of win chance gained by a call"
    return _grid(title, "visible total", _HEIGHT, 100 * near, shade, _signed)


def plot_shares(
    title: str, calls: pd.DataFrame, column: str, across: str, up: str, limit: int
) -> Axes:
    """How often `column` says to call, by total and by `up`, which is a column too."""
    cells = _usual(calls, up, limit)
    shares = cells[column] / cells["chances"]
    return _grid(title, across, _LABELS[up], 100 * shares, 1.6 * shares - 0.8, "{:.0f}".format)


def plot_costs(calls: pd.DataFrame, across: str, limit: int) -> Axes:
    """What a bot's calls and passes cost, with the colour of the costlier kind."""
    cells = _usual(calls, "height", limit)
    early, late = 100 * cells["early"], 100 * cells["late"]
    strength = 0.8 * np.sqrt((early + late) / max((early + late).max(axis=None), TIE))
    title = "Points lost per game: too early (blue) or too late (orange)"
    shade = np.where(early > late, strength, -strength)
    return _grid(title, across, _HEIGHT, early + late, shade, "{:.1f}".format)


def _usual(calls: pd.DataFrame, up: str, limit: int) -> pd.DataFrame:
    """Each column's sums by `up` and total, for the common cells up to just past the limit."""
    totals = calls["total"]
    last = totals[totals <= max(limit + 2, totals.min())].max()
    sums = calls[totals.between(last - _WIDEST + 1, last)].groupby([up, "total"]).sum()
    common = sums[sums["chances"] >= min(_FEWEST, sums["chances"].max())]
    return pd.DataFrame(common.unstack("total")).sort_index(axis=1).iloc[:_TALLEST]


def _grid(
    title: str,
    across: str,
    up: str,
    cells: Any,
    shade: ArrayLike,
    text: Callable[[float], str],
) -> Axes:
    """`cells` as text, on colours from orange for a `shade` of -1 to blue for 1."""
    axes, values = new_plot(title, across, up, 1.3 + 0.36 * len(cells)), cells.to_numpy(float)
    colours = LinearSegmentedColormap.from_list("", [_ORANGE, "white", _BLUE])
    shown = np.where(np.isnan(values), np.nan, shade)
    axes.pcolormesh(shown, cmap=colours, vmin=-1, vmax=1, edgecolors="white")
    for row, column in np.argwhere(~np.isnan(values)).tolist():
        words = text(values[row, column])
        axes.text(column + 0.5, row + 0.5, words, ha="center", va="center", fontsize=7.5)
    axes.set_xticks(np.arange(values.shape[1]) + 0.5, map(str, cells.columns))
    axes.set_yticks(np.arange(len(cells)) + 0.5, map(str, cells.index))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return axes


def _signed(gain: float) -> str:
    return f"{gain:+.{2 if abs(gain) < 1 else 1}f}".replace("-", "−")


def plot_race(result: TimingResult) -> Axes:
    """Where the gain from a call crosses zero, which shows shifts of less than a whole point."""
    across = "your lead, in cards"
    axes = new_plot("The total at which a call breaks even", across, "visible total", 3.6)
    leads = result.calls[~result.calls["cut"]].dropna(subset="lead")
    for height, rows in leads.groupby("height"):
        crossings = pd.Series({lead: _break_even(cells) for lead, cells in rows.groupby("lead")})
        if crossings.notna().any():
            axes.plot(crossings.index.to_numpy(int), crossings, marker="o", ms=4, label=str(height))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(color="#e8ebf0")
    if axes.lines:
        axes.legend(title="cards in\nthe stack", loc="center left", bbox_to_anchor=(1, 0.5))
    return axes


def _break_even(cells: pd.DataFrame) -> float:
    gains, totals = cells["gain"].to_numpy(), cells["total"].to_numpy()
    if not (gains > TIE).any():
        return np.nan
    first = int((gains > TIE).argmax())
    around = slice(max(first - 1, 0), first + 1)
    return float(np.interp(0, gains[around], totals[around]))


def plot_thresholds(result: TimingResult) -> Axes:
    rule, scores = result.rule_of_thumb, result.thresholds
    axes = new_plot("Thresholds on the real deck", "calls from", "score, with 95% interval", 3.6)
    best = threshold_name(rule.at)
    itself = {"at": rule.at, "opponent": best, "score": 0.5, "low": 0.5, "high": 0.5}
    scores = pd.concat([scores, pd.DataFrame([itself])]).sort_values("at")
    for opponent, colour in ((best, _ORANGE), (rule.opponent, _BLUE)):
        rows = scores[scores["opponent"] == opponent]
        if len(rows):
            axes.plot(rows["at"], rows["score"], marker="o", ms=4, color=colour, label=opponent)
            axes.fill_between(rows["at"], rows["low"], rows["high"], color=colour, alpha=0.2, lw=0)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(title="against")
    return axes
