"""Playing a plan: the file bots' trials, and then every job that is not stored."""

import warnings
from dataclasses import replace

from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.protocol import Bot
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_experiments.matches.jobs import run_jobs
from splunk_experiments.matches.loop import Job
from splunk_experiments.matches.match import play_all
from splunk_experiments.matches.trials import barring_fault, trial_job
from splunk_experiments.runs.workers import Workers
from splunk_experiments.tournaments.results import Scoreboard
from splunk_experiments.tournaments.schedule import Fixture, Plan, fixtures
from splunk_experiments.tournaments.tournament_folder import TournamentFolder


def hold_trials(
    plan: Plan, players: dict[str, Bot], pool: Workers, folder: TournamentFolder | None, shown: bool
) -> Plan:
    """Try out the file bots, and bar those that fail in both `players` and the plan."""
    field = {entrant.name: entrant for entrant in plan.field}
    untried = {
        name: bot
        for name, bot in players.items()
        if isinstance(bot, FileBot) and field[name].barred is None
    }
    jobs = [trial_job(bot, plan.settings.rules, plan.settings.seed) for bot in untried.values()]
    with Progress("trials", len(jobs), "bots", shown) as bar:
        for done, (job, trial) in enumerate(run_jobs(jobs, pool), start=1):
            name, fault = job.names[0], barring_fault(trial)
            players[name] = replace(untried[name], barred=fault)
            field[name] = replace(field[name], barred=fault is not None, trial_files=trial.files[0])
            if fault:
                bar.say(f"{name} forfeits every game: {fault.reason}")
            if folder:
                folder.log(name, "in its trial", trial.output[0])
            bar.update(done)
    return replace(plan, field=list(field.values()))


def play_missing(
    plan: Plan,
    players: dict[str, Bot],
    pool: Workers,
    folder: TournamentFolder | None,
    board: Scoreboard,
    shown: bool,
) -> None:
    """Put every job on the `board`: from the folder if it is there, and else by playing it."""
    settings, pairs = plan.settings, plan.pairings()
    missing = {
        (fixture.names, fixture.deals): fixture
        for fixture in fixtures(pairs, settings.games)
        if not (folder and _restore(fixture, players, folder, board))
    }

    def job(fixture: Fixture) -> Job:
        first, second = (players[name] for name in fixture.names)
        # Other bots' games can be played again on demand, and would come out the same.
        recorded = folder is not None and any(
            entrant.entry.base is None or isinstance(players[entrant.name], FileBot)
            for entrant in fixture.seats
        )
        rules, seed = settings.rules, settings.seed
        return Job(rules, seed, fixture.deals, (first, second), fixture.names, recorded, True)

    total = len(pairs) * settings.games
    done = total - sum(len(deals) for _, deals in missing)
    with Progress("tournament", total, "games", shown) as bar:
        for played, leg in play_all(map(job, missing.values()), pool, bar, done=done):
            fixture = missing[played.names, played.deals]
            board.add(fixture, leg)
            if folder:
                folder.save(fixture, leg)
                for seat, name in enumerate(played.names):
                    heading = f"in seat {seat} against {played.names[1 - seat]}"
                    folder.log(name, heading, leg.output[seat])


def files_changed(bot: Bot, files: dict[str, str]) -> bool:
    """Whether any of the `files` that `bot` once read is now different."""
    return isinstance(bot, FileBot) and bool(bot.source.changed(files))


def _restore(
    fixture: Fixture, players: dict[str, Bot], folder: TournamentFolder, board: Scoreboard
) -> bool:
    if not folder.has(fixture):
        return False
    try:
        leg = folder.load(fixture)
    except InputError as error:
        warnings.warn(f"{error} again now", stacklevel=2)
        return False
    if any(map(files_changed, (players[name] for name in fixture.names), leg.files)):
        folder.discard(fixture)  # now, or a kill would leave old and new games side by side
        return False
    board.add(fixture, leg)
    return True
