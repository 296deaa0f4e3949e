"""Rating every checkpoint of a training run, to see how its strength grew.

This is a gauntlet in which the baselines meet every checkpoint. A strong agent beats them all, so
they soon stop measuring progress. Each checkpoint therefore meets its neighbours as well.
Either every pairing plays the same number of games, as an ordinary tournament, or `focused.py`
spends the games where they narrow the intervals.

Several runs, such as the seeds of one experiment, are rated in a single tournament. Their
checkpoints do not meet across runs, but the baselines put them all on one scale.
"""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from splunk_agents.names import as_spelled
from splunk_agents.networks.checkpoints import checkpoint_steps, find_checkpoint, load_network
from splunk_agents.trained import greedy_bot
from splunk_env.bots.protocol import view_of_bot
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError
from splunk_env.support.outputs import OR_FORCE, check_writable
from splunk_env.support.text import PathLike
from splunk_experiments.matches.submissions import find_submissions
from splunk_experiments.report.plots import save_plot
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.runs.arguments import check_path, check_switches
from splunk_experiments.runs.locks import check_unused, claimed, is_unused
from splunk_experiments.runs.workers import Workers
from splunk_experiments.tournaments.entrants import Bots, Entry, entries_of, result_name
from splunk_experiments.tournaments.focused import ANCHOR, SEARCH, RatedTables, play_focused
from splunk_experiments.tournaments.planning import make_plan
from splunk_experiments.tournaments.playing import play_plan
from splunk_experiments.tournaments.rating_curve import curve_table, plot_curve
from splunk_experiments.tournaments.report import report_files
from splunk_experiments.tournaments.schedule import Plan, run_of
from splunk_experiments.tournaments.scoreboard import check_results_fit
from splunk_experiments.tournaments.settings import Settings, change_of_deals
from splunk_experiments.tournaments.tournament_folder import TournamentFolder
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.scoring import baselines


