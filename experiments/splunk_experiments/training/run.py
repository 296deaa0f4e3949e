"""`train`, and the training loop that every method shares.

The loop asks the method's learner to learn up to the next checkpoint. It then scores the network
against fixed opponents, saves everything that is needed to resume, and repeats.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from splunk_agents.names import BotLike
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.runs.locks import claimed
from splunk_experiments.training.charts import add_to_tensorboard, draw_curve
from splunk_experiments.training.learner import Diverged, Learner
from splunk_experiments.training.method import Plan
from splunk_experiments.training.planning import plan_run
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.run_folder import RunFolder, RunState, first_change
from splunk_experiments.training.scoring import (
    DEPTH_COLUMN,
    LogRow,
    intervals_in,
    next_checkpoint,
    progress_line,
    score_checkpoint,
    scores_in,
)
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.user_settings import UserSettings, as_path, warn_of_no_effect

# Drawing the curve takes as long as 50,000 steps, so it is not redrawn at every checkpoint.
_SECONDS_BETWEEN_DRAWINGS = 10.0
_STEPS_BETWEEN_PROGRESS_UPDATES = 32_768


@dataclass(frozen=True)
class TrainResult:
    """A finished training run.

    Attributes:
        folder: The run's folder. It can be used wherever a bot's name is expected.
        steps: How many steps the run has taken in all.
        seconds: The time spent training and scoring, including the time before a run was resumed.
        scores: The final agent's score against each opponent, by name, on deals that it has never
            seen. A win counts 1 and a draw 0.5.
        intervals: The 95% interval of each score.
        scored_at_depth: For a TD run this is 1, because the scores are those of `RUN:depth=1`. The
            folder's name alone plays with a deeper search, and is usually much stronger. It is
            `None` for an agent that does not search.
    """

    folder: Path
    steps: int
    seconds: float
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    scored_at_depth: int | None = field(default=None, kw_only=True)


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
    """Train an agent, as `splunk train` does.

    Args:
        out: A new folder for the checkpoints, the log and the learning curve.
        rules: The rules to play. By default they are the config file's, or else `"open"`.
        config: A TOML file of settings. Keywords win over it, and it wins over the defaults.
        opponent: A bot, or a bot's name, for PPO to train against in place of self-play.
        resume: Continue the run in `out` from its last checkpoint, until it has taken `steps` in
            all. Only `steps`, `checkpoint_every` and `eval_games` may differ from the run's own.
        progress: Show progress and each checkpoint's scores on stderr.
        **changes: Any other settings of `splunk train`, such as `method="td"` or `steps=100_000`.
            With `init="td"`, or a run's folder, training starts from that agent's weights.

    Returns:
        The run's folder and the final agent's scores.

    Raises:
        InputError: A setting is invalid, `out` already holds files, or training diverged. A run
            that diverges keeps its last good checkpoint.
    """
    out = as_path("out", out)
    resumed = RunFolder(out).read() if resume else None
    given = UserSettings.read(config, rules=rules, opponent=opponent, **changes)
    plan = plan_run(given, resumed)
    return result_of(out, run_training(out, plan, resume=resume, progress=progress))


def run_training(out: Path, plan: Plan[Any], *, resume: bool, progress: bool) -> LogRow:
    """Carry out `plan` in the folder `out`, and return the last row of the run's log."""
    folder = RunFolder(out)
    settings = plan.settings
    with claimed(out, new=not resume):
        # Read the state under the lock, since another process may have advanced the run.
        state = folder.read() if resume else RunState(settings)
        _check_can_continue(out, state, settings)
        folder.write_settings(settings)
        with Progress("train", settings.steps, "steps", progress) as bar:
            return _TrainingLoop(folder, plan, state, bar).run()


