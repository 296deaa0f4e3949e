"""Loading the bots that a tournament's settings name, and noting those that are left out."""

import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import Bot, view_of_bot
from splunk_env.support.errors import InputError, shown
from splunk_experiments.matches.submissions import submissions_named
from splunk_experiments.tournaments.entrants import Entrant, Entry, result_name
from splunk_experiments.tournaments.fingerprints import Vouched, filed_as
from splunk_experiments.tournaments.settings import Settings


@dataclass
class Lineup:
    """Who plays. All three dictionaries are keyed by name.

    Attributes:
        entrants: What the tournament's folder keeps about each bot.
        bots: The bots themselves, ready to play.
        left_out: Why each other file or folder that was found does not play.
    """

    entrants: dict[str, Entrant] = field(default_factory=dict)
    bots: dict[str, Bot] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def leave_out(self, name: str, reason: str, *, warn: bool = True) -> None:
        self.left_out[result_name(name)] = result_name(reason)
        if warn:
            warnings.warn(f'"{name}" is left out: {reason}', stacklevel=2)


def load_lineup(settings: Settings, vouched: Vouched | None) -> Lineup:
    """Load everyone who plays. A bot that is in both `bots` and `gauntlet` is a challenger."""
    lineup = Lineup()
    _enter(lineup, settings.bots, settings, vouched, challengers=False)
    _enter(lineup, settings.gauntlet, settings, vouched, challengers=True)
    if len(lineup.bots) < 2:
        raise InputError(
            f"a tournament needs two bots or more, not {shown(list(lineup.bots))}; list them all"
        )
    if all(entrant.challenger for entrant in lineup.entrants.values()):
        raise InputError("every bot runs the gauntlet, so none is left to meet; list some others")

    # A file that was left out of its folder may have been entered by name.
    left_out = {name: why for name, why in lineup.left_out.items() if name not in lineup.bots}
    # Sorting makes the results independent of the order of entry.
    return Lineup(
        entrants=dict(sorted(lineup.entrants.items())),
        bots=lineup.bots,
        left_out=dict(sorted(left_out.items())),
    )


def load_entrant(entry: Entry, settings: Settings, vouched: Vouched | None) -> tuple[Entrant, Bot]:
    """Load one bot, and give it the tournament's limits if it is a file."""
    bot = entry.load(settings.rules)
    name = result_name(entry.name)
    view = view_of_bot(bot)
    notes = keeps_notes(bot)
    if settings.view == "table" and (notes or view != "table"):
        memory = "keeps notes" if view == "table" else f"uses the {view} view"
        raise InputError(
            f'"{name}" {memory}, and only table players are admitted; '
            "leave that bot out, or drop --view"
        )
    barred: bool | None = False
    if isinstance(bot, FileBot):
        bot = replace(bot, name=name, limits=settings.limits)
        barred = None  # Its trial will decide.
    fingerprint = filed_as(name, bot, vouched, is_object=entry.is_object)
    return Entrant(entry, view, fingerprint, barred=barred, notes=notes), bot


def _enter(
    lineup: Lineup,
    entries: tuple[Entry, ...],
    settings: Settings,
    vouched: Vouched | None,
    *,
    challengers: bool,
) -> None:
    """Add `entries`. A bot that cannot play is refused if named, but left out if in a folder."""
    names: set[str] = set()
    for given in entries:
        for entry in _bots_in(given, lineup):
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
                lineup.entrants[entrant.name] = replace(entrant, challenger=challengers)
                lineup.bots[entrant.name] = bot


def _bots_in(entry: Entry, lineup: Lineup) -> list[Entry]:
    """An entry for each bot in a folder of submissions. Any other entry stands for itself."""
    if entry.base is None:
        return [entry]
    found = submissions_named(entry.name, entry.base)
    if found is None:
        return [entry]
    folder = entry.base / entry.name

    def name_of_path(path: Path) -> str:
        return (entry.name / path.relative_to(folder)).as_posix()

    for path, reason in (found.aside | found.missed).items():
        lineup.leave_out(name_of_path(path), reason, warn=path in found.missed)
    return [Entry(name_of_path(path), entry.base) for path in found.bots]
