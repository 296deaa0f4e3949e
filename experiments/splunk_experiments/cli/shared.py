"""The flags and the output that commands have in common."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from splunk_env.rules import Rules, as_rules

Json = Annotated[bool, Parameter(help="Print one JSON document, and nothing else, on stdout.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Table:
    """What is played."""

    rules: str = "open"
    """A preset (open or hidden), or a TOML file of options."""
    jokers: bool = False
    """Add two jokers to the deck."""
    seed: int = 0
    """Fixes the deals and all other chance."""

    def chosen_rules(self) -> Rules:
        return as_rules(self.rules).changed({"jokers": True} if self.jokers else {})


DEFAULT_TABLE = Table()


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


def print_json(document: Any) -> None:
    """Print `document`, in which a dataclass is an object and a path is a string."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return str(value)

    print(json.dumps(document, default=plain))


def with_interval(value: float, interval: tuple[float, float]) -> str:
    """A score as every command shows it."""
    return f"{value:.3f} (95% interval {interval[0]:.3f} to {interval[1]:.3f})"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print cells as they are, never as markup. A heading that starts with > aligns right."""
    from rich import box, console, table, text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        right = heading.startswith(">")
        title = text.Text(heading.removeprefix(">"))
        grid.add_column(title, justify="right" if right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(text.Text, row))
    console.Console(width=None if sys.stdout.isatty() else 200).print(grid)
