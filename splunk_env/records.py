"""Records: one game to a line of JSON, enough to play it again."""

import gzip
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from typing import Any, Self, TextIO, TypeVar

from splunk_env.deals import check_deal
from splunk_env.game import Game
from splunk_env.rules import Rules
from splunk_env.support.atomic import replacing
from splunk_env.support.errors import InputError, check_integer, check_names, located, shown
from splunk_env.support.formats import check_format
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, PathLike, open_text
from splunk_env.support.toml import lower_keys

T = TypeVar("T")

FORMAT = 1
_LONGEST_LINE = 10**7  # a million turns take at most four million characters
_MOST_BLANK_LINES = 10**5


@dataclass(frozen=True)
class Result:
    """How a game ended. `winner` is `None` for a draw; cards are listed as `Game` lists them."""

    winner: int | None
    turns: int
    stocks: tuple[str, ...]
    stacks: tuple[str, ...]


@dataclass(frozen=True)
class Forfeit:
    """The seat that gave the game up after the listed actions, and why."""

    seat: int
    reason: str


@dataclass(frozen=True)
class Record:
    """A game as it was played. In `actions` a digit places, `c` calls and `p` passes."""

    rules: Rules
    players: tuple[str, ...]
    deal: str
    actions: str
    result: Result | None = None
    forfeit: Forfeit | None = None

    @classmethod
    def of(
        cls, game: Game, players: Sequence[str] = ("?", "?"), forfeit: Forfeit | None = None
    ) -> Self:
        """The record of `game` so far. `players` are names, by seat."""
        actions = "".join(map(action_letters(game.rules).__getitem__, game.actions))
        return cls(game.rules, tuple(players), game.deal, actions, _result(game, forfeit), forfeit)

    def play(self) -> Game:
        """The game after all the listed actions."""
        game = Game(self.rules, deal=self.deal)
        letters = action_letters(self.rules)
        try:
            for letter in self.actions:
                if letter not in letters:
                    raise InputError(f"{letter!r} is no action; use one of {' '.join(letters)}")
                game.step(letters.index(letter))
        except InputError as error:
            raise InputError(f'character {len(game.actions) + 1} of "actions": {error}') from None
        if self.forfeit and game.done:
            raise InputError('the game is over before its "forfeit"; remove that key')
        return game

    def replay(self) -> Result | None:
        """The result that the deal and the actions lead to, or `None` if they stop short of one."""
        return _result(self.play(), self.forfeit)

    def to_json(self) -> str:
        """This record as one line."""
        stored = {key: value for key, value in vars(self).items() if value is not None}
        return json.dumps({"format": FORMAT, **stored}, separators=(",", ":"), default=vars)

    @classmethod
    def from_json(cls, line: str) -> Self:
        """The inverse of `to_json`. The actions are checked only when the record is played."""
        try:
            stored = json.loads(line, object_pairs_hook=lower_keys)
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large or too deeply nested")
            raise InputError(
                f"not valid JSON ({cause}); write one whole record to a line"
            ) from None
        if not isinstance(stored, dict):
            raise InputError("a record is a JSON object; write one to a line")
        check_format(stored.pop("format", None), FORMAT)
        _check_keys(stored, cls)
        if BAD_BYTE in line:
            raise InputError(NOT_UNICODE)
        rules = Rules().changed(_entry(stored, "rules", dict))
        return cls(
            rules,
            players=_strings(stored, "players", 2),
            deal=check_deal(_entry(stored, "deal", str), rules),
            actions=_entry(stored, "actions", str).lower(),
            result=_read_result(stored, rules),
            forfeit=_read_forfeit(stored),
        )


def action_letters(rules: Rules) -> str:
    """The character that stands for each action."""
    return "01234567"[: rules.stacks] + "cp"


def read_records(path: PathLike) -> Iterator[Record]:
    """The records in a file, which may be gzipped, read one at a time.

    If the file was cut off in mid-record, this gives the whole ones and a warning.
    """
    return (record for _, record in numbered_records(path))


def numbered_records(path: PathLike) -> Iterator[tuple[int, Record]]:
    """The records in a file, each after its line number."""
    last = 0
    with open_text(path) as file:
        for number, line in enumerate(_lines(file), start=1):
            if line is None:
                if not last:
                    raise InputError(f"{path}, line {number}: cut off; play the games again")
                warnings.warn(
                    f"{path}, line {number}: cut off, so only the games before it are read",
                    stacklevel=2,
                )
            elif line or number - last > _MOST_BLANK_LINES:
                with located(f"{path}, line {number}"):
                    record = _read_line(line)
                last = number
                yield last, record


