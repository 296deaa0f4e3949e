"""Playing a plan: first the file bots' trials, and then every fixture that is not yet stored."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.forking import forking_hosts
from splunk_env.bots.protocol import Bot
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_experiments.matches.jobs import play_in_groups, run_jobs
from splunk_experiments.matches.loop import Job, Leg
from splunk_experiments.matches.trials import barring_fault, trial_job
from splunk_experiments.runs.workers import Workers
from splunk_experiments.tournaments.countdown import Countdown
from splunk_experiments.tournaments.planning import files_changed
from splunk_experiments.tournaments.results import TournamentResult
from splunk_experiments.tournaments.rounds import play_rounds
from splunk_experiments.tournaments.schedule import Fixture, Plan
from splunk_experiments.tournaments.settings import Settings
from splunk_experiments.tournaments.tournament_folder import TournamentFolder


def play_plan(
    plan: Plan,
    bots: dict[str, Bot],
    pool: Workers,
    folder: TournamentFolder | None,
    progress: bool,
    force: bool = False,
) -> TournamentResult:
    """Play whatever `folder` lacks, and write its report. The caller must have claimed it."""
    organiser = Organiser(plan.settings, dict(bots), pool, folder, progress)
    if folder:
        folder.write_plan(plan)  # From here on, a killed run can be resumed.
    with forking_hosts():
        plan = organiser.hold_trials(plan)
        if folder:
            folder.write_plan(plan)
        return play_rounds(plan, organiser.results_of, folder, progress, force)


@dataclass
class Organiser:
    """Gets a tournament's games played and stored. It does not decide who meets whom.

    Attributes:
        settings: The rules and the seed come from here.
        bots: The bots by name.
        pool: Where the games are played.
        folder: Where they are stored, if anywhere.
        progress: Whether to show progress.
        play: Plays jobs, and yields each with its results.
    """

    settings: Settings
    bots: dict[str, Bot]
    pool: Workers
    folder: TournamentFolder | None
    progress: bool
    play: Callable[[Sequence[Job], Workers, Progress], Iterator[tuple[Job, Leg]]] = play_in_groups

    def hold_trials(self, plan: Plan) -> Plan:
        """Try out the new file bots. Those that fail are barred in `bots` and in the new plan."""
        field = {entrant.name: entrant for entrant in plan.field}
        untried = {
            name: bot
            for name, bot in self.bots.items()
            if isinstance(bot, FileBot) and field[name].barred is None
        }
        jobs = [trial_job(bot, self.settings.rules, self.settings.seed) for bot in untried.values()]
        with Progress("trials", len(jobs), "bots", self.progress) as bar:
            for done, (job, trial) in enumerate(run_jobs(jobs, self.pool), start=1):
                name = job.names[0]
                fault = barring_fault(trial)
                self.bots[name] = replace(untried[name], barred=fault)
                field[name] = replace(
                    field[name], barred=fault is not None, trial_files=trial.files[0]
                )
                if fault:
                    bar.say(f"{name} forfeits every game: {fault.reason}")
                if self.folder:
                    self.folder.log(name, "in its trial", trial.output[0])
                bar.update(done)
        return replace(plan, field=list(field.values()))

    def results_of(
        self, wanted: Iterable[Fixture], bar: Countdown
    ) -> Iterator[tuple[Fixture, Leg]]:
        """Yield each fixture with its results: the stored ones first, and the rest as played."""
        missing: dict[tuple[tuple[str, str], range], Fixture] = {}
        total_games = 0
        stored_games = 0
        for fixture in wanted:
            total_games += len(fixture.deals)
            leg = self._stored_leg(fixture)
            if leg is None:
                missing[fixture.names, fixture.deals] = fixture
            else:
                stored_games += len(fixture.deals)
                yield fixture, leg

        jobs = [self._job_for(fixture) for fixture in missing.values()]
        bar.start_batch(stored=stored_games, to_play=total_games - stored_games)
        for job, leg in self.play(jobs, self.pool, bar):
            fixture = missing[job.names, job.deals]
            self._store(fixture, leg)
            yield fixture, leg

    def _job_for(self, fixture: Fixture) -> Job:
        first, second = fixture.names
        # Games between built-in bots and training runs can be played again on demand, with the
        # same result. Those of files and objects may not be, so their moves are kept.
        needs_moves = any(
            entrant.entry.is_object or isinstance(self.bots[entrant.name], FileBot)
            for entrant in fixture.seats
        )
        return Job(
            self.settings.rules,
            self.settings.seed,
            fixture.deals,
            bots=(self.bots[first], self.bots[second]),
            names=fixture.names,
            recorded=needs_moves and self.folder is not None,
            counts_calls=True,
        )

    def _stored_leg(self, fixture: Fixture) -> Leg | None:
        """The fixture's results, if the folder has them and they can still be trusted."""
        if self.folder is None or not self.folder.has(fixture):
            return None
        try:
            leg = self.folder.load(fixture)
        except InputError as error:  # Its message ends "--resume plays its games".
            warnings.warn(f"{error} again now", stacklevel=2)
            return None
        for name, files in zip(fixture.names, leg.files, strict=True):
            if files_changed(self.bots[name], files):
                # Remove it at once, or a kill could leave old and new games side by side.
                self.folder.discard(fixture)
                return None
        return leg

    def _store(self, fixture: Fixture, leg: Leg) -> None:
        if self.folder is None:
            return
        self.folder.save(fixture, leg)
        for seat, name in enumerate(fixture.names):
            opponent = fixture.names[1 - seat]
            self.folder.log(name, f"in seat {seat} against {opponent}", leg.output[seat])
