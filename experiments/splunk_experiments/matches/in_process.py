"""Playing a few practice games in this process, where a bot's `print` and `breakpoint()` work."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

import numpy as np

from splunk_agents.user.faults import BotError, Fault
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.lazy_loading import loading_as_setup_work
from splunk_agents.user.file_bot.places import BESIDE, Places
from splunk_agents.user.file_bot.programs import Batched, News, Program
from splunk_agents.user.file_bot.source import Source
from splunk_agents.user.file_bot.tracker import tracking
from splunk_agents.user.libraries import is_library
from splunk_agents.user.seeding import draw_seed, seeded_globals
from splunk_env.bots.names import baseline
from splunk_env.bots.notes import NewNotes, keeps_notes
from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.deals import derive_seed
from splunk_env.events import Events
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.view import View
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.watchdog import Watchdog

# Between them, these opponents lead to most kinds of position.
_PRACTICE_OPPONENTS = ("honest", "random", "threshold:at=10")


def practice_jobs(bot: Bot, rules: Rules, seed: int) -> Iterator[Job]:
    """One game from each seat against each practice opponent.

    Each job is a single game, so that what the bot prints reads in order.
    """
    for deal, opponent in enumerate(_PRACTICE_OPPONENTS):
        job = Job(
            rules,
            seed=derive_seed(seed, "check"),
            deals=range(deal, deal + 1),
            bots=(bot, baseline(opponent)),
            names=(name_of(bot), opponent),
        )
        yield from job.legs()


def play_in_process(bot: Bot, rules: Rules, seed: int, watchdog: Watchdog) -> Fault | None:
    """Play the practice games, and return the first thing that goes wrong, if anything does."""
    if not isinstance(bot, FileBot):
        return _practise(bot, rules, seed)
    bot.source.warm_up(rules)
    with _as_in_its_own_process(bot.source) as places:
        import_seed = derive_seed(seed) % 2**32
        try:
            with watchdog.deadline(watchdog.limits.start_time), seeded_globals(import_seed):
                program = bot.source.run(places, rules)
        except BaseException as error:
            return watchdog.explained(error, "the file")
        new_notes = _mark_as_new if keeps_notes(bot) else None
        return _practise(_WatchedBot(program, watchdog, bot.name, bot.view, new_notes), rules, seed)


def _practise(bot: Bot, rules: Rules, seed: int) -> Fault | None:
    try:
        for job in practice_jobs(bot, rules, seed):
            play_job(job)
    except BotError as error:
        return error.fault
    return None


@contextmanager
def _as_in_its_own_process(source: Source) -> Iterator[Places]:
    """Let a bot find its own files and modules, and leave none of them behind for the next bot.

    Two bots may each have a `helper.py`, and this process may already have imported another.
    """
    places = source.bundle.places
    own_packages = {re.split("[/.]", key.removeprefix(BESIDE))[0] for key, _ in source.imports}

    # Hide any modules of the same names, and any folders from which they could be imported.
    namesakes = [name for name in sys.modules if _package_of(name) in own_packages]
    hidden_modules = {name: sys.modules.pop(name) for name in namesakes}
    original_path = sys.path.copy()
    sys.path[:] = [folder for folder in original_path if not _shadows(folder, own_packages)]

    modules_before = set(sys.modules)
    try:
        with loading_as_setup_work(), tracking(places, source.words, lambda key, how: None):
            yield places
    finally:
        for name in sys.modules.keys() - modules_before:
            if _package_of(name) in own_packages or _was_loaded_from(name, places.folder):
                del sys.modules[name]
        sys.modules.update(hidden_modules)
        sys.path[:] = original_path


def _package_of(module_name: str) -> str:
    return module_name.partition(".")[0]


def _shadows(folder: str, packages: set[str]) -> bool:
    """Whether a user's `folder` on the import path offers any of `packages`."""
    if is_library(folder):
        return False
    return any(PathFinder.find_spec(name, [folder]) for name in packages)


def _was_loaded_from(module_name: str, folder: str) -> bool:
    """Whether a module is a user's file within `folder`, rather than a library's or our own."""
    if _package_of(module_name) == _package_of(__name__):
        return False
    # Reading `__file__` as an attribute could make a lazy module import something.
    file = str(getattr(sys.modules[module_name], "__dict__", {}).get("__file__"))
    return Path(file).is_relative_to(folder) and not is_library(file)


def _mark_as_new(games: int, rules: Rules) -> Flags:
    return np.ones(games, np.bool_)


@dataclass(frozen=True)
class _WatchedBot:
    """A file's program as a bot that plays one game at a time, under a watchdog.

    The program keeps its real notes itself. The loop's notes for this bot are just a flag that says
    whether the game is new, so that the program can be told to drop its notes on the last one.
    """

    program: Program
    watchdog: Watchdog
    name: str
    view: str
    new_notes: NewNotes | None

    def act(
        self,
        view: View,
        rng: np.random.Generator,
        is_new: Flags | None = None,
        events: Events | None = None,
    ) -> Actions:
        news = None
        if events is not None and is_new is not None:
            only_slot = np.zeros(1, np.intp)
            news = News(only_slot, events, ended=np.flatnonzero(is_new))
            is_new[0] = False
        move_time = self.watchdog.limits.move_time
        try:
            with self.watchdog.deadline(move_time), seeded_globals(draw_seed(rng)):
                return self._decide(view, rng, news)
        except BaseException as error:
            fault = self.watchdog.explained(error, self.program.running)
            raise BotError(self.name, fault, view[0]) from None

    def _decide(self, view: View, rng: np.random.Generator, news: News | None) -> Actions:
        program = self.program
        if isinstance(program, Batched):
            return program.decide(view, rng, news)
        return np.array([program.decide(*turn) for turn in program.turns(view, news)])
