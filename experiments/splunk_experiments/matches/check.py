"""Trying a bot out before it is handed in."""

import bdb
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import psutil

from splunk_agents.names import BotLike, load_bot
from splunk_agents.user.faults import BotError, Fault, fault_of, quits_debugger
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.limits import Limits, limits_of
from splunk_agents.user.file_bot.places import BESIDE, Places
from splunk_agents.user.file_bot.programs import Batched, News, Program
from splunk_agents.user.file_bot.source import Source
from splunk_agents.user.file_bot.tracker import tracking
from splunk_agents.user.libraries import is_library
from splunk_agents.user.seeding import draw_seed, seeded_globals
from splunk_env.bots.names import baseline
from splunk_env.bots.notes import NewNotes, keeps_notes
from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.deals import check_seed, derive_seed
from splunk_env.events import Events
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.arrays import Flags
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
    with ExitStack() as while_playing:
        if isinstance(bot, FileBot):
            bot.source.warm_up(rules)
            places = while_playing.enter_context(_as_in_its_own_process(bot.source))
            try:
                start_time, global_seed = watchdog.limits.start_time, derive_seed(seed) % 2**32
                with watchdog.deadline(start_time), seeded_globals(global_seed):
                    program = bot.source.run(places, rules)
            except BaseException as error:
                return watchdog.explained(error, "the file")
            new_notes = _all_new if keeps_notes(bot) else None
            bot = _Guarded(program, watchdog, bot.name, bot.view, new_notes)
        try:
            for deal, other in enumerate(_OPPONENTS):
                deals, bots = range(deal, deal + 1), (bot, baseline(other))
                job = Job(rules, derive_seed(seed, "check"), deals, bots, (name_of(bot), other))
                for leg in job.legs():
                    play_job(leg)
        except BotError as error:
            return error.fault
    return None


@contextmanager
def _as_in_its_own_process(source: Source) -> Iterator[Places]:
    """Let a bot find its own files and modules, and leave none of them to the next bot."""
    places, path = source.bundle.places, sys.path.copy()
    own = {re.split("[/.]", key.removeprefix(BESIDE))[0] for key, _ in source.imports}
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if _package(name) in own}
    before = set(sys.modules)
    sys.path[:] = [
        folder
        for folder in path
        if is_library(folder) or not any(PathFinder.find_spec(name, [folder]) for name in own)
    ]
    try:
        with tracking(places, source.words, lambda key, how: None):
            yield places
    finally:
        for name in sys.modules.keys() - before:
            file = str(getattr(sys.modules[name], "__dict__", {}).get("__file__"))
            beside = Path(file).is_relative_to(places.folder) and not is_library(file)
            if _package(name) in own or (beside and _package(name) != _package(__name__)):
                del sys.modules[name]
        sys.modules.update(hidden)
        sys.path[:] = path


def _package(module: str) -> str:
    return module.partition(".")[0]


def _all_new(games: int, rules: Rules) -> Flags:
    return np.ones(games, np.bool_)


@dataclass(frozen=True)
class _Guarded:
    """A file's program as a bot for one game. Its notes here say only whether the game is new."""

    program: Program
    watchdog: "_Watchdog"
    name: str
    view: str
    new_notes: NewNotes | None

    def act(
        self, view: View, rng: np.random.Generator, new: Any = None, events: Events | None = None
    ) -> Actions:
        (table,), program, news = view, self.program, None
        if events:
            news, new[0] = News(np.zeros(1, np.intp), events, ended=np.flatnonzero(new)), False
        try:
            with (
                self.watchdog.deadline(self.watchdog.limits.move_time),
                seeded_globals(draw_seed(rng)),
            ):
                if isinstance(program, Batched):
                    return program.decide(view, rng, news)
                return np.array([program.decide(*turn) for turn in program.turns(view, news)])
        except BaseException as error:
            fault = self.watchdog.explained(error, program.running)
            raise BotError(self.name, fault, table) from None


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
        if (isinstance(error, KeyboardInterrupt) or quits_debugger(error)) and not self._reason:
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