def check_replaceable(path: PathLike) -> None:
    """Refuse to let records take the place of a file that holds something else."""
    try:
        if os.path.isfile(path):  # noqa: PTH113 - `Path` raises on long names
            next(read_records(path), None)
    except InputError:
        raise InputError(f"{path} holds something other than records; choose another") from None


def write_records(path: PathLike, records: Iterable[Record]) -> None:
    """Write `records` to a file, which appears only when it is whole. A `.gz` file is gzipped."""
    zipped = os.fspath(path).lower().endswith(".gz")
    with (
        replacing(path) as scratch,
        scratch.open("wb") as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) if zipped else nullcontext(raw) as file,
    ):
        file.writelines(f"{record.to_json()}\n".encode() for record in records)


def _lines(file: TextIO) -> Iterator[str | None]:
    """Each line, stripped, and `None` for a last one that a crash cut off."""
    try:
        while line := file.readline(_LONGEST_LINE + 1):
            if len(line) > _LONGEST_LINE:
                yield line
            elif not line.endswith("\n") and _is_cut_off(line):
                yield None
            else:  # files that were joined end to end have a byte-order mark in the middle
                yield line.lstrip("\ufeff").strip()
    except EOFError:  # how gzip says so
        yield None


def _is_cut_off(line: str) -> bool:
    """Whether `line` is the beginning of a record. A crash may leave zeros after it."""
    text = line.rstrip(f"\0{BAD_BYTE}")
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        in_last_value = re.fullmatch(r"[\w\\]*", text[error.pos :]) or "Unterminated" in error.msg
        return not text or (text.lstrip().startswith("{") and bool(in_last_value))
    except (ValueError, RecursionError):
        pass
    return False


def _read_line(line: str) -> Record:
    if not line:
        raise InputError(f"over {_MOST_BLANK_LINES:,} blank lines in a row; remove them")
    if len(line) > _LONGEST_LINE:
        raise InputError("over 10 MB, too long for a record; write one record to a line")
    return Record.from_json(line.rstrip("\0"))


def _result(game: Game, forfeit: Forfeit | None) -> Result | None:
    if not (game.done or forfeit):
        return None
    winner = 1 - forfeit.seat if forfeit else game.winner
    return Result(winner, game.turns, game.stocks, game.stacks)


def _read_result(record: dict[str, Any], rules: Rules) -> Result | None:
    if record.get("result") is None:
        return None
    stored = _entry(record, "result", dict)
    _check_keys(stored, Result)
    winner = _entry(stored, "winner", object)
    return Result(
        winner=None if winner is None else check_integer('"winner"', winner, 0, 1),
        turns=check_integer('"turns"', _entry(stored, "turns", object), 0),
        stocks=tuple(cards.upper() for cards in _strings(stored, "stocks", 2)),
        stacks=tuple(cards.upper() for cards in _strings(stored, "stacks", rules.stacks)),
    )


def _read_forfeit(record: dict[str, Any]) -> Forfeit | None:
    if record.get("forfeit") is None:
        return None
    stored = _entry(record, "forfeit", dict)
    _check_keys(stored, Forfeit)
    seat = check_integer('"seat"', _entry(stored, "seat", object), 0, 1)
    return Forfeit(seat, _entry(stored, "reason", str))


def _check_keys(stored: dict[str, Any], kind: type) -> None:
    check_names("key", stored, [field.name for field in fields(kind)])


def _entry(stored: dict[str, Any], key: str, kind: type[T]) -> T:
    if key not in stored:
        raise InputError(f'"{key}" is missing; add it')
    value = stored[key]
    if not isinstance(value, kind):
        wanted = {"dict": "an object", "list": "a list", "str": "a string"}[kind.__name__]
        raise InputError(f'"{key}" must be {wanted}, not {shown(value)}')
    return value


def _strings(stored: dict[str, Any], key: str, count: int) -> tuple[str, ...]:
    values = _entry(stored, key, list)
    if len(values) != count or not all(isinstance(value, str) for value in values):
        raise InputError(f'"{key}" must be a list of {count} strings, not {shown(values)}')
    return tuple(values)
