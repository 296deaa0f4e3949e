"""Checks of arguments that the public functions of this package share."""

import os
import warnings

from splunk_env.support.errors import InputError, shown
from splunk_env.support.text import PathLike


def check_path(name: str, value: object) -> PathLike:
    """`value`, which must be a string or a path object."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a path, not {shown(value)}")
    return value


def warn_no_effect(setting: str, reason: str) -> None:
    """Tell the caller of a public function that a setting that they gave does nothing."""
    warnings.warn(f"{setting} has no effect: {reason}", stacklevel=3)
