"""Pictures of a run's log: the learning curve, and TensorBoard's files."""

from importlib.util import find_spec
from pathlib import Path

from splunk_experiments.report.plots import new_plot, save_plot, show_steps
from splunk_experiments.training.run_folder import Row


def draw_curve(path: Path, log: list[Row], baselines: list[str], title: str) -> None:
    """Plot the score against each baseline over the steps, with its interval."""
    axes = new_plot(title, "training steps", "score, with 95% interval")
    show_steps(axes)
    steps = [row["steps"] for row in log]
    for name in baselines:
        keys = (f"{kind}/{name}" for kind in ("score", "low", "high"))
        score, low, high = ([row[key] for row in log] for key in keys)
        (line,) = axes.plot(steps, score, marker=".", label=name)
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    axes.set_ylim(-0.02, 1.02)
    axes.legend(title="against", loc="lower right")
    save_plot(path, axes)


def add_to_tensorboard(folder: Path, row: Row) -> None:
    """Log a row, if TensorBoard is installed."""
    if find_spec("tensorboard") is None:
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder) as writer:
        for name, value in row.items():
            if name != "steps" and not name.startswith(("low/", "high/")):
                writer.add_scalar(name, value, row["steps"])
