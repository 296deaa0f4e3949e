"""Records: games stored as JSON, one to a line, with enough detail to play each again.

This file has, in order: the `Record` class, reading a file of records, writing one, and the
parsing of one record's JSON. Writing takes special care of games that a person played in the
terminal, because those cannot be produced again from a seed.
"""

import gzip
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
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
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, PathLike, check_path, open_text
from splunk_env.support.toml import lower_keys

T = TypeVar("T")

FORMAT = 1
"""The format number of a record."""

PERSON = "you"
"""The name in `players` of a person who played in the terminal."""

_MAX_LINE_LENGTH = 10**7  # A game of a million turns takes at most four million characters.
_MAX_BLANK_LINES = 10**5
_BYTE_ORDER_MARK = "\ufeff"
_JSON_TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}


@dataclass(frozen=True)
class Result:
    """How a game ended.

    Attributes:
        winner: The winning seat, or `None` for a draw.
        turns: How many cards were placed.
        stocks: Each seat's final stock as ranks, top card first.
        stacks: Each final stack as ranks, base first.
    """

    winner: int | None
    turns: int
    stocks: tuple[str, ...]
    stacks: tuple[str, ...]


@dataclass(frozen=True)
class Forfeit:
    """A loss that ends a game after its listed actions, for instance because a bot crashed.

    Attributes:
        seat: The seat that loses.
        reason: Why, in words.
    """

    seat: int
    reason: str


@dataclass(frozen=True)
class Record:
    """A game as it was played, which may be unfinished.

    Make one with `Record.of`, and store and load them with `write_records` and `read_records`.

    Attributes:
        rules: The rules that were played.
        players: The name of each seat's player.
        deal: The cards, as `Game` takes them.
        actions: One character for each action: a digit places a card on that stack, `c` calls and
            `p` passes.
        result: The stated `winner`, `turns`, `stocks` and `stacks` at the end of the game. It is
            `None` if the record states no result.
        forfeit: The `seat` that gave up after the listed actions and the `reason`, or `None`.
    """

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
        """Record a game as it stands.

        Args:
            game: The game, finished or not.
            players: The names of seat 0's player and seat 1's.
            forfeit: Who gives up an unfinished game, and why.

        Returns:
            A record, which has a `result` if the game is over or forfeited.

        Raises:
            InputError: If there are not two names, or a game that is over is to be forfeited.
        """
        if not isinstance(game, Game):
            raise InputError(f"{shown(game)} is not a Game; give the game to record")
        names = _check_players(players)
        _check_forfeit(forfeit)
        if forfeit and game.done:
            raise InputError("the game is over, so nobody can forfeit it; leave out forfeit")
        letters = action_letters(game.rules)
        actions = "".join([letters[action] for action in game.actions])
        return cls(game.rules, names, game.deal, actions, _result(game, forfeit), forfeit)

    def play(self) -> Game:
        """Play the listed actions from the deal, and warn if they contradict the stated `result`.

        Returns:
            A new game, in the position after the last action.

        Raises:
            InputError: If an action cannot be played.
        """
        game = _play_actions(self)
        if contradiction := _contradiction(self, game):
            warnings.warn(f"this record is damaged: {contradiction}", stacklevel=2)
        return game

    def replay(self) -> Result | None:
        """Work out the true result, which can then be compared with the stated `result`.

        Returns:
            The result that the deal and the actions lead to, or `None` if the game is unfinished.

        Raises:
            InputError: If an action cannot be played.
        """
        return _result(_play_actions(self), self.forfeit)

    def to_json(self) -> str:
        """Convert this record to JSON.

        Returns:
            One line of text, without a line ending.

        Raises:
            InputError: If a field is of the wrong type, so that the line could not be read again.
        """
        _check_types(self)
        _check_players(self.players)
        stored = {key: value for key, value in vars(self).items() if value is not None}
        return json.dumps({"format": FORMAT, **stored}, separators=(",", ":"), default=vars)

    @classmethod
    def from_json(cls, line: str) -> Self:
        """Read a record from JSON. Its actions are not checked until it is played.

        Args:
            line: One record, as `to_json` writes it. Letter case does not matter.

        Returns:
            The record.

        Raises:
            InputError: If the text is not a record, or is of a newer format.
        """
        if not isinstance(line, str):
            raise InputError(f"a record's JSON must be a string, not {shown(line)}")
        stored = _parse_json_object(line)
        check_format(stored.pop("format", None), FORMAT)
        _check_keys(stored, cls)
        if BAD_BYTE in line:
            raise InputError(NOT_UNICODE)
        rules = Rules().changed(_entry(stored, "rules", dict))
        return cls(
            rules,
            players=_strings(stored, "players", count=2),
            deal=check_deal(_entry(stored, "deal", str), rules),
            actions=_entry(stored, "actions", str).lower(),
            result=_parse_result(stored, rules),
            forfeit=_parse_forfeit(stored),
        )


