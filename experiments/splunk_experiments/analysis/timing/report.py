"""The page, pictures and files of `splunk timing`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from splunk_agents.solver.bot import TIE
from splunk_env.bots.baselines import honest_threshold
from splunk_env.support.atomic import write_text
from splunk_experiments.analysis.timing.calls import LEVEL, least_totals
from splunk_experiments.analysis.timing.study import TimingResult
from splunk_experiments.analysis.timing.thresholds import threshold_name
from splunk_experiments.report.pages import write_page
from splunk_experiments.report.plots import new_plot, save_plot
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.runs.versions import versions

FORMAT = 1

_ORANGE, _BLUE = "#eb8228", "#3c82d2"  # people with any colour vision can tell these apart
_WIDEST = 15  # totals in the picture; the CSV file has them all


def summary(result: TimingResult) -> dict[str, Any]:
    """The result without its tables, for JSON."""
    plain = {key: each for key, each in vars(result).items() if not isinstance(each, pd.DataFrame)}
    return plain | {
        "folder": result.folder and str(result.folder),
        "rules": asdict(result.rules),
        "rule_of_thumb": asdict(result.rule_of_thumb),
    }


def write_report(folder: Path, result: TimingResult) -> None:
    stored = {"format": FORMAT, **summary(result), "versions": versions()}
    write_text(folder / "timing.json", json.dumps(stored, indent=1) + "\n")
    tables, plots = {"thresholds": result.thresholds}, {"thresholds": _plot_thresholds(result)}
    shifts = least_totals(result.calls)
    if result.call_from:
        rows = [(name, *item) for name, by_height in shifts.items() for item in by_height.items()]
        least = pd.DataFrame(rows, columns=["situation", "height", "call_from"])
        tables |= {"calls": result.calls, "costs": result.costs}
        tables["call_from"] = least.astype({"call_from": "Int64"})
        plots |= {"calls": _plot_calls(result), "race": _plot_race(result)}
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
    for name, axes in plots.items():
        save_plot(folder / f"{name}.png", axes)

    scores = result.thresholds.to_dict("records")
    totals = sorted({row["at"] for row in scores})
    opponents = {threshold_name(at): str(at) for at in totals}
    write_page(
        folder / "report.html",
        Path(__file__).with_suffix(".html"),
        result=result,
        rule=result.rule_of_thumb,
        honest=honest_threshold(result.rules),
        plots={name: axes.figure for name, axes in plots.items()},
        shifts=shifts,
        heights=sorted({height for by_height in shifts.values() for height in by_height}),
        level=LEVEL,
        cut=result.calls["height"][result.calls["cut"]].tolist() if result.call_from else [],
        margins=_margins(result),
        costs=result.costs.to_dict("records"),
        totals=totals,
        opponents=({result.rule_of_thumb.opponent: "solver"} if result.solved else {}) | opponents,
        cells={(row["at"], row["opponent"]): row for row in scores},
        files=[f"{name}.csv" for name in tables],
    )


def _level_gains(result: TimingResult) -> pd.DataFrame:
    """The gain from a call at level stocks, with a row for each height and a column per total."""
    level = result.calls[result.calls["situation"] == LEVEL]
    return level.pivot(index="height", columns="total", values="gain")


def _margins(result: TimingResult) -> list[tuple[int, int | None, float | None, float | None]]:
    """Each height's least total, and the cost of one call a point below it and one pass on it."""
    if not result.call_from:
        return []
    gains = _level_gains(result).abs().to_dict("index")

    def cost(height: int, total: int | None) -> float | None:
        found = gains[height].get(total, np.nan)
        return None if np.isnan(found) else found

    return [
        (height, least, cost(height, least - 1 if least else None), cost(height, least))
        for height, least in result.call_from.items()
    ]


def _plot_calls(result: TimingResult) -> Axes:
    gains = _level_gains(result)
    totals = [int(total) for total in gains.columns]
    last = totals[-1]
    earliest = min((at for at in result.call_from.values() if at is not None), default=last)
    near = gains[[total for total in totals if total >= min(earliest - 4, last - 10)][:_WIDEST]]
    points = 100 * near.to_numpy()
    title = "Call (blue) or pass (orange): points of win chance gained by a call"
    axes = new_plot(title, "visible total", "cards in the stack", 1.3 + 0.42 * len(near))
    colours = LinearSegmentedColormap.from_list("", [_ORANGE, "white", _BLUE])
    # The sign matters most, so even the smallest gain has a clear tint.
    strength = 0.2 + 0.6 * abs(points) / max(np.nanmax(abs(points)), TIE)
    shade = np.where(points > 100 * TIE, strength, -strength)
    axes.pcolormesh(shade, cmap=colours, vmin=-1, vmax=1, edgecolors="white")
    for row, column in np.argwhere(~np.isnan(points)).tolist():
        gain = points[row, column]
        text = f"{gain:+.{2 if abs(gain) < 1 else 1}f}".replace("-", "−")
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=7.5)
    axes.set_xticks(np.arange(near.shape[1]) + 0.5, map(str, near.columns))
    axes.set_yticks(np.arange(len(near)) + 0.5, map(str, near.index))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return axes


def _plot_race(result: TimingResult) -> Axes:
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


def _plot_thresholds(result: TimingResult) -> Axes:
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
