"""How commands print: JSON, tables and intervals."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, TextIO

from splunk_env.support.errors import escaped


def say(*words: object, end: str = "\n", file: TextIO | None = None, flush: bool = False) -> None:
    """`print`, except that the control codes in a name are shown, and do not reach the terminal."""
    print(*(escaped(word, keep="\n\t") for word in words), end=end, file=file, flush=flush)


def print_json(document: Any) -> None:
    """Print `document` as one line of JSON."""
    print(as_json(document))


def as_json(document: Any) -> str:
    """`document` as JSON, in which a dataclass is an object and a path is a string."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return str(value)

    return json.dumps(document, default=plain)


def json_rows(table: Any) -> list[dict[str, Any]]:
    """A data frame's rows, with `None` for a missing value and `low` and `high` as `interval`."""
    rows: list[dict[str, Any]] = table.astype(object).where(table.notna(), None).to_dict("records")
    if "low" in table:
        for row in rows:
            row["interval"] = row.pop("low"), row.pop("high")
    return rows


def with_interval(value: float, interval: tuple[float, float]) -> str:
    """A score and its 95% interval, as every command prints them."""
    return f"{value:.3f} (95% interval {interval[0]:.3f} to {interval[1]:.3f})"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print cells as they are, never as markup. A heading that starts with > aligns right."""
    from rich import box, console, table, text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        is_right_aligned = heading.startswith(">")
        title = text.Text(escaped(heading.removeprefix(">")))
        grid.add_column(title, justify="right" if is_right_aligned else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(text.Text(escaped(cell)) for cell in row))
    width = None if sys.stdout.isatty() else 200  # In a file or a pipe, rows should not wrap.
    console.Console(width=width).print(grid)
