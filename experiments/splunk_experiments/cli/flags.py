"""The flags that commands have in common."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from splunk_env.rules import Rules, as_rules

Json = Annotated[bool, Parameter(help="Print one JSON document, and nothing else, on stdout.")]
Force = Annotated[
    bool,
    Parameter(help="Replace an output that is read-only, of another kind, or a person's games."),
]
JudgeName = Annotated[
    str | None,
    Parameter(
        help="solver (the default), which remembers no cards; or one that remembers them all: "
        "td or a TD run's folder, with any search options, as in td:depth=2."
    ),
]
Jokers = Annotated[bool, Parameter(help="Add two jokers to the deck.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class GameFlags:
    """What is played."""

    rules: str = "open"
    """A preset (open or hidden), or a TOML file of options."""
    jokers: Jokers = False
    seed: int = 0
    """Fixes the deals and all other chance."""

    def chosen_rules(self) -> Rules:
        return as_rules(self.rules).changed({"jokers": True} if self.jokers else {})


DEFAULT_GAME = GameFlags()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Scale:
    """Where the work is done."""

    workers: int = 1
    """How many local processes share the work. The result is the same."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class BotLimits:
    """What a bot in a .py file may use."""

    move_time: float | None = None
    """A file bot's seconds for one decision (1)."""
    memory: str | None = None
    """A file bot's memory, as in 500MB (2GB)."""
    start_time: float | None = None
    """A file bot's seconds to be imported (20)."""

    def typed(self) -> dict[str, Any]:
        return typed_flags(**vars(self))


def typed_flags(**flags: Any) -> dict[str, Any]:
    """The flags that were given, so that the others keep the library's defaults."""
    return {name: value for name, value in flags.items() if value is not None}
