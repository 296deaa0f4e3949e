"""The `splunk` command.

Each subcommand is a module here with a function `command`, which calls one library function and
prints its result. `flags.py` has the flags that commands share, and `output.py` their printing.
This file finds the subcommand, and turns errors and signals into a message and an exit status.
"""

import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any, NoReturn

from cyclopts import App, CycloptsError, Parameter

from splunk_experiments.runs.signals import Terminated, interrupted_by_signals

# A command's module is imported only when it runs, so that `splunk --help` is quick.
_COMMANDS = {
    "play": "Play a game in the terminal against a bot.",
    "train": "Train an agent by self-play, with PPO or TD learning.",
    "compare": "Compare training runs in one table and one figure.",
    "match": "Play two bots against each other.",
    "tournament": "Rate many bots, in a round robin or a gauntlet.",
    "rate": "Rate a training run's checkpoints, and plot Elo over steps.",
    "check": "Try a bot out, and explain how it fails.",
    "export": "Write games of a tournament as records.",
    "replay": "Play a file of records again, and check their results.",
    "dataset": "Turn records into arrays, with a row for each decision.",
    "exploit": "Find a best response to a bot, to see how far it is from perfect.",
    "solve": "Solve the game with independent draws, or a small pack exactly.",
    "timing": "Write a report on when to call.",
    "advise": "Give each action's win chance in a position.",
    "review": "Find the mistakes in recorded games.",
    "bench": "Measure the speed of the engine and the environments.",
}


_BAD_INPUT = 2
# A shell reports a program that a signal ended as 128 plus the signal's number.
_ENDED_BY_SIGNAL = 128
_SIGINT = 2
_SIGPIPE = 13


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command, and exit with its status. `arguments` default to the program's own."""
    if arguments is None:
        _tune_process()
        arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        with suppress(OSError):  # A bot's name may hold letters that the terminal cannot encode.
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        _tell(" ".join(["interrupted.", *getattr(interrupt, "__notes__", [])]))
        signal_number = interrupt.args[0] if isinstance(interrupt, Terminated) else _SIGINT
        status = _ENDED_BY_SIGNAL + signal_number
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe. Python flushes stdout again on its way
        # out, so send that to the null device.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _ENDED_BY_SIGNAL + _SIGPIPE
    except Exception as error:
        _tell(_explained(error))
        status = _BAD_INPUT
    sys.exit(status)


def _tune_process() -> None:
    """Change the process-wide settings that suit a command, but not a caller of `main`."""
    # Imports make many objects that all live to the end. Searching those for garbage, on the way in
    # and on the way out, would take a quarter of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.pop("MPLBACKEND", None)  # Plots only go to files.


def _run(arguments: Sequence[str]) -> int:
    """Parse `arguments`, call their command, and return its exit status."""
    with warnings.catch_warnings(), interrupted_by_signals():
        warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
        app = _app()
        _, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
        _refuse_rounding(arguments, bound.arguments)
        return app(arguments, print_error=False, exit_on_error=False) or 0


def _app() -> App:
    app = App(
        "splunk",
        help='A self-play toolkit for the card game Splunk ("over 21").',
        version=_version,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name, summary in _COMMANDS.items():
        app.command(f"{__name__}.{name}:command", name=name, help=summary)
    return app


def _refuse_rounding(arguments: Sequence[str], parsed: dict[str, Any]) -> None:
    """Refuse a fraction that was typed for an integer flag. cyclopts reads `--games 2.7` as 3."""
    values = dict(parsed)
    for group_of_flags in filter(is_dataclass, parsed.values()):
        values |= vars(group_of_flags)

    words = [word for argument in arguments for word in argument.split("=", 1)]
    flag = ""
    integers_to_come = 0
    for word in words:
        if word.startswith("--"):
            flag = word
            integers_to_come = _count_integers(values.get(flag[2:].replace("-", "_")))
        elif integers_to_come:
            integers_to_come -= 1
            if re.fullmatch(r"[-+\d_.eE]+", word) and not float(word).is_integer():
                from splunk_env.support.errors import InputError

                raise InputError(f"{flag} takes a whole number, not {word}")


def _count_integers(value: object) -> int:
    """How many integers a flag's value holds. `True` and `False` do not count."""
    items = value if isinstance(value, list | tuple) else [value]
    return sum(type(item) is int for item in items)


def _explained(error: Exception) -> str:
    """The message for an error that the user can fix. Any other error is raised again."""
    if isinstance(error, CycloptsError):
        return f"{error} See --help."
    if isinstance(error, MemoryError):
        return "out of memory; use smaller sizes, or close other programs"
    from splunk_env.support.errors import InputError, explained

    if isinstance(error, OSError) and error.strerror:
        return explained(error)
    if isinstance(error, UnicodeEncodeError):
        near = error.object[max(error.start - 30, 0) : error.end + 30]
        return f'"{near}" cannot be written as {error.encoding}; rename that file or folder'
    if isinstance(error, InputError):
        return str(error)
    raise error


def _tell(message: str) -> None:
    """Print `message` on stderr, as one line."""
    from splunk_env.support.errors import escaped

    with suppress(OSError):  # the terminal may be gone
        print("splunk:", *map(escaped, message.splitlines()), file=sys.stderr)


def _version() -> str:
    from importlib.metadata import version

    return version("splunk-env")
