"""What an environment's `render` does in each render mode."""

import sys
import warnings
from typing import Any

import numpy as np

from splunk_env.render.scene import Scene
from splunk_env.render.text import printable, render_cards, render_text

RENDER_MODES = ["ansi", "human", "rgb_array"]


def rendered(render_mode: str | None, scene: Scene) -> Any:
    """Render `scene` as Gymnasium's render modes require.

    Returns:
        Text for `"ansi"`, and a `[400, 640, 3]` uint8 picture for `"rgb_array"`. The mode
        `"human"` prints the cards instead, and returns `None`.
    """
    if render_mode == "ansi":
        return render_text(scene.view)
    if render_mode == "rgb_array":
        from splunk_env.render.picture import draw_picture  # Only pictures need Pillow.

        return np.array(draw_picture(scene))
    if render_mode == "human":
        drawing = "\n".join([*render_cards(scene), scene.caption, ""])
        print(printable(drawing, getattr(sys.stdout, "encoding", None)))
        return None
    warnings.warn("there is nothing to render; give the environment a render_mode", stacklevel=3)
    return None
