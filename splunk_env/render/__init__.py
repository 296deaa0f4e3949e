"""Drawing the table, as text or as a picture."""

from splunk_env.render.text import render_text

__all__ = ["render_text"]
