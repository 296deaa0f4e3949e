"""A training run, from top to bottom."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from splunk_agents.names import BotLike, is_built_in, load_bot
from splunk_agents.networks.checkpoints import run_name
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS
from splunk_env.bots.protocol import name_of
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.runs.locks import claimed
from splunk_experiments.training.charts import add_to_tensorboard, draw_curve
from splunk_experiments.training.learner import Diverged, Learner
from splunk_experiments.training.methods import Plan, TdSettings, chosen_settings
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.run_folder import RunFolder, Saved, first_change
from splunk_experiments.training.scoring import (
    Row,
    next_checkpoint,
    score_checkpoint,
    scores_in,
    standing,
)

_DRAW_EVERY = 10.0  # seconds; a picture takes as long as 50,000 steps
_STEPS_AT_ONCE = 32_768  # between looks at the progress bar and at Ctrl-C


@dataclass(frozen=True)
class TrainResult:
    """A finished run. Its `folder` is a bot's name.

    Attributes:
        seconds: The time spent training and scoring, including the time before a run was resumed.
        scores: The final agent's score against each opponent, on deals it has never seen. A TD
            run is scored at `depth=1`.
        intervals: The 95% interval of each score.
    """

    folder: Path
    steps: int
    seconds: float
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]


def train(
    out: PathLike,
    rules: RulesLike | None = None,
    *,
    config: PathLike | None = None,
    opponent: BotLike | None = None,
    resume: bool = False,
    progress: bool = True,
    **changes: Any,
) -> TrainResult:
    """Train an agent, and write its run to the new folder `out`.

    Any setting of `splunk train` may be a keyword, as in `method="td"`. Keywords win over the TOML
    file `config`, which wins over the defaults. With `resume`, the run in `out` goes on from its
    last checkpoint to `steps`.
    """
    plan = plan_run(Path(out), rules, config=config, opponent=opponent, resume=resume, **changes)
    return result_of(Path(out), run_training(Path(out), plan, resume=resume, progress=progress))


def plan_run(out: Path, rules: RulesLike | None, *, resume: bool, **changes: Any) -> Plan:
    """The arguments of `train`, checked, with the opponents loaded. Nothing is written yet."""
    saved = RunFolder(out).read() if resume else None
    config, opponent = changes.pop("config", None), changes.pop("opponent", None)
    if rules is not None:
        changes["rules"] = rules
    if opponent is not None:
        changes["opponent"] = _name(opponent)
    if isinstance(pool := changes.get("pool_bots"), list | tuple):
        changes["pool_bots"] = [_name(bot) for bot in pool]
    settings = chosen_settings(config, changes, saved.settings if saved else None)
    if isinstance(settings, TdSettings):
        plan = Plan(settings)
    else:
        if config is not None:
            beside = _bots_beside(Path(config))
            settings = settings.changed({key: beside[key] for key in beside.keys() - changes})
        settings.check_together()
        opponent = settings.opponent if opponent is None else opponent
        plan = Plan(
            settings,
            (saved.layout if saved else None) or DEFAULT_LAYOUTS[settings.view],
            None if opponent is None else load_bot(opponent, settings.rules),
            tuple(load_bot(bot, settings.rules) for bot in pool or settings.pool_bots),
        )
    plan.check_memory()
    return plan


def run_training(out: Path, plan: Plan, *, resume: bool, progress: bool) -> Row:
    """Train, write the run's folder, and give the last row of its log."""
    folder, settings = RunFolder(out), plan.settings
    with claimed(out, new=not resume):
        saved = folder.read() if resume else Saved(settings, [], {})
        if change := first_change(saved.settings, settings):
            raise InputError(f"cannot resume {out}: {change}; leave that out, or start a new run")
        reached = saved.log[-1]["steps"] if saved.log else 0
        if settings.steps < min(reached, saved.settings.steps):
            raise InputError(
                f"cannot resume {out}: it is already at step {reached}; give more steps, or none"
            )
        folder.write_settings(settings)
        with Progress("train", settings.steps, "steps", progress) as bar:
            bar.say(f"Training on {plan.title}, for {settings.steps:,} steps.")
            return _learn(folder, plan, saved, bar)


def result_of(out: Path, last: Row) -> TrainResult:
    """The run in `out`, whose log ends with `last`."""
    return TrainResult(out, last["steps"], last["seconds"], *scores_in(last))


def _learn(folder: RunFolder, plan: Plan, saved: Saved, bar: Progress) -> Row:
    """Train on from `saved`, and give the last row of the log."""
    settings, log = plan.settings, saved.log
    last: Row = log[-1] if log else {"steps": 0, "seconds": 0.0}
    drawn = time.perf_counter()
    started = drawn - last["seconds"]

    def save() -> None:
        folder.save(Saved(settings, log, learner.state(), plan.layout), learner.network())

    def checkpoint(statistics: Row) -> None:
        scores = score_checkpoint(learner.network(), learner.steps, settings, folder.path)
        seconds = round(time.perf_counter() - started, 2)
        log.append({"steps": learner.steps, "seconds": seconds, **scores, **statistics})
        save()
        add_to_tensorboard(folder.path / "tensorboard", log[-1])
        bar.say(f"{learner.steps:>11,} steps {seconds:>5.0f} s   against {standing(scores)}")

    with plan.learner(last["steps"]) as learner:
        if log:
            learner.restore(saved.tensors)
            save()  # a kill may have come between the trainer's file and the others
        else:
            checkpoint({})
        try:
            while learner.steps < settings.steps:
                if time.perf_counter() > drawn + _DRAW_EVERY:
                    draw_curve(folder.curve_file, log, plan.title)
                    drawn = time.perf_counter()
                checkpoint(_learn_until(next_checkpoint(learner.steps, settings), learner, bar))
        except Diverged:
            draw_curve(folder.curve_file, log, plan.title)
            raise Diverged(
                f"training diverged; the last good checkpoint, at step {log[-1]['steps']}, is "
                "kept. Start a new run with a lower learning_rate"
            ) from None
    draw_curve(folder.curve_file, log, plan.title)
    return log[-1]


def _learn_until(steps: int, learner: Learner, bar: Progress) -> Row:
    statistics: Row = {}
    while learner.steps < steps:
        statistics = learner.learn_until(min(learner.steps + _STEPS_AT_ONCE, steps))
        bar.update(min(learner.steps, steps))
    return statistics


def _bots_beside(config: Path) -> dict[str, Any]:
    """The bots that a file names, each looked for in the file's own folder first."""

    def found(name: str) -> str:
        path = str(config.parent / name)
        is_there = os.path.exists(path) or run_name(path)  # noqa: PTH110 - Path raises on long names
        return path if is_there and config.parent != Path() and not is_built_in(name) else name

    named = PpoSettings().changed_by_file(config)
    opponent, pool = named.opponent and found(named.opponent), list(map(found, named.pool_bots))
    return {key: bots for key, bots in (("opponent", opponent), ("pool_bots", pool)) if bots}


def _name(bot: BotLike) -> str:
    return str(bot) if isinstance(bot, str | os.PathLike) else name_of(load_bot(bot))
