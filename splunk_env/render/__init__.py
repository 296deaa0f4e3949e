"""Drawing the table, as text or as a picture.

Start with `scene`, which holds what there is to draw. `text` and `picture` draw a scene, and
`modes` chooses between them for an environment's `render_mode`.
"""

from splunk_env.render.text import render_text

__all__ = ["render_text"]
