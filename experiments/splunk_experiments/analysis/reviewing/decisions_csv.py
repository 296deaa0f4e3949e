"""The CSV file of `splunk review --decisions`, which has a row for every decision."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from splunk_env.cards import UNKNOWN
from splunk_env.records import Record
from splunk_env.render.text import render_known
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.text import PathLike
from splunk_env.view import NO_CARD, GameView
from splunk_experiments.analysis.judging import Judgement, action_name
from splunk_experiments.analysis.recorded_games import JudgedPiece
from splunk_experiments.analysis.reviewing.reasons import NO_REASON, reason_for
from splunk_experiments.report.spreadsheets import as_text, writing_csv

_DECISION_COLUMNS = ("line", "turn", "seat", "player", "played", "best", "value", "loss")
_POSITION_COLUMNS = ("totals", "heights", "tops", "pending", "stock", "opponent_stock", "known")
COLUMNS = (*_DECISION_COLUMNS, *_POSITION_COLUMNS, "reason")

# Earlier releases wrote only the first columns, and their files may be replaced too.
_HEADERS = "|".join(",".join(columns) for columns in (COLUMNS, _DECISION_COLUMNS))
_is_decisions_csv = starts_like(rf"({_HEADERS})\s".encode())


@dataclass(frozen=True)
class DecisionsCsv:
    """An open file, to which decisions are added as they are judged."""

    write_rows: Callable[[Iterable[Iterable[object]]], None]

    def add(self, line: int, record: Record, piece: JudgedPiece) -> None:
        """Write some decisions of the game on `line`."""
        judgement = piece.judgement
        rules = record.rules
        action_names = [action_name(action, rules) for action in range(rules.num_actions)]
        player_names = [as_text(name) for name in record.players]
        seats = piece.seats.tolist()
        views = list(judgement.view)
        columns = {
            "line": [line] * len(seats),
            "turn": judgement.turns.tolist(),
            "seat": seats,
            "player": [player_names[seat] for seat in seats],
            "played": [action_names[action] for action in judgement.actions.tolist()],
            "best": [action_names[action] for action in judgement.best.tolist()],
            "value": judgement.played_chances.tolist(),
            "loss": judgement.losses.tolist(),
            "totals": [_by_stack(view.totals) for view in views],
            "heights": [_by_stack(view.heights) for view in views],
            "tops": [_by_stack(view.tops) for view in views],
            "pending": judgement.view.pending.tolist(),
            "stock": judgement.view.stock.tolist(),
            "opponent_stock": judgement.view.opponent_stock.tolist(),
            "known": [render_known(view) for view in views],
            "reason": _reasons(judgement, views),
        }
        self.write_rows(zip(*(columns[name] for name in COLUMNS), strict=True))


def _by_stack(numbers: tuple[int, ...]) -> str:
    """One cell with a number for each stack, since a file's games may differ in their stacks."""
    # A spreadsheet would take a cell that starts with "-1 " for a formula.
    return " ".join(UNKNOWN if number == NO_CARD else str(number) for number in numbers)


def _reasons(judgement: Judgement, views: list[GameView]) -> list[str]:
    """The reason for each decision that has a loss."""
    reasons = [NO_REASON] * len(views)
    for row in np.flatnonzero(judgement.losses):
        reasons[row] = reason_for(views[row], int(judgement.actions[row]), int(judgement.best[row]))
    return reasons


@contextmanager
def open_decisions_csv(
    path: PathLike, *, source: PathLike | None, force: bool
) -> Iterator[DecisionsCsv]:
    """Start the file, which appears only if the `with` block ends without an error.

    Args:
        path: Where to write.
        source: The file that is being reviewed, which must not be overwritten.
        force: Replace `path` even if it is read-only or holds something else.
    """
    check_output(path, "a review's decisions", _is_decisions_csv, force=force, source=source)
    with writing_csv(path, force=force) as write_rows:
        write_rows([COLUMNS])
        yield DecisionsCsv(write_rows)
