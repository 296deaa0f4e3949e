"""Reading the records of a dataset, which must have one shape and fit in memory."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from splunk_env.deals import check_deal
from splunk_env.observation import observation_size
from splunk_env.records import Record, numbered_records
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located, shown
from splunk_env.support.progress import Progress
from splunk_env.support.ram import check_fits
from splunk_env.support.text import PathLike, open_text

_ROW_BYTES, _GAME_BYTES = 40, 1000  # besides the observation and the names, scratch included
_CHECK_EVERY = 50 * 10**6  # bytes
_SKIM = 2**23  # characters at a time


def read_all(
    records: PathLike | Iterable[Record], view: str, progress: bool
) -> tuple[list[str], list[Record]]:
    """Where each record is, and the records. Reading stops as soon as they cannot fit."""
    file = records if isinstance(records, str | os.PathLike) else None
    places: list[str] = []
    games: list[Record] = []
    rows = longest_name = checked = 0
    with Progress("reading", None, "games", progress) as bar:
        for place, record in _placed(records):
            if not games and file and Path(file).is_file():  # a pipe can be read only once
                for at_least in _skim(file):
                    _check_fits(file, at_least, record.rules, view)
            places.append(place)
            games.append(record)
            if record.rules != games[0].rules:
                with located(place):
                    _check_same_shape(record.rules, games[0].rules, view)
            rows += len(record.actions)
            longest_name = max(longest_name, *map(len, record.players))
            for_games = len(games) * (8 * longest_name + _GAME_BYTES)
            if (size := rows * _row_bytes(record.rules, view) + for_games) > checked + _CHECK_EVERY:
                _check_fits(place, rows, record.rules, view, for_games)
                checked = size
            bar.update(len(games))
    if not games:
        what = f"{file} holds" if file else "there are"
        raise InputError(f"{what} no records; `splunk match --records FILE` writes some")
    return places, games


def _skim(file: PathLike) -> Iterator[int]:
    """Ever higher lower bounds on a file's decisions, found far sooner than by parsing it."""
    rows = 0
    with suppress(InputError), open_text(file) as text:  # parsing will explain any damage
        while actions := re.findall(r'"actions": ?"([^"]*)"', text.read(_SKIM)):
            yield (rows := rows + sum(map(len, actions)))


def _row_bytes(rules: Rules, view: str) -> int:
    return 4 * observation_size(rules, view) + _ROW_BYTES


def _check_fits(place: object, rows: int, rules: Rules, view: str, besides: int = 0) -> None:
    fix = "take fewer games at a time" + (", or use the table view" if view == "recall" else "")
    size = rows * _row_bytes(rules, view) + besides
    check_fits(f"{place}: the first {rows:,} decisions alone", size, fix)


def _placed(records: PathLike | Iterable[Record]) -> Iterator[tuple[str, Record]]:
    if isinstance(records, str | os.PathLike):
        for line, record in numbered_records(records):
            yield f"{records}, line {line}", record
        return
    for index, record in enumerate(records if isinstance(records, Iterable) else [records]):
        with located(place := f"record {index}"):
            if not isinstance(record, Record):
                raise InputError(f"{shown(record)} is no Record; give records, or one file's name")
            record = replace(record, deal=check_deal(record.deal, record.rules))
        yield place, record


def _check_same_shape(rules: Rules, first: Rules, view: str) -> None:
    sizes = [("stacks", rules.stacks, first.stacks)]
    if view == "recall":
        sizes.append(("cards", len(rules.pack), len(first.pack)))
    for what, own, wanted in sizes:
        if own != wanted:
            raise InputError(
                f"this game has {own} {what} and the first has {wanted}, so their observations "
                "differ in shape; make a dataset of each kind"
            )
