"""CSV files that pandas reads, and in which a spreadsheet finds no formula."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from splunk_env.support.atomic import write_text

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "'", "\t", "\r", "\n")


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Write `table` without its index. Text that starts like a formula gains a leading `'`."""
    safe = table.map(_as_text).rename(columns=_as_text)
    # Only a line terminator makes pandas quote a cell, so both of its characters must be one.
    write_text(path, safe.to_csv(index=False, lineterminator="\r\n"))


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
