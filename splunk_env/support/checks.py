"""Checks declared at a dataclass's fields, as in `limit: Annotated[int, integer(1, 9)]`."""

import math
from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial
from typing import Annotated, Any, Literal, get_args, get_origin

from splunk_env.support.errors import check_choice, check_integer, check_number

Check = Callable[[str, Any], Any]
"""From a field's name and a user's value to the value that is kept. It raises `InputError`."""


def integer(low: int, high: int | None = None) -> Check:
    """The check for an int from `low` to `high` inclusive."""
    return partial(check_integer, low=low, high=high)


def number(low: float, high: float = math.inf) -> Check:
    """The check for a finite float from `low` to `high` inclusive."""
    return partial(check_number, low=low, high=high)


@cache
def checks_of(kind: Any) -> dict[str, Check]:
    """Each field's check. A `bool` or a `Literal` is its own, and any other must be annotated."""
    return {field.name: _check_of(field.name, field.type) for field in fields(kind)}


def check_fields(instance: object, kind: type) -> None:
    """Check the fields that `kind` declares, and keep the checked values. For `__post_init__`."""
    for name, check in checks_of(kind).items():
        object.__setattr__(instance, name, check(name, getattr(instance, name)))


def _check_of(name: str, annotation: Any) -> Check:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        check: Check = arguments[1]
        return check
    if origin is Literal or annotation is bool:
        return partial(_check_in_any_case, choices=arguments or (False, True))
    raise TypeError(f"the field {name} declares no check; write Annotated[its type, a check]")


def _check_in_any_case(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    return check_choice(name, value.lower() if isinstance(value, str) else value, choices)
