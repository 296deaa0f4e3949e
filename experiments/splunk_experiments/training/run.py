"""`train`, and the training loop that every method shares.

The loop asks the method's learner to learn up to the next checkpoint. The `Recorder` then scores
the network against fixed opponents, and saves everything that is needed to resume. If the run has
several threads, the learning goes on meanwhile.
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
from splunk_experiments.training.charts import draw_curve, load_plotting_library
from splunk_experiments.training.learner import Diverged, Learner
from splunk_experiments.training.method import Plan
from splunk_experiments.training.planning import check_memory, plan_run, with_threads
from splunk_experiments.training.recorder import Checkpoint, Recorder
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.run_folder import RunFolder, RunState, first_change
from splunk_experiments.training.scoring import (
    DEPTH_COLUMN,
    LogRow,
    intervals_in,
    next_checkpoint,
    scores_in,
)
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.threads import Threads, wait_for
from splunk_experiments.training.user_settings import UserSettings, as_path, warn_of_no_effect

# Drawing the curve takes a noticeable time, so it is not redrawn at every checkpoint.
_SECONDS_BETWEEN_DRAWINGS = 30.0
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
    threads: int | None = None,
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
        threads: How many threads a TD run uses. By default it has one for each available core. The
            result is the same with any number.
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
    plan = with_threads(plan_run(given, resumed), threads)
    check_memory(plan)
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
        with (
            Progress("train", settings.steps, "steps", progress) as bar,
            Threads(plan.threads) as threads,
        ):
            return _TrainingLoop(folder, plan, state, threads, bar).run()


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

    def __init__(
        self, folder: RunFolder, plan: Plan[Any], state: RunState, threads: Threads, bar: Progress
    ) -> None:
        self._folder = folder
        self._plan = plan
        self._settings: TrainSettings = plan.settings
        self._method = method_of(plan.settings)
        self._title = self._method.title(plan.settings)
        self._initial_state = state
        self._threads = threads
        self._bar = bar
        self._recorder = Recorder(folder, plan, state, threads, bar)
        self._rows_drawn = 0
        self._last_drawn = time.perf_counter()

    def run(self) -> LogRow:
        """Train to the end, and return the last row of the log."""
        self._bar.say(f"Training on {self._title}, for {self._settings.steps:,} steps.")
        state = self._initial_state
        with self._method.learner(self._plan, state.steps, self._threads) as learner:
            if state.log:
                learner.restore(state.tensors)
                # This replaces any files that a kill left unwritten.
                self._recorder.save(Checkpoint.of(learner, statistics={}))
            else:
                self._recorder.add(Checkpoint.of(learner, statistics={}))
            try:
                while learner.steps < self._settings.steps:
                    statistics = self._learn_to_next_checkpoint(learner)
                    self._recorder.add(Checkpoint.of(learner, statistics))
            except Diverged:
                last_row = self._finish()
                raise Diverged(
                    "training diverged; the last good checkpoint, at step "
                    f"{last_row['steps']}, is kept. Start a new run with a lower learning_rate"
                ) from None
            return self._finish()

    def _learn_to_next_checkpoint(self, learner: Learner) -> dict[str, float]:
        """Learn in short pieces, so that the bar moves and waiting checkpoints get their turn."""
        goal = next_checkpoint(learner.steps, self._settings)
        statistics = {}
        while learner.steps < goal:
            self._recorder.keep_going()
            self._keep_curve_fresh()
            piece_end = min(learner.steps + _STEPS_BETWEEN_PROGRESS_UPDATES, goal)
            statistics = learner.learn_until(piece_end)
            self._bar.update(min(learner.steps, goal))
        return statistics

    def _finish(self) -> LogRow:
        """Bring every file up to date, and return the last row of the log."""
        loading = self._threads.start(load_plotting_library)
        self._recorder.finish()
        wait_for(loading)
        self._draw_curve()
        return self._recorder.log[-1]

    def _keep_curve_fresh(self) -> None:
        is_due = time.perf_counter() > self._last_drawn + _SECONDS_BETWEEN_DRAWINGS
        if is_due and len(self._recorder.log) > self._rows_drawn:
            self._draw_curve()

    def _draw_curve(self) -> None:
        log = list(self._recorder.log)  # A helper thread may add a row meanwhile.
        draw_curve(self._folder.curve_file, log, self._title)
        self._rows_drawn = len(log)
        self._last_drawn = time.perf_counter()
