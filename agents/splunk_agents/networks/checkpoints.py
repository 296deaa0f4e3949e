"""Where a training run's folder keeps its networks, and the names by which users refer to them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from splunk_agents.networks.policy import FORMAT, IF_DAMAGED, Agent
from splunk_agents.networks.tensors import load_tensors
from splunk_agents.networks.value import ValueNetwork
from splunk_env.support.errors import InputError

Network = Agent | ValueNetwork
"""What a checkpoint holds: PPO's policy network, or TD learning's value network."""

EXACT_RESPONSE_LAYOUT = "exact-response-1"
"""Marks a checkpoint that holds no network, but the table of an exact best response."""

_RUN_AT_STEP = re.compile(r"(?P<folder>.+)@(?P<step>\d{1,18})")


@dataclass(frozen=True)
class RunName:
    """The parts of a name such as `runs/td@5000:depth=2`.

    Attributes:
        folder: The run's folder.
        step: The step of the checkpoint, or `None` for the latest.
        options: The text after the colon, if there is any.
    """

    folder: str
    step: int | None = None
    options: str = ""

    def checkpoint(self) -> Path:
        """The file that the name refers to."""
        return find_checkpoint(Path(self.folder), self.step)


def run_name(name: str) -> RunName | None:
    """Split `name` into its parts, or return `None` if it refers to no folder.

    A folder's own name may contain `@` and `:`, so the longest reading that exists is taken.
    """
    before_colon, _, options = name.rpartition(":")
    return _existing_run(name, options="") or _existing_run(before_colon, options)


def is_folder(name: str) -> bool:
    """Whether a folder has this name. `Path` would take "" for ".", and raise on a long name."""
    return os.path.isdir(name)  # noqa: PTH112


def load_network(path: Path) -> Network:
    """Read the network in a checkpoint of either training method."""
    _, metadata = load_tensors(path, FORMAT, IF_DAMAGED)
    if metadata.get("layout") == EXACT_RESPONSE_LAYOUT:
        raise InputError(f"{path} is an exact best response, which has no network; give a run")
    if str(metadata.get("layout")).startswith("value-"):
        return ValueNetwork.load(path)
    return Agent.load(path)


def holds_exact_response(path: Path) -> bool:
    """Whether a checkpoint was written by `splunk exploit --exact`."""
    _, metadata = load_tensors(path, FORMAT, IF_DAMAGED)
    return metadata.get("layout") == EXACT_RESPONSE_LAYOUT


def checkpoint_path(run: Path, step: int) -> Path:
    """The file for the network as it was after `step` steps."""
    return run / "checkpoints" / f"{step}.safetensors"


def checkpoint_steps(run: Path) -> list[int]:
    """The steps at which `run` has a checkpoint, in ascending order."""
    names = (path.stem for path in (run / "checkpoints").glob("*.safetensors"))
    return sorted(int(name) for name in names if name.isdecimal())


def find_checkpoint(run: Path, step: int | None = None) -> Path:
    """Return the file of the checkpoint at `step`, or of the latest. It must exist."""
    steps = checkpoint_steps(run)
    if not steps:
        raise InputError(f"{run} holds no checkpoints; give a folder that `splunk train` wrote")
    if step is None:
        return checkpoint_path(run, steps[-1])
    if step not in steps:
        nearest = min(steps, key=lambda other: abs(other - step))
        raise InputError(f"{run} has no checkpoint at step {step}; the nearest is {run}@{nearest}")
    return checkpoint_path(run, step)


def _existing_run(name: str, options: str) -> RunName | None:
    """Read `name` as `RUN`, or else as `RUN@STEP`, if that folder exists."""
    if is_folder(name):
        return RunName(name, None, options)
    parts = _RUN_AT_STEP.fullmatch(name)
    if parts and is_folder(parts["folder"]):
        return RunName(parts["folder"], int(parts["step"]), options)
    return None
