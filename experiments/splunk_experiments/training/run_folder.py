"""The files in a training run's folder.

`trainer.safetensors` is the one file that says how far the run has come. It holds the learner's
state and the whole log. At each checkpoint it is written first, and the network, `log.csv` and
`curve.png` are written afterwards. So a kill at any moment leaves a folder that `--resume` can
complete.
"""

import csv
import io
from dataclasses import asdict, dataclass, field
from pathlib import Path

from splunk_agents.names import as_spelled
from splunk_agents.networks.checkpoints import Network, checkpoint_path, checkpoint_steps
from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.support.atomic import write_derived, write_text
from splunk_env.support.errors import InputError, located
from splunk_experiments.runs.versions import note_versions
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.scoring import LogRow, with_depth
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.user_settings import UserSettings

FORMAT = 3
"""The format of `trainer.safetensors`."""

CHANGEABLE_ON_RESUME = ("steps", "checkpoint_every", "eval_games")


@dataclass(frozen=True)
class RunState:
    """A run as it was at its last checkpoint. Before the first, it has only its settings.

    Attributes:
        settings: Every setting of the run.
        log: One row for each checkpoint.
        tensors: What the learner's `state` returned.
        layout: The name of the features that the network reads, if the method has a choice.
    """

    settings: TrainSettings
    log: list[LogRow] = field(default_factory=list)
    tensors: Tensors = field(default_factory=dict)
    layout: str | None = None

    @property
    def steps(self) -> int:
        """How many steps the run had taken."""
        return int(self.log[-1]["steps"]) if self.log else 0

    @property
    def seconds(self) -> float:
        """How long the run had taken."""
        return float(self.log[-1]["seconds"]) if self.log else 0.0


class RunFolder:
    """Reads and writes the folder of one training run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_file = path / "settings.toml"
        self.log_file = path / "log.csv"
        self.curve_file = path / "curve.png"
        self.tensorboard_folder = path / "tensorboard"
        self._trainer_file = path / "trainer.safetensors"

    def read_settings(self) -> TrainSettings:
        """Return the settings in `settings.toml`."""
        return UserSettings.read(self.settings_file).resolve()

    def read(self) -> RunState:
        """Return the state from which the run can be resumed."""
        self._check_holds_a_run()
        settings = self.read_settings()
        if not self._trainer_file.exists() and not checkpoint_steps(self.path):
            self._check_settings_file_is_a_runs()
            return RunState(settings)

        tensors, metadata = load_tensors(
            self._trainer_file, FORMAT, "restore it, or start a new run"
        )
        trained_with = UserSettings(metadata["settings"]).resolve()
        if change := first_change(trained_with, settings):
            raise InputError(f"{self.settings_file} has been altered: {change}; put it back")
        with located(self._trainer_file):
            layout = method_of(settings).stored_layout(settings, metadata.get("layout"))
        log = [with_depth(row, settings) for row in metadata["log"]]  # Older logs lack the depth.
        return RunState(settings, log, tensors, layout)

    def write_settings(self, settings: TrainSettings) -> None:
        """Write the run's settings, and the versions of the libraries with which it started."""
        write_text(self.settings_file, settings.to_toml())
        note_versions(self.path)

    def save(self, state: RunState, network: Network) -> None:
        """Write the run's state, its log, and `network` as the checkpoint for its last step."""
        metadata = {"settings": asdict(state.settings), "log": state.log, "layout": state.layout}
        save_tensors(self._trainer_file, state.tensors, metadata, FORMAT)
        network.save(checkpoint_path(self.path, state.steps))
        write_log(self.log_file, state.log)

    def _check_holds_a_run(self) -> None:
        if self.settings_file.exists() or self._trainer_file.exists():
            return
        seeds = sorted(run.name.removeprefix("seed-") for run in self.path.glob("seed-*"))
        if seeds:
            raise InputError(
                f"{self.path} holds several runs; add --seeds {' '.join(seeds)}, "
                "or in Python call train_seeds"
            )
        raise InputError(
            f"{self.path} holds no run to resume; leave out --resume (resume=True) to start one"
        )

    def _check_settings_file_is_a_runs(self) -> None:
        """Refuse a `settings.toml` that the user wrote, because resuming would overwrite it."""
        if not self.settings_file.read_bytes().startswith(b"format = "):
            raise InputError(
                f"{self.settings_file} was not written by a training run, and would be lost; "
                "do not resume, but give it as --config (config=) to a run in a new folder"
            )


def write_log(path: Path, log: list[LogRow]) -> None:
    """Write a log as CSV. A value that was not measured at some step is left blank."""
    columns = list(dict.fromkeys(column for row in log for column in row))
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(log)
    write_derived(path, text.getvalue())


def first_change(old: TrainSettings, new: TrainSettings) -> str | None:
    """Describe the first difference that keeps a run with `old` from resuming with `new`."""
    for name, old_value in vars(old).items():
        new_value = getattr(new, name, None)
        if name not in CHANGEABLE_ON_RESUME and not _same_value(old_value, new_value):
            return f"the run has {name} = {old_value}, not {new_value}"
    return None


def _same_value(old: object, new: object) -> bool:
    """Whether two values of a setting are equal, ignoring the letter case of built-in bots."""
    if isinstance(old, tuple) and isinstance(new, tuple):
        return len(old) == len(new) and all(map(_same_value, old, new))
    if isinstance(new, str):
        return old == as_spelled(new, [str(old)])
    return old == new
