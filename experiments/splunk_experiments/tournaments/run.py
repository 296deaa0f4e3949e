"""A tournament, from top to bottom."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from splunk_agents.names import BotLike
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.protocol import Bot
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError, check_names
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.match import play_all
from splunk_experiments.matches.trials import barring_fault, trial_job
from splunk_experiments.runs.locks import check_unused, claimed, is_unused
from splunk_experiments.runs.workers import Workers
from splunk_experiments.tournaments.entrants import Entrant, load_field
from splunk_experiments.tournaments.report import write_report
from splunk_experiments.tournaments.results import Scoreboard, TournamentResult
from splunk_experiments.tournaments.schedule import Fixture, fixtures, pairings
from splunk_experiments.tournaments.settings import Settings
from splunk_experiments.tournaments.tournament_folder import Plan, TournamentFolder

Bots = BotLike | Iterable[BotLike] | Mapping[str, Bot]


def tournament(
    bots: Bots | None = None,
    rules: RulesLike | None = None,
    games: int | None = None,
    seed: int | None = None,
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    **changes: Any,
) -> TournamentResult:
    """Play every pairing on the same deals from both seats, and rate the bots.

    Arguments win over the TOML file `config`, which wins over a resumed tournament's own settings
    or the defaults: the `open` rules, 1,000 games to a pairing, and seed 0.

    Args:
        bots: Names, folders of `.py` files and bot objects, or a dictionary of named objects.
        out: A new folder for the results and the report. Without one, nothing is written.
        resume: Play only the games that `out` lacks.
        workers: How many local processes play. Like `scheduler`, the address of a Dask cluster,
            it changes no result.
        changes: `gauntlet`, the bots that meet all the others, who then do not meet each other;
            `anchor`, the bot rated 0; `view="table"`, which admits only table players; `jokers`;
            and a file bot's `move_time`, `memory` and `start_time`, as in `match`.
    """
    folder = None if out is None else TournamentFolder(Path(out))
    earlier = _earlier_plan(folder, resume)
    changes |= {"bots": bots, "rules": rules, "games": games, "seed": seed}
    settings = _settings(earlier, config, {k: v for k, v in changes.items() if v is not None})
    pool = Workers(workers, scheduler)
    field = load_field(
        settings.bots, settings.gauntlet, settings.rules, settings.limits, settings.view
    )
    players = {entrant.name: bot for entrant, bot in field}
    if settings.anchor is not None:
        check_names("anchor", [settings.anchor], players)
    plan = Plan(settings, _with_past_trials([entrant for entrant, _ in field], earlier))
    board = Scoreboard(plan)

    with pool, claimed(folder.path, new=earlier is None) if folder else nullcontext():
        if folder:
            folder.write_plan(plan)
        plan = _hold_trials(plan, players, pool, folder, progress)
        if folder:
            folder.write_plan(plan)
        _play_missing(plan, players, pool, folder, board, progress)
        result = board.result(folder.path if folder else None)
        if folder:
            write_report(folder.path, result)
    return result


def read_tournament(folder: PathLike) -> TournamentResult:
    """The results in a finished tournament's folder. It needs none of the bots."""
    stored = TournamentFolder(Path(folder))
    plan = stored.read_plan()
    board = Scoreboard(plan)
    for fixture in fixtures(pairings(plan.field), plan.settings.games):
        board.add(fixture, stored.load(fixture))
    return board.result(stored.path)


def _earlier_plan(folder: TournamentFolder | None, resume: bool) -> Plan | None:
    if folder is None:
        if resume:
            raise InputError("there is nothing to resume without `out`; give the folder")
        return None
    if not resume:
        check_unused(folder.path)
    # A run that was killed before it wrote anything is resumed by starting it.
    return None if is_unused(folder.path) else folder.read_plan()


def _settings(earlier: Plan | None, config: PathLike | None, changes: dict[str, Any]) -> Settings:
    bots = changes.get("bots")
    only = bots[0] if isinstance(bots, list | tuple) and len(bots) == 1 else bots
    if config is None and isinstance(only, str | os.PathLike) and str(only)[-5:].lower() == ".toml":
        config, _ = only, changes.pop("bots")
    settings = (earlier.settings if earlier else Settings()).overridden(config, changes)
    for name in ("rules", "seed"):
        if earlier and (old := getattr(earlier.settings, name)) != getattr(settings, name):
            raise InputError(
                f"cannot resume: the tournament has {name} = {old}, not {getattr(settings, name)}; "
                "leave that out, or start a new one"
            )
    return settings


def _with_past_trials(field: list[Entrant], earlier: Plan | None) -> list[Entrant]:
    """A trial that was passed stands. A failed one is held again: a library may have been added."""
    before = earlier.field if earlier else []
    if gone := sorted({bot.name for bot in before} - {bot.name for bot in field}):
        warnings.warn(f"left out this time, with their games kept: {', '.join(gone)}", stacklevel=3)
    passed = {(bot.name, bot.fingerprint) for bot in before if bot.barred is False}
    return [replace(b, barred=False) if (b.name, b.fingerprint) in passed else b for b in field]


def _hold_trials(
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
        for done, (job, trial) in enumerate(pool.run(play_job, jobs), start=1):
            name, fault = job.names[0], barring_fault(trial)
            players[name] = replace(untried[name], barred=fault)
            field[name] = replace(field[name], barred=fault is not None)
            if fault:
                bar.say(f"{name} forfeits every game: {fault.reason}")
            if folder:
                folder.log(name, "in its trial", trial.output[0])
            bar.update(done)
    return Plan(plan.settings, list(field.values()))


def _play_missing(
    plan: Plan,
    players: dict[str, Bot],
    pool: Workers,
    folder: TournamentFolder | None,
    board: Scoreboard,
    shown: bool,
) -> None:
    """Put every job on the `board`: from the folder if it is there, and else by playing it."""
    settings, pairs = plan.settings, pairings(plan.field)
    missing = {
        (fixture.names, fixture.deals): fixture
        for fixture in fixtures(pairs, settings.games)
        if not (folder and _restore(fixture, folder, board))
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


def _restore(fixture: Fixture, folder: TournamentFolder, board: Scoreboard) -> bool:
    if not folder.has(fixture):
        return False
    try:
        leg = folder.load(fixture)
    except InputError as error:
        warnings.warn(f"{error} again now", stacklevel=2)
        return False
    board.add(fixture, leg)
    return True
