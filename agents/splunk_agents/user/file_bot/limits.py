"""The time and memory that a file bot may use."""

import re
from dataclasses import dataclass
from typing import Annotated

from splunk_env.support.checks import check_fields, number
from splunk_env.support.errors import InputError, shown

_MIN_GIGABYTES = 0.1
_MAX_BARE_GIGABYTES = 100  # Someone who writes "500" with no unit probably means megabytes.
_AMOUNT_OF_MEMORY = re.compile(r"(?P<number>\d{0,9}\.?\d{1,20}) *(?:(?P<unit>[gm])b?)?")
_GIGABYTES_PER_UNIT = {"g": 1.0, "m": 1e-3}

Seconds = Annotated[float, number(0.001)]


@dataclass(frozen=True)
class Limits:
    """The limits on a file bot's process.

    Attributes:
        move_time: Seconds for one decision.
        memory: Gigabytes of resident memory, including any processes that the bot starts.
        start_time: Seconds to import the file.
    """

    move_time: Seconds = 1.0
    memory: Annotated[float, number(_MIN_GIGABYTES)] = 2.0
    start_time: Seconds = 20.0

    def __post_init__(self) -> None:
        check_fields(self, Limits)

    def batch_time(self, games: int) -> float:
        """Seconds for one call of a batched `act`.

        It gets a `move_time` for each of its first ten games, and one more for every hundred. With
        a whole `move_time` for every game, a bot that hangs would hold up a large batch for hours.
        """
        return self.move_time * min(games, 10 + games / 100)


def limits_of(move_time: float, memory: float | str, start_time: float) -> Limits:
    """Make `Limits` from a user's arguments, where `memory` may be text such as `"500MB"`."""
    return Limits(move_time, gigabytes(memory), start_time)


def gigabytes(memory: object) -> float:
    """Convert an amount such as `"2GB"` or `"500 MB"` to gigabytes. A bare number is gigabytes."""
    parsed = _AMOUNT_OF_MEMORY.fullmatch(str(memory).strip().lower())
    if parsed:
        unit = parsed["unit"]
        amount = float(parsed["number"]) * _GIGABYTES_PER_UNIT[unit or "g"]
        if amount >= _MIN_GIGABYTES and (unit or amount < _MAX_BARE_GIGABYTES):
            return amount
    raise InputError(
        f'memory must be at least 100 MB, written as in "2GB" or "500MB", not {shown(memory)}'
    )
