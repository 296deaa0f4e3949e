"""A tournament's games as records."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from splunk_env.bots.protocol import Bot
from splunk_env.game import Game
from splunk_env.records import Record, action_letters, check_replaceable, write_records
from splunk_env.support.errors import InputError, check_integer, check_names
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.tournaments.entrants import Entrant, load_entrant
from splunk_experiments.tournaments.schedule import Fixture, fixtures, pairings
from splunk_experiments.tournaments.settings import Settings
from splunk_experiments.tournaments.tournament_folder import TournamentFolder


def export_games(
    folder: PathLike,
    records: PathLike,
    bots: Sequence[str] = (),
    *,
    deal: int | None = None,
    progress: bool = True,
) -> int:
    """Write games of the tournament in `folder` to the file `records`, and say how many.

    `bots` narrows them to one bot's or one pairing's, and `deal` to the deal of that number.
    """
    stored = TournamentFolder(Path(folder))
    plan = stored.read_plan()
    settings, names = plan.settings, {bots} if isinstance(bots, str) else set(bots)
    check_names("bot", names, [entrant.name for entrant in plan.field])
    pairs = [(a, b) for a, b in pairings(plan.field) if names <= {a.name, b.name}]
    if not pairs:
        raise InputError(f"no game was between {' and '.join(bots)}; name two bots that met")
    if deal is not None:
        deal = check_integer("deal", deal, 0, settings.games // 2 - 1)
    check_replaceable(records)
    total = len(pairs) * (settings.games if deal is None else 2)

    def games(bar: Progress) -> Iterator[Record]:
        done = 0
        for fixture in fixtures(pairs, settings.games):
            if deal is None or deal in fixture.deals:
                wanted = fixture.deals if deal is None else range(deal, deal + 1)
                for record in _records(stored, settings, fixture, wanted):
                    yield record
                    bar.update(done := done + 1)

    with Progress("export", total, "games", progress) as bar:
        write_records(records, games(bar))
    return total


def _records(
    folder: TournamentFolder, settings: Settings, fixture: Fixture, deals: range
) -> Iterator[Record]:
    leg, actions, first = folder.load(fixture), folder.actions(fixture), fixture.deals.start
    if actions is None:
        bots = _unchanged(fixture.seats[0], settings), _unchanged(fixture.seats[1], settings)
        job = Job(settings.rules, settings.seed, fixture.deals, bots, fixture.names, recorded=True)
        again = play_job(job)
        if np.any((again.half_points != leg.half_points) | (again.turns != leg.turns)):
            raise InputError(
                f"{' against '.join(fixture.names)} no longer plays out as it did; "
                f"use the platform and versions in {folder.path / 'versions.json'}"
            )
        yield from again.records[deals.start - first : deals.stop - first]
        return
    letters = action_letters(settings.rules)
    for number in deals:
        game = Game(settings.rules, settings.seed, number)
        for letter in actions[number - first]:
            game.step(letters.index(letter))
        yield Record.of(game, fixture.names, leg.forfeit(number - first))


def _unchanged(entrant: Entrant, settings: Settings) -> Bot:
    now, bot = load_entrant(entrant.entry, settings.rules, settings.limits)
    if now.fingerprint != entrant.fingerprint:
        raise InputError(f'"{entrant.name}" has changed since it played; use --resume first')
    return bot
