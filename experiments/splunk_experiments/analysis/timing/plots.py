"""The pictures of `splunk timing`. Blue stands for a call, and orange for a pass.

Most are heat maps, with a column for each total. Win chances are shown in percentage points.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from splunk_agents.solver.bot import TIE
from splunk_env.support.errors import shortened
from splunk_experiments.analysis.timing.results import BotCalls, Counting, TimingResult
from splunk_experiments.analysis.timing.solver_calls import LEVEL_STOCKS
from splunk_experiments.analysis.timing.thresholds import threshold_name
from splunk_experiments.report.plots import new_plot

# People with any kind of colour vision can tell these two apart.
_ORANGE = "#eb8228"
_BLUE = "#3c82d2"
_MAX_SHADE = 0.8  # Black text is hard to read on the full colours.
_MIN_SHADE = 0.2

# A picture is cropped to this many cells. The CSV files have them all.
_MAX_COLUMNS = 19
_MAX_ROWS = 11
_MIN_DECISIONS_IN_CELL = 20

_ROW_LABELS = {
    "height": "cards in the stack",
    "theirs": "the opponent's next card",
    "mine": "its own next card",
}


def level_gains(result: TimingResult) -> pd.DataFrame:
    """The gain from a call at level stocks, with a row for each height and a column per total."""
    level = result.calls[result.calls["situation"] == LEVEL_STOCKS]
    return level.pivot(index="height", columns="total", values="gain")


def plot_call_gains(result: TimingResult) -> Axes:
    """The solver's gain from a call at level stocks, around the totals where it turns positive."""
    gains = level_gains(result)
    totals = [int(total) for total in gains.columns]
    calling_totals = [total for total in result.call_from.values() if total is not None]
    first_call = min(calling_totals, default=totals[-1])
    first_shown = min(first_call - 4, totals[-1] - 10)
    points = 100 * gains[[total for total in totals if total >= first_shown][:_MAX_COLUMNS]]

    # The sign matters most, so even the smallest gain gets a clear tint.
    sizes = abs(points.to_numpy())
    strength = _MIN_SHADE + (_MAX_SHADE - _MIN_SHADE) * sizes / max(np.nanmax(sizes), TIE)
    return _heat_map(
        title="Call (blue) or pass (orange): points of win chance gained by a call",
        x_label="visible total",
        y_label=_ROW_LABELS["height"],
        cells=points,
        shades=np.where(points > 100 * TIE, strength, -strength),
        cell_text=_signed,
    )


def plot_break_even(result: TimingResult) -> Axes:
    """The total at which a call's gain crosses zero, which shows shifts of less than a point."""
    title = "The total at which a call breaks even"
    axes = new_plot(title, "your lead, in cards", "visible total", 3.6)
    gains = result.calls[~result.calls["cut"]].dropna(subset="lead")
    for height, rows in gains.groupby("height"):
        totals = pd.Series({lead: _break_even_total(cells) for lead, cells in rows.groupby("lead")})
        if totals.notna().any():
            leads = totals.index.to_numpy(int)
            axes.plot(leads, totals, marker="o", markersize=4, label=str(height))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(color="#e8ebf0")
    if axes.lines:
        axes.legend(title="cards in\nthe stack", loc="center left", bbox_to_anchor=(1, 0.5))
    return axes


def plot_thresholds(result: TimingResult) -> Axes:
    """Each threshold's score against the best one, and against the solver."""
    title = "Thresholds on the real deck"
    axes = new_plot(title, "calls from", "score, with 95% interval", 3.6)
    rule = result.rule_of_thumb
    best = threshold_name(rule.at)
    against_itself = {"at": rule.at, "opponent": best, "score": 0.5, "low": 0.5, "high": 0.5}
    scores = pd.concat([result.thresholds, pd.DataFrame([against_itself])]).sort_values("at")
    for opponent, colour in ((best, _ORANGE), (rule.opponent, _BLUE)):
        rows = scores[scores["opponent"] == opponent]
        if rows.empty:
            continue
        totals = rows["at"]
        axes.plot(totals, rows["score"], marker="o", markersize=4, color=colour, label=opponent)
        axes.fill_between(totals, rows["low"], rows["high"], color=colour, alpha=0.2, linewidth=0)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(title="against")
    return axes


