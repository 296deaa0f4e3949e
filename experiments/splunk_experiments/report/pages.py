"""Self-contained HTML pages, from templates that extend `base.html`."""

import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from splunk_env.support.atomic import write_derived
from splunk_experiments.report.plots import as_png

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: Path, template: Path, **values: Any) -> None:
    """Write a filled template. If the file cannot be replaced, this only warns."""
    write_derived(path, filled(template, **values))


def filled(template: Path, **values: Any) -> str:
    """Fill a template, escaping every value. In it, `figure | picture` is an image's `src`."""
    templates = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["picture"] = _data_address
    return templates.get_template(template.name).render(values)


def _data_address(figure: "Figure") -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(figure, dpi=144)).decode()
