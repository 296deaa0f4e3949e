"""Scoring and saving a run's checkpoints, on a helper thread if the run has one.

The training loop hands over a copy of the learner at each checkpoint, and goes on learning. The
checkpoints are recorded one at a time and in order, because the opponents that each one plays
depend on the scores before it. So the files are the same with any number of threads.
"""

import time
from collections import deque
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, Self

from splunk_agents.networks.checkpoints import Network
from splunk_agents.networks.tensors import Tensors
from splunk_env.support.progress import Progress
from splunk_experiments.training.charts import add_to_tensorboard
from splunk_experiments.training.learner import MAX_WAITING_CHECKPOINTS, Learner
from splunk_experiments.training.method import Plan
from splunk_experiments.training.run_folder import RunFolder, RunState
from splunk_experiments.training.scoring import progress_line, score_checkpoint
from splunk_experiments.training.threads import Threads, wait_for


class Checkpoint(NamedTuple):
    """A learner as it was at one step, with its statistics for the log."""

    steps: int
    network: Network
    tensors: Tensors
    statistics: dict[str, float]

    @classmethod
    def of(cls, learner: Learner, statistics: dict[str, float]) -> Self:
        return cls(learner.steps, learner.network(), learner.state(), statistics)


class Recorder:
    """Scores checkpoints, adds them to the log, and saves them in a run's folder.

    Attributes:
        log: A row for each checkpoint that has been scored.
    """

    def __init__(
        self, folder: RunFolder, plan: Plan[Any], state: RunState, threads: Threads, bar: Progress
    ) -> None:
        self.log = list(state.log)
        self._folder = folder
        self._plan = plan
        self._threads = threads
        self._bar = bar
        self._started = time.perf_counter() - state.seconds
        self._waiting = deque[Checkpoint]()
        self._recording: Future[None] | None = None
        self._has_recorded = False

    def add(self, checkpoint: Checkpoint) -> None:
        """Queue `checkpoint` for `keep_going` or `finish` to record, waiting if the queue is full.

        The first checkpoint is instead recorded at once, on this thread.
        """
        if not self._has_recorded:
            # The first games may have to compile, which Ctrl-C can stop only on this thread.
            self._record(checkpoint, Threads(1))
            self._has_recorded = True
            return
        if len(self._waiting) == MAX_WAITING_CHECKPOINTS:
            self._wait_for_helper()
            self.keep_going()
        self._waiting.append(checkpoint)

    def keep_going(self) -> None:
        """Start on the next checkpoint, unless one is still being recorded. Call this often."""
        if self._recording and not self._recording.done():
            return
        self._wait_for_helper()
        if self._waiting:
            record = partial(self._record, self._waiting.popleft(), self._threads)
            self._recording = self._threads.start(record)

    def finish(self) -> None:
        """Record every checkpoint that is left. Learning is over, so this thread takes part."""
        self._wait_for_helper()
        while self._waiting:
            self._record(self._waiting.popleft(), self._threads)

    def save(self, checkpoint: Checkpoint) -> None:
        """Write the files of the checkpoint that the log ends with."""
        state = RunState(self._plan.settings, self.log, checkpoint.tensors, self._plan.layout)
        self._folder.save(state, checkpoint.network)

    def _wait_for_helper(self) -> None:
        if self._recording:
            wait_for(self._recording)
            self._recording = None

    def _record(self, checkpoint: Checkpoint, threads: Threads) -> None:
        scores = score_checkpoint(
            checkpoint.network,
            checkpoint.steps,
            self._plan.settings,
            self._folder.path,
            self.log,
            threads,
        )
        seconds = round(time.perf_counter() - self._started, 2)
        row = {"steps": checkpoint.steps, "seconds": seconds, **scores, **checkpoint.statistics}
        self.log.append(row)
        self.save(checkpoint)
        add_to_tensorboard(self._folder.tensorboard_folder, row)
        self._bar.say(progress_line(row))
