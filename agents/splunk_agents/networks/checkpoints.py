"""Where a training run's folder keeps its agents."""

from pathlib import Path

from splunk_env.support.errors import InputError


def checkpoint_path(run: Path, step: int) -> Path:
    """The file for the agent as it was after `step` steps."""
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
