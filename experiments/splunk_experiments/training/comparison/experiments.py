"""Finding the experiments in a user's folders, and reading their logs.

Only `log.csv` and `settings.toml` are read, and nothing is locked. So a run can be compared while
it is still training, or after its checkpoints have been deleted.
"""

import csv
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

from splunk_env.support.errors import InputError, located, shown
from splunk_env.support.text import open_text
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.scoring import HALF_TRAINED, LogRow, opponents_in
from splunk_experiments.training.seeds import _mean_row
from splunk_experiments.training.settings import TrainSettings

_USERS_CALL = 4  # The `stacklevel` that points a warning at the user's call to `compare`.
_MAX_FOLDER_DEPTH = 2  # A folder of runs may hold folders of seeds.


@dataclass(frozen=True)
class Run:
    """One training run, as far as it has come.

    Attributes:
        folder: The run's folder.
        settings: Its settings, or `None` for the log of a `SelfPlayCallback`, which stores none.
        log: The steps, seconds and scores of each checkpoint. It is empty before the first one.
    """

    folder: Path
    settings: TrainSettings | None
    log: list[LogRow]


@dataclass(frozen=True)
class Experiment:
    """One run, or several that differ only in their seed.

    Attributes:
        name: The folder of the run, or of the seeds.
        runs: The runs, each of which has at least one checkpoint.
    """

    name: str
    runs: list[Run]

    @property
    def settings(self) -> TrainSettings | None:
        """The settings of the first run, if they are known."""
        return self.runs[0].settings

    @property
    def depth(self) -> int | None:
        """The search depth at which the agent was scored, if it searches."""
        return None if self.settings is None else method_of(self.settings).scoring_depth

    @property
    def finished(self) -> bool | None:
        """Whether every run has taken all of its steps, or `None` if that is unknown."""
        if self.settings is None:
            return None
        return all(run.log[-1]["steps"] >= self.settings.steps for run in self.runs)

    @cached_property
    def log(self) -> list[LogRow]:
        """The run's own log, or the mean of the logs at each step that all of them have.

        A score is averaged only where every seed has one. A mean of some of the seeds would be
        biased, because a run stops playing the opponents that it beats.
        """
        if len(self.runs) == 1:
            return self.runs[0].log
        rows_by_step = [{row["steps"]: row for row in run.log} for run in self.runs]
        shared_steps = set.intersection(*(set(rows) for rows in rows_by_step))
        log = []
        for steps in sorted(shared_steps):
            rows = [rows[steps] for rows in rows_by_step]
            log.append(_mean_row(rows) | {"seconds": fmean(row["seconds"] for row in rows)})
        return log


def find_experiments(folders: Sequence[Path]) -> list[Experiment]:
    """Return the experiments in `folders`, in order. Runs in different ones are never averaged."""
    experiments: dict[frozenset[Path], Experiment] = {}
    for folder in folders:
        for experiment in _experiments_in(folder):
            places = frozenset(run.folder.resolve() for run in experiment.runs)
            if places in experiments:
                message = f"{experiment.name} is given twice, and is shown once"
                warnings.warn(message, stacklevel=_USERS_CALL - 1)
            else:
                experiments[places] = experiment
    if not experiments:
        raise InputError("no run has reached its first checkpoint; try again when one has")
    return list(experiments.values())


def _experiments_in(folder: Path) -> list[Experiment]:
    """Read the runs in one of the user's folders, and group those that differ only in seed."""
    groups: dict[object, list[Run]] = {}
    for run in map(_read_run, _checked_run_folders(folder)):
        if run.log:
            groups.setdefault(_group_of(run), []).append(run)
        else:
            message = f"{run.folder} is left out, since it has no log.csv with a checkpoint yet"
            warnings.warn(message, stacklevel=_USERS_CALL)

    experiments = []
    for runs in groups.values():
        if len(runs) == 1 or _repeats_a_seed(runs):
            experiments += [Experiment(run.folder.as_posix(), [run]) for run in runs]
        else:
            experiments.append(_experiment_of_seeds(runs))
    return experiments


