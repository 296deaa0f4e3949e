"""Writing CSV files that are safe to open in a spreadsheet.

A spreadsheet runs any cell that starts like a formula, and a bot's name or error message may start
with anything. Such text is written with a leading apostrophe. Numbers are left as they are.
"""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from splunk_env.support.atomic import replacing, write_derived
from splunk_env.support.text import PathLike

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "'", "\t", "\r", "\n")


def write_csv(path: Path, table: "pd.DataFrame", *, force: bool = False) -> None:
    """Write `table` without its index. If the file cannot be replaced, this only warns."""
    safe = table.map(as_text).rename(columns=as_text)
    # pandas quotes a cell that holds a character of the line terminator. With "\r\n", that covers
    # both kinds of line break.
    write_derived(path, safe.to_csv(index=False, lineterminator="\r\n"), force=force)


@contextmanager
def writing_csv(
    path: PathLike, *, force: bool = False
) -> Iterator[Callable[[Iterable[Iterable[object]]], None]]:
    """Write a file of any size, by yielding a function that adds rows to it.

    The caller must pass users' text through `as_text`.
    """
    with (
        replacing(path, force=force) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield csv.writer(file).writerows


def as_text(cell: Any) -> Any:
    """`cell`, with a leading `'` if it is text that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
