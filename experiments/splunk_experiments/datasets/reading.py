"""Reading the records of a dataset, whose observations must share one shape and fit in memory."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from splunk_env.deals import check_deal
from splunk_env.observation import observation_size
from splunk_env.records import Record, numbered_records
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located, shown
from splunk_env.support.progress import Progress
from splunk_env.support.ram import check_fits
from splunk_env.support.text import PathLike, open_text

# Memory besides the observations and the names, including temporary arrays.
_OTHER_BYTES_PER_DECISION = 40
_OTHER_BYTES_PER_GAME = 1000
_BYTES_PER_NAME_CHARACTER = 8  # There are two names, which NumPy pads to the longest, in UTF-32.
_BYTES_BETWEEN_CHECKS = 50 * 10**6

_CHARACTERS_SKIMMED_AT_ONCE = 2**23
_ACTIONS_FIELD = re.compile(r'"actions": ?"([^"]*)"')


class LoadedRecords(NamedTuple):
    """The `records` of a dataset, and the `locations` by which an error message names each."""

    locations: list[str]
    records: list[Record]


def read_all(source: PathLike | Iterable[Record], view: str, progress: bool) -> LoadedRecords:
    """Load all the records, but stop as soon as it is clear that their dataset cannot fit."""
    path = source if isinstance(source, str | os.PathLike) else None
    locations: list[str] = []
    records: list[Record] = []
    memory = _MemoryEstimate(view)
    with Progress("reading", None, "games", progress) as bar:
        for location, record in _located_records(source):
            if not records and path is not None:
                _check_file_fits(path, record.rules, view)
            if records and record.rules != records[0].rules:
                with located(location):
                    _check_same_shape(record.rules, records[0].rules, view)
            memory.add(location, record)
            locations.append(location)
            records.append(record)
            bar.update(len(records))
    if not records:
        subject = "there are" if path is None else f"{path} holds"
        raise InputError(f"{subject} no records; `splunk match --records FILE` writes some")
    return LoadedRecords(locations, records)


def _located_records(source: PathLike | Iterable[Record]) -> Iterator[tuple[str, Record]]:
    """Each record with its location. One that was not read from a file has its deal checked."""
    if isinstance(source, str | os.PathLike):
        for line, record in numbered_records(source):
            yield f"{source}, line {line}", record
        return
    for index, record in enumerate(source if isinstance(source, Iterable) else [source]):
        location = f"record {index}"
        with located(location):
            if not isinstance(record, Record):
                raise InputError(f"{shown(record)} is no Record; give records, or one file's name")
            record = replace(record, deal=check_deal(record.deal, record.rules))
        yield location, record


def _check_same_shape(rules: Rules, first_rules: Rules, view: str) -> None:
    sizes = [("stacks", rules.stacks, first_rules.stacks)]
    if view == "recall":
        sizes.append(("cards", len(rules.pack), len(first_rules.pack)))
    for unit, size, first_size in sizes:
        if size != first_size:
            raise InputError(
                f"this game has {size} {unit} and the first has {first_size}, so their "
                "observations differ in shape; make a dataset of each kind"
            )


class _MemoryEstimate:
    """The memory that the dataset of the records so far would take, checked as it grows."""

    def __init__(self, view: str) -> None:
        self._view = view
        self._games = 0
        self._decisions = 0
        self._longest_name = 0
        self._bytes_at_last_check = 0

    def add(self, location: str, record: Record) -> None:
        self._games += 1
        self._decisions += len(record.actions)
        self._longest_name = max(self._longest_name, *map(len, record.players))
        bytes_per_game = _BYTES_PER_NAME_CHARACTER * self._longest_name + _OTHER_BYTES_PER_GAME
        size = self._games * bytes_per_game
        size += self._decisions * _bytes_per_decision(record.rules, self._view)
        if size > self._bytes_at_last_check + _BYTES_BETWEEN_CHECKS:
            _check_fits(location, self._decisions, size, self._view)
            self._bytes_at_last_check = size


def _check_file_fits(path: PathLike, rules: Rules, view: str) -> None:
    """Refuse a file that is far too large, without the wait of parsing it.

    The decisions are counted with a regular expression, which may miss some but is much faster.
    """
    if not Path(path).is_file():  # A pipe can be read only once.
        return
    for decisions in _skim_decision_counts(path):
        _check_fits(path, decisions, decisions * _bytes_per_decision(rules, view), view)


def _skim_decision_counts(path: PathLike) -> Iterator[int]:
    """Rising lower bounds on the number of decisions in a file."""
    decisions = 0
    # Any damage is ignored here, because parsing the file will explain it better.
    with suppress(InputError), open_text(path) as file:
        while action_fields := _ACTIONS_FIELD.findall(file.read(_CHARACTERS_SKIMMED_AT_ONCE)):
            decisions += sum(map(len, action_fields))
            yield decisions


def _bytes_per_decision(rules: Rules, view: str) -> int:
    return 4 * observation_size(rules, view) + _OTHER_BYTES_PER_DECISION


def _check_fits(location: object, decisions: int, size: int, view: str) -> None:
    fix = "take fewer games at a time"
    if view == "recall":
        fix += ", or use the table view"
    check_fits(f"{location}: the first {decisions:,} decisions alone", size, fix)
