"""How commands print: JSON, tables and intervals."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any


def print_json(document: Any) -> None:
    """Print `document`, in which a dataclass is an object and a path is a string."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return str(value)

    print(json.dumps(document, default=plain))


def json_rows(table: Any) -> list[dict[str, Any]]:
    """A data frame's rows, with `None` for a missing value and `low` and `high` as `interval`."""
    rows: list[dict[str, Any]] = table.astype(object).where(table.notna(), None).to_dict("records")
    for row in rows if "low" in table else []:
        row["interval"] = row.pop("low"), row.pop("high")
    return rows


def with_interval(value: float, interval: tuple[float, float]) -> str:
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
