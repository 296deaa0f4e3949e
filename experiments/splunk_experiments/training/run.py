"""A training run, from top to bottom."""

import math
import os
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from splunk_agents.names import BotLike, is_built_in, load_bot
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS, LAYOUTS
from splunk_agents.networks.policy import Agent
from splunk_env.bots.baselines import honest_threshold
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.deals import derive_seed
from splunk_env.engine import bytes_per_game
from splunk_env.rules import Rules, RulesLike
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_env.support.ram import check_fits
from splunk_env.support.text import PathLike
from splunk_experiments.matches.match import match
from splunk_experiments.runs.locks import claimed
from splunk_experiments.training.charts import add_to_tensorboard, draw_curve
from splunk_experiments.training.run_folder import Row, RunFolder, Saved, first_change, scores_in
from splunk_experiments.training.settings import Settings

_DRAW_EVERY = 10.0  # seconds; a picture takes as long as 50,000 steps


@dataclass(frozen=True)
class TrainResult:
    """A finished run. Its `folder` is a bot's name.

    Attributes:
        seconds: The time spent training and scoring, including the time before a run was resumed.
        scores: The final agent's score against each baseline, on deals it has never seen.
        intervals: The 95% interval of each score.
    """

    folder: Path
    steps: int
    seconds: float
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class PreparedRun:
    """A run whose settings are checked and whose opponents are loaded. A worker can take it."""

    folder: Path
    settings: Settings
    opponent: Bot | None
    resume: bool
    pool_bots: tuple[Bot, ...] = ()

    @property
    def title(self) -> str:
        """What is trained, in a few words."""
        method = f"against {self.settings.opponent}" if self.opponent else "by self-play"
        recall = ", with recall" * (self.settings.view == "recall")
        return f"{self.settings.rules}{recall}, {method}"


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

    Any field of `Settings` may be a keyword. Keywords win over the TOML file `config`, which wins
    over the defaults. With `resume`, the run in `out` goes on from its last checkpoint to `steps`.
    """
    run = prepare_run(Path(out), rules, config=config, opponent=opponent, resume=resume, **changes)
    return run_training(run, progress)


def prepare_run(out: Path, rules: RulesLike | None, *, resume: bool, **changes: Any) -> PreparedRun:
    """The arguments of `train`, checked, with the opponents loaded. Nothing is written yet."""
    saved = RunFolder(out).read() if resume else Saved(Settings(), [], {})
    config, opponent = changes.pop("config", None), changes.pop("opponent", None)
    if config is not None:
        changes = _bots_beside(Path(config)) | changes
    if rules is not None:
        changes["rules"] = rules
    if opponent is not None:
        changes["opponent"] = _name(opponent)
    if isinstance(pool := changes.get("pool_bots"), list | tuple):
        changes["pool_bots"] = [_name(bot) for bot in pool]
    settings = saved.settings.overridden(config, changes)
    if settings.opponent is not None and settings.pool_bots:
        raise InputError("an opponent takes the place of the pool; give it or pool_bots, not both")
    _check_sizes(settings, saved.layout or DEFAULT_LAYOUTS[settings.view])
    opponent = settings.opponent if opponent is None else opponent
    loaded = None if opponent is None else load_bot(opponent, settings.rules)
    bots = tuple(load_bot(bot, settings.rules) for bot in pool or settings.pool_bots)
    return PreparedRun(out, settings, loaded, resume, bots)


def run_training(run: PreparedRun, progress: bool) -> TrainResult:
    folder, settings = RunFolder(run.folder), run.settings
    with claimed(folder.path, new=not run.resume):
        saved = folder.read() if run.resume else Saved(settings, [], {})
        if change := first_change(saved.settings, settings):
            raise InputError(
                f"cannot resume {folder.path}: {change}; leave that out, or start a new run"
            )
        folder.write_settings(settings)
        with Progress("train", settings.steps, "steps", progress) as bar:
            last = _learn(run, saved, bar)
    return TrainResult(folder.path, last["steps"], last["seconds"], *scores_in(last))


def baselines(rules: Rules) -> list[str]:
    """The bots that a run is scored against. On both presets the last is the best threshold."""
    return ["random", "honest", f"threshold:at={max(honest_threshold(rules) - 3, 0)}"]


def _bots_beside(config: Path) -> dict[str, Any]:
    """The bots that a file names, each looked for in the file's own folder first."""

    def found(name: str) -> str:
        path = config.parent / name
        is_there = os.path.exists(path) or os.path.exists(str(path).rpartition("@")[0])  # noqa: PTH110
        return str(path) if is_there and config.parent != Path() and not is_built_in(name) else name

    named = Settings().changed_by_file(config)
    opponent, pool = named.opponent and found(named.opponent), list(map(found, named.pool_bots))
    return {key: bots for key, bots in (("opponent", opponent), ("pool_bots", pool)) if bots}