def _group_of(run: Run) -> object:
    """Return a value that is equal for the runs of one experiment.

    Without settings, only the name `seed-N` says that a run belongs with its neighbours.
    """
    if run.settings is not None:
        return run.folder.parent, replace(run.settings, seed=0)
    if run.folder.name.startswith("seed-"):
        return run.folder.parent, None
    return run.folder


def _repeats_a_seed(runs: list[Run]) -> bool:
    """Whether two runs have one seed. They are not independent, so they must not be averaged."""
    seeds = [run.settings.seed for run in runs if run.settings is not None]
    return len(set(seeds)) < len(seeds)


def _experiment_of_seeds(runs: list[Run]) -> Experiment:
    """Name the runs by their parent folder, or by their own names if it holds other runs too."""
    parent = runs[0].folder.parent
    if len(_run_folders(parent, _MAX_FOLDER_DEPTH)) == len(runs):
        name = parent.as_posix()
    else:
        own_names = ",".join(run.folder.name for run in runs)
        name = (parent / f"{{{own_names}}}").as_posix()
    experiment = Experiment(name, runs)
    if not experiment.log:
        raise InputError(
            f"the runs in {name} have no checkpoint at the same step, so they cannot be averaged; "
            "give each run's own folder"
        )
    return experiment


def _checked_run_folders(folder: Path) -> list[Path]:
    if not folder.exists():
        raise InputError(f"{folder} does not exist; give a folder that splunk train wrote")
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; give the folder of a run")
    found = _run_folders(folder, _MAX_FOLDER_DEPTH)
    if not found:
        raise InputError(
            f"{folder} holds no training log; give a folder that splunk train or a "
            "SelfPlayCallback wrote, or a folder of those"
        )
    return found


def _run_folders(folder: Path, depth: int) -> list[Path]:
    """Return `folder` if it is a run, or else the runs up to `depth` levels inside it."""
    files = RunFolder(folder)
    if files.settings_file.exists() and files.log_file.exists():
        return [folder]
    found = []
    if depth > 0:
        children = [path for path in folder.glob("[!._]*") if path.is_dir()]
        for child in sorted(children, key=_natural_order):
            found += _run_folders(child, depth - 1)
    # A folder of seeds has a log too, but that is only the mean of the runs inside it.
    if not found and (files.settings_file.exists() or files.log_file.exists()):
        return [folder]
    return found


def _natural_order(path: Path) -> tuple[str, int, str]:
    """A sort key that puts `seed-2` before `seed-10`."""
    return path.name.rstrip("0123456789"), len(path.name), path.name


def _read_run(folder: Path) -> Run:
    files = RunFolder(folder)
    if not files.log_file.exists():
        return Run(folder, settings=None, log=[])
    settings = files.read_settings() if files.settings_file.exists() else None
    return Run(folder, settings, _read_log(files.log_file))


def _read_log(file: Path) -> list[LogRow]:
    """Read the steps, the seconds and the scores against fixed opponents."""
    log = []
    with open_text(file) as text:
        reader = csv.DictReader(text, restval="")
        try:
            for cells in reader:
                with located(f"{file}, line {reader.line_num}"):
                    log.append(_parse_row(cells))
        except csv.Error as error:
            raise InputError(f"{file} is not a training log ({error}); restore it") from None
    if log and not opponents_in(*log):
        raise InputError(f"{file} has no scores; give the folder of a training run")
    return log


def _parse_row(cells: dict[str, str]) -> LogRow:
    """Turn a line of the log into numbers. An opponent that was not played is left out."""
    if None in cells:  # This is where `DictReader` puts any surplus cells.
        raise InputError("there are more cells than columns; restore the file")
    row = {"steps": int(_number(cells, "steps")), "seconds": _number(cells, "seconds")}
    for opponent in opponents_in(cells):
        # Each run's half-trained opponent is its own, so those scores cannot be compared.
        if opponent != HALF_TRAINED and cells[f"score/{opponent}"]:
            for column in (f"score/{opponent}", f"low/{opponent}", f"high/{opponent}"):
                row[column] = _number(cells, column)
    return row


def _number(cells: dict[str, str], column: str) -> float:
    if column not in cells:
        raise InputError(f"there is no column {column}; give the folder of a training run")
    try:
        number = float(cells[column])
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(
            f"{column} must be a number from 0 up, not {shown(cells[column])}; restore the file"
        )
    return number
