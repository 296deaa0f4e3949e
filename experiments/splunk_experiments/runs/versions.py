"""Recording the versions that a run was made with, since a seed repeats only on the same ones."""

import platform
from importlib.metadata import version
from pathlib import Path

from splunk_env.support.atomic import write_json

_LIBRARIES = (
    "splunk-env",
    "numpy",
    "numba",
    "gymnasium",
    "stable-baselines3",
    "sb3-contrib",
    "torch",
)


def versions() -> dict[str, str]:
    """The versions of Python, the platform and the libraries that results depend on."""
    machine = {"python": platform.python_version(), "platform": platform.platform()}
    return machine | {name: version(name) for name in _LIBRARIES}


def note_versions(folder: Path) -> None:
    """Write `versions.json`, unless the run wrote one when it first started."""
    file = folder / "versions.json"
    if not file.exists():
        write_json(file, versions())
