"""The render modes of the environments."""

import sys
import warnings
from typing import Any

import numpy as np

from splunk_env.render.scene import Scene
from splunk_env.render.text import printable, render_cards, render_text

RENDER_MODES = ["ansi", "human", "rgb_array"]


def rendered(render_mode: str | None, scene: Scene) -> Any:
    """Text for `"ansi"`, and `[400, 640, 3]` uint8 for `"rgb_array"`. `"human"` prints cards."""
    if render_mode is None:
        warnings.warn(
            "there is nothing to render; give the environment a render_mode", stacklevel=3
        )
    if render_mode == "rgb_array":
        from splunk_env.render.picture import draw_picture

        return np.array(draw_picture(scene))
    if render_mode == "human":
        drawing = "\n".join([*render_cards(scene), scene.caption, ""])
        print(printable(drawing, getattr(sys.stdout, "encoding", None)))
    return render_text(scene.view) if render_mode == "ansi" else None
