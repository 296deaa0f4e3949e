"""What a file bot may use."""

import re
from dataclasses import dataclass
from typing import Annotated

from splunk_env.support.checks import check_fields, number
from splunk_env.support.errors import InputError, shown

Seconds = Annotated[float, number(0.001)]
_IN_GB = {"": 1.0, "g": 1.0, "m": 1e-3}


@dataclass(frozen=True)
class Limits:
    """Seconds for a decision, gigabytes of resident memory, and seconds to import the file."""

    move_time: Seconds = 1.0
    memory: Annotated[float, number(0.1)] = 2.0
    start_time: Seconds = 20.0

    def __post_init__(self) -> None:
        check_fields(self, Limits)

    def batch_time(self, games: int) -> float:
        """Seconds for one batched `act`. A whole `move_time` each would let it hang for hours."""
        return self.move_time * min(games, 10 + games / 100)


def limits_of(move_time: float, memory: float | str, start_time: float) -> Limits:
    """The limits as a user gives them."""
    return Limits(move_time, gigabytes(memory), start_time)


def gigabytes(memory: object) -> float:
    """An amount such as `2`, `"2GB"` or `"500 MB"`. A bare number is in gigabytes."""
    found = re.fullmatch(r"(\d{0,9}\.?\d{1,20}) *(?:([gm])b?)?", str(memory).strip().lower())
    amount = float(found[1]) * _IN_GB[found[2] or ""] if found else 0
    if not found or amount < 0.1 or (amount >= 100 and not found[2]):
        raise InputError(
            f'memory must be at least 100 MB, written as in "2GB" or "500MB", not {shown(memory)}'
        )
    return amount