def checked_game(record: Record) -> Game:
    """Play `record`, and refuse it if its actions do not lead to its stated result.

    Anything that draws conclusions from a user's records should use this instead of `Record.play`.
    """
    game = _play_actions(record)
    if contradiction := _contradiction(record, game):
        raise InputError(contradiction)
    return game


def action_letters(rules: Rules) -> str:
    """Return the character that stands for each action in a record, indexed by the action."""
    return "01234567"[: rules.stacks] + "cp"


def _check_types(record: Record) -> None:
    """Refuse a record that was put together by hand from the wrong kinds of value."""
    expected_types = {"rules": Rules, "deal": str, "actions": str}
    for name, expected in expected_types.items():
        value = getattr(record, name)
        if not isinstance(value, expected):
            raise InputError(
                f"a record's {name} must be a {expected.__name__}, not {shown(value)}; "
                "make the record with Record.of(game)"
            )


def _check_players(players: Iterable[str]) -> tuple[str, ...]:
    is_list = isinstance(players, Iterable) and not isinstance(players, str)
    names = tuple(players) if is_list else ()
    if len(names) != 2 or not all(isinstance(name, str) for name in names):
        raise InputError(f'players must be two names, such as ["Ann", "Bob"], not {shown(players)}')
    return names


def _check_forfeit(forfeit: Forfeit | None) -> None:
    if forfeit is None:
        return
    if not isinstance(forfeit, Forfeit):
        raise InputError(f"forfeit must be a Forfeit(seat, reason), not {shown(forfeit)}")
    check_integer("the seat that forfeits", forfeit.seat, 0, 1)


def _play_actions(record: Record) -> Game:
    _check_types(record)
    game = Game(record.rules, deal=record.deal)
    letters = action_letters(record.rules)
    try:
        for letter in record.actions:
            if letter not in letters:
                raise InputError(f"{letter!r} is no action; use one of {' '.join(letters)}")
            game.step(letters.index(letter))
    except InputError as error:
        raise InputError(f'character {len(game.actions) + 1} of "actions": {error}') from None
    if record.forfeit and game.done:
        raise InputError('the game is over before its "forfeit"; remove that key')
    return game


def _result(game: Game, forfeit: Forfeit | None) -> Result | None:
    if not (game.done or forfeit):
        return None
    winner = 1 - forfeit.seat if forfeit else game.winner
    return Result(winner, game.turns, game.stocks, game.stacks)


def _contradiction(record: Record, game: Game) -> str | None:
    """Say how `game`, played from `record`, contradicts the stated result, if it does."""
    actual = _result(game, record.forfeit)
    if record.result is None or record.result == actual:
        return None
    if actual is None:
        return 'its actions stop short of its "result"; add the missing ones, or remove that key'
    return 'its actions lead to another "result"; fix or remove that key'


# Reading a file.


class _CutOff(Exception):
    """The file ends in the middle of a record, as it does if its writer crashed."""


def read_records(path: PathLike) -> Iterator[Record]:
    """Read the records in a file one at a time, so that the file may be larger than memory.

    If the file ends in the middle of a record, the whole records before it are read, with a
    warning.

    Args:
        path: A file with one record to a line. It may be gzipped, and in UTF-8 or UTF-16.

    Returns:
        An iterator over the records, which opens the file when the first is asked for.

    Raises:
        InputError: If the file cannot be read, or on reaching a line that is not a record. The
            message names the line.
    """
    check_path(path)
    return (record for _, record in numbered_records(path))


