"""What counts as a failure of a user's bot, and how it is reported."""

import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from splunk_env.bots.protocol import lacks_recall
from splunk_env.render.text import render_text
from splunk_env.support.errors import InputError, shown
from splunk_env.view import GameView

_OURS = str(Path(__file__).parents[1])
_ADD_THE_LINE = 'add the line view = "recall" at the top of the file'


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


def fault_of(
    error: BaseException, culprit: str, *, traced: bool = True, for_recall: str = _ADD_THE_LINE
) -> Fault:
    """What to report of an `error` that came out of `culprit`, which must do `for_recall`."""
    if isinstance(error, BadAnswer):
        return Fault(f"{culprit} {error}")
    report = traceback.TracebackException.from_exception(error, limit=-20 if traced else 0)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OURS)]
    text = "".join(report.format())
    summary = f"{type(error).__name__}: {report}".removesuffix(": ")
    hint = f"; to get view.recall, {for_recall}" * lacks_recall(error)
    return Fault(f"{culprit} raised {' '.join(summary[:200].split())}{hint}", text[-4000:] * traced)


def quits_debugger(error: BaseException) -> bool:
    """Whether `error` is the user leaving pdb. Since Python 3.14, that calls `sys.exit`."""
    frames = traceback.walk_tb(error.__traceback__)
    in_debugger = any(frame.f_globals.get("__name__") == "bdb" for frame, _ in frames)
    return in_debugger and type(error).__name__ in ("BdbQuit", "SystemExit")
