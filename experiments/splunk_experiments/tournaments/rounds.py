"""Taking a tournament from its first game to its report, or to the standings at an interrupt."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from splunk_experiments.matches.loop import Leg
from splunk_experiments.tournaments import swiss
from splunk_experiments.tournaments.countdown import Countdown, duration
from splunk_experiments.tournaments.report import write_report
from splunk_experiments.tournaments.results import TournamentResult
from splunk_experiments.tournaments.schedule import Fixture, Pairing, Plan, fixtures
from splunk_experiments.tournaments.scoreboard import Scoreboard
from splunk_experiments.tournaments.tournament_folder import TournamentFolder

ResultsOf = Callable[[Iterable[Fixture], Countdown], Iterator[tuple[Fixture, Leg]]]
"""Restores or plays a batch of fixtures, as `playing.Organiser.results_of` does."""

_MIN_SWISS_SAVING = 3  # Swiss rounds are suggested only if they are this many times quicker.


def play_rounds(
    plan: Plan, results_of: ResultsOf, folder: TournamentFolder | None, progress: bool, force: bool
) -> TournamentResult:
    """Get the results of every pairing, once the trials are over, and write the report.

    The pairings that the plan has already come first. In a round robin or a gauntlet, that is all
    of them. A Swiss tournament then goes on to complete its rounds, one at a time.
    """
    plan = swiss.with_changed_bots_unpaired(plan)
    board = Scoreboard(plan)
    games = plan.settings.games
    total_pairings = len(plan.pairings()) + swiss.pairings_to_come(plan)

    def play(pairings: list[Pairing], bar: Countdown) -> None:
        for fixture, leg in results_of(fixtures(pairings, games), bar):
            board.add(fixture, leg)

    try:
        with Countdown(total_pairings * games, progress, partial(swiss_advice, plan)) as bar:
            play(_in_playing_order(plan), bar)
            for index in swiss.incomplete_rounds(plan):
                plan = swiss.with_round_completed(plan, index, board.provisional_elo())
                if folder:
                    folder.write_plan(plan)
                play(board.expect(plan.pairings()), bar)
    except KeyboardInterrupt as interrupt:
        if folder and board.finished_pairings():
            counted = f"{board.finished_pairings():,} of {total_pairings:,} pairings"
            write_report(folder.path, board.result(folder.path), force, incomplete=counted)
            page = folder.path / "report.html"
            interrupt.add_note(f"Incomplete standings, from {counted}, are in {page}.")
        raise

    result = board.result(folder.path if folder else None)
    if folder:
        write_report(folder.path, result, force)
    return result


def swiss_advice(plan: Plan, seconds_per_game: float) -> str:
    """A suggestion to play Swiss rounds, if the plan is a round robin and they would save much."""
    bots = len(plan.field)
    rounds = math.ceil(math.log2(bots))  # A common choice, which gives 8 rounds for 200 bots.
    is_round_robin = plan.settings.swiss is None and not plan.settings.gauntlet
    if not is_round_robin or _MIN_SWISS_SAVING * rounds > bots - 1:
        return ""
    seconds = rounds * (bots // 2) * plan.settings.games * seconds_per_game
    return (
        f"With --swiss {rounds} and a new --out, each bot would meet {rounds} opponents and not "
        f"{bots - 1:,}, which would take about {duration(seconds)}."
    )


def _in_playing_order(plan: Plan) -> list[Pairing]:
    """The plan's pairings, ordered so that all the bots play from the start.

    Each bot meets the next one in the field, then the next but one, and so on. An early estimate
    of the time left, and the standings at an interrupt, then rest on the whole field.
    """
    index_of = {entrant.name: index for index, entrant in enumerate(plan.field)}

    def distance_around_the_field(pairing: Pairing) -> int:
        distance = index_of[pairing.second.name] - index_of[pairing.first.name]
        return min(distance, len(plan.field) - distance)

    return sorted(plan.pairings(), key=distance_around_the_field)
