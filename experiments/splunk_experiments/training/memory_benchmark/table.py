"""The results of the memory benchmark, and the table that shows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from splunk_experiments.stats.scores import Estimate
from splunk_experiments.training.memory_benchmark.design import MEMORIES, SEEDS


@dataclass(frozen=True)
class MemoryResult:
    """A finished memory benchmark.

    Attributes:
        folder: It holds `table.md`, and each run's own score in `results/`.
        steps: How many steps each run learned from, before rounding up to a whole update.
        scores: For each task's name and then each learner's, the mean score over the seeds and its
            95% interval.
        optima: The exact best response's score on each task, or `None` if it cannot be computed.
        cpu_seconds: The CPU time of all the training, scoring and solving.
    """

    folder: Path
    steps: int
    scores: Mapping[str, Mapping[str, Estimate]]
    optima: Mapping[str, float | None]
    cpu_seconds: float

    def to_markdown(self) -> str:
        """Return the table, with a row for each learner and a column for each task."""
        tasks = list(self.scores)
        lines = [
            _row("learner", [f"`{task}`" for task in tasks]),
            _row("---", ["---"] * len(tasks)),
        ]
        for memory in MEMORIES:
            cells = [_with_interval(self.scores[task][memory.name]) for task in tasks]
            lines.append(_row(memory.label, cells))
        lines.append(_row("the exact optimum", [_optimum(self.optima[task]) for task in tasks]))
        caption = (
            f"Each score is the mean of {len(SEEDS)} runs of {self.steps:,} steps, with its 95% "
            f"interval. The table took {self.cpu_seconds / 60:.1f} CPU minutes."
        )
        return "\n".join([*lines, "", caption, ""])


def _row(heading: str, cells: Sequence[str]) -> str:
    return f"| {' | '.join([heading, *cells])} |"


def _with_interval(score: Estimate) -> str:
    low, high = score.interval
    return f"{score.value:.3f} ({low:.3f} to {high:.3f})"


def _optimum(score: float | None) -> str:
    return "not known" if score is None else f"{score:.3f}"
