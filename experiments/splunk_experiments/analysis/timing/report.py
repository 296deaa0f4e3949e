"""The page, pictures and files of `splunk timing`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from splunk_env.bots.baselines import honest_threshold
from splunk_env.support.atomic import write_text
from splunk_env.support.errors import shortened
from splunk_experiments.analysis.timing.bot_calls import BotCalls
from splunk_experiments.analysis.timing.calls import LEVEL, least_totals
from splunk_experiments.analysis.timing.counting import Counting
from splunk_experiments.analysis.timing.plots import (
    level_gains,
    plot_calls,
    plot_costs,
    plot_race,
    plot_shares,
    plot_thresholds,
)
from splunk_experiments.analysis.timing.study import TimingResult
from splunk_experiments.analysis.timing.thresholds import threshold_name
from splunk_experiments.report.pages import write_page
from splunk_experiments.report.plots import save_plot
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.runs.versions import versions

FORMAT = 1

_LISTED = 6


def summary(result: TimingResult) -> dict[str, Any]:
    """The result without its tables, for JSON."""
    plain = asdict(
        result,
        dict_factory=lambda items: {k: v for k, v in items if not isinstance(v, pd.DataFrame)},
    )
    return plain | {"folder": result.folder and str(result.folder)}


def write_report(folder: Path, result: TimingResult) -> None:
    stored = {"format": FORMAT, **summary(result), "versions": versions()}
    write_text(folder / "timing.json", json.dumps(stored, indent=1) + "\n")
    tables, plots = {"thresholds": result.thresholds}, {"thresholds": plot_thresholds(result)}
    shifts = least_totals(result.calls)
    if result.call_from:
        rows = [(name, *item) for name, by_height in shifts.items() for item in by_height.items()]
        least = pd.DataFrame(rows, columns=["situation", "height", "call_from"])
        tables |= {"calls": result.calls, "costs": result.costs}
        tables["call_from"] = least.astype({"call_from": "Int64"})
        plots |= {"calls": plot_calls(result), "race": plot_race(result)}
    tables["answer"] = _answer_table(result)
    if counting := result.counting:
        tables["counting"] = counting.calls
        plots |= _counting_plots(counting, result.rules.limit)
    if bot := result.bot:
        tables["bot"] = bot.calls
        plots |= _bot_plots(bot, result.rules.limit)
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
        costliest=_costliest(result.bot),
        costs=result.costs.to_dict("records"),
        totals=totals,
        opponents=({result.rule_of_thumb.opponent: "solver"} if result.solved else {}) | opponents,
        cells={(row["at"], row["opponent"]): row for row in scores},
        files=[f"{name}.csv" for name in tables],
    )


def _answer_table(result: TimingResult) -> pd.DataFrame:
    table = pd.DataFrame([asdict(way) for way in result.answer])
    table[["low", "high"]] = table.pop("interval").tolist()
    return table


def _counting_plots(counting: Counting, limit: int) -> dict[str, Axes]:
    title = f"How often {counting.bot} calls, in per cent"
    return {
        f"counting-{up}": plot_shares(title, counting.calls, "calls", "true total", up, limit)
        for up in ("height", "theirs", "mine")
        if len(counting.calls)
    }


def _bot_plots(bot: BotCalls, limit: int) -> dict[str, Axes]:
    if not len(bot.calls):
        return {}
    across, judge = f"{bot.totals} total", "How often the judge would call there, in per cent"
    own = f"How often {shortened(bot.bot)} calls, in per cent"
    return {
        "bot": plot_shares(own, bot.calls, "calls", across, "height", limit),
        "bot-judge": plot_shares(judge, bot.calls, "judge_calls", across, "height", limit),
        "bot-costs": plot_costs(bot.calls, across, limit),
    }


def _costliest(bot: BotCalls | None) -> list[dict[Any, Any]]:
    """The cells of a bot's table that lose the most."""
    if bot is None:
        return []
    cells = bot.calls.assign(lost=bot.calls["early"] + bot.calls["late"])
    return cells[cells["lost"] > 0].nlargest(_LISTED, "lost").to_dict("records")


def _margins(result: TimingResult) -> list[tuple[int, int | None, float | None, float | None]]:
    """Each height's least total, and the cost of one call a point below it and one pass on it."""
    if not result.call_from:
        return []
    gains = level_gains(result).abs().to_dict("index")

    def cost(height: int, total: int | None) -> float | None:
        found = gains[height].get(total, np.nan)
        return None if np.isnan(found) else found

    return [
        (height, least, cost(height, least - 1 if least else None), cost(height, least))
        for height, least in result.call_from.items()
    ]
