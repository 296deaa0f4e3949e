"""Validation for dataclasses whose fields declare their own checks.

A `bool` or a `Literal` field is checked against its type. Any other field names its check in
`Annotated`, and `__post_init__` runs them all:

    @dataclass(frozen=True)
    class Settings:
        games: Annotated[int, integer(1)] = 100
        view: Literal["table", "recall"] = "table"

        def __post_init__(self) -> None:
            check_fields(self, Settings)
"""

import math
from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial
from typing import Annotated, Any, Literal, get_args, get_origin

from splunk_env.support.errors import check_choice, check_integer, check_number

Check = Callable[[str, Any], Any]
"""Takes a field's name and a user's value. Returns the value to keep, or raises `InputError`."""


def integer(low: int, high: int | None = None) -> Check:
    """Return the check for an int from `low` to `high` inclusive."""
    return partial(check_integer, low=low, high=high)


def number(low: float, high: float = math.inf) -> Check:
    """Return the check for a finite float from `low` to `high` inclusive."""
    return partial(check_number, low=low, high=high)


@cache
def checks_of(kind: Any) -> dict[str, Check]:
    """Return the check of each field of the dataclass `kind`, by the field's name."""
    return {field.name: _declared_check(field.name, field.type) for field in fields(kind)}


def check_fields(instance: object, kind: type) -> None:
    """Check the fields that the dataclass `kind` declares, and store the checked values."""
    for name, check in checks_of(kind).items():
        checked = check(name, getattr(instance, name))
        object.__setattr__(instance, name, checked)  # The dataclass may be frozen.


def _declared_check(name: str, annotation: Any) -> Check:
    if annotation is bool:
        return partial(check_choice, choices=(False, True))
    if get_origin(annotation) is Literal:
        return partial(_check_choice_in_any_case, choices=get_args(annotation))
    if get_origin(annotation) is Annotated:
        check: Check = get_args(annotation)[1]
        return check
    raise TypeError(f"the field {name} declares no check; write Annotated[its type, a check]")


def _check_choice_in_any_case(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    return check_choice(name, value.lower() if isinstance(value, str) else value, choices)
