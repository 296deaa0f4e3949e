"""A training run's folder.

`trainer.safetensors` is the one file that says how far the run has come, and it holds the log as
well. The checkpoint, `log.csv` and the picture are written from it afterwards, so a kill at any
moment leaves a folder that `--resume` can make whole.
"""

import csv
import io
from dataclasses import asdict, dataclass
from pathlib import Path

from splunk_agents.names import as_spelled
from splunk_agents.networks.checkpoints import Network, checkpoint_path, checkpoint_steps
from splunk_agents.networks.layouts import check_layout
from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.support.atomic import write_derived, write_text
from splunk_env.support.errors import InputError, located
from splunk_experiments.runs.versions import note_versions
from splunk_experiments.training.methods import Settings, chosen_settings
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.scoring import Row

FORMAT = 2
FREE_TO_CHANGE = ("steps", "checkpoint_every", "eval_games")


@dataclass(frozen=True)
class Saved:
    """A run as it was at its last checkpoint. From the first on, a PPO run has a `layout`."""

    settings: Settings
    log: list[Row]
    tensors: Tensors
    layout: str | None = None


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings_file = path / "settings.toml"
        self.curve_file = path / "curve.png"
        self._trainer_file = path / "trainer.safetensors"

    def read_settings(self) -> Settings:
        return chosen_settings(self.settings_file, {})

    def read(self) -> Saved:
        """What there is to resume. The log is empty if no checkpoint was reached."""
        if not self.settings_file.exists() and not self._trainer_file.exists():
            if seeds := sorted(run.name.removeprefix("seed-") for run in self.path.glob("seed-*")):
                raise InputError(f"{self.path} holds several runs; add --seeds {' '.join(seeds)}")
            raise InputError(f"{self.path} holds no run to resume; leave out --resume to start one")
        settings = self.read_settings()
        if not self._trainer_file.exists() and not checkpoint_steps(self.path):
            if not self.settings_file.read_bytes().startswith(b"format = "):
                raise InputError(
                    f"{self.settings_file} is not a run's, and would be lost; "
                    "leave out --resume, and give it as --config with a new --out"
                )
            return Saved(settings, [], {})
        tensors, about = load_tensors(self._trainer_file, FORMAT, "restore it, or start a new run")
        if change := first_change(chosen_settings(None, about["settings"]), settings):
            raise InputError(f"{self.settings_file} has been altered: {change}; put it back")
        if not isinstance(settings, PpoSettings):
            return Saved(settings, about["log"], tensors)
        with located(self._trainer_file):  # a file that names no layout has its view's first
            layout = check_layout(about.get("layout", f"{settings.view}-1"))
        return Saved(settings, about["log"], tensors, layout)

    def write_settings(self, settings: Settings) -> None:
        """Write what the run is, and what it started with."""
        write_text(self.settings_file, settings.to_toml())
        note_versions(self.path)

    def save(self, saved: Saved, network: Network) -> None:
        """Write a checkpoint at the log's last step."""
        about = {"settings": asdict(saved.settings), "log": saved.log, "layout": saved.layout}
        save_tensors(self._trainer_file, saved.tensors, about, FORMAT)
        network.save(checkpoint_path(self.path, saved.log[-1]["steps"]))
        write_log(self.path / "log.csv", saved.log)


def write_log(path: Path, log: list[Row]) -> None:
    """Write a log as CSV. What was not measured at some step is left blank."""
    text, columns = io.StringIO(), dict.fromkeys(key for row in log for key in row)
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(log)
    write_derived(path, text.getvalue())


def first_change(old: Settings, new: Settings) -> str | None:
    """The first difference that would make `new` another run than `old`."""
    for name, value in vars(old).items():
        if name not in FREE_TO_CHANGE and not _same(value, wanted := getattr(new, name, None)):
            return f"the run has {name} = {value}, not {wanted}"
    return None


def _same(old: object, new: object) -> bool:
    """Whether two values of a setting are equal, but for the letter case of a built-in bot."""
    if isinstance(old, tuple) and isinstance(new, tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    return old == (as_spelled(new, [str(old)]) if isinstance(new, str) else new)
