"""Choosing the few games of each entrant that its page reviews.

They come from the entrant's closest pairings. In a one-sided game the result is soon certain, and
from then on no move wins or loses anything, so such a game says little about the entrant's habits.
"""

import math
from dataclasses import replace

import pandas as pd

from splunk_env.records import Record
from splunk_experiments.tournaments.exports import StoredGames
from splunk_experiments.tournaments.schedule import Pairing, Plan, fixtures
from splunk_experiments.tournaments.tournament_folder import TournamentFolder

SAMPLE_GAMES = 20
"""The most games of one entrant that are reviewed."""

MAX_TURNS = 1000
"""Only so many turns of a game are reviewed. Two weak bots can go round in circles for longer."""

_MIN_DEALS_PER_OPPONENT = 2
_ACTIONS_PER_TURN = 2


class Sampler:
    """Finds each entrant's games in a tournament's folder.

    Args:
        folder: The folder of a finished tournament.
        plan: Its plan.
        scores: The table `TournamentResult.pairings`.
    """

    def __init__(self, folder: TournamentFolder, plan: Plan, scores: pd.DataFrame) -> None:
        self._folder = folder
        self._plan = plan
        self._stored = StoredGames(folder, plan)
        self._played_again: dict[str, list[Record]] = {}
        self._pairings: dict[str, list[Pairing]] = {entrant.name: [] for entrant in plan.field}
        score_of = scores.set_index(["bot", "opponent"])["score"].to_dict()

        def margin(pairing: Pairing) -> float:
            first, second = pairing
            return float(abs(score_of[first.name, second.name] - 0.5))

        for pairing in sorted(plan.pairings(), key=margin):
            if not any(entrant.barred for entrant in pairing):
                for entrant in pairing:
                    self._pairings[entrant.name].append(pairing)

    def games_of(self, name: str) -> list[Record]:
        """Up to `SAMPLE_GAMES` games of an entrant, from both seats against a few opponents.

        Games that the opponent forfeited are left out. The records have no results, and a long one
        stops after `MAX_TURNS`.

        Raises:
            InputError: If games must be played again, and no longer come out as they did.
        """
        pairings = self._pairings[name]
        games = self._games_with_stored_moves(name, pairings)
        if not games:
            games = self._games_played_again(name, pairings)
        return [_shortened(record) for record in games[:SAMPLE_GAMES]]

    def _games_with_stored_moves(self, name: str, pairings: list[Pairing]) -> list[Record]:
        games: list[Record] = []
        for index, pairing in enumerate(pairings):
            if len(games) >= SAMPLE_GAMES:
                break
            if not self._has_moves(pairing):
                continue
            even_share = math.ceil((SAMPLE_GAMES - len(games)) / (2 * (len(pairings) - index)))
            deals_wanted = max(even_share, _MIN_DEALS_PER_OPPONENT)
            # Pairings may share their deals, so each takes up where the one before it stopped.
            deals = self._some_deals(pairing, deals_wanted, skipped=len(games) // 2)
            records = self._stored.records([pairing], deals)
            games += [record for record in records if not _opponent_forfeited(record, name)]
        return games

    def _games_played_again(self, name: str, pairings: list[Pairing]) -> list[Record]:
        """Games between built-in bots or training runs, whose moves the folder does not keep.

        Getting even one of those costs as much as its whole pairing did. So a single pairing is
        played again, and it serves both of its entrants.
        """

        def serves_one_only(pairing: Pairing) -> bool:
            return any(entrant.name in self._played_again for entrant in pairing)

        without_moves = [pairing for pairing in pairings if not self._has_moves(pairing)]
        if name not in self._played_again and without_moves:
            pairing = min(without_moves, key=serves_one_only)
            deals = self._some_deals(pairing, SAMPLE_GAMES // 2, skipped=0)
            records = list(self._stored.records([pairing], deals))
            for entrant in pairing:
                self._played_again.setdefault(entrant.name, records)
        return self._played_again.get(name, [])

    def _has_moves(self, pairing: Pairing) -> bool:
        fixture = next(fixtures([pairing], self._plan.settings.games))
        return self._folder.actions(fixture) is not None

    def _some_deals(self, pairing: Pairing, count: int, skipped: int) -> range:
        """Up to `count` consecutive deals of a pairing.

        They start after the first `skipped` deals, or earlier if too few would be left.
        """
        deals = next(fixtures([pairing], self._plan.settings.games)).deals
        count = min(count, len(deals))
        first = skipped % (len(deals) - count + 1)
        return deals[first : first + count]


def _opponent_forfeited(record: Record, name: str) -> bool:
    return record.forfeit is not None and record.players[record.forfeit.seat] != name


def _shortened(record: Record) -> Record:
    actions = record.actions[: MAX_TURNS * _ACTIONS_PER_TURN]
    return replace(record, actions=actions, result=None, forfeit=None)
