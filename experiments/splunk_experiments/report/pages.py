"""Self-contained HTML pages, made from Jinja templates that extend `base.html`."""

import base64
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from splunk_env.support.atomic import write_derived
from splunk_experiments.report.plots import as_png

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURE_DPI = 144


def write_page(path: Path, template: Path, *, force: bool = False, **values: object) -> None:
    """Fill a template and write the page. If the file cannot be replaced, this only warns."""
    write_derived(path, filled(template, **values), force=force)


def filled(template: Path, **values: object) -> str:
    """The HTML of a template filled with `values`, all of which are escaped.

    The template may use three filters:

    - `figure | picture` embeds a Matplotlib figure, for use as the `src` of an image.
    - `text | prose` sets whatever is between backticks as code.
    - `name | breakable` lets a long name wrap between its options or folders.
    """
    return _templates_in(template.parent).get_template(template.name).render(values)


@cache
def _templates_in(folder: Path) -> Environment:
    """The templates in a folder. Each is compiled only once, which takes longer than filling it."""
    templates = Environment(
        loader=FileSystemLoader([folder, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"picture": _data_url, "prose": _prose, "breakable": _breakable}
    return templates


def _prose(text: str) -> Markup:
    safe_text = str(escape(text))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", safe_text))


def _breakable(name: str) -> Markup:
    pieces = re.split(r"(?<=[:,/\\])", name)
    return Markup("<wbr>").join(pieces)  # `Markup.join` escapes each piece.


def _data_url(figure: "Figure") -> str:
    png = as_png(figure, dpi=_PICTURE_DPI)
    return "data:image/png;base64," + base64.b64encode(png).decode()
