"""Rating every checkpoint of a training run, to see its strength grow."""

from pathlib import Path

import pandas as pd

from splunk_agents.networks.checkpoints import checkpoint_steps, find_checkpoint
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.text import PathLike
from splunk_experiments.report.plots import new_plot, save_plot, show_steps
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.tournaments.run import tournament
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.scoring import baselines


def rate_checkpoints(
    run: PathLike,
    rules: RulesLike | None = None,
    games: int = 1000,
    seed: int = 0,
    *,
    out: PathLike | None = None,
    jokers: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Each checkpoint's `steps`, `elo`, `low`, `high` and `score`, with `honest` at 0.

    This is a gauntlet against the baselines, by default under the run's own rules. Its folder is
    `out`, or `ratings` in the run's, and gains `elo.png` and `elo.csv`. A second call plays only
    the new checkpoints.
    """
    run = Path(run)
    find_checkpoint(run)
    rules = RunFolder(run).read_settings().rules if rules is None else as_rules(rules)
    rules, out = rules.changed({"jokers": True} if jokers else {}), Path(out or run / "ratings")
    steps = {f"{run.as_posix()}@{step}": step for step in checkpoint_steps(run)}
    standings = tournament(
        list(steps),
        rules,
        games,
        seed,
        gauntlet=baselines(rules),
        anchor="honest",
        out=out,
        resume=True,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
    ).standings.set_index("bot")
    curve = standings.loc[list(steps), ["elo", "low", "high", "score"]].reset_index(drop=True)
    curve.insert(0, "steps", list(steps.values()))
    write_csv(out / "elo.csv", curve)

    axes = new_plot(f"{run.name} on {rules}", "training steps", "Elo, with 95% interval")
    show_steps(axes)
    errors = [curve["elo"] - curve["low"], curve["high"] - curve["elo"]]
    axes.errorbar(curve["steps"], curve["elo"], errors, marker=".", capsize=2, label="checkpoints")
    for colour, (name, elo) in enumerate(standings["elo"].drop(list(steps)).items(), start=1):
        axes.axhline(elo, color=f"C{colour}", linewidth=1, linestyle="--", label=str(name))
    axes.legend(loc="center right")
    save_plot(out / "elo.png", axes)
    return curve
