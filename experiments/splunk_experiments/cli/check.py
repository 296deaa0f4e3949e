import sys
import threading
from contextlib import redirect_stdout
from os import _exit
from typing import Any, TextIO, cast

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
    """Play a few games in this process, where print and breakpoint() work, then try the limits.

    It exits 1 if the bot fails.

    Args:
        bot: A .py file, or any other bot's name.
        games: How many games to play under a tournament's limits.
    """
    typed, out, threads = (limits or BotLimits()).typed(), sys.stdout, set(threading.enumerate())

    def leave(check: Check) -> None:
        """End at once, since the bot's code would keep the program from ending."""
        with redirect_stdout(out):
            _print(check, json)
        out.flush()
        _exit(int(not check.passed))

    with redirect_stdout(cast(TextIO, _Lent(sys.stderr if json else out))):
        check = check_bot(bot, game.chosen_rules(), games, game.seed, when_stuck=leave, **typed)
    if any(not thread.daemon for thread in set(threading.enumerate()) - threads):
        leave(check)
    _print(check, json)
    return int(not check.passed)


class _Lent:
    """A stream that the bot can write to, and cannot close."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, "flush" if name == "close" else name)


def _print(check: Check, json: bool) -> None:
    bot = check.bot
    if json:
        print_json(check)
    elif check.fault:
        where = "under a tournament's limits" if check.match else "in this process"
        say(f"{bot} failed {where}: {check.fault.reason}")
        if check.fault.position:
            say(f"\nThe position:\n{check.fault.position}")
        if check.fault.traceback:
            say(f"\n{check.fault.traceback.rstrip()}")
    elif check.match:
        score = with_interval(check.match.score, check.match.interval)
        say(f"{bot} passed, in this process and under a tournament's limits.")
        say(f"In {check.match.games:,} games it scored {score} against honest.")
