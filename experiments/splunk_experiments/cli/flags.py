"""The flags that commands have in common."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from splunk_env.rules import Rules, as_rules

Json = Annotated[bool, Parameter(help="Print one JSON document, and nothing else, on stdout.")]
Force = Annotated[
    bool,
    Parameter(
        help="Replace the output file even if it is read-only, is of another kind, "
        "or holds games that a person played."
    ),
]
JudgeName = Annotated[
    str | None,
    Parameter(
        help="Who estimates the win chances. The default, solver, remembers no cards. td and a TD "
        "run's folder remember them all, and take search options, as in td:depth=2. "
        "perfect is exact, for a small pack such as that of mini."
    ),
]
Jokers = Annotated[bool, Parameter(help="Add two jokers to the deck.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class GameFlags:
    """The flags that choose the rules and the deals."""

    rules: str = "open"
    """A preset (open, hidden, mini or mini-hidden), or a TOML file of options."""
    jokers: Jokers = False
    seed: int = 0
    """The seed of the deals and of all other randomness."""

    def chosen_rules(self) -> Rules:
        rules = as_rules(self.rules)
        return rules.changed({"jokers": True}) if self.jokers else rules


DEFAULT_GAME = GameFlags()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Scale:
    """The flags that share the work among processes or machines."""

    workers: int = 1
    """How many local processes share the work. The result is the same."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class BotLimits:
    """The flags that limit the time and memory of a bot in a .py or .zip file."""

    move_time: float | None = None
    """How many seconds a bot file may take for one decision. The default is 1."""
    memory: str | None = None
    """How much memory a bot file may use, as in 500MB. The default is 2GB."""
    start_time: float | None = None
    """How many seconds a bot file may take to be imported. The default is 20."""

    def typed(self) -> dict[str, Any]:
        return typed_flags(**vars(self))


def typed_flags(**flags: Any) -> dict[str, Any]:
    """The flags that were given, so that the others keep the library's defaults."""
    return {name: value for name, value in flags.items() if value is not None}