def rate_checkpoints(
    run: PathLike,
    rules: RulesLike | None = None,
    games: int | None = 1000,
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
    """Give each checkpoint of a training run an Elo rating, with `honest` at 0.

    A checkpoint plays its neighbours, the baselines, and the bots in `against`. An agent with the
    recall view also plays `search`. A TD run plays at `depth=1`. A second call plays only the games
    that are new.

    Args:
        run: The folder of a training run, or a folder of several, such as `train_seeds` writes.
        rules: A `Rules`, the name of a preset, or the path of a TOML file. The default is the
            run's own rules.
        games: How many games each pairing plays. It must be even. `None` spends the games where
            they narrow the intervals, which is much quicker for a TD run. A number makes `out` an
            ordinary tournament, with a report, that `read_tournament` and `export_games` can read.
        seed: Fixes the deals and the bots' random choices.
        against: More bots for every checkpoint to play, given as `tournament` takes them.
        out: The folder for the results, which include `elo.csv`, the plot `elo.png`, and each
            pairing's score in `elo_pairings.csv`. The default is `ratings` inside `run`.
        force: Use `out` even if it holds something else, and replace any tournament there.
        jokers: Add two jokers to the deck.
        workers: How many local processes play. It does not change the result.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        progress: Show progress on stderr.

    Returns:
        A row for each checkpoint, with its `steps`, its `elo`, and the `low` and `high` ends of a
        95% interval. `score/NAME` is its score against each opponent that is not a checkpoint, and
        `score` is the mean of those. `bound` is empty unless no game measured the gap to `honest`.
        Then it is `"lower"`, `"upper"` or `"unknown"`, `elo` is that bound, and the interval is
        open beyond it. For a folder of runs, a first column `run` has the name of each row's run.
        For TD runs, a last column `depth` says how many turns the checkpoint searched.

    Raises:
        InputError: If `run` has no checkpoints, a setting is not valid, or `out` cannot be used.
    """
    check_switches(force=force, jokers=jokers, progress=progress)
    run = check_path("run", run)
    runs = _runs_at(run)
    rules = _shared_rules(runs) if rules is None else as_rules(rules)
    if jokers:
        rules = rules.changed({"jokers": True})
    checkpoints = _checkpoints_of(runs)
    settings = replace(
        Settings(rules=rules).changed({"seed": seed}),
        bots=entries_of(list(checkpoints), Path()),
        gauntlet=_opponents(runs, rules, against, checkpoints),
        anchor=ANCHOR,
    )
    if games is not None:
        settings = settings.changed({"games": games})

    folder = TournamentFolder(check_path("out", out or run / "ratings"))
    earlier = _earlier_ratings(folder, run, runs, settings, force)
    table_file = folder.path / "elo.csv"
    plot_file = folder.path / "elo.png"
    pairings_file = folder.path / "elo_pairings.csv"
    if not force:
        report = [] if games is None else report_files(folder.path)
        check_writable([table_file, plot_file, pairings_file, *report], OR_FORCE)

    steps_by_name = {result_name(name): steps for name, steps in checkpoints.items()}
    depths = {path: _depth_of(path) for path in runs}
    plan, bots = make_plan(settings, earlier, list(steps_by_name))
    check_results_fit(plan)
    with Workers(workers, scheduler) as pool, claimed(folder.path, new=not (earlier or force)):
        if earlier is None:
            folder.clear()
        if games is None:
            searches = any(depths.values())
            tables = play_focused(plan, bots, pool, folder, progress, checkpoints_search=searches)
        else:
            result = play_plan(plan, bots, pool, folder, progress, force)
            tables = RatedTables(result.standings, result.pairings.assign(games=result.games))

        curve = curve_table(tables.standings, tables.pairings, steps_by_name)
        run_of_row = [Path(run_of(name)) for name in checkpoints]
        if runs != [run]:
            curve.insert(0, "run", [result_name(path.name) for path in run_of_row])
        if any(depths.values()):
            curve["depth"] = pd.array([depths[path] for path in run_of_row], dtype="Int64")
        write_csv(table_file, curve, force=force)
        write_csv(pairings_file, tables.pairings, force=force)
        opponents = tables.standings[~tables.standings["bot"].isin(plan.checkpoints)]
        save_plot(plot_file, plot_curve(curve, opponents, f"{run.name} on {rules}"), force=force)
    return curve


def _runs_at(folder: Path) -> list[Path]:
    """`folder` if it is a training run, or else the runs directly inside it."""
    if checkpoint_steps(folder):
        return [folder]
    children = [path for path in folder.glob("*") if not path.name.startswith((".", "_"))]
    runs = [path for path in children if checkpoint_steps(path)]
    if not runs:
        if folder.is_dir() and find_submissions(folder).bots:
            raise InputError(f"{folder} is a folder of bots; rate them with `splunk tournament`")
        find_checkpoint(folder)  # This refuses the folder, and says what to give.
    if len(runs) == 1 and not runs[0].name.startswith("seed-"):  # The path is probably a slip.
        raise InputError(f"{folder} holds no checkpoints of its own; did you mean {runs[0]}?")
    for path in children:
        if path not in runs and (path / "settings.toml").exists():
            warnings.warn(f"{path} is left out, since it has no checkpoints", stacklevel=3)
    return sorted(runs, key=lambda path: (len(path.name), path.name))  # seed-2, then seed-10


def _shared_rules(runs: list[Path]) -> Rules:
    """The rules on which all of `runs` were trained."""
    rules = [RunFolder(run).read_settings().rules for run in runs]
    for run, own_rules in zip(runs, rules, strict=True):
        if own_rules != rules[0]:
            raise InputError(
                f"{runs[0]} and {run} were trained on different rules; "
                "rate each by itself, or choose the rules with --rules"
            )
    return rules[0]


def _depth_of(run: Path) -> int | None:
    """How many turns a run's checkpoints search when they are rated, if they search at all.

    At a depth of one turn, the rating is the network's own, and the games are quick.
    """
    return method_of(RunFolder(run).read_settings()).scoring_depth


def _checkpoints_of(runs: list[Path]) -> dict[str, int]:
    """Each checkpoint's name as a bot, with its number of training steps, in order."""
    checkpoints = {}
    for run in runs:
        depth = _depth_of(run)
        options = "" if depth is None else f":depth={depth}"
        for steps in checkpoint_steps(run):
            checkpoints[f"{run.as_posix()}@{steps}{options}"] = steps
    return checkpoints


def _has_recall(run: Path) -> bool:
    """Whether a run's agent remembers the cards that it has seen."""
    return view_of_bot(greedy_bot(load_network(find_checkpoint(run)))) == "recall"


def _opponents(
    runs: list[Path], rules: Rules, against: Bots, checkpoints: dict[str, int]
) -> tuple[Entry, ...]:
    """The baselines, `search` if an agent has recall, and any other bots in `against`."""
    usual = baselines(rules)
    if any(map(_has_recall, runs)):
        usual.append(SEARCH)
    extra = []
    for entry in entries_of(against, Path()):
        if entry.name in checkpoints:
            warnings.warn(
                f'"{entry.name}" is being rated, so it is left out of the opponents; '
                "to play it as one too, spell its path in another way, such as with ./ in front",
                stacklevel=3,
            )
        elif entry.is_object or as_spelled(entry.name, usual) not in usual:
            extra.append(entry)
    return (*entries_of(usual, Path()), *extra)


def _earlier_ratings(
    folder: TournamentFolder, run: Path, runs: list[Path], settings: Settings, force: bool
) -> Plan | None:
    """The plan in `folder` if these ratings can add to it, or `None` if they start afresh."""
    if is_unused(folder.path) or not folder.path.is_dir():
        check_unused(folder.path)  # This refuses a file, even with `force`.
        return None
    try:
        return _plan_to_continue(folder, run, runs, settings)
    except InputError:
        if force:
            return None
        raise


def _plan_to_continue(
    folder: TournamentFolder, run: Path, runs: list[Path], settings: Settings
) -> Plan:
    """The plan in `folder`. It is refused unless it rates the same run on the same deals."""

    def refusal(contents: str) -> InputError:
        return InputError(f"{folder.path} holds {contents}; choose another --out, or add --force")

    if not folder.plan_file.exists():
        raise refusal("other files")
    plan = folder.read_plan()
    if not _rates_a_run(plan):
        raise refusal("another tournament")
    is_inside_run = folder.path.resolve().parent == run.resolve()  # The run may have been renamed.
    shares_a_run = any(path.resolve() in _runs_in(plan) for path in runs)
    if not (is_inside_run or shares_a_run):
        raise refusal("the ratings of another run")
    if change := change_of_deals(plan.settings, settings):
        raise refusal(f"ratings with {change}")
    return plan


def _rates_a_run(plan: Plan) -> bool:
    if plan.checkpoints:
        return True
    # Format 1 does not list the checkpoints, so its ratings are recognised by who played.
    challengers = [entry.name for entry in plan.settings.gauntlet]
    all_checkpoints = all(re.search(r"@\d+$", entry.name) for entry in plan.settings.bots)
    return all_checkpoints and challengers == baselines(plan.settings.rules)


def _runs_in(plan: Plan) -> set[Path]:
    """The folders of the runs whose checkpoints `plan` rates."""
    return {
        (entry.base / run_of(entry.name)).resolve()
        for entry in plan.settings.bots
        if entry.base is not None
    }
