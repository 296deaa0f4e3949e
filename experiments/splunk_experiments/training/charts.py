"""Two views of a run's log: the learning curve as a picture, and TensorBoard's event files."""

import io
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from splunk_env.support.atomic import write_derived
from splunk_experiments.report.plots import new_plot, save_plot, show_steps
from splunk_experiments.training.scoring import DEPTH_COLUMN, HALF_TRAINED, LogRow, opponents_in

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def load_plotting_library() -> None:
    """Do the slow imports that `draw_curve` needs, so that a helper thread can do them early."""
    import_module("matplotlib.figure")


def draw_curve(path: Path, log: list[LogRow], title: str) -> None:
    """Plot the score against each opponent over the steps, with its interval as a band."""
    depth = log[-1].get(DEPTH_COLUMN)
    score = "score" if depth is None else f"score at search depth {depth}"
    axes = new_plot(title, "training steps", f"{score}, with 95% interval")
    for name in opponents_in(*log):
        _plot_scores(axes, log, name)
    if log[0]["steps"] == 0 and len(log) > 2:
        _use_logarithmic_steps(axes, first=log[1]["steps"], last=log[-1]["steps"])
    show_steps(axes)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.set_ylim(-0.02, 1.02)
    axes.legend(title="against", loc="lower right")
    save_plot(path, axes)


def _plot_scores(axes: "Axes", log: list[LogRow], opponent: str) -> None:
    """Draw one opponent's line and band, with a gap at any checkpoint that did not play it."""
    steps = np.array([row["steps"] for row in log])
    scores, lows, highs = (
        np.array([row.get(f"{column}/{opponent}", np.nan) for row in log])
        for column in ("score", "low", "high")
    )
    label = "itself at half the steps" if opponent == HALF_TRAINED else opponent
    (line,) = axes.plot(steps, scores, marker=".", label=label)
    colour = line.get_color()
    axes.fill_between(steps, lows, highs, color=colour, alpha=0.2, linewidth=0)

    # A score with a gap on both sides has no band, so its interval is drawn as a bar.
    played = np.pad(~np.isnan(scores), 1)
    is_alone = played[1:-1] & ~played[:-2] & ~played[2:]
    axes.vlines(steps[is_alone], lows[is_alone], highs[is_alone], colour, alpha=0.3, linewidth=4)


def _use_logarithmic_steps(axes: "Axes", first: int, last: int) -> None:
    """Make the scale logarithmic from step `first` on, and linear below, so that 0 has a place."""
    axes.set_xscale("symlog", linthresh=first, linscale=0.3)
    leading_digits = (1, 2, 5) if last < 100 * first else (1,)
    round_numbers = (digit * 10**power for power in range(16) for digit in leading_digits)
    ticks = [number for number in round_numbers if first <= number <= last]
    axes.set_xticks([0, *ticks])
    axes.minorticks_off()
    axes.set_xlim(0, last * 1.1)


def add_to_tensorboard(folder: Path, row: LogRow) -> None:
    """Write a row as an event file for TensorBoard, if it is installed. This needs no torch.

    TensorBoard reads a folder's files in the order of their names. Its own writer makes a name from
    the clock, the host and an unpadded counter, which need not sort as the steps do. So the file is
    named by its padded step. It also sorts after any file of that writer's in an older run.
    """
    if find_spec("tensorboard") is None:
        return
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    header = Event(wall_time=time.time(), file_version="brain.Event:2")
    event = Event(wall_time=time.time(), step=row["steps"])
    for column, value in row.items():
        if column != "steps" and not column.startswith(("low/", "high/")):
            event.summary.value.add(tag=column, simple_value=value)

    contents = io.BytesIO()
    writer = RecordWriter(contents)
    writer.write(header.SerializeToString())
    writer.write(event.SerializeToString())
    write_derived(folder / f"events.out.tfevents.step-{row['steps']:016d}", contents.getvalue())
