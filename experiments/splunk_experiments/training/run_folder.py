"""A training run's folder.

`trainer.safetensors` is the one file that says how far the run has come, and it holds the log as
well. The checkpoint, `log.csv` and the picture are written from it afterwards, so a kill at any
moment leaves a folder that `--resume` can make whole.
"""

import csv
import io
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from splunk_agents.networks.checkpoints import checkpoint_path, checkpoint_steps
from splunk_agents.networks.layouts import check_layout
from splunk_agents.networks.policy import Agent, save_agent
from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.support.atomic import write_text
from splunk_env.support.errors import InputError, located
from splunk_experiments.runs.versions import note_versions
from splunk_experiments.training.settings import Settings

FORMAT = 1
FREE_TO_CHANGE = ("steps", "checkpoint_every", "eval_games")

Row = dict[str, Any]
"""A line of the log, by column."""


@dataclass(frozen=True)
class Saved:
    """A run as it was at its last checkpoint. Before the first it has no `layout` of features."""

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
        return Settings().changed_by_file(self.settings_file)

    def read(self) -> Saved:
        """What there is to resume. The log is empty if no checkpoint was reached."""
        if not self.settings_file.exists() and not self._trainer_file.exists():
            if seeds := sorted(run.name.removeprefix("seed-") for run in self.path.glob("seed-*")):
                raise InputError(f"{self.path} holds several runs; add --seeds {' '.join(seeds)}")
            raise InputError(f"{self.path} holds no run to resume; leave out --resume to start one")
        settings = self.read_settings()
        if not self._trainer_file.exists() and not checkpoint_steps(self.path):
            return Saved(settings, [], {})
        tensors, about = load_tensors(self._trainer_file, FORMAT, "restore it, or start a new run")
        if change := first_change(Settings().changed(about["settings"]), settings):
            raise InputError(f"{self.settings_file} has been altered: {change}; put it back")
        with located(self._trainer_file):  # a file that names no layout has its view's first
            layout = check_layout(about.get("layout", f"{settings.view}-1"))
        return Saved(settings, about["log"], tensors, layout)

    def write_settings(self, settings: Settings) -> None:
        """Write what the run is, and what it started with."""
        write_text(self.settings_file, settings.to_toml())
        note_versions(self.path)

    def save(self, saved: Saved, agent: Agent) -> None:
        """Write a checkpoint at the log's last step."""
        about = {"settings": asdict(saved.settings), "log": saved.log, "layout": agent.layout}
        save_tensors(self._trainer_file, saved.tensors, about, FORMAT)
        save_agent(checkpoint_path(self.path, saved.log[-1]["steps"]), agent)
        text = io.StringIO()
        writer = csv.DictWriter(text, list(saved.log[-1]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(saved.log)
        write_text(self.path / "log.csv", text.getvalue())


def scores_in(row: Row) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """The score against each baseline in a row of a log, and the interval of each."""
    scores = {key.removeprefix("score/"): row[key] for key in row if key.startswith("score/")}
    return scores, {name: (row[f"low/{name}"], row[f"high/{name}"]) for name in scores}


def first_change(old: Settings, new: Settings) -> str | None:
    """The first difference that would make `new` another run than `old`."""
    for name, value in vars(old).items():
        if name not in FREE_TO_CHANGE and value != getattr(new, name):
            return f"the run has {name} = {value}, not {getattr(new, name)}"
    return None
