"""The tables that a tournament returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import pandas as pd

from splunk_env.rules import Rules


class Bound(StrEnum):
    """The values of the `bound` column, which says how much of a rating's interval holds."""

    NONE = ""  # Both ends hold.
    LOWER = "lower"  # Only `low` holds. The bot may be any amount stronger.
    UPPER = "upper"  # Only `high` holds. The bot may be any amount weaker.
    UNKNOWN = "unknown"  # Neither end holds.


@dataclass(frozen=True, eq=False)
class TournamentResult:
    """A finished tournament. In its tables, `low` and `high` are the ends of a 95% interval.

    Attributes:
        folder: Where it is stored, or `None` if nothing was written.
        rules: The rules that were played.
        seed: The seed of the deals.
        games: How many games each pairing played.
        anchor: The bot that is rated 0, or `None` if the mean rating is 0.
        standings: A row for each bot, best first. The columns are `bot`, `elo`, `low`, `high`,
            `score`, `games`, `forfeits`, `view`, `call_rate` (the share of its opportunities to
            call that it took), `call_accuracy` (the share of its calls that were right),
            `mean_turns`, `rank`, `notes` (whether it keeps any) and `bound`. `bound` is empty
            unless no game measured the bot's gap to the anchor or, without an anchor, the bot won
            or lost every game. Then only `low` holds (`"lower"`), only `high` holds (`"upper"`), or
            neither does (`"unknown"`).
        cross_table: The score of each row's bot against each column's. It is NaN where they did
            not meet. Two bots that both failed their trials each score 0 against the other.
        pairings: The same scores with their intervals, as `bot`, `opponent`, `score`, `low` and
            `high`. In a Swiss tournament, a last column `round` counts from 1.
        cycles: Groups in which each bot beats the next significantly, and the last beats the first.
        forfeits: For each `bot` and `reason`, how many `games` it forfeited, with one example.
        lengths: How many `games` took each number of `turns`, leaving out forfeits.
        caveat: A warning that some gaps between ratings were not measured, or an empty string.
        left_out: Why each file or folder that was found did not play.
        swiss: How many Swiss rounds were played, or `None` for a round robin or a gauntlet. In a
            Swiss tournament, bots meet different opponents, so compare `elo` and not `score`.
    """

    folder: Path | None
    rules: Rules
    seed: int
    games: int
    anchor: str | None
    standings: pd.DataFrame
    cross_table: pd.DataFrame
    pairings: pd.DataFrame
    cycles: list[tuple[str, ...]]
    forfeits: pd.DataFrame
    lengths: pd.DataFrame
    caveat: str
    left_out: dict[str, str] = field(default_factory=dict)
    swiss: int | None = None
