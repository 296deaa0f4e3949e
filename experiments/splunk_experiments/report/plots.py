"""The frame that every plot shares. Matplotlib's global state is left alone."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from splunk_env.support.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_TITLE = 75


def new_plot(title: str, across: str, up: str, height: float = 4) -> "Axes":
    """Empty axes with their labels. The `title` may hold a user's text."""
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, height), dpi=110, layout="constrained").subplots()
    short = title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
    axes.set_title(short, parse_math=False)
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def show_steps(axes: "Axes") -> None:
    """Write the numbers along the bottom as 500k and 1.5M."""
    from matplotlib.ticker import EngFormatter

    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def save_plot(path: Path, axes: "Axes") -> None:
    """Write a PNG file atomically."""
    with replacing(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name may use letters that the font lacks
        axes.figure.figure.savefig(scratch, format="png")
