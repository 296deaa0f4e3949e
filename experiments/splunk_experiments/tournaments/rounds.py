"""Taking a tournament from its first game to its report."""

from collections.abc import Callable, Iterable, Iterator

from splunk_experiments.matches.loop import Leg
from splunk_experiments.tournaments.countdown import Countdown
from splunk_experiments.tournaments.report import write_report
from splunk_experiments.tournaments.results import TournamentResult
from splunk_experiments.tournaments.schedule import Fixture, Plan, fixtures
from splunk_experiments.tournaments.scoreboard import Scoreboard
from splunk_experiments.tournaments.tournament_folder import TournamentFolder

ResultsOf = Callable[[Iterable[Fixture], Countdown], Iterator[tuple[Fixture, Leg]]]
"""Restores or plays a batch of fixtures, as `playing.Organiser.results_of` does."""


def play_rounds(
    plan: Plan, results_of: ResultsOf, folder: TournamentFolder | None, progress: bool, force: bool
) -> TournamentResult:
    """Get the results of every pairing, once the trials are over, and write the report."""
    board = Scoreboard(plan)
    pairings = plan.pairings()
    with Countdown(len(pairings) * plan.settings.games, progress) as bar:
        for fixture, leg in results_of(fixtures(pairings, plan.settings.games), bar):
            board.add(fixture, leg)

    result = board.result(folder.path if folder else None)
    if folder:
        write_report(folder.path, result, force)
    return result
