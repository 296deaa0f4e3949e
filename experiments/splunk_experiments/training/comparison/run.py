"""`compare`: several training runs in one table and one figure. It plays no games."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from splunk_agents.names import as_spelled
from splunk_env.support.atomic import write_derived
from splunk_env.support.errors import InputError, check_names, shown
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.text import PathLike
from splunk_experiments.report.plots import as_png, check_plot
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.runs.arguments import check_path, check_switches
from splunk_experiments.training.comparison.caveats import caveats
from splunk_experiments.training.comparison.experiments import Experiment, find_experiments
from splunk_experiments.training.comparison.figure import draw_comparison
from splunk_experiments.training.comparison.labels import as_typed, differences, labels
from splunk_experiments.training.scoring import DEPTH_COLUMN, opponents_in

FIGURE_FILE = "comparison.png"
_TABLE_FILE = "comparison.csv"
_CURVES_FILE = "curves.csv"
_SCORE_PARTS = ("score", "low", "high")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Training runs side by side. Runs that differ only in their seed may be averaged as one.

    In the tables, `low` and `high` are the ends of a 95% interval. For a mean it is Student's
    interval over the seeds, widened if the luck of the scoring games alone would give a wider one.
    For a single run it covers only that luck.

    Attributes:
        folder: Where the figure and the tables were written, or `None` if nothing was.
        table: A row for each run or mean, at its last checkpoint. `run` is its folder, `label`
            lists the settings that set it apart, and `seeds` counts its runs. Then come `steps`,
            `seconds` (of one run, on average), `finished`, `scored_at_depth`, and `score/NAME`,
            `low/NAME` and `high/NAME` for each opponent. Last is `setting/NAME`, as text, for each
            setting or rule option that differs. A value that is unknown or does not apply is
            missing.
        curves: The points of the figure, as `run`, `label`, `seeds`, `steps`, `seconds`,
            `opponent`, `score`, `low` and `high`.
        caveats: Sentences that say where the numbers cannot be compared directly, such as between
            different rules.
    """

    folder: Path | None
    table: pd.DataFrame
    curves: pd.DataFrame
    caveats: list[str]


def compare(
    runs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    against: str | Iterable[str] = (),
    force: bool = False,
) -> Comparison:
    """Compare training runs by their logs, as `splunk compare` does.

    Args:
        runs: A folder, or a list of them. Each is a run, the folder of a `SelfPlayCallback`, or a
            folder of those, such as `train_seeds` writes. Within such a folder, runs that differ
            only in their seed are averaged. A run need not be finished.
        out: A folder for the figure `comparison.png` and the tables `comparison.csv` and
            `curves.csv`. An earlier comparison there is replaced. By default nothing is written.
        against: The opponents whose scores are shown. The default is all that the logs have.
        force: Replace those files even if they are read-only or hold something else.

    Returns:
        The table of final scores, the curves, and the caveats that apply to them.

    Raises:
        InputError: If a folder holds no run, a log is damaged, no run played a bot in `against`,
            or `out` cannot be used.
    """
    check_switches(force=force)
    folder = None if out is None else check_path("out", out)
    experiments = find_experiments(_checked_folders(runs))
    opponents = _chosen_opponents(experiments, against)
    table = _table(experiments, opponents)
    curves = _curves(experiments, table["label"].tolist(), opponents)
    comparison = Comparison(folder, table, curves, caveats(experiments))
    if folder is not None:
        _write(folder, comparison, _title(experiments), force)
    return comparison


def _checked_folders(runs: object) -> list[Path]:
    if isinstance(runs, str | os.PathLike):
        return [Path(runs)]
    listed = list(runs) if isinstance(runs, Iterable) else []
    if not listed:
        raise InputError(f"runs must be one or more folders of training runs, not {shown(runs)}")
    return [check_path("each run", run) for run in listed]


def _chosen_opponents(experiments: Sequence[Experiment], against: object) -> list[str]:
    """The opponents in `against`, spelled as the logs spell them, or else all in the logs."""
    logged = opponents_in(*(row for experiment in experiments for row in experiment.log))
    if not logged:
        raise InputError("the seeds have no score in common; give each run's own folder")
    if isinstance(against, Iterable) and not isinstance(against, str):
        names = list(against)
    else:
        names = [against]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f'against must be names such as "honest", not {shown(against)}')
    chosen = dict.fromkeys(as_spelled(name, logged) for name in names)
    check_names("opponent", chosen, logged)
    return list(chosen) or logged


def _table(experiments: Sequence[Experiment], opponents: list[str]) -> pd.DataFrame:
    """Build `Comparison.table`."""
    score_columns = [f"{part}/{opponent}" for opponent in opponents for part in _SCORE_PARTS]
    rows = []
    for experiment, label in zip(experiments, labels(experiments), strict=True):
        last = experiment.log[-1]
        different = differences(experiment, experiments)
        rows.append(
            {
                "run": experiment.name,
                "label": label,
                "seeds": len(experiment.runs),
                "steps": last["steps"],
                "seconds": last["seconds"],
                "finished": experiment.finished,
                DEPTH_COLUMN: experiment.depth,
                **{column: last.get(column) for column in score_columns},
                **{f"setting/{name}": as_typed(value) for name, value in different.items()},
            }
        )
    types = {"finished": "boolean", DEPTH_COLUMN: "Int64"} | dict.fromkeys(score_columns, "float64")
    return pd.DataFrame(rows).astype(types)


def _curves(
    experiments: Sequence[Experiment], experiment_labels: list[str], opponents: list[str]
) -> pd.DataFrame:
    """Build `Comparison.curves`, in the order of `opponents`."""
    points = [
        {
            "run": experiment.name,
            "label": label,
            "seeds": len(experiment.runs),
            "steps": row["steps"],
            "seconds": row["seconds"],
            "opponent": opponent,
            **{part: row[f"{part}/{opponent}"] for part in _SCORE_PARTS},
        }
        for opponent in opponents
        for experiment, label in zip(experiments, experiment_labels, strict=True)
        for row in experiment.log
        if f"score/{opponent}" in row
    ]
    return pd.DataFrame(points)


def _title(experiments: Sequence[Experiment]) -> str:
    """The figure's title, which names the rules if all the runs are known to share them."""
    rules = {each.settings.rules if each.settings else None for each in experiments}
    if len(rules) > 1 or None in rules:
        return "Scores during training, with 95% intervals"
    return f"Scores during training on {rules.pop()}, with 95% intervals"


def _write(folder: Path, comparison: Comparison, title: str, force: bool) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file; give the name of a folder")
    tables = {folder / _TABLE_FILE: comparison.table, folder / _CURVES_FILE: comparison.curves}
    for file in tables:
        check_output(file, "a comparison", starts_like(b"run,label,seeds,"), force=force)
    check_plot(folder / FIGURE_FILE, force=force)

    for file, table in tables.items():
        write_csv(file, table, force=force)
    figure = draw_comparison(comparison.table, comparison.curves, comparison.caveats, title)
    write_derived(folder / FIGURE_FILE, as_png(figure), force=force)
