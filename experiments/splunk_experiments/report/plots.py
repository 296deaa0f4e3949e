"""Creating and saving plots, so that they all look alike.

Nothing here uses `pyplot`, so a user's own figures and Matplotlib settings are left alone.
Matplotlib is slow to import, and is loaded only when a plot is drawn.
"""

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

_MAX_TITLE_LENGTH = 75


def new_plot(title: str, across: str, up: str, height: float = 4) -> "Axes":
    """Empty axes in a new figure.

    Args:
        title: The title, which may hold a user's text. A long one is cut short.
        across: The label of the x axis.
        up: The label of the y axis.
        height: The height of the figure, in inches.
    """
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, height), dpi=110, layout="constrained").subplots()
    if len(title) > _MAX_TITLE_LENGTH:
        title = title[: _MAX_TITLE_LENGTH - 1] + "…"
    axes.set_title(escaped(title), parse_math=False)
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def show_steps(axes: "Axes") -> None:
    """Label the x axis with short numbers, such as 500k and 1.5M."""
    from matplotlib.ticker import EngFormatter

    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def check_plot(path: PathLike, *, force: bool = False) -> None:
    """Refuse `path` if saving a plot there would replace a file that is not a plot."""
    check_output(path, "a plot", starts_like(rb"\x89PNG.{,100}Matplotlib"), force=force)


def save_plot(path: PathLike, axes: "Axes", *, force: bool = False) -> None:
    """Write a PNG file. If it cannot be replaced, this only warns."""
    write_derived(path, as_png(axes.figure.figure), force=force)


def as_png(figure: "Figure", dpi: int | None = None) -> bytes:
    """The contents of a PNG file of `figure`."""
    picture = BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name may use letters that the font lacks.
        figure.savefig(picture, format="png", dpi=dpi or "figure")
    return picture.getvalue()
