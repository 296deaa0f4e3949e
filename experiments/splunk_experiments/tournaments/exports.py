"""A tournament's games as records."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from splunk_agents.names import as_spelled
from splunk_env.bots.protocol import Bot
from splunk_env.game import Game
from splunk_env.records import Record, action_letters, check_replaceable, write_records
from splunk_env.support.errors import InputError, check_integer, check_names
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.tournaments.entrants import result_name
from splunk_experiments.tournaments.lineup import load_entrant
from splunk_experiments.tournaments.schedule import Fixture, fixtures
from splunk_experiments.tournaments.settings import Settings
from splunk_experiments.tournaments.tournament_folder import TournamentFolder


def export_games(
    folder: PathLike,
    records: PathLike,
    bots: Sequence[str] = (),
    *,
    deal: int | None = None,
    force: bool = False,
    progress: bool = True,
) -> int:
    """Write games of the tournament in `folder` to the file `records`, and say how many.

    `bots` narrows them to one bot's or one pairing's, and `deal` to the deal of that number.
    `force` replaces a file that is read-only, of another kind, or holds a person's game.
    """
    stored = TournamentFolder(Path(folder))
    plan = stored.read_plan()
    settings, field = plan.settings, {entrant.name: entrant for entrant in plan.field}
    names = {
        as_spelled(result_name(bot), field) for bot in ([bots] if isinstance(bots, str) else bots)
    }
    check_names("bot", names, field)
    pairs = [(a, b) for a, b in plan.pairings() if names <= {a.name, b.name}]
    if not pairs:
        raise InputError(f"no game was between {' and '.join(bots)}; name two bots that met")
    if deal is not None:
        deal = check_integer("deal", deal, 0, settings.games // 2 - 1)
    check_replaceable(records, force=force)
    total = len(pairs) * (settings.games if deal is None else 2)

    @cache
    def unchanged(name: str) -> Bot:
        now, bot = load_entrant(field[name].entry, settings, plan.vouched)
        if now.fingerprint != field[name].fingerprint:
            raise InputError(f'"{name}" has changed since it played; use --resume first')
        return bot

    def games(bar: Progress) -> Iterator[Record]:
        done = 0
        for fixture in fixtures(pairs, settings.games):
            if deal is None or deal in fixture.deals:
                wanted = fixture.deals if deal is None else range(deal, deal + 1)
                for record in _records(stored, settings, fixture, wanted, unchanged):
                    yield record
                    bar.update(done := done + 1)

    with Progress("export", total, "games", progress) as bar:
        write_records(records, games(bar), force=force)
    return total


def _records(
    folder: TournamentFolder,
    settings: Settings,
    fixture: Fixture,
    deals: range,
    bot_named: Callable[[str], Bot],
) -> Iterator[Record]:
    leg, actions, first = folder.load(fixture), folder.actions(fixture), fixture.deals.start
    if actions is None:
        bots = bot_named(fixture.names[0]), bot_named(fixture.names[1])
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
