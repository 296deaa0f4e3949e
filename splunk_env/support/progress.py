"""Progress on stderr: a bar on a terminal, and an occasional line in a log file or a pipe."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from splunk_env.support.errors import escaped

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BEFORE_BAR = 1.0  # Work that ends sooner shows nothing.
_SECONDS_BETWEEN_REDRAWS = 0.1
_SECONDS_BETWEEN_LINES = 5.0


class Progress(ExitStack[None]):
    """Shows how much of some work is done. Use it in a `with` block, which removes the bar.

    Args:
        title: What the work is called.
        total: How many units there are in all, or `None` if that is not known.
        unit: What is counted, in the plural, such as "games".
        shown: Whether to show anything at all.
    """

    def __init__(self, title: str, total: int | None, unit: str, shown: bool = True) -> None:
        super().__init__()
        self._title = escaped(title)
        self._total = total
        self._shown = shown
        self._out_of = unit if total is None else f"of {total:,} {unit}"
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._bar: rich.progress.Progress | None = None
        self._stay_quiet_for(_SECONDS_BEFORE_BAR if self._on_terminal else _SECONDS_BETWEEN_LINES)

    def update(self, done: int) -> None:
        """Report that `done` units are finished. This is cheap enough to call very often."""
        if not self._shown or time.monotonic() < self._quiet_until:
            return
        if self._on_terminal:
            bar = self._bar or self._start_bar(done)
            bar.update(bar.task_ids[0], completed=done, refresh=True)
            self._stay_quiet_for(_SECONDS_BETWEEN_REDRAWS)
        else:
            self.say(f"{self._title}: {done:,} {self._out_of}")

    def say(self, line: str) -> None:
        """Print a permanent line, above the bar if there is one."""
        line = escaped(line, keep="\n")
        if self._bar:
            self._bar.console.print(line, markup=False, highlight=False)
        elif self._shown:
            print(line, file=sys.stderr, flush=True)
            if not self._on_terminal:
                self._stay_quiet_for(_SECONDS_BETWEEN_LINES)

    def _stay_quiet_for(self, seconds: float) -> None:
        self._quiet_until = time.monotonic() + seconds

    def _start_bar(self, done: int) -> "rich.progress.Progress":
        from rich import console, progress  # This import is slow, and short work never needs it.

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.completed:,} " + self._out_of),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(self._title, total=self._total, completed=done)
        return self.enter_context(self._bar)
