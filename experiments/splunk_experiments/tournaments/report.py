"""A tournament's page, picture and CSV files."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splunk_env.support.errors import escaped
from splunk_experiments.report.pages import write_page
from splunk_experiments.report.plots import new_plot, save_plot
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.tournaments.results import TournamentResult
from splunk_experiments.tournaments.wording import memory_of, rating_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TABLES = ("standings", "pairings", "forfeits", "lengths")
_REASONS_SHOWN = 5  # for each bot; the CSV file has them all


def report_files(folder: Path) -> list[Path]:
    """What `write_report` writes."""
    tables = (f"{name}.csv" for name in (*_TABLES, "cross_table"))
    return [folder / name for name in (*tables, "standings.png", "report.html")]


def write_report(folder: Path, result: TournamentResult, force: bool = False) -> None:
    for name in _TABLES:
        write_csv(folder / f"{name}.csv", getattr(result, name), force=force)
    cross_table = result.cross_table.reset_index(allow_duplicates=True)
    write_csv(folder / "cross_table.csv", cross_table, force=force)
    save_plot(folder / "standings.png", _plot_standings(result), force=force)

    standings, lengths = result.standings, result.lengths
    least, most = standings["low"].min(), standings["high"].max()
    write_page(
        folder / "report.html",
        Path(__file__).with_suffix(".html"),
        force=force,
        result=result,
        bots=standings.to_dict("records"),
        along=lambda elo: round(2 + 96 * (elo - least) / (most - least), 2),
        cells={(row["bot"], row["opponent"]): row for row in result.pairings.to_dict("records")},
        rating_of=rating_of,
        memory_of=memory_of,
        heat=_heat,
        share=lambda value: "–" if np.isnan(value) else f"{value:.1%}",
        lengths=_plot_lengths(lengths).figure if len(lengths) else None,
        forfeits=result.forfeits.groupby("bot").head(_REASONS_SHOWN).to_dict("records"),
    )


def _heat(score: float) -> str:
    """Blue for a win and orange for a loss, which people with any colour vision can tell apart."""
    colour = "60, 130, 210" if score > 0.5 else "235, 130, 40"
    return f"rgba({colour}, {0.75 * abs(2 * score - 1) ** 0.7:.2f})"


def _plot_standings(result: TournamentResult) -> "Axes":
    table = result.standings[::-1]
    title = f"{result.rules}, {result.games:,} games to a pairing"
    axes = new_plot(title, "Elo, with 95% interval", "", min(1.2 + 0.28 * len(table), 100))
    rows = np.arange(len(table))
    axes.hlines(rows, table["low"], table["high"], linewidth=2)
    for bound, end, marker in ("", "elo", "o"), ("lower", "high", ">"), ("upper", "low", "<"):
        such = (table["bound"] == bound).to_numpy()
        axes.plot(table[end][such], rows[such], marker, markersize=4, color="#1d2330")
    names = [escaped(" ".join(name.split())) for name in table["bot"]]
    labels = [name if len(name) <= 40 else "…" + name[-39:] for name in names]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.set_ylim(-0.6, len(table) - 0.4)
    axes.grid(color="#e8ebf0")
    axes.set_axisbelow(True)
    return axes


def _plot_lengths(lengths: pd.DataFrame) -> "Axes":
    turns, games = lengths["turns"].to_numpy(), lengths["games"].to_numpy()
    median, tail = turns[np.searchsorted(games.cumsum(), np.array([0.5, 0.99]) * games.sum())]
    title = f"mean {turns @ games / games.sum():,.0f}, median {median:,}, longest {turns[-1]:,}"
    axes = new_plot(title, "turns (the longest 1% of games are in the last bar)", "games", 3)
    width = 2 * (tail // 100 + 1)  # even, since the winning seat often fixes a length's parity
    bins = np.arange(0, tail + width + 1, width).tolist()
    axes.hist(np.minimum(turns, tail), bins, weights=games, rwidth=0.9)
    return axes
