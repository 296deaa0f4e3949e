"""Self-contained HTML pages, from templates that extend `base.html`."""

import base64
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from splunk_env.support.atomic import write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: Path, template: Path, **values: Any) -> None:
    """Fill a template, escaping every value. In it, `figure | picture` is an image's `src`."""
    templates = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["picture"] = _data_address
    write_text(path, templates.get_template(template.name).render(values))


def _data_address(figure: "Figure") -> str:
    picture = BytesIO()
    figure.savefig(picture, format="png", dpi=144)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
