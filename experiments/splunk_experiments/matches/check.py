"""Trying a bot out before it is handed in."""

import bdb
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import psutil

from splunk_agents.names import BotLike, load_bot
from splunk_agents.user.faults import BotError, Fault, fault_of
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.limits import Limits, limits_of
from splunk_agents.user.file_bot.source import Act, checked_actions
from splunk_agents.user.functions import FunctionBot
from splunk_agents.user.seeding import draw_seed, seeded_globals
from splunk_env.bots.names import baseline
from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.deals import check_seed, derive_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.view import View
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.match import MatchResult, check_games, match

_OPPONENTS = ("honest", "random", "threshold:at=10")  # together they lead to most positions


@dataclass(frozen=True)
class Check:
    """What came of checking a bot.

    Attributes:
        fault: The first thing that went wrong, with the position and the traceback, if any did.
        match: Its match against `honest` under a tournament's limits, if it got that far.
    """

    bot: str
    passed: bool
    fault: Fault | None
    match: MatchResult | None


def check_bot(
    bot: BotLike,
    rules: RulesLike = "open",
    games: int = 40,
    seed: int = 0,
    *,
    move_time: float = Limits.move_time,
    memory: float | str = Limits.memory,
    start_time: float = Limits.start_time,
    when_stuck: Callable[[Check], None] | None = None,
    progress: bool = True,
) -> Check:
    """Play a few games in this process, where `print` and `breakpoint()` work.

    If those go well, play `games` against `honest` as a tournament would, under its limits.
    A bot that runs on and on is interrupted. If it catches that too, another thread gives the
    result to `when_stuck`, which can only end the program.
    """
    rules, seed, games = as_rules(rules), check_seed(seed), check_games(games)
    limits, loaded = limits_of(move_time, memory, start_time), load_bot(bot, rules)
    name = name_of(loaded)
    watchdog = _Watchdog(
        limits, lambda fault: when_stuck(Check(name, False, fault, None)) if when_stuck else None
    )
    if fault := _play_here(loaded, rules, seed, watchdog):
        return Check(name, False, fault, None)
    given: dict[str, Any] = vars(limits) | {"memory": memory}
    result = match(loaded, "honest", rules, games, seed, progress=progress, **given)
    faults = [Fault(case.reason, case.traceback, case.position) for case in result.forfeits]
    return Check(name, not faults, faults[0] if faults else None, result)


def _play_here(bot: Bot, rules: Rules, seed: int, watchdog: "_Watchdog") -> Fault | None:
    """One game at a time, so that what the bot prints reads in order."""
    name = name_of(bot)
    try:
        if isinstance(bot, FileBot):
            global_seed = derive_seed(seed) % 2**32
            with watchdog.deadline(watchdog.limits.start_time), seeded_globals(global_seed):
                act = _imported(bot)
            bot = _Guarded(act, watchdog, name, bot.view)
    except BaseException as error:
        return watchdog.explained(error, "the file")
    try:
        for deal, other in enumerate(_OPPONENTS):
            deals, bots = range(deal, deal + 1), (bot, baseline(other))
            for job in Job(rules, derive_seed(seed, "check"), deals, bots, (name, other)).legs():
                play_job(job)
    except BotError as error:
        return error.fault
    return None


def _imported(bot: FileBot) -> Act:
    functions = bot.source.run()
    if isinstance(functions, tuple):
        return FunctionBot(*functions, bot.name, bot.view).act

    def act(view: View, rng: np.random.Generator) -> Actions:
        with seeded_globals(draw_seed(rng)):
            return checked_actions(functions, view, rng)

    return act


@dataclass(frozen=True)
class _Guarded:
    function: Act
    watchdog: "_Watchdog"
    name: str
    view: str

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        (table,) = view
        try:
            with self.watchdog.deadline(self.watchdog.limits.move_time):
                return np.asarray(self.function(view, rng))
        except BotError as error:
            if isinstance(error.__cause__, bdb.BdbQuit):
                raise KeyboardInterrupt from None
            raise
        except BaseException as error:
            raise BotError(self.name, self.watchdog.explained(error, "act()"), table) from None


class _Watchdog:
    """Interrupts code that runs far past its limits, unless a debugger has stopped it."""

    def __init__(self, limits: Limits, when_stuck: Callable[[Fault], None]) -> None:
        self.limits, self._when_stuck, self._reason = limits, when_stuck, ""

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        done = threading.Event()
        if threading.current_thread() is threading.main_thread():
            threading.Thread(target=self._run, args=(seconds + 2, done), daemon=True).start()
        process, end = os.getpid(), os._exit

        def leave(status: int) -> NoReturn:
            if os.getpid() != process:  # a child that the bot has forked
                end(status)
            raise SystemExit(status)

        os._exit = leave  # which would otherwise end the check without a word
        try:
            yield
        finally:
            os._exit = end
            done.set()

    def explained(self, error: BaseException, culprit: str) -> Fault:
        """The fault behind `error`. If the user asked to stop, that is raised."""
        if isinstance(error, KeyboardInterrupt | bdb.BdbQuit) and not self._reason:
            raise KeyboardInterrupt from None
        fault = fault_of(error, culprit)
        return replace(fault, reason=self._reason) if self._reason else fault

    def _run(self, seconds: float, done: threading.Event) -> None:
        main, process, spent = threading.main_thread().ident or 0, psutil.Process(), 0.0
        most = process.memory_info().rss + self.limits.memory * 1e9
        while not done.wait(0.05):
            frames = traceback.walk_stack(sys._current_frames()[main])
            spent += 0.05 * all(frame.f_code.co_filename != bdb.__file__ for frame, _ in frames)
            if spent > seconds:
                self._reason = f"it was still running after {seconds:g} s, far past the time limit"
            elif process.memory_info().rss > most:
                self._reason = f"it used more than {self.limits.memory:g} GB of memory"
            else:
                continue
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGINT)
            else:
                signal.pthread_kill(main, signal.SIGINT)
            if not done.wait(1):
                stack = "".join(traceback.format_stack(sys._current_frames()[main], limit=1))
                self._when_stuck(Fault(self._reason, stack))
            return
