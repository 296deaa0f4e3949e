"""A tournament, from top to bottom."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from splunk_agents.names import BotLike, as_spelled, is_built_in
from splunk_env.bots.protocol import Bot, fingerprint_of
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError, check_names
from splunk_env.support.outputs import check_writable
from splunk_env.support.text import PathLike
from splunk_experiments.runs.locks import check_unused, claimed, is_unused
from splunk_experiments.runs.workers import Workers
from splunk_experiments.tournaments.entrants import Entry
from splunk_experiments.tournaments.lineup import Lineup, load_lineup
from splunk_experiments.tournaments.playing import files_changed, hold_trials, play_missing
from splunk_experiments.tournaments.report import report_files, write_report
from splunk_experiments.tournaments.results import Scoreboard, TournamentResult
from splunk_experiments.tournaments.schedule import Plan, fixtures
from splunk_experiments.tournaments.settings import Settings
from splunk_experiments.tournaments.tournament_folder import TournamentFolder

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
        bots: Names, folders of bots and bot objects, or a dictionary of named objects.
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
    check_writable(report_files(folder.path) if folder else [])
    changes |= {"bots": bots, "rules": rules, "games": games, "seed": seed}
    settings = _settings(earlier, config, {k: v for k, v in changes.items() if v is not None})
    plan, players = make_plan(settings, earlier, earlier.checkpoints if earlier else [])
    board = Scoreboard(plan)
    with (
        Workers(workers, scheduler) as pool,
        claimed(folder.path, new=earlier is None) if folder else nullcontext(),
    ):
        return play_plan(plan, players, board, pool, folder, progress)


def read_tournament(folder: PathLike) -> TournamentResult:
    """The results in a finished tournament's folder. It needs none of the bots."""
    stored = TournamentFolder(Path(folder))
    plan = stored.read_plan()
    board = Scoreboard(plan)
    for fixture in fixtures(plan.pairings(), plan.settings.games):
        board.add(fixture, stored.load(fixture))
    return board.result(stored.path)


def make_plan(
    settings: Settings, earlier: Plan | None, checkpoints: Sequence[str]
) -> tuple[Plan, dict[str, Bot]]:
    """What is to be played, and the bots by name. Nothing is written yet."""
    before = [entrant.name for entrant in earlier.field] if earlier else []
    bots = _as_spelled(settings.bots, before)
    gauntlet = _as_spelled(settings.gauntlet, [*before, *(entry.name for entry in bots)])
    settings = replace(settings, bots=bots, gauntlet=gauntlet)
    vouched = earlier.vouched if earlier else None
    lineup = load_lineup(settings, vouched)
    if settings.anchor is not None:
        settings = replace(settings, anchor=(anchor := as_spelled(settings.anchor, lineup.bots)))
        check_names("anchor", [anchor], lineup.bots)
    if earlier:
        _carry_over(earlier, lineup)
    checkpoints = [name for name in checkpoints if name in lineup.bots]
    field = list(lineup.entrants.values())
    return Plan(settings, field, lineup.left_out, checkpoints, vouched), lineup.bots


def play_plan(
    plan: Plan,
    players: dict[str, Bot],
    board: Scoreboard,
    pool: Workers,
    folder: TournamentFolder | None,
    progress: bool,
    force: bool = False,
) -> TournamentResult:
    """Play what `folder` lacks, and write its report. The caller has claimed it."""
    if folder:
        folder.write_plan(plan)
    plan = hold_trials(plan, players, pool, folder, progress)
    if folder:
        folder.write_plan(plan)
    play_missing(plan, players, pool, folder, board, progress)
    result = board.result(folder.path if folder else None)
    if folder:
        write_report(folder.path, result, force)
    return result


def other_deals(old: Settings, new: Settings) -> str | None:
    """The first difference that makes every stored game useless, in words."""
    for name in ("rules", "seed"):
        if getattr(old, name) != getattr(new, name):
            return f"{name} = {getattr(old, name)}, not {getattr(new, name)}"
    return None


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
    if earlier and (change := other_deals(earlier.settings, settings)):
        raise InputError(
            f"cannot resume: the tournament has {change}; leave that out, or start a new one"
        )
    return settings


def _as_spelled(entries: tuple[Entry, ...], known: list[str]) -> tuple[Entry, ...]:
    return tuple(
        replace(entry, name=as_spelled(entry.name, known))
        if entry.base is not None and is_built_in(entry.name, entry.base)
        else entry
        for entry in entries
    )


def _carry_over(earlier: Plan, lineup: Lineup) -> None:
    """A trial that was passed stands. A failed one is held again: a library may have been added."""
    if gone := [old.name for old in earlier.field if old.name not in lineup.bots]:
        warnings.warn(f"left out this time, with their games kept: {', '.join(gone)}", stacklevel=4)
    for old in earlier.field:
        if (bot := lineup.bots.get(old.name)) is None:
            continue
        now = lineup.entrants[old.name]
        passed = (old.fingerprint, old.barred) == (now.fingerprint, False)
        if fingerprint_of(bot) is None:
            warnings.warn(
                f'"{old.name}" may have changed, so its games are played again; '
                "to keep them, give it a `fingerprint` string that changes when its moves do",
                stacklevel=4,
            )
        elif passed and not files_changed(bot, old.trial_files):
            lineup.entrants[old.name] = replace(now, barred=False, trial_files=old.trial_files)