def _name(bot: BotLike) -> str:
    return str(bot) if isinstance(bot, str | os.PathLike) else name_of(load_bot(bot))


def _learn(run: PreparedRun, saved: Saved, bar: Progress) -> Row:
    """Train on from `saved`, and return the last row of the log."""
    folder, settings, log = RunFolder(run.folder), run.settings, saved.log
    bar.say(f"Training on {run.title}, for {settings.steps:,} steps.")
    from splunk_experiments.training.ppo.learner import Learner, borrowed_globals  # loads torch

    drawn = -math.inf

    def save() -> None:
        nonlocal drawn
        folder.save(Saved(settings, log, learner.tensors()), learner.agent())
        if learner.steps >= settings.steps or time.perf_counter() > drawn + _DRAW_EVERY:
            draw_curve(folder.curve_file, log, baselines(settings.rules), run.title)
            drawn = time.perf_counter()

    with borrowed_globals():
        last: Row = log[-1] if log else {"steps": 0, "seconds": 0.0}
        started = time.perf_counter() - last["seconds"]
        learner = Learner(settings, run.opponent, last["steps"], run.pool_bots, layout=saved.layout)
        if log:
            learner.restore(saved.tensors)
            save()
        every = settings.checkpoint_every
        while learner.steps < settings.steps:
            measures = learner.learn_rollout()
            bar.update(min(learner.steps, settings.steps))
            if learner.steps >= settings.steps or learner.steps // every > last["steps"] // every:
                scores = _evaluate(learner.agent(), settings, learner.steps)
                seconds = round(time.perf_counter() - started, 2)
                last = {"steps": learner.steps, "seconds": seconds, **scores, **measures}
                log.append(last)
                save()
                add_to_tensorboard(folder.path / "tensorboard", last)
                standing = "  ".join(f"{bot} {s:.3f}" for bot, s in scores_in(last)[0].items())
                bar.say(f"{learner.steps:>11,} steps {seconds:>5.0f} s   against {standing}")
    return last


def _evaluate(agent: Agent, settings: Settings, steps: int) -> Row:
    """Score the agent on deals that neither training nor any other checkpoint uses."""
    games = settings.eval_games * (10 if steps >= settings.steps else 1)
    seed, row = derive_seed(settings.seed, "evaluation", steps), {}
    for name in baselines(settings.rules):
        result = match(agent, name, settings.rules, games, seed, progress=False)
        row[f"score/{name}"] = result.score
        row[f"low/{name}"], row[f"high/{name}"] = result.interval
    return row


def _check_sizes(settings: Settings, layout: str) -> None:
    if settings.rollout_size == 1 or settings.rollout_size % settings.batch_size == 1:
        raise InputError("num_envs × rollout_steps leaves a batch of one step; change batch_size")
    rules = settings.rules
    widths = [LAYOUTS[layout].count(rules), *settings.layers, rules.num_actions]
    weights = sum(a * b for a, b in pairwise(widths))
    rows = min(settings.batch_size, settings.rollout_size) + settings.num_envs
    snapshots = min(settings.pool_size, settings.steps // settings.snapshot_every + 1)
    floats = (
        2 * settings.rollout_size * (widths[0] + widths[-1] + 8)  # the rollout, and a sorted copy
        + 3 * weights * (8 + snapshots)  # two networks with Adam's moments, and copies to save
        + 6 * rows * sum(widths)  # activations and their gradients
    )
    size = 4 * floats + settings.num_envs * bytes_per_game(rules)
    check_fits("this training run", size, "lower num_envs, rollout_steps or layers")
