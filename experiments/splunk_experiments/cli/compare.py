"""`splunk compare`: show several training runs in one table and one figure."""

from collections.abc import Hashable
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import splunk_experiments
from splunk_experiments.cli.flags import Json
from splunk_experiments.cli.output import json_rows, print_json, print_table, say

if TYPE_CHECKING:
    import pandas as pd


def command(
    runs: Annotated[list[Path], Parameter(negative_iterable=())],
    /,
    *,
    out: Path | None = None,
    against: Annotated[
        list[str] | None, Parameter(consume_multiple=True, negative_iterable=())
    ] = None,
    force: bool = False,
    json: Json = False,
) -> None:
    """Compare training runs by their logs, labelled by the settings that differ.

    Args:
        runs: Folders that splunk train or a SelfPlayCallback wrote, or folders of those. Within
            such a folder, runs that differ only in their seed are averaged.
        out: A folder for the figure and the CSV files. Without it, only the table is printed.
        against: The opponents whose scores are shown. The default is all that the logs have.
        force: Replace the files in --out even if they are read-only or hold something else.
    """
    from splunk_experiments.training.comparison.run import FIGURE_FILE

    comparison = splunk_experiments.compare(runs, out, against=against or (), force=force)
    if json:
        print_json(
            {
                "folder": comparison.folder,
                "table": json_rows(comparison.table),
                "curves": json_rows(comparison.curves),
                "caveats": comparison.caveats,
            }
        )
        return
    _print_final_scores(comparison.table)
    for caveat in comparison.caveats:
        say(caveat)
    say("Add --out FOLDER for the figure." if out is None else f"The figure is {out / FIGURE_FILE}")


def _print_final_scores(table: "pd.DataFrame") -> None:
    """Print two lines for each run: its folder and scores, and then its label and intervals."""
    opponents = [name.removeprefix("score/") for name in table.columns if name.startswith("score/")]
    lines = []
    for row in table.to_dict("records"):
        label = "" if row["label"] == row["run"] else row["label"]
        totals = [str(row["seeds"]), f"{row['steps']:,}", f"{row['seconds']:,.1f}"]
        scores, intervals = zip(*(_score_cells(row, name) for name in opponents), strict=True)
        lines.append([row["run"], *totals, *scores])
        lines.append([f"  {label}", "", "", "", *intervals])
    headings = ["run", ">seeds", ">steps", ">seconds", *(f">{name}" for name in opponents)]
    print_table(headings, lines)


def _score_cells(row: dict[Hashable, Any], opponent: str) -> tuple[str, str]:
    """The score against `opponent` and its interval, or a dash if the checkpoint has none."""
    score = row[f"score/{opponent}"]
    if isnan(score):
        return "-", ""
    return f"{score:.3f}", f"{row[f'low/{opponent}']:.3f} to {row[f'high/{opponent}']:.3f}"
