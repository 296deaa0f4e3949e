"""Drawing for the person at the terminal. Colour is only an extra: the text says everything."""

import os
import shutil
import textwrap
from collections.abc import Iterable
from typing import TextIO

from rich.console import Console
from rich.text import Text

from splunk_env.render.scene import Scene
from splunk_env.render.text import printable, render_cards
from splunk_env.support.errors import escaped

_MIN_COLUMNS = 20
_MAX_COLUMNS = 80

_STYLE_OF_PATTERN = {
    "░+": "blue",  # The cards of a stock.
    r"> \S+ <": "bold reverse",  # The total of the stack that awaits a call.
    r"\[\S+?\]": "bold cyan",  # A key.
    "right!": "green",
    "wrong!": "red",
    "^(Hint|Review|Luck|Table|Memory):": "bold",
}


class Screen:
    """Redraws a terminal in colour. On a pipe, or with `NO_COLOR` set, it prints plain lines."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._console = Console(file=out, soft_wrap=True) if _supports_colour(out) else None

    def show(self, above: Iterable[str], scene: Scene, below: Iterable[str]) -> None:
        """Start a new screen, with the table between the paragraphs `above` and `below`."""
        if self._console:
            self._console.clear()
        else:
            self.say("", "-" * _text_width())
        self.say(*above, "")
        self._print(render_cards(scene))
        self.say("", *below)

    def say(self, *paragraphs: str) -> None:
        """Add paragraphs to the screen, wrapped to fit. An empty one is a blank line."""
        for paragraph in paragraphs:
            for line in paragraph.split("\n"):
                self._print(textwrap.wrap(line, _text_width(), break_on_hyphens=False) or [""])

    def _print(self, lines: Iterable[str]) -> None:
        encoding = getattr(self._out, "encoding", None)
        for line in lines:
            safe_line = printable(escaped(line), encoding)
            if self._console:
                self._console.print(_highlighted(safe_line))
            else:
                print(safe_line, file=self._out, flush=True)


def _supports_colour(out: TextIO) -> bool:
    return out.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _text_width() -> int:
    """The last column is left free, because some terminals start a new line once it is filled."""
    columns = shutil.get_terminal_size().columns
    return min(max(columns, _MIN_COLUMNS), _MAX_COLUMNS) - 1


def _highlighted(line: str) -> Text:
    text = Text(line)
    for pattern, style in _STYLE_OF_PATTERN.items():
        text.highlight_regex(pattern, style)
    return text
