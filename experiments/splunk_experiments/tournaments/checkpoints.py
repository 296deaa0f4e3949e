"""Rating every checkpoint of a training run, to see its strength grow."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splunk_agents.names import as_spelled
from splunk_agents.networks.checkpoints import checkpoint_steps, find_checkpoint
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.errors import InputError, escaped
from splunk_env.support.outputs import OR_FORCE, check_writable
from splunk_env.support.text import PathLike
from splunk_experiments.report.plots import new_plot, save_plot, show_steps
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.runs.locks import check_unused, claimed, is_unused
from splunk_experiments.runs.workers import Workers
from splunk_experiments.tournaments.entrants import entries_of, result_name
from splunk_experiments.tournaments.report import report_files
from splunk_experiments.tournaments.results import Scoreboard, TournamentResult
from splunk_experiments.tournaments.run import Bots, make_plan, other_deals, play_plan
from splunk_experiments.tournaments.schedule import Plan
from splunk_experiments.tournaments.settings import Settings
from splunk_experiments.tournaments.tournament_folder import TournamentFolder
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.scoring import baselines

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WORDS = {"": "", "lower": "at least", "upper": "at most", "unknown": "not measured"}


def rate_checkpoints(
    run: PathLike,
    rules: RulesLike | None = None,
    games: int = 1000,
    seed: int = 0,
    *,
    against: Bots = (),
    out: PathLike | None = None,
    force: bool = False,
    jokers: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Each checkpoint's `steps`, `elo`, `low` and `high`, with `honest` at 0, and its scores.

    A checkpoint plays its two neighbours on each side, the baselines, and the bots in `against`,
    by default under the run's own rules. `score/NAME` is its score against each of those bots,
    and `score` is their mean. Where no game measured its gap to `honest`, `bound` is `"lower"`,
    `"upper"` or `"unknown"`. Then `elo` is that bound, and the interval is open beyond it.

    Args:
        out: The folder of this tournament, which gains `elo.png` and `elo.csv`. By default it is
            `ratings` in the run's. A second call plays only what is new.
        force: Use `out` even if it holds something else, and replace any tournament there.
    """
    run = Path(run)
    find_checkpoint(run)
    trained, steps = RunFolder(run).read_settings(), checkpoint_steps(run)
    rules = trained.rules if rules is None else as_rules(rules)
    rules = rules.changed({"jokers": True} if jokers else {})
    # At one turn's depth the rating is the network's own, and the games are quick.
    names = [f"{run.as_posix()}@{step}" + ":depth=1" * (trained.method == "td") for step in steps]
    settings = _settings(
        Settings(rules=rules).changed({"games": games, "seed": seed}), names, against
    )

    folder = TournamentFolder(Path(out or run / "ratings"))
    earlier = _earlier_ratings(folder, run, settings, force)
    table, picture = folder.path / "elo.csv", folder.path / "elo.png"
    check_writable([] if force else [table, picture, *report_files(folder.path)], OR_FORCE)
    plan, players = make_plan(settings, earlier, [result_name(name) for name in names])
    board = Scoreboard(plan)
    with Workers(workers, scheduler) as pool, claimed(folder.path, new=not (earlier or force)):
        if earlier is None:
            folder.clear()
        result = play_plan(plan, players, board, pool, folder, progress, force)
        curve = _curve(result, plan.checkpoints)
        curve.insert(0, "steps", steps)
        write_csv(table, curve, force=force)
        others = _as_bounds(result.standings.set_index("bot").drop(plan.checkpoints))
        save_plot(picture, _plot(curve, others, f"{run.name} on {rules}"), force=force)
    return curve


def _settings(settings: Settings, checkpoints: list[str], against: Bots) -> Settings:
    usual = baselines(settings.rules)
    more = [
        entry
        for entry in entries_of(against, Path())
        if entry.base is None or as_spelled(entry.name, usual) not in usual
    ]
    gauntlet = (*entries_of(usual, Path()), *more)
    return replace(
        settings, bots=entries_of(checkpoints, Path()), gauntlet=gauntlet, anchor="honest"
    )


def _earlier_ratings(
    folder: TournamentFolder, run: Path, settings: Settings, force: bool
) -> Plan | None:
    """The ratings in `folder` that these can add to. Anything else there needs `force`."""
    if is_unused(folder.path) or not folder.path.is_dir():
        check_unused(folder.path)
        return None
    if not folder.plan_file.exists():
        held = "other files"
    else:
        try:
            plan = folder.read_plan()
        except InputError:
            if force:
                return None
            raise
        if not _rates_a_run(plan):
            held = "another tournament"
        elif run.resolve() not in {folder.path.resolve().parent, *_runs_in(plan)}:
            held = "the ratings of another run"
        elif change := other_deals(plan.settings, settings):
            held = f"ratings with {change}"
        else:
            return plan
    if force:
        return None
    raise InputError(f"{folder.path} holds {held}; choose another --out, or add --force")


def _rates_a_run(plan: Plan) -> bool:
    """Format 1 lists no `checkpoints`, so its ratings are known by who played."""
    settings = plan.settings
    return bool(plan.checkpoints) or (
        [entry.name for entry in settings.gauntlet] == baselines(settings.rules)
        and all(re.search(r"@\d+$", entry.name) for entry in settings.bots)
    )


def _runs_in(plan: Plan) -> set[Path]:
    return {(e.base / e.name.rpartition("@")[0]).resolve() for e in plan.settings.bots if e.base}


def _curve(result: TournamentResult, checkpoints: list[str]) -> pd.DataFrame:
    ratings = _as_bounds(result.standings.set_index("bot").loc[checkpoints])
    scores = result.cross_table.loc[checkpoints].drop(columns=checkpoints).sort_index(axis=1)
    ratings.insert(3, "score", scores.mean(axis=1))
    return ratings.join(scores.add_prefix("score/")).reset_index(drop=True)


def _as_bounds(standings: pd.DataFrame) -> pd.DataFrame:
    """`elo`, `low`, `high` and `bound`, without the figures that only virtual draws gave."""
    table, bound = standings[["elo", "low", "high", "bound"]].copy(), standings["bound"]
    table.loc[bound == "lower", "elo"] = table["low"]
    table.loc[bound == "upper", "elo"] = table["high"]
    table.loc[bound == "unknown", "elo"] = np.nan
    table.loc[bound.isin(["upper", "unknown"]), "low"] = -np.inf
    table.loc[bound.isin(["lower", "unknown"]), "high"] = np.inf
    return table


def _plot(curve: pd.DataFrame, others: pd.DataFrame, title: str) -> "Axes":
    axes = new_plot(title, "training steps", "Elo, with 95% interval")
    show_steps(axes)
    rated = curve[curve["bound"] == ""]
    if len(rated):
        errors = [rated["elo"] - rated["low"], rated["high"] - rated["elo"]]
        axes.errorbar(
            rated["steps"], rated["elo"], errors, marker=".", capsize=2, label="checkpoints"
        )
    for bound, marker in ("lower", "^"), ("upper", "v"):
        if len(rows := curve[curve["bound"] == bound]):
            axes.plot(
                rows["steps"],
                rows["elo"],
                marker,
                color="C0",
                fillstyle="none",
                label=_WORDS[bound],
            )
    for colour, (name, bot) in enumerate(others.iterrows(), start=1):
        label = f"{escaped(name)}, {_WORDS[bot['bound']]}".removesuffix(", ")
        axes.axhline(bot["elo"], color=f"C{colour}", linewidth=1, linestyle="--", label=label)
    legend = axes.figure.legend(loc="outside lower center", ncols=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return axes