def numbered_records(path: PathLike) -> Iterator[tuple[int, Record]]:
    """Yield each record in a file together with its line number, as `read_records` reads them."""
    lines_read = 0
    last_record_line = 0
    with open_text(path) as file:
        try:
            for line in _lines(file):
                lines_read += 1
                if not line and lines_read - last_record_line <= _MAX_BLANK_LINES:
                    continue
                with located(f"{path}, line {lines_read}"):
                    if not line:
                        raise InputError(
                            f"over {_MAX_BLANK_LINES:,} blank lines in a row; remove them"
                        )
                    record = _parse_line(line)
                last_record_line = lines_read
                yield lines_read, record
        except _CutOff:
            place = f"{path}, line {lines_read + 1}"
            if last_record_line == 0:
                raise InputError(f"{place}: cut off; play the games again") from None
            warnings.warn(f"{place}: cut off, so only the games before it are read", stacklevel=2)


def _lines(file: TextIO, keep_partial: bool = False) -> Iterator[str]:
    """Yield each line of `file`, stripped.

    Raises:
        _CutOff: If a gzip stream ends early, or the last line is only the beginning of a record.
            With `keep_partial`, such a line is yielded like any other.
    """
    try:
        while line := file.readline(_MAX_LINE_LENGTH + 1):
            if len(line) > _MAX_LINE_LENGTH:
                yield line  # It keeps its length, so that `_parse_line` refuses it.
            elif not keep_partial and not line.endswith("\n") and _is_partial_record(line):
                raise _CutOff
            else:
                # Files that were joined end to end have a byte-order mark in the middle.
                yield line.lstrip(_BYTE_ORDER_MARK).strip()
    except EOFError:
        raise _CutOff from None


def _is_partial_record(line: str) -> bool:
    """Return whether `line` is the beginning of a record, with no other fault."""
    text = line.rstrip(f"\0{BAD_BYTE}")  # A crash may leave zeros, or half of a character.
    if not text:
        return True
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        ends_in_a_string = "Unterminated" in error.msg
        ends_in_a_word = re.fullmatch(r"[\w\\]*", text[error.pos :]) is not None
        return text.lstrip().startswith("{") and (ends_in_a_string or ends_in_a_word)
    except (ValueError, RecursionError):
        return False
    return False


def _parse_line(line: str) -> Record:
    if len(line) > _MAX_LINE_LENGTH:
        raise InputError("over 10 MB, too long for a record; write one record to a line")
    return Record.from_json(line.rstrip("\0"))


# Writing a file.


def write_records(path: PathLike, records: Iterable[Record], *, force: bool = False) -> None:
    """Write records to a file, one to a line. The file appears only when it is complete.

    Args:
        path: The file to create or replace. If its name ends in `.gz`, it is gzipped.
        records: The records. A generator is consumed one record at a time.
        force: Whether to replace a file even if it is read-only, holds something other than
            records, or holds a person's game that is not among `records`.

    Raises:
        InputError: If the file cannot be written, or replacing it needs `force`.
    """
    if not isinstance(records, Iterable):
        raise InputError(f"records must be a list, as in [record], not {shown(records)}")
    check_output(path, "records", _holds_records, force=force)
    # `locks` is the outer block, so that its lock is still held when the file is replaced.
    with ExitStack() as locks, replacing(path, force=force) as scratch:
        _write_lines(scratch, records, gzipped=_has_gzip_name(path))
        locks.enter_context(taking_turns(path))
        if not force:  # This comes last, since a person may have saved a game here meanwhile.
            _check_keeps_human_games(path, replacement=scratch)


def check_replaceable(path: PathLike, *, force: bool = False) -> None:
    """Refuse, before any games are played, a file that `write_records` would not replace."""
    check_output(path, "records", _holds_records, force=force)
    if not force:
        _check_keeps_human_games(path, replacement=None)


def add_record(path: PathLike, record: Record, *, force: bool = False) -> int:
    """Append `record` to a file that others may also be adding to, and return its line number."""
    check_output(path, "records", _holds_records, force=force)
    with ExitStack() as locks, replacing(path, force=force) as scratch:
        locks.enter_context(taking_turns(path))
        records = chain(_existing_records(path), [record])
        return _write_lines(scratch, records, gzipped=_has_gzip_name(path))


def check_can_add(path: PathLike, *, force: bool = False) -> None:
    """Refuse, before a game is played, a file to which `add_record` could not add it."""
    check_output(path, "records", _holds_records, force=force)
    for _ in _existing_records(path):
        pass  # Reading a damaged record raises.


