"""The files of `splunk timing`: its page, pictures, CSV tables and JSON summary."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from splunk_env.bots.baselines import honest_threshold
from splunk_env.support.atomic import write_text
from splunk_experiments.analysis.timing.plots import (
    bot_plots,
    level_gains,
    plot_break_even,
    plot_call_gains,
    plot_thresholds,
    td_plots,
)
from splunk_experiments.analysis.timing.results import BotCalls, TimingResult
from splunk_experiments.analysis.timing.solver_calls import LEVEL_STOCKS, call_from_by_situation
from splunk_experiments.analysis.timing.td_calls import MAX_OBSERVED_TURNS
from splunk_experiments.analysis.timing.thresholds import level_in_words, threshold_name
from splunk_experiments.report.pages import write_page
from splunk_experiments.report.plots import save_plot
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.runs.versions import versions

FORMAT = 1

_TEMPLATE = Path(__file__).with_suffix(".html")
_COSTLIEST_STACKS_LISTED = 6


class _Margin(NamedTuple):
    """What it costs to be one point off at one height. A cost is `None` if it cannot arise.

    Attributes:
        height: How many cards the stack has.
        call_from: The lowest total that is worth calling, or `None`.
        early_cost: The win chance lost by one call at one point below that total.
        late_cost: The win chance lost by one pass at that total.
    """

    height: int
    call_from: int | None
    early_cost: float | None
    late_cost: float | None


def summary(result: TimingResult) -> dict[str, Any]:
    """The result without its tables, ready to be written as JSON."""

    def without_tables(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in fields if not isinstance(value, pd.DataFrame)}

    document = asdict(result, dict_factory=without_tables)
    document["folder"] = None if result.folder is None else str(result.folder)
    return document


def range_note(result: TimingResult) -> str:
    """A warning if the best threshold may lie outside the range that was tried, or `""`."""
    at = result.rule_of_thumb.at
    tried = result.thresholds["at"]
    could_be_lower = at == tried.min() and at > 0
    could_be_higher = at == tried.max() and at <= result.rules.limit
    if not (could_be_lower or could_be_higher):
        return ""
    return (
        f"{at} is at the end of the range that was tried, so a threshold beyond it may do better. "
        "You can try others with `--thresholds`."
    )


def write_report(folder: Path, result: TimingResult) -> None:
    """Write `timing.json`, the CSV files, the pictures and `report.html` into `folder`."""
    document = {"format": FORMAT, **summary(result), "versions": versions()}
    write_text(folder / "timing.json", json.dumps(document, indent=1) + "\n")
    tables = _tables(result)
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)
    plots = _plots(result)
    for name, axes in plots.items():
        save_plot(folder / f"{name}.png", axes)
    write_page(
        folder / "report.html",
        _TEMPLATE,
        result=result,
        rule=result.rule_of_thumb,
        level_note=level_in_words(result.rule_of_thumb.at, result.rule_of_thumb.level_with),
        range_note=range_note(result),
        honest_threshold=honest_threshold(result.rules),
        observed_turns=min(result.rules.max_turns, MAX_OBSERVED_TURNS),
        costliest_stacks=_costliest_stacks(result.bot).to_dict("records") if result.bot else [],
        plots={name: axes.figure for name, axes in plots.items()},
        files=[f"{name}.csv" for name in tables],
        **_cross_table_values(result),
        **_solver_values(result),
    )


def _tables(result: TimingResult) -> dict[str, pd.DataFrame]:
    """The CSV files, by name."""
    tables = {"thresholds": result.thresholds}
    if result.call_from:
        tables["calls"] = result.calls
        tables["costs"] = result.costs
        tables["call_from"] = _call_from_table(result)
    tables["answer"] = _answer_table(result)
    if result.counting:
        tables["counting"] = result.counting.calls
    if result.bot:
        tables["bot"] = result.bot.calls
    return tables


def _plots(result: TimingResult) -> dict[str, Axes]:
    """The pictures, by name."""
    plots = {"thresholds": plot_thresholds(result)}
    if result.call_from:
        plots["calls"] = plot_call_gains(result)
        plots["race"] = plot_break_even(result)
    if result.counting:
        plots |= td_plots(result.counting, result.rules.limit)
    if result.bot:
        plots |= bot_plots(result.bot, result.rules.limit)
    return plots


def _call_from_table(result: TimingResult) -> pd.DataFrame:
    rows = [
        (situation, height, total)
        for situation, call_from in call_from_by_situation(result.calls).items()
        for height, total in call_from.items()
    ]
    table = pd.DataFrame(rows, columns=["situation", "height", "call_from"])
    return table.astype({"call_from": "Int64"})


def _answer_table(result: TimingResult) -> pd.DataFrame:
    table = pd.DataFrame([asdict(way) for way in result.answer])
    table[["low", "high"]] = table.pop("interval").tolist()
    return table


def _costliest_stacks(bot: BotCalls) -> pd.DataFrame:
    """The rows of a bot's table of calls in which it loses the most."""
    stacks = bot.calls.assign(lost=bot.calls["early"] + bot.calls["late"])
    return stacks[stacks["lost"] > 0].nlargest(_COSTLIEST_STACKS_LISTED, "lost")


def _cross_table_values(result: TimingResult) -> dict[str, Any]:
    """What the template needs for the table of each threshold against each opponent."""
    scores = result.thresholds.to_dict("records")
    thresholds = sorted({row["at"] for row in scores})
    opponent_labels = {result.rule_of_thumb.opponent: "solver"} if result.solved else {}
    opponent_labels |= {threshold_name(at): str(at) for at in thresholds}
    return {
        "thresholds": thresholds,
        "opponent_labels": opponent_labels,
        "scores": {(row["at"], row["opponent"]): row for row in scores},
    }


def _solver_values(result: TimingResult) -> dict[str, Any]:
    """What the template needs for the section on the solved game."""
    if not result.call_from:
        return {}
    calls = result.calls
    return {
        "situations": call_from_by_situation(calls),
        "heights": sorted(set(calls["height"])),
        "level_stocks": LEVEL_STOCKS,
        "cut_heights": calls["height"][calls["cut"]].tolist(),
        "margins": _margins(result),
        "costs": result.costs.to_dict("records"),
    }


def _margins(result: TimingResult) -> list[_Margin]:
    costs = level_gains(result).abs().to_dict("index")

    def cost_at(height: int, total: int) -> float | None:
        cost = costs[height].get(total, np.nan)
        return None if np.isnan(cost) else cost

    margins = []
    for height, total in result.call_from.items():
        if total is None:
            margins.append(_Margin(height, None, None, None))
        else:
            early_cost = cost_at(height, total - 1)
            margins.append(_Margin(height, total, early_cost, cost_at(height, total)))
    return margins
