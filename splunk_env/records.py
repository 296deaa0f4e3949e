"""Records: one game to a line of JSON, enough to play it again."""

import gzip
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any, Self, TextIO, TypeVar

from splunk_env.deals import check_deal
from splunk_env.game import Game
from splunk_env.rules import Rules
from splunk_env.support.atomic import replacing, taking_turns
from splunk_env.support.errors import InputError, check_integer, check_names, located, shown
from splunk_env.support.formats import check_format
from splunk_env.support.outputs import OR_FORCE, check_output
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, PathLike, open_text
from splunk_env.support.toml import lower_keys

T = TypeVar("T")

FORMAT = 1
PERSON = "you"
"""The name in `players` of a person who played in the terminal."""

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
        """Play the listed actions. Warns if they do not lead to the stated `result`."""
        game = self._play_actions()
        if contradiction := _contradiction(self, game):
            warnings.warn(f"this record is damaged: {contradiction}", stacklevel=2)
        return game

    def _play_actions(self) -> Game:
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
        return _result(self._play_actions(), self.forfeit)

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


def checked_game(record: Record) -> Game:
    """Play `record`, and refuse it if its actions do not lead to its stated result."""
    game = record._play_actions()
    if contradiction := _contradiction(record, game):
        raise InputError(contradiction)
    return game


def _contradiction(record: Record, game: Game) -> str | None:
    """Say how `game`, played from `record`, contradicts the stated result, if it does."""
    actual = _result(game, record.forfeit)
    if record.result is None or record.result == actual:
        return None
    if actual is None:
        return 'its actions stop short of its "result"; add the missing ones, or remove that key'
    return 'its actions lead to another "result"; fix or remove that key'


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


def check_replaceable(path: PathLike, *, force: bool = False) -> None:
    """Refuse to let new records take the place of anything but games between bots."""
    check_output(path, "records", _holds_records, force=force)
    if not force:
        _check_keeps_people(path)


def write_records(path: PathLike, records: Iterable[Record], *, force: bool = False) -> None:
    """Write `records` to a file, which appears only when it is whole. A `.gz` file is gzipped.

    Without `force`, a file is not replaced if it is read-only, holds something other than
    records, or holds a person's game that is not among `records`.
    """
    check_output(path, "records", _holds_records, force=force)
    with ExitStack() as until_replaced, replacing(path, force=force) as scratch:
        _write(scratch, records, path)
        until_replaced.enter_context(taking_turns(path))
        if not force:  # a person may have saved a game here in the meantime
            _check_keeps_people(path, scratch)


def check_can_add(path: PathLike, *, force: bool = False) -> None:
    """Refuse a file to which `add_record` could not add."""
    check_output(path, "records", _holds_records, force=force)
    for _ in _earlier(path):
        pass


def add_record(path: PathLike, record: Record, *, force: bool = False) -> int:
    """Add `record` to a file that others may be adding to, and give its line."""
    check_output(path, "records", _holds_records, force=force)
    with ExitStack() as until_replaced, replacing(path, force=force) as scratch:
        until_replaced.enter_context(taking_turns(path))
        return _write(scratch, chain(_earlier(path), [record]), path)


def _write(scratch: Path, records: Iterable[Record], name: PathLike) -> int:
    """Write `records` in the way that the file's `name` asks for, and count them."""
    zipped, count = os.fspath(name).lower().endswith(".gz"), 0
    with (
        scratch.open("wb") as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) if zipped else nullcontext(raw) as file,
    ):
        for record in records:
            file.write(f"{record.to_json()}\n".encode())
            count += 1
    return count


def _holds_records(path: PathLike) -> bool:
    try:
        next(read_records(path), None)
    except InputError:
        return False
    return True


def _earlier(path: PathLike) -> Iterable[Record]:
    return read_records(path) if _holds_records(path) else ()


def _check_keeps_people(path: PathLike, new: Path | None = None) -> None:
    """Refuse to lose a person's game by replacing `path` with the file `new`, or with bots'."""
    if Path(path).exists() and (games := _games_of_people(path)):
        kept = _games_of_people(new) if new else {}
        if lost := [line for game, line in games.items() if game not in kept]:
            raise InputError(f"{path}, line {lost[0]}: a person played this game; {OR_FORCE}")


def _games_of_people(path: PathLike) -> dict[object, int]:
    """Each with its line. Only lines that name a person are parsed, which makes this quick."""
    games: dict[object, int] = {}
    with open_text(path) as file:
        for number, line in enumerate(_lines(file, keeps_cut=True), start=1):
            if line and not line.startswith(("{", "\0")):
                raise InputError(f"{path}, line {number}: this is no record; {OR_FORCE}")
            if line and f'"{PERSON}"' in line:
                try:
                    if PERSON in (record := _read_line(line)).players:
                        games[record.deal, record.actions] = number
                except InputError:  # it is damaged, and its owner may yet repair it
                    games[line] = number
    return games


def _lines(file: TextIO, keeps_cut: bool = False) -> Iterator[str | None]:
    """Each line, stripped. A last one that a crash cut off is `None`, unless it is kept."""
    try:
        while line := file.readline(_LONGEST_LINE + 1):
            if len(line) > _LONGEST_LINE:
                yield line
            elif not (keeps_cut or line.endswith("\n")) and _is_cut_off(line):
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
