"""The frame that every plot shares. Matplotlib's global state is left alone."""

import warnings
from io import BytesIO
from typing import TYPE_CHECKING

from splunk_env.support.atomic import write_derived
from splunk_env.support.errors import escaped
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.text import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGEST_TITLE = 75


def new_plot(title: str, across: str, up: str, height: float = 4) -> "Axes":
    """Empty axes with their labels. The `title` may hold a user's text."""
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, height), dpi=110, layout="constrained").subplots()
    short = title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
    axes.set_title(escaped(short), parse_math=False)
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def show_steps(axes: "Axes") -> None:
    """Write the numbers along the bottom as 500k and 1.5M."""
    from matplotlib.ticker import EngFormatter

    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def check_plot(path: PathLike, *, force: bool = False) -> None:
    """Refuse to let a plot take the place of anything but a plot."""
    check_output(path, "a plot", starts_like(rb"\x89PNG.{,100}Matplotlib"), force=force)


def save_plot(path: PathLike, axes: "Axes", *, force: bool = False) -> None:
    """Write a PNG file. If it cannot be replaced, this only warns."""
    write_derived(path, as_png(axes.figure.figure), force=force)


def as_png(figure: "Figure", dpi: int | None = None) -> bytes:
    """The contents of a PNG file of `figure`."""
    picture = BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name may use letters that the font lacks
        figure.savefig(picture, format="png", dpi=dpi or "figure")
    return picture.getvalue()
