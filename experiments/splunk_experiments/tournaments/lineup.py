"""From a tournament's settings to the bots that play, and those that are left out."""

import os
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

from splunk_agents.names import RESERVED, is_built_in
from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.names import bot_kind
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import Bot, view_of_bot
from splunk_env.support.errors import InputError, shown
from splunk_experiments.tournaments.entrants import Entrant, Entry, result_name
from splunk_experiments.tournaments.fingerprints import Vouched, filed_as
from splunk_experiments.tournaments.settings import Settings
from splunk_experiments.tournaments.submissions import find_submissions


@dataclass
class Lineup:
    """The entrants and their bots, and why others are left out, all by name."""

    entrants: dict[str, Entrant] = field(default_factory=dict)
    bots: dict[str, Bot] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def leave_out(self, name: str, reason: str, *, warn: bool = True) -> None:
        self.left_out[result_name(name)] = result_name(reason)
        if warn:
            warnings.warn(f'"{name}" is left out: {reason}', stacklevel=2)


def load_lineup(settings: Settings, vouched: Vouched | None) -> Lineup:
    """Everyone who plays. A bot that cannot is refused if named, and left out if in a folder."""
    lineup = Lineup()
    for challenger, entries in ((False, settings.bots), (True, settings.gauntlet)):
        names: set[str] = set()
        for given in entries:
            for entry in _expanded(given, lineup):
                if entry.name in names:
                    raise InputError(f'"{entry.name}" is entered twice; name each bot once')
                names.add(entry.name)
                try:
                    entrant, bot = load_entrant(entry, settings, vouched)
                except InputError as error:
                    if entry is given:
                        raise
                    lineup.leave_out(entry.name, str(error))
                else:
                    lineup.entrants[entrant.name] = replace(entrant, challenger=challenger)
                    lineup.bots[entrant.name] = bot
    if len(lineup.bots) < 2:
        raise InputError(
            f"a tournament needs two bots or more, not {shown(list(lineup.bots))}; list all"
        )
    if all(entrant.challenger for entrant in lineup.entrants.values()):
        raise InputError("every bot runs the gauntlet, so none is left to meet; list some others")
    # Sorted, so that the order of entry changes nothing.
    left_out = {name: why for name, why in lineup.left_out.items() if name not in lineup.bots}
    return Lineup(
        dict(sorted(lineup.entrants.items())), lineup.bots, dict(sorted(left_out.items()))
    )


def load_entrant(entry: Entry, settings: Settings, vouched: Vouched | None) -> tuple[Entrant, Bot]:
    bot, name = entry.load(settings.rules), result_name(entry.name)
    view, notes = view_of_bot(bot), keeps_notes(bot)
    if settings.view == "table" and (notes or view != "table"):
        memory = "keeps notes" if view == "table" else f"uses the {view} view"
        raise InputError(
            f'"{name}" {memory}, and only table players are admitted; leave out it or --view'
        )
    if isinstance(bot, FileBot):
        bot = replace(bot, name=name, limits=settings.limits)
    fingerprint = filed_as(name, bot, vouched, is_object=entry.base is None)
    barred = None if isinstance(bot, FileBot) else False
    return Entrant(entry, view, fingerprint, barred=barred, notes=notes), bot


def _expanded(entry: Entry, lineup: Lineup) -> list[Entry]:
    """The bots in a folder of submissions. Any other entry is one bot."""
    if entry.base is None or bot_kind(entry.name) in RESERVED:
        return [entry]
    folder = entry.base / entry.name
    if not os.path.isdir(folder) or checkpoint_steps(folder):  # noqa: PTH112 - long names raise
        return [entry]

    def name(path: Path) -> str:
        return (entry.name / path.relative_to(folder)).as_posix()

    found = find_submissions(folder)
    if not found.bots:
        if is_built_in(entry.name, entry.base):
            return [entry]
        raise InputError(f"{folder} holds no .py files, models or checkpoints; check the path")
    for path, reason in (found.aside | found.missed).items():
        lineup.leave_out(name(path), reason, warn=path in found.missed)
    return [Entry(name(path), entry.base) for path in found.bots]
