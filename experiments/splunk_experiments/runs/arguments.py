"""Checks for the kinds of argument that many public functions take."""

import os
import warnings
from pathlib import Path

import numpy as np

from splunk_env.support.errors import InputError, shown


def check_switches(**switches: object) -> None:
    """Refuse any value that is not plainly on or off. To Python, `force="no"` would mean yes."""
    for name, value in switches.items():
        if value is not None and not isinstance(value, int | np.integer | np.bool_):
            raise InputError(f"{name} must be True or False, not {shown(value)}")


def check_path(name: str, value: object) -> Path:
    """`value` as a `Path`. `name` is what an error message calls it."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a path, not {shown(value)}")
    return Path(value)


def warn_no_effect(setting: str, reason: str) -> None:
    """Tell the caller of a public function that a setting that they gave does nothing."""
    warnings.warn(f"{setting} has no effect: {reason}", stacklevel=3)
