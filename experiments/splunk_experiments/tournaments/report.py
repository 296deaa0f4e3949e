"""Writing a tournament's CSV files, its picture and its page, whose template is `report.html`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splunk_env.support.errors import escaped
from splunk_experiments.report.pages import write_page
from splunk_experiments.report.plots import new_plot, save_plot
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.tournaments.results import Bound, TournamentResult
from splunk_experiments.tournaments.wording import Row, memory_of, rating_of, schedule_of, score_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEMPLATE = Path(__file__).with_suffix(".html")
_PLAIN_TABLES = ("standings", "pairings", "forfeits", "lengths")
_REASONS_PER_BOT = 5  # The page shows this many kinds of forfeit. The CSV file has them all.
_MAX_LABEL_LENGTH = 40
_LARGE_FIELD = 40  # With more bots than this, the page's long tables start folded away.

# People with any kind of colour vision can tell these two apart.
_WINNING_BLUE = "60, 130, 210"
_LOSING_ORANGE = "235, 130, 40"


def report_files(folder: Path) -> list[Path]:
    """The files that `write_report` writes."""
    tables = [f"{name}.csv" for name in (*_PLAIN_TABLES, "cross_table")]
    return [folder / name for name in (*tables, "standings.png", "report.html")]


def write_report(
    folder: Path, result: TournamentResult, force: bool = False, incomplete: str = ""
) -> None:
    """Write the files. If the tournament was interrupted, `incomplete` counts its pairings."""
    tables = {name: getattr(result, name) for name in _PLAIN_TABLES}
    if incomplete:
        tables["standings"] = result.standings.assign(incomplete=True)
    # The index becomes a column named "bot", and one of the bots may have that name too.
    tables["cross_table"] = result.cross_table.reset_index(allow_duplicates=True)
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table, force=force)
    save_plot(folder / "standings.png", _plot_standings(result, incomplete), force=force)
    _write_page(folder / "report.html", result, force, incomplete)


def _write_page(path: Path, result: TournamentResult, force: bool, incomplete: str) -> None:
    lowest = result.standings["low"].min()
    highest = result.standings["high"].max()

    def percent_along(elo: float) -> float:
        """Where a rating lies on the page's scale, which has a margin of 2% at each end."""
        return round(float(2 + 96 * (elo - lowest) / (highest - lowest or 1)), 2)

    write_page(
        path,
        _TEMPLATE,
        force=force,
        result=result,
        incomplete=incomplete,
        is_large=len(result.standings) > _LARGE_FIELD,
        rounds=_pairings_by_round(result) if result.swiss else {},
        bots=result.standings.to_dict("records"),
        cells={(row["bot"], row["opponent"]): row for row in result.pairings.to_dict("records")},
        forfeits=result.forfeits.groupby("bot").head(_REASONS_PER_BOT).to_dict("records"),
        lengths=_plot_lengths(result.lengths).figure if len(result.lengths) else None,
        percent_along=percent_along,
        rating_of=rating_of,
        memory_of=memory_of,
        score_of=score_of,
        cell_colour=_cell_colour,
        percentage=_percentage,
    )


def _pairings_by_round(result: TournamentResult) -> dict[tuple[str, int], list[Row]]:
    """Each bot's pairings in each Swiss round, with the opponent's `place` in the standings."""
    places = {bot: place for place, bot in enumerate(result.standings["bot"], start=1)}
    by_round: dict[tuple[str, int], list[Row]] = {}
    for row in result.pairings.to_dict("records"):
        row["place"] = places[row["opponent"]]
        by_round.setdefault((row["bot"], row["round"]), []).append(row)
    return by_round


def _cell_colour(score: float) -> str:
    """The background of a cell of the cross-table, which deepens as its score leaves 0.5."""
    colour = _WINNING_BLUE if score > 0.5 else _LOSING_ORANGE
    opacity = 0.75 * abs(2 * score - 1) ** 0.7
    return f"rgba({colour}, {opacity:.2f})"


def _percentage(share: float) -> str:
    return "–" if np.isnan(share) else f"{share:.1%}"


def _plot_standings(result: TournamentResult, incomplete: str) -> "Axes":
    """A line for each bot's interval, with a dot at its rating or an arrow if that is a bound."""
    table = result.standings[::-1]  # Rows are drawn from the bottom up.
    title = f"{result.rules}, {schedule_of(result.games, result.swiss)}"
    if incomplete:
        title = f"Incomplete: {title}"
    height = min(1.2 + 0.28 * len(table), 100)
    axes = new_plot(title, "Elo, with 95% interval", "", height)
    rows = np.arange(len(table))
    axes.hlines(rows, table["low"], table["high"], linewidth=2)
    markers = [(Bound.NONE, "elo", "o"), (Bound.LOWER, "high", ">"), (Bound.UPPER, "low", "<")]
    for bound, column, marker in markers:
        chosen = (table["bound"] == bound).to_numpy()
        axes.plot(table[column][chosen], rows[chosen], marker, markersize=4, color="#1d2330")
    axes.set_yticks(rows, [_label(name) for name in table["bot"]], parse_math=False)
    axes.set_ylim(-0.6, len(table) - 0.4)
    axes.grid(color="#e8ebf0")
    axes.set_axisbelow(True)
    return axes


def _label(name: str) -> str:
    """A bot's name on one line. A long one keeps its end, which is where paths differ."""
    label = escaped(" ".join(name.split()))
    if len(label) > _MAX_LABEL_LENGTH:
        return "…" + label[-(_MAX_LABEL_LENGTH - 1) :]
    return label


def _plot_lengths(lengths: pd.DataFrame) -> "Axes":
    """A histogram of the number of turns in a game."""
    turns = lengths["turns"].to_numpy()
    games = lengths["games"].to_numpy()
    mean = turns @ games / games.sum()
    median = turns[np.searchsorted(games.cumsum(), 0.5 * games.sum())]
    percentile_99 = turns[np.searchsorted(games.cumsum(), 0.99 * games.sum())]

    title = f"mean {mean:,.0f}, median {median:,}, longest {turns[-1]:,}"
    axes = new_plot(title, "turns (the longest 1% of games are in the last bar)", "games", 3)
    # The winning seat often decides whether a length is odd, so an odd width would look ragged.
    bar_width = 2 * (percentile_99 // 100 + 1)
    edges = np.arange(0, percentile_99 + bar_width + 1, bar_width).tolist()
    axes.hist(np.minimum(turns, percentile_99), edges, weights=games, rwidth=0.9)
    return axes
