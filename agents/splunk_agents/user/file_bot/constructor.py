"""Makes an instance of a user's `class Bot`, and gives it the rules if it takes them.

A class takes the rules if its constructor has a parameter called `rules`. A constructor with
`*args` or `**kwargs` normally passes those on to its base class, so then the base class decides.
"""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from enum import Enum, auto
from inspect import Parameter, Signature
from types import MethodType
from typing import TypeVar

from splunk_env.rules import Rules

T = TypeVar("T")

_RULES_DO_NOT_FIT = re.compile(r"argument 'rules'|positional arguments? but")
"""Matches Python's errors for an argument that a function does not take, or is given twice."""


class _Passing(Enum):
    """A way to pass the rules."""

    BY_KEYWORD = auto()
    BY_POSITION = auto()


def constructor_of(bot_class: type[T]) -> Callable[[Rules], T]:
    """A function that takes the rules, and makes a new instance of `bot_class`."""
    passing = _how_to_pass_rules(bot_class)
    names_rules_itself = "rules" in _signature(bot_class).parameters

    def construct(rules: Rules) -> T:
        make: Callable[..., T] = bot_class
        if passing is None:
            return make()
        try:
            return make(rules=rules) if passing is _Passing.BY_KEYWORD else make(rules)
        except TypeError as error:
            if names_rules_itself or not _RULES_DO_NOT_FIT.search(str(error)):
                raise
        # The class does not simply pass its arguments on. It may give its base rules of its own.
        return make()

    return construct


def _how_to_pass_rules(bot_class: type) -> _Passing | None:
    """How an argument can reach the first constructor that names `rules`, or `None` if none can."""
    keywords_get_through = True
    positions_get_through = True
    for signature in _constructor_signatures(bot_class):
        parameters = list(signature.parameters.values())
        rules = signature.parameters.get("rules")
        if rules is not None:
            if keywords_get_through and rules.kind is not Parameter.POSITIONAL_ONLY:
                return _Passing.BY_KEYWORD
            is_first_position = rules is parameters[0] and rules.kind is not Parameter.KEYWORD_ONLY
            return _Passing.BY_POSITION if positions_get_through and is_first_position else None

        kinds = [parameter.kind for parameter in parameters]
        keywords_get_through &= Parameter.VAR_KEYWORD in kinds
        positions_get_through &= kinds[:1] == [Parameter.VAR_POSITIONAL]
        if not keywords_get_through and not positions_get_through:
            break
    return None


def _constructor_signatures(bot_class: type) -> Iterator[Signature]:
    """The signatures, without `self`, in the order in which `super().__init__` reaches them."""
    yield _signature(bot_class)  # This one also allows for `__new__` and for metaclasses.
    for base in bot_class.__mro__:
        initializer = vars(base).get("__init__")
        if inspect.isfunction(initializer):
            yield _signature(MethodType(initializer, base))  # Binding it removes `self`.


def _signature(function: Callable[..., object]) -> Signature:
    if sys.version_info >= (3, 14):
        # An annotation may name a type that was never imported, so it must not be evaluated.
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.STRING)
    return inspect.signature(function)
