"""The training methods. `method.py` explains how to add one."""

from typing import Any

from splunk_env.support.errors import check_choice
from splunk_experiments.training.method import Method
from splunk_experiments.training.ppo.method import PpoMethod
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.td.method import TdMethod

METHODS: list[Method[Any]] = [
    PpoMethod(),
    TdMethod(),
]


def method_named(name: object) -> Method[Any]:
    """Return the method that a user's `name` selects, in any letter case."""
    by_name: dict[object, Method[Any]] = {method.name: method for method in METHODS}
    lower_case = name.lower() if isinstance(name, str) else name
    return by_name[check_choice("method", lower_case, by_name)]


def method_of(settings: TrainSettings) -> Method[Any]:
    """Return the method to which `settings` belong."""
    return method_named(settings.method)
