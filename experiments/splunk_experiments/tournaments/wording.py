"""A row of the standings in words, as both the page and the terminal show it."""

from collections.abc import Mapping
from typing import Any


def rating_of(row: Mapping[Any, Any]) -> tuple[str, str]:
    """The rating and its interval. A gap that no game measured is a bound, and has no interval."""
    match row["bound"]:
        case "lower":
            return f"> {round(row['low'])}", ""
        case "upper":
            return f"< {round(row['high'])}", ""
        case "unknown":
            return "?", ""
    return str(round(row["elo"])), f"{round(row['low'])} to {round(row['high'])}"


def memory_of(row: Mapping[Any, Any]) -> str:
    """The bot's view, and whether it keeps notes."""
    return f"{row['view']}, keeps notes" if row["notes"] else str(row["view"])
