"""The memory benchmark's two kinds of job: a training run, and an exact best response."""

import time
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from splunk_agents.names import load_bot
from splunk_env.deals import derive_seed
from splunk_experiments.matches.match import match
from splunk_experiments.training.memory_benchmark.design import Memory, Task, settings_of


class Measured(NamedTuple):
    """A job's result: a score, the ends of its 95% interval, and the CPU time that it took."""

    score: float
    low: float
    high: float
    cpu_seconds: float


@dataclass(frozen=True)
class Training:
    """Trains one learner on one task, and scores its final policy on fresh deals."""

    task: Task
    memory: Memory
    seed: int
    steps: int

    @property
    def name(self) -> str:
        return f"{self.task.name}-{self.memory.name}-{self.seed}"

    def settings(self) -> dict[str, Any]:
        """Return everything that decides the result, as plain values."""
        settings = asdict(settings_of(self.task, self.memory, self.seed, self.steps))
        rules = settings.pop("rules")
        return {**rules, **settings, "games": self.task.games}

    def run(self) -> Measured:
        # These load torch.
        from splunk_experiments.training.memory_benchmark.recurrent import RecurrentLearner
        from splunk_experiments.training.ppo.learner import Learner, borrowed_globals

        started = time.process_time()
        task = self.task
        settings = settings_of(task, self.memory, self.seed, self.steps)
        opponent = load_bot(task.opponent, task.rules)
        learner_class = RecurrentLearner if self.memory.is_recurrent else Learner
        # The learners of one seed are all scored on the same deals, which none has trained on.
        scoring_seed = derive_seed(self.seed, "memory benchmark")
        with borrowed_globals():
            learner = learner_class(settings, opponent)
            learner.learn_until(self.steps)
            agent = learner.network()
            result = match(agent, opponent, task.rules, task.games, scoring_seed, progress=False)
        return Measured(result.score, *result.interval, time.process_time() - started)


@dataclass(frozen=True)
class Optimum:
    """Computes the score of the exact best response to a task's opponent."""

    task: Task

    @property
    def name(self) -> str:
        return f"{self.task.name}-optimum"

    def settings(self) -> dict[str, Any]:
        """Return everything that decides the result, as plain values."""
        return {**asdict(self.task.rules), "opponent": self.task.opponent}

    def run(self) -> Measured:
        from splunk_experiments.training.exact_exploits import exploit_exactly

        started = time.process_time()
        score = exploit_exactly(self.task.opponent, self.task.rules, progress=False).score
        return Measured(score, score, score, time.process_time() - started)


Job = Training | Optimum


def run_job(job: Job) -> Measured:
    """Run a job of either kind. Workers need a function that they can import."""
    return job.run()
