"""Describes how a user's bot failed.

A `Fault` is the description, as plain text that can be stored or sent between processes. In a
match, a file bot with a fault forfeits the game. Where a bot cannot forfeit, the fault is raised
in a `BotError`.
"""

import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from splunk_env.bots.protocol import lacks_recall
from splunk_env.render.text import render_text
from splunk_env.support.errors import InputError, shown
from splunk_env.view import GameView

_AGENTS_FOLDER = str(Path(__file__).parents[1])
_RECALL_ADVICE_FOR_FILES = 'add the line view = "recall" at the top of the file'

_MAX_FRAMES = 20
_MAX_SUMMARY_LENGTH = 200
_MAX_TRACEBACK_LENGTH = 4000


@dataclass(frozen=True)
class Fault:
    """Why a bot could not move.

    Attributes:
        reason: What went wrong, in one line.
        traceback: The traceback through the bot's own code. It is empty if nothing was raised.
        position: The table at the time, as text. It is empty if no game was under way.
    """

    reason: str
    traceback: str = ""
    position: str = ""


class BadAnswer(Exception):
    """A bot returned something other than a legal move, or its file does not define a bot.

    The message has no subject, as in "returned None", because `fault_of` puts the name of the
    function in front of it.

    Attributes:
        row: The game at fault, if the bot was asked about a batch.
    """

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


class BotError(InputError):
    """A bot failed in a place where it cannot forfeit, such as an environment.

    Attributes:
        name: The bot's name.
        fault: What went wrong, and in which position.
    """

    def __init__(self, name: str, fault: Fault, position: GameView) -> None:
        super().__init__(name, fault, position)  # Unpickling passes these back to `__init__`.
        self.name = name
        self.fault = replace(fault, position=render_text(position))

    def __str__(self) -> str:
        return f'bot "{self.name}": {self.fault.reason}\n{self.fault.position}'


def bad_answer(answer: object, wanted: str) -> BadAnswer:
    """The error for a function that returned `answer`. `wanted` describes a valid answer."""
    hint = " (is a `return` missing?)" if answer is None else ""
    return BadAnswer(f"returned {shown(answer)}{hint}; return {wanted}")


def fault_of(
    error: BaseException,
    culprit: str,
    *,
    traced: bool = True,
    for_recall: str = _RECALL_ADVICE_FOR_FILES,
) -> Fault:
    """Describe an exception that came out of a bot.

    Args:
        error: The exception.
        culprit: The part of the bot that was running, such as `"place()"` or `"the file"`.
        traced: Whether to include the traceback, which is slow to format.
        for_recall: The advice to add if the bot used `view.recall` without having asked for it.
    """
    if isinstance(error, BadAnswer):
        return Fault(f"{culprit} {error}")

    # A negative limit keeps the innermost frames.
    report = traceback.TracebackException.from_exception(error, limit=-_MAX_FRAMES if traced else 0)
    summary = f"{type(error).__name__}: {report}".removesuffix(": ")
    one_line = " ".join(summary[:_MAX_SUMMARY_LENGTH].split())
    reason = f"{culprit} raised {one_line}"
    if lacks_recall(error):
        reason += f"; to get view.recall, {for_recall}"
    if not traced:
        return Fault(reason)

    users_frames = [f for f in report.stack if not f.filename.startswith(_AGENTS_FOLDER)]
    report.stack[:] = users_frames
    return Fault(reason, "".join(report.format())[-_MAX_TRACEBACK_LENGTH:])


def quits_debugger(error: BaseException) -> bool:
    """Whether `error` means that the user quit pdb, and so is not the bot's fault.

    Quitting raises `BdbQuit` up to Python 3.13, and `SystemExit` from Python 3.14.
    """
    frames = traceback.walk_tb(error.__traceback__)
    in_debugger = any(frame.f_globals.get("__name__") == "bdb" for frame, _ in frames)
    return in_debugger and type(error).__name__ in ("BdbQuit", "SystemExit")
