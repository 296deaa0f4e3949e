"""What the person sees. Colour and redrawing are extras: the text says everything."""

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

_STYLES = {
    "░+": "blue",
    r"> \S+ <": "bold reverse",
    r"\[\S+?\]": "bold cyan",
    "right!": "green",
    "wrong!": "red",
    "^(Hint|Review|Luck|Table|Memory):": "bold",
}


class Screen:
    """Redraws a terminal in colour. With `NO_COLOR`, or on anything else, it prints plain lines."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        fancy = out.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._console = Console(file=out, soft_wrap=True) if fancy else None

    def show(self, heading: Iterable[str], scene: Scene, news: Iterable[str]) -> None:
        """Start a new screen: paragraphs, the table, and more paragraphs."""
        if self._console:
            self._console.clear()
        else:
            self.say("", "-" * self._width)
        self.say(*heading, "")
        self._print(render_cards(scene))
        self.say("", *news)

    def say(self, *paragraphs: str) -> None:
        """Add paragraphs, wrapped to fit."""
        for text in (line for paragraph in paragraphs for line in paragraph.split("\n")):
            self._print(textwrap.wrap(text, self._width, break_on_hyphens=False) or [""])

    @property
    def _width(self) -> int:
        return min(max(shutil.get_terminal_size().columns, 20), 80) - 1

    def _print(self, lines: Iterable[str]) -> None:
        for line in lines:
            line = printable(escaped(line), getattr(self._out, "encoding", None))
            if self._console:
                text = Text(line)
                for pattern, style in _STYLES.items():
                    text.highlight_regex(pattern, style)
                self._console.print(text)
            else:
                print(line, file=self._out, flush=True)
