"""Writing a tournament's games as records.

The folder keeps the moves only of games with a file bot or an object. Any other game is played
again, which gives the same moves, and is checked against its stored result.
"""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from splunk_agents.names import as_spelled
from splunk_env.bots.protocol import Bot
from splunk_env.game import Game
from splunk_env.records import Record, action_letters, check_replaceable, write_records
from splunk_env.support.errors import InputError, check_integer, check_names, shown
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.matches.loop import Job, Leg, play_job
from splunk_experiments.runs.arguments import check_path, check_switches
from splunk_experiments.tournaments.entrants import Entrant, result_name
from splunk_experiments.tournaments.lineup import load_entrant
from splunk_experiments.tournaments.schedule import Fixture, Pairing, Plan, both_barred, fixtures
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
    """Write a stored tournament's games as records, for `replay`, `review` or `dataset`.

    Args:
        folder: The tournament's folder.
        records: The file to write. Earlier records in it are replaced.
        bots: One bot's name, for its games, or two names, for their games against each other. By
            default every game is written.
        deal: Write only the deal with this number, from both seats. Deals are numbered from 0,
            and the numbers run on through the rounds of a Swiss tournament.
        force: Replace `records` even if it is read-only, holds a person's game, or holds
            something other than records.
        progress: Show progress on stderr.

    Returns:
        How many games were written. Games between two bots that both failed their trials are left
        out, with a warning, because a record cannot show that both seats forfeited.

    Raises:
        InputError: If there are no such games, or one of them must be played again and its bot
            has changed.
    """
    check_switches(force=force, progress=progress)
    stored = TournamentFolder(check_path("folder", folder))
    plan = stored.read_plan()
    pairings = _pairings_of(plan, _names_in(bots))
    deals = range((plan.settings.swiss or 1) * plan.settings.games // 2)
    games_per_pairing = plan.settings.games
    if deal is not None:
        deal = check_integer("deal", deal, 0, deals[-1])
        deals = range(deal, deal + 1)
        pairings = _pairings_on(deal, pairings, plan.settings.games)
        games_per_pairing = 2
    check_replaceable(check_path("records", records), force=force)
    if unplayed := sum(map(both_barred, pairings)) * games_per_pairing:
        warnings.warn(
            f"{unplayed:,} games are left out, since neither bot could play", stacklevel=2
        )
    pairings = [pairing for pairing in pairings if not both_barred(pairing)]
    total = games_per_pairing * len(pairings)

    def counted(games: Iterator[Record], bar: Progress) -> Iterator[Record]:
        for done, record in enumerate(games, start=1):
            yield record
            bar.update(done)

    with Progress("export", total, "games", progress) as bar:
        games = StoredGames(stored, plan).records(pairings, deals)
        write_records(records, counted(games, bar), force=force)
    return total


def _names_in(bots: object) -> list[str]:
    """The one or two names that a user gave. A bot's file may be given as a `Path`."""
    listed = bots if isinstance(bots, Iterable) and not isinstance(bots, str) else [bots]
    names = []
    for bot in listed:
        if not isinstance(bot, str | os.PathLike):
            raise InputError(f"bots must be names from the standings, not {shown(bot)}")
        names.append(os.fspath(bot))
    if len(set(names)) < len(names):
        warnings.warn("a bot never plays itself, so naming it twice has no effect", stacklevel=3)
    return names


def _pairings_of(plan: Plan, bots: Sequence[str]) -> list[Pairing]:
    """The pairings in which all of `bots` played."""
    known = [entrant.name for entrant in plan.field]
    names = {as_spelled(result_name(bot), known) for bot in bots}
    check_names("bot", names, known)
    pairings = [pairing for pairing in plan.pairings() if names <= set(pairing.names)]
    if not pairings and len(names) < 2:
        raise InputError(
            "no such game has been played yet; use --resume, with more rounds if need be"
        )
    if not pairings:
        raise InputError(f"no game was between {' and '.join(bots)}; name two bots that met")
    return pairings


def _pairings_on(deal: int, pairings: list[Pairing], games: int) -> list[Pairing]:
    """Those of `pairings` that played `deal`. In a Swiss tournament, only one round did."""
    chosen = [pairing for pairing in pairings if deal in pairing.deals(games)]
    if not chosen:
        played = pairings[0].deals(games)
        raise InputError(
            f"deal {deal} belongs to a round in which those bots did not meet; "
            f"give one from {played[0]} to {played[-1]}"
        )
    return chosen


class StoredGames:
    """Rebuilds the records of the games in a tournament's folder."""

    def __init__(self, folder: TournamentFolder, plan: Plan) -> None:
        self._folder = folder
        self._plan = plan
        self._rules = plan.settings.rules
        self._seed = plan.settings.seed
        self._loaded_bots: dict[str, Bot] = {}

    def records(self, pairings: list[Pairing], deals: range) -> Iterator[Record]:
        """The games that `pairings` played on `deals`."""
        for fixture in fixtures(pairings, self._plan.settings.games):
            rows = [row for row, deal in enumerate(fixture.deals) if deal in deals]
            if not rows:
                continue
            leg = self._folder.load(fixture)
            actions = self._folder.actions(fixture)
            if actions is None:
                played = self._play_again(fixture, leg)
                yield from (played[row] for row in rows)
            else:
                for row in rows:
                    game = self._game_after(fixture.deals[row], actions[row])
                    yield Record.of(game, fixture.names, leg.forfeit(row))

    def _game_after(self, deal: int, actions: str) -> Game:
        game = Game(self._rules, self._seed, deal)
        letters = action_letters(self._rules)
        for letter in actions:
            game.step(letters.index(letter))
        return game

    def _play_again(self, fixture: Fixture, stored: Leg) -> list[Record]:
        """Play the whole fixture, since a bot's random choices depend on all of its games."""
        first, second = (self._unchanged_bot(entrant) for entrant in fixture.seats)
        job = Job(
            self._rules, self._seed, fixture.deals, (first, second), fixture.names, recorded=True
        )
        again = play_job(job)
        if np.any((again.half_points != stored.half_points) | (again.turns != stored.turns)):
            raise InputError(
                f"{' against '.join(fixture.names)} no longer plays out as it did; "
                f"use the platform and versions in {self._folder.path / 'versions.json'}"
            )
        return again.records

    def _unchanged_bot(self, entrant: Entrant) -> Bot:
        if entrant.name not in self._loaded_bots:
            current, bot = load_entrant(entrant.entry, self._plan.settings, self._plan.vouched)
            if current.fingerprint != entrant.fingerprint:
                raise InputError(
                    f'"{entrant.name}" has changed since it played; use --resume first'
                )
            self._loaded_bots[entrant.name] = bot
        return self._loaded_bots[entrant.name]
