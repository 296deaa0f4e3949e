"""A row of the standings in words, as both the page and the terminal show it."""

from collections.abc import Hashable, Mapping
from typing import Any

Row = Mapping[Hashable, Any]
"""One row of a table of ratings, by column."""


def rating_of(row: Row) -> tuple[str, str]:
    """The rating and its interval. A rating that is only a bound has no interval."""
    match row["bound"]:  # These are the values of `results.Bound`, which would import pandas.
        case "lower":
            return f"> {round(row['low'])}", ""
        case "upper":
            return f"< {round(row['high'])}", ""
        case "unknown":
            return "?", ""
    return str(round(row["elo"])), f"{round(row['low'])} to {round(row['high'])}"


def memory_of(row: Row) -> str:
    """The bot's view, and whether it keeps notes."""
    return f"{row['view']}, keeps notes" if row["notes"] else str(row["view"])
