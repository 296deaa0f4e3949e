"""Pictures of a run's log: the learning curve, and TensorBoard's files."""

import time
import warnings
from importlib.util import find_spec
from pathlib import Path

from splunk_experiments.report.plots import new_plot, save_plot, show_steps
from splunk_experiments.training.scoring import HALF_TRAINED, Row, opponents_in


def draw_curve(path: Path, log: list[Row], title: str) -> None:
    """Plot the score against each opponent over the steps, with its interval."""
    axes = new_plot(title, "training steps", "score, with 95% interval")
    for name in opponents_in(*log):
        rows = [row for row in log if f"score/{name}" in row]
        steps = [row["steps"] for row in rows]
        score, low, high = (
            [row[f"{kind}/{name}"] for row in rows] for kind in ("score", "low", "high")
        )
        label = "itself at half the steps" if name == HALF_TRAINED else name
        (line,) = axes.plot(steps, score, marker=".", label=label)
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    if log[0]["steps"] == 0 and len(log) > 2:  # a logarithmic scale that has a place for step 0
        axes.set_xscale("symlog", linthresh=log[1]["steps"], linscale=0.3)
        first, last = log[1]["steps"], log[-1]["steps"]
        digits = (1, 2, 5) if last < 100 * first else (1,)
        ticks = (digit * 10**power for power in range(16) for digit in digits)
        axes.set_xticks([0, *(n for n in ticks if first <= n <= last)])
        axes.set_xlim(0, log[-1]["steps"] * 1.1)
    show_steps(axes)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.set_ylim(-0.02, 1.02)
    axes.legend(title="against", loc="lower right")
    save_plot(path, axes)


def add_to_tensorboard(folder: Path, row: Row) -> None:
    """Log a row, if TensorBoard is installed. Its own writer needs no torch."""
    if find_spec("tensorboard") is None:
        return
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    event = Event(wall_time=time.time(), step=row["steps"])
    for name, value in row.items():
        if name != "steps" and not name.startswith(("low/", "high/")):
            event.summary.value.add(tag=name, simple_value=value)
    try:
        writer = EventFileWriter(str(folder))
        writer.add_event(event)
        writer.close()
    except Exception as error:  # it has error classes of its own
        warnings.warn(f"the run goes on without writing {folder}: {error}", stacklevel=2)
