"""The standings in words, as both the page and the terminal show them."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

Row = Mapping[Hashable, Any]
"""One row of a table of ratings, by column."""


def rating_of(row: Row) -> tuple[str, str]:
    """The rating and its interval. A bound has no interval, and neither has the anchor."""
    match row["bound"]:  # These are the values of `results.Bound`, which would import pandas.
        case "lower":
            return f"> {round(row['low'])}", ""
        case "upper":
            return f"< {round(row['high'])}", ""
        case "unknown":
            return "?", ""
    if row["low"] == row["high"]:
        return "0", "anchor"
    # After millions of games, whole numbers could show the rating at an end of its interval.
    decimals = 0 if min(row["elo"] - row["low"], row["high"] - row["elo"]) > 1 else 2
    elo, low, high = (f"{row[column]:z.{decimals}f}" for column in ("elo", "low", "high"))
    return elo, f"{low} to {high}"


def score_of(row: Row) -> str:
    """The bot's score. It has none if it sat out the only round."""
    return "–" if math.isnan(row["score"]) else f"{row['score']:.3f}"


def schedule_of(games: int, swiss: int | None) -> str:
    """How much was played, such as "8 Swiss rounds of 20 games"."""
    if swiss is None:
        return f"{games:,} games to a pairing"
    return f"{swiss:,} Swiss round{'s' if swiss > 1 else ''} of {games:,} games"


def memory_of(row: Row) -> str:
    """The bot's view, and whether it keeps notes."""
    return f"{row['view']}, keeps notes" if row["notes"] else str(row["view"])