def _has_gzip_name(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def _write_lines(path: Path, records: Iterable[Record], gzipped: bool) -> int:
    """Write `records` to `path`, and return how many there were."""
    count = 0
    with (
        path.open("wb") as raw,
        # With no name and no time in the gzip header, the same records give the same bytes.
        gzip.GzipFile("", "wb", 6, raw, mtime=0) if gzipped else nullcontext(raw) as file,
    ):
        for record in records:
            if not isinstance(record, Record):
                raise InputError(
                    f"item {count} is {shown(record)}, which is not a Record; "
                    "make one with Record.of(game)"
                )
            file.write(f"{record.to_json()}\n".encode())
            count += 1
    return count


def _holds_records(path: PathLike) -> bool:
    """Return whether `path` is a readable file that is empty or starts with a record."""
    try:
        next(read_records(path), None)
    except InputError:
        return False
    return True


def _existing_records(path: PathLike) -> Iterable[Record]:
    return read_records(path) if _holds_records(path) else ()


def _check_keeps_human_games(path: PathLike, replacement: Path | None) -> None:
    """Refuse to replace `path` if it holds a person's game that the file `replacement` lacks."""
    games = _human_games(path) if Path(path).exists() else {}
    if not games:
        return
    kept = _human_games(replacement) if replacement else {}
    for game, line_number in games.items():
        if game not in kept:
            raise InputError(f"{path}, line {line_number}: a person played this game; {OR_FORCE}")


def _human_games(path: PathLike) -> dict[object, int]:
    """Return the line number of each game in a file that a person played, keyed by the game.

    Only the lines that mention a person are parsed, which makes this quick on a large file.
    """
    games: dict[object, int] = {}
    with open_text(path) as file, suppress(_CutOff):
        for line_number, line in enumerate(_lines(file, keep_partial=True), start=1):
            if line and not line.startswith(("{", "\0")):
                raise InputError(f"{path}, line {line_number}: this is no record; {OR_FORCE}")
            if f'"{PERSON}"' not in line:
                continue
            try:
                record = _parse_line(line)
            except InputError:
                games[line] = line_number  # The record is damaged, but its owner may repair it.
                continue
            if PERSON in record.players:
                games[record.deal, record.actions] = line_number
    return games


# Parsing one record's JSON.


def _parse_json_object(line: str) -> dict[str, Any]:
    """Parse `line` as a JSON object, with all its keys in lower case."""
    try:
        stored = json.loads(line, object_pairs_hook=lower_keys)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too large or too deeply nested")
        raise InputError(f"not valid JSON ({cause}); write one whole record to a line") from None
    if not isinstance(stored, dict):
        raise InputError("a record is a JSON object; write one to a line")
    return stored


def _parse_result(record: dict[str, Any], rules: Rules) -> Result | None:
    if record.get("result") is None:
        return None
    stored = _entry(record, "result", dict)
    _check_keys(stored, Result)
    winner = _entry(stored, "winner", object)
    return Result(
        winner=None if winner is None else check_integer('"winner"', winner, 0, 1),
        turns=check_integer('"turns"', _entry(stored, "turns", object), 0),
        stocks=tuple(cards.upper() for cards in _strings(stored, "stocks", count=2)),
        stacks=tuple(cards.upper() for cards in _strings(stored, "stacks", count=rules.stacks)),
    )


def _parse_forfeit(record: dict[str, Any]) -> Forfeit | None:
    if record.get("forfeit") is None:
        return None
    stored = _entry(record, "forfeit", dict)
    _check_keys(stored, Forfeit)
    return Forfeit(
        seat=check_integer('"seat"', _entry(stored, "seat", object), 0, 1),
        reason=_entry(stored, "reason", str),
    )


def _check_keys(stored: dict[str, Any], kind: type) -> None:
    """Refuse a key that is not a field of the dataclass `kind`."""
    check_names("key", stored, [field.name for field in fields(kind)])


def _entry(stored: dict[str, Any], key: str, kind: type[T]) -> T:
    """Return the value of a required `key`, which must be of the type `kind`."""
    if key not in stored:
        raise InputError(f'"{key}" is missing; add it')
    value = stored[key]
    if not isinstance(value, kind):
        raise InputError(f'"{key}" must be {_JSON_TYPE_NAMES[kind]}, not {shown(value)}')
    return value


def _strings(stored: dict[str, Any], key: str, count: int) -> tuple[str, ...]:
    """Return the value of a required `key`, which must be a list of `count` strings."""
    values = _entry(stored, key, list)
    if len(values) != count or not all(isinstance(value, str) for value in values):
        raise InputError(f'"{key}" must be a list of {count} strings, not {shown(values)}')
    return tuple(values)
