"""Where a training run's folder keeps its networks, and the names that lead to them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from splunk_agents.networks.policy import FORMAT, IF_DAMAGED, Agent
from splunk_agents.networks.tensors import load_tensors
from splunk_agents.networks.value import ValueNetwork
from splunk_env.support.errors import InputError

Network = Agent | ValueNetwork
"""What a checkpoint holds: PPO's policy, or TD's value network."""


@dataclass(frozen=True)
class RunName:
    """The parts of `RUN`, `RUN@STEP`, or either of those with `:key=value,key=value`."""

    folder: str
    step: int | None = None
    options: str = ""

    def checkpoint(self) -> Path:
        return find_checkpoint(Path(self.folder), self.step)


def run_name(name: str) -> RunName | None:
    """The parts of `name`, if it leads to a folder. A folder's own name may hold `@` and `:`."""
    head, _, tail = name.rpartition(":")
    for plain, options in (name, ""), (head, tail):
        # `Path` takes "" for ".", and raises on long names.
        if os.path.isdir(plain):  # noqa: PTH112
            return RunName(plain, None, options)
        if (at := re.fullmatch(r"(.+)@(\d{1,18})", plain)) and os.path.isdir(at[1]):  # noqa: PTH112
            return RunName(at[1], int(at[2]), options)
    return None


def load_network(path: Path) -> Network:
    """The network in a checkpoint of either method."""
    _, about = load_tensors(path, FORMAT, IF_DAMAGED)
    is_value = str(about.get("layout")).startswith("value-")
    return ValueNetwork.load(path) if is_value else Agent.load(path)


def checkpoint_path(run: Path, step: int) -> Path:
    """The file for the network as it was after `step` steps."""
    return run / "checkpoints" / f"{step}.safetensors"


def checkpoint_steps(run: Path) -> list[int]:
    """The steps at which `run` has a checkpoint, in order."""
    names = (path.stem for path in (run / "checkpoints").glob("*.safetensors"))
    return sorted(int(name) for name in names if name.isdecimal())


def find_checkpoint(run: Path, step: int | None = None) -> Path:
    """The checkpoint at `step`, or the latest."""
    steps = checkpoint_steps(run)
    if not steps:
        raise InputError(f"{run} holds no checkpoints; give a folder that `splunk train` wrote")
    if step is not None and step not in steps:
        nearest = min(steps, key=lambda other: abs(other - step))
        raise InputError(f"{run} has no checkpoint at step {step}; the nearest is {run}@{nearest}")
    return checkpoint_path(run, steps[-1] if step is None else step)
