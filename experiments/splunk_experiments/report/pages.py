"""Self-contained HTML pages, from templates that extend `base.html`."""

import base64
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from splunk_env.support.atomic import write_derived
from splunk_experiments.report.plots import as_png

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: Path, template: Path, *, force: bool = False, **values: Any) -> None:
    """Write a filled template. If the file cannot be replaced, this only warns."""
    write_derived(path, filled(template, **values), force=force)


def filled(template: Path, **values: Any) -> str:
    """Fill a template, escaping every value. It may use three filters.

    `figure | picture` is an image's `src`, `text | prose` sets what is in backticks as code, and
    `name | breakable` lets a bot's name break between its options.
    """
    templates = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"picture": _data_address, "prose": _prose, "breakable": _breakable}
    return templates.get_template(template.name).render(values)


def _prose(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _breakable(name: str) -> Markup:
    return Markup("<wbr>").join(re.split(r"(?<=[:,/\\])", name))


def _data_address(figure: "Figure") -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(figure, dpi=144)).decode()
