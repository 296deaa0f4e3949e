"""The `splunk` command. Each subcommand parses, calls one library function, and prints."""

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
    "match": "Play two bots against each other.",
    "tournament": "Rate many bots, in a round robin or a gauntlet.",
    "rate": "Rate a training run's checkpoints, and plot Elo over steps.",
    "check": "Try a bot out, and explain how it fails.",
    "export": "Write games of a tournament as records.",
    "replay": "Play a file of records again, and check their results.",
    "dataset": "Turn records into arrays, with a row for each decision.",
    "exploit": "Train a best response to a bot, to see how far it is from perfect.",
    "solve": "Solve the game with independent draws.",
    "timing": "Write a report on when to call.",
    "advise": "Give each action's win chance in a position.",
    "review": "Find the mistakes in recorded games.",
    "bench": "Measure the speed of the engine and the environments.",
}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit: with 2 for bad input, and 128 plus its number after a signal."""
    if arguments is None:
        # Imports make many objects that all live to the end. Searching those for garbage, on the
        # way in and on the way out, would take a quarter of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        os.environ.pop("MPLBACKEND", None)  # plots only go to files
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may hold letters that it cannot encode
        with suppress(OSError):
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), interrupted_by_signals():
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
            app, words = _app(), sys.argv[1:] if arguments is None else arguments
            _, bound, _ = app.parse_args(words, print_error=False, exit_on_error=False)
            _refuse_rounding(words, bound.arguments)
            status = app(words, print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        _tell(" ".join(["interrupted.", *getattr(interrupt, "__notes__", [])]))
        status = 128 + interrupt.args[0] if isinstance(interrupt, Terminated) else 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        _tell(_explained(error))
        status = 2
    sys.exit(status or 0)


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


def _refuse_rounding(words: Sequence[str], parsed: dict[str, Any]) -> None:
    """cyclopts reads `--games 2.7` as 3, so hold what it made of each flag to what was typed."""
    values = dict(parsed)
    for group in filter(is_dataclass, parsed.values()):
        values |= vars(group)
    flag, integers = "", 0
    for word in (part for whole in words for part in whole.split("=", 1)):
        if word.startswith("--"):
            flag, value = word, values.get(word[2:].replace("-", "_"))
            numbers = value if isinstance(value, list | tuple) else [value]
            integers = sum(type(number) is int for number in numbers)
        elif integers:
            integers -= 1
            if re.fullmatch(r"[-+\d_.eE]+", word) and not float(word).is_integer():
                from splunk_env.support.errors import InputError

                raise InputError(f"{flag} takes a whole number, not {word}")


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
    from splunk_env.support.errors import escaped

    with suppress(OSError):  # the terminal may be gone
        print("splunk:", *map(escaped, message.splitlines()), file=sys.stderr)


def _version() -> str:
    from importlib.metadata import version

    return version("splunk-env")
