"""What counts as a failure of a user's bot, and how it is reported."""

import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from splunk_env.render.text import render_text
from splunk_env.support.errors import InputError, shown
from splunk_env.view import GameView

_OURS = str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Fault:
    """Why a bot could not move, in one line. The other two fields are text, and may be empty."""

    reason: str
    traceback: str = ""
    position: str = ""


class BadAnswer(Exception):
    """A bot's function returned what is no move. In a batch, `row` is the game at fault."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


class BotError(InputError):
    """A bot failed where it cannot forfeit."""

    def __init__(self, name: str, fault: Fault, position: GameView) -> None:
        super().__init__(name, fault, position)
        self.name, self.fault = name, replace(fault, position=render_text(position))

    def __str__(self) -> str:
        return f'bot "{self.name}": {self.fault.reason}\n{self.fault.position}'


def bad_answer(answer: object, wanted: str) -> BadAnswer:
    """The error for a function that returned `answer`."""
    hint = " (is a `return` missing?)" if answer is None else ""
    return BadAnswer(f"returned {shown(answer)}{hint}; return {wanted}")


def fault_of(error: BaseException, culprit: str, *, traced: bool = True) -> Fault:
    """What to report of an `error` that came out of `culprit`."""
    if isinstance(error, BadAnswer):
        return Fault(f"{culprit} {error}")
    report = traceback.TracebackException.from_exception(error, limit=-20 if traced else 0)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OURS)]
    text = "".join(report.format())
    summary = f"{type(error).__name__}: {report}".removesuffix(": ")
    return Fault(f"{culprit} raised {' '.join(summary[:200].split())}", text[-4000:] * traced)