def result_of(out: Path, last_row: LogRow) -> TrainResult:
    """Describe the run in `out` by the last row of its log."""
    return TrainResult(
        folder=out,
        steps=last_row["steps"],
        seconds=last_row["seconds"],
        scores=scores_in(last_row),
        intervals=intervals_in(last_row),
        scored_at_depth=last_row.get(DEPTH_COLUMN),
    )


def _check_can_continue(out: Path, state: RunState, settings: TrainSettings) -> None:
    if change := first_change(state.settings, settings):
        raise InputError(f"cannot resume {out}: {change}; leave that out, or start a new run")
    # A finished run has usually gone a little past its own `steps`, to the end of an update.
    if settings.steps < min(state.steps, state.settings.steps):
        raise InputError(
            f"cannot resume {out}: it is already at step {state.steps}; give more steps, or none"
        )
    if state.steps >= settings.steps:
        for name in ("checkpoint_every", "eval_games"):
            value = getattr(settings, name)
            if value != getattr(state.settings, name):
                warn_of_no_effect(name, value, f"{out} has already taken all of its steps")


class _TrainingLoop:
    """Trains from a run's `state` to the end of its `plan`, and writes to its `folder`."""

    def __init__(self, folder: RunFolder, plan: Plan[Any], state: RunState, bar: Progress) -> None:
        self._folder = folder
        self._plan = plan
        self._settings: TrainSettings = plan.settings
        self._method = method_of(plan.settings)
        self._title = self._method.title(plan.settings)
        self._initial_state = state
        self._bar = bar
        self._log = list(state.log)
        self._last_drawn = time.perf_counter()
        self._started = time.perf_counter() - state.seconds

    def run(self) -> LogRow:
        """Train to the end, and return the last row of the log."""
        self._bar.say(f"Training on {self._title}, for {self._settings.steps:,} steps.")
        with self._method.learner(self._plan, self._initial_state.steps) as learner:
            if self._log:
                learner.restore(self._initial_state.tensors)
                self._save(learner)  # This replaces any files that a kill left unwritten.
            else:
                self._checkpoint(learner, statistics={})
            try:
                while learner.steps < self._settings.steps:
                    if time.perf_counter() > self._last_drawn + _SECONDS_BETWEEN_DRAWINGS:
                        self._draw_curve()
                    statistics = self._learn_to_next_checkpoint(learner)
                    self._checkpoint(learner, statistics)
            except Diverged:
                self._draw_curve()
                raise Diverged(
                    "training diverged; the last good checkpoint, at step "
                    f"{self._log[-1]['steps']}, is kept. Start a new run with a lower learning_rate"
                ) from None
        self._draw_curve()
        return self._log[-1]

    def _learn_to_next_checkpoint(self, learner: Learner) -> dict[str, float]:
        """Learn in short pieces, so that the bar moves and Ctrl-C is noticed."""
        goal = next_checkpoint(learner.steps, self._settings)
        statistics = {}
        while learner.steps < goal:
            piece_end = min(learner.steps + _STEPS_BETWEEN_PROGRESS_UPDATES, goal)
            statistics = learner.learn_until(piece_end)
            self._bar.update(min(learner.steps, goal))
        return statistics

    def _checkpoint(self, learner: Learner, statistics: dict[str, float]) -> None:
        """Score the current network, add a row to the log, and save the run."""
        steps = learner.steps
        scores = score_checkpoint(learner.network(), steps, self._settings, self._folder.path)
        seconds = round(time.perf_counter() - self._started, 2)
        row = {"steps": steps, "seconds": seconds, **scores, **statistics}
        self._log.append(row)
        self._save(learner)
        add_to_tensorboard(self._folder.tensorboard_folder, row)
        self._bar.say(progress_line(row))

    def _save(self, learner: Learner) -> None:
        state = RunState(self._settings, self._log, learner.state(), self._plan.layout)
        self._folder.save(state, learner.network())

    def _draw_curve(self) -> None:
        draw_curve(self._folder.curve_file, self._log, self._title)
        self._last_drawn = time.perf_counter()
