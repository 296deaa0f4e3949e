"""The CSV file of `splunk review --decisions`, which has a row for every decision."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from splunk_env.records import Record
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.judging import action_name
from splunk_experiments.analysis.recorded_games import JudgedPiece
from splunk_experiments.report.spreadsheets import as_text, writing_csv

COLUMNS = ("line", "turn", "seat", "player", "played", "best", "value", "loss")

_is_decisions_csv = starts_like(",".join(COLUMNS).encode() + rb"\s")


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
        columns = {
            "line": [line] * len(seats),
            "turn": judgement.turns.tolist(),
            "seat": seats,
            "player": [player_names[seat] for seat in seats],
            "played": [action_names[action] for action in judgement.actions.tolist()],
            "best": [action_names[action] for action in judgement.best.tolist()],
            "value": judgement.played_chances.tolist(),
            "loss": judgement.losses.tolist(),
        }
        self.write_rows(zip(*(columns[name] for name in COLUMNS), strict=True))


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