def td_plots(counting: Counting, limit: int) -> dict[str, Axes]:
    """How often `td` calls, by the height and by each next card. The keys are file names."""
    if counting.calls.empty:
        return {}
    title = f"How often {counting.bot} calls, in per cent"
    return {
        f"counting-{rows}": _plot_call_rates(
            title, "true total", _common_cells(counting.calls, rows, limit), "calls"
        )
        for rows in _ROW_LABELS
    }


def bot_plots(bot: BotCalls, limit: int) -> dict[str, Axes]:
    """A bot's calls, the judge's, and what the difference costs. The keys are file names."""
    if bot.calls.empty:
        return {}
    cells = _common_cells(bot.calls, "height", limit)
    x_label = f"{bot.totals} total"
    bot_title = f"How often {shortened(bot.bot)} calls, in per cent"
    judge_title = "How often the judge would call in the same positions, in per cent"
    return {
        "bot": _plot_call_rates(bot_title, x_label, cells, "calls"),
        "bot-judge": _plot_call_rates(judge_title, x_label, cells, "judge_calls"),
        "bot-costs": _plot_costs(x_label, cells),
    }


def _common_cells(calls: pd.DataFrame, rows: str, limit: int) -> pd.DataFrame:
    """Sum a table of calls into cells, leaving out rare ones and totals far past the limit.

    The result is indexed by the column `rows`, and `result[name]` has a column for each total.
    """
    totals = calls["total"]
    last = totals[totals <= max(limit + 2, totals.min())].max()
    sums = calls[totals.between(last - _MAX_COLUMNS + 1, last)].groupby([rows, "total"]).sum()
    common = sums[sums["chances"] >= min(_MIN_DECISIONS_IN_CELL, sums["chances"].max())]
    return pd.DataFrame(common.unstack("total")).sort_index(axis=1).iloc[:_MAX_ROWS]


def _plot_call_rates(title: str, x_label: str, cells: pd.DataFrame, counted: str) -> Axes:
    """The calls in the column `counted`, as a percentage of the times that a call was possible."""
    rates = pd.DataFrame(cells[counted] / cells["chances"])
    return _heat_map(
        title=title,
        x_label=x_label,
        y_label=_ROW_LABELS[str(cells.index.name)],
        cells=100 * rates,
        shades=_MAX_SHADE * (2 * rates - 1),
        cell_text="{:.0f}".format,
    )


def _plot_costs(x_label: str, cells: pd.DataFrame) -> Axes:
    """What a bot's calls and passes cost, in the colour of whichever costs more."""
    early = 100 * cells["early"]
    late = 100 * cells["late"]
    lost = pd.DataFrame(early + late)
    strength = _MAX_SHADE * np.sqrt(lost / max(np.nanmax(lost), TIE))
    return _heat_map(
        title="Points lost per game by calling too early (blue) or too late (orange)",
        x_label=x_label,
        y_label=_ROW_LABELS["height"],
        cells=lost,
        shades=np.where(early > late, strength, -strength),
        cell_text="{:.1f}".format,
    )


def _heat_map(
    title: str,
    x_label: str,
    y_label: str,
    cells: pd.DataFrame,
    shades: ArrayLike,
    cell_text: Callable[[float], str],
) -> Axes:
    """Draw `cells` as text, on colours from orange for a shade of -1 to blue for 1."""
    axes = new_plot(title, x_label, y_label, 1.3 + 0.36 * len(cells))
    values = cells.to_numpy(float)
    is_blank = np.isnan(values)
    colours = LinearSegmentedColormap.from_list("", [_ORANGE, "white", _BLUE])
    shown_shades = np.where(is_blank, np.nan, shades)
    axes.pcolormesh(shown_shades, cmap=colours, vmin=-1, vmax=1, edgecolors="white")
    for row, column in np.argwhere(~is_blank).tolist():
        text = cell_text(values[row, column])
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=7.5)
    axes.set_xticks(np.arange(len(cells.columns)) + 0.5, map(str, cells.columns))
    axes.set_yticks(np.arange(len(cells.index)) + 0.5, map(str, cells.index))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return axes


def _signed(gain: float) -> str:
    decimals = 2 if abs(gain) < 1 else 1
    return f"{gain:+.{decimals}f}".replace("-", "−")


def _break_even_total(cells: pd.DataFrame) -> float:
    """Interpolate between the first total with a gain and the one before it."""
    gains = cells["gain"].to_numpy()
    totals = cells["total"].to_numpy()
    if not (gains > TIE).any():
        return np.nan
    first_gain = int((gains > TIE).argmax())
    around = slice(max(first_gain - 1, 0), first_gain + 1)
    return float(np.interp(0, gains[around], totals[around]))
