"""What a run was made with."""

import platform
from importlib.metadata import version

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
