"""`splunk check`: try a bot out, and explain how it fails."""

import sys
import threading
from contextlib import redirect_stdout
from os import _exit  # This is the real one, even while the watchdog has replaced `os._exit`.
from typing import Any, TextIO, cast

from splunk_env.support.errors import escaped
from splunk_experiments.cli.flags import DEFAULT_GAME, BotLimits, GameFlags, Json
from splunk_experiments.cli.output import print_json, say, with_interval
from splunk_experiments.matches.check import Check, check_bot


def command(
    bot: str,
    /,
    *,
    games: int = 40,
    game: GameFlags = DEFAULT_GAME,
    limits: BotLimits | None = None,
    json: Json = False,
) -> int:
    """Try a bot out, and explain how it fails. The exit status is 1 if it does.

    The bot first plays a few games in this process, where print and breakpoint() work. Then it
    plays against honest under a tournament's limits. Given a folder, this checks every bot that a
    tournament would enter from it, each in a process of its own.

    Args:
        bot: A .py file, any other bot's name, or a folder of bots.
        games: How many games to play under a tournament's limits.
    """
    stdout = sys.stdout
    threads_before = set(threading.enumerate())

    def print_and_exit(check: Check) -> None:
        """End the program at once, since the bot's code would keep it from ending."""
        with redirect_stdout(stdout):
            _print_check(check, json)
        stdout.flush()
        _exit(_exit_status(check))

    bots_output = _UnclosableStream(sys.stderr if json else stdout)
    with redirect_stdout(cast(TextIO, bots_output)):
        check = check_bot(
            bot,
            game.chosen_rules(),
            games,
            game.seed,
            when_stuck=print_and_exit,
            **(limits or BotLimits()).typed(),
        )
    bots_threads = set(threading.enumerate()) - threads_before
    if any(not thread.daemon for thread in bots_threads):
        print_and_exit(check)
    _print_check(check, json)
    return _exit_status(check)


class _UnclosableStream:
    """A stream that the bot can write to, but cannot close."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def close(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _exit_status(check: Check) -> int:
    return 0 if check.passed else 1


def _print_check(check: Check, json: bool) -> None:
    if json:
        print_json(check)
    elif check.entrants:
        _print_folder(check)
    else:
        _print_bot(check)


def _print_folder(folder: Check) -> None:
    for name, reason in folder.left_out.items():
        say(f"{escaped(name)} is not entered: {reason}")
    for check in folder.entrants:
        if check.fault:
            say(f"{escaped(check.bot)} failed: {check.fault.reason}")
        elif check.match:
            say(f"{escaped(check.bot)} passed, and scored {check.match.score:.3f} against honest.")
    passed = sum(check.passed for check in folder.entrants)
    say(f"Bots that passed: {passed:,} of {len(folder.entrants):,}.")
    if not folder.passed:
        say("Check a bot by itself to see the position and the traceback.")


def _print_bot(check: Check) -> None:
    if check.fault:
        where = "under a tournament's limits" if check.match else "in this process"
        say(f"{check.bot} failed {where}: {check.fault.reason}")
        if check.fault.position:
            say(f"\nThe position:\n{check.fault.position}")
        if check.fault.traceback:
            say(f"\n{check.fault.traceback.rstrip()}")
    elif check.match:
        score = with_interval(check.match.score, check.match.interval)
        say(f"{check.bot} passed, in this process and under a tournament's limits.")
        say(f"In {check.match.games:,} games it scored {score} against honest.")
