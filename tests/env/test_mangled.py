"""Whatever a parser is fed, it gives a result or an `InputError` of one short line."""

import gzip
import json
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splunk_agents import load_bot
from splunk_agents.user.file_bot.source import read_source
from splunk_env import Game, InputError, Record, Rules, read_records
from splunk_env.rules import as_rules
from splunk_experiments.tournaments.settings import Settings as Tournament
from splunk_experiments.training.ppo.settings import PpoSettings as Training
from support import play

SMALL = Rules(deck="A2345678", stacks=2, limit=9)
RECORD = Record.of(play(Game(SMALL, deal="3A268457"), "0p1c0c")).to_json()
PIECES = [*"\"'[]{}=,.:#@\\/\n\r\0 -+*?é²٣\ufeff", "true", "nan", "inf", "1e999", "9" * 400, "0x"]
FILES = {
    "rules": (Rules.from_toml, 'format = 1\nbases = "down"\nlimit = 15\ndeck = "AA22TK"\n'),
    "training": (Training().changed_by_file, Training().to_toml()),
    "tournament": (
        Tournament().changed_by_file,
        'bots = ["a.py"]\ngames = 10\nmemory = "1GB"\nmove_time = 0.5\nrules = "hidden"\n',
    ),
    "records": (lambda path: [r.replay() for r in read_records(path)], f"{RECORD}\n{RECORD}\n"),
    "bot": (read_source, 'view = "recall"\n\ndef place(view):\n    return 0  # first\n'),
}
NAMES = ["threshold:at=19", "search:depth=2,forget=0.5", "solver:precision=3", "a@100", "a.py"]
VALUES = ["-1", "0", "2.5", "1e300", "9" * 30, '""', '"x"', "true", "[]", "[[1]]", '["x"]', "{}"]


@st.composite
def mangled(draw, original):
    """`original`, which is text or bytes, with a few short stretches replaced."""
    pieces = st.sampled_from(PIECES) | st.text(max_size=3)
    if isinstance(original, bytes):
        pieces = pieces.map(str.encode) | st.binary(max_size=3)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(original) + 1)))
        original = original[:start] + draw(pieces) + original[start + draw(st.integers(0, 6)) :]
    return original


@contextmanager
def result_or_clear_error(prefix=""):
    try:
        yield
    except InputError as error:
        message = str(error)
    else:
        return
    assert message.startswith(prefix)
    assert len(message.splitlines()) == 1
    assert len(message) < 2000


@given(mangled("3A268457"))
def test_cards(cards):
    with result_or_clear_error():
        assert Game(SMALL, deal=cards).deal == cards.upper()
    with result_or_clear_error():
        assert Rules(deck=cards).deck == cards.upper()


@settings(max_examples=300)
@given(st.sampled_from(NAMES).flatmap(mangled))
def test_names_of_bots_and_rules(name):
    with result_or_clear_error():
        assert callable(load_bot(name, SMALL).act)
    with result_or_clear_error():
        assert isinstance(as_rules(name), Rules)


@pytest.mark.filterwarnings("ignore:.*cut off")
@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=150)
@given(data=st.data())
def test_files(kind, data, tmp_path):
    read, text = FILES[kind]
    saved = [text.encode()] * 3 + [text.encode("utf-16"), gzip.compress(text.encode(), mtime=0)]
    (tmp_path / "file").write_bytes(data.draw(st.sampled_from(saved).flatmap(mangled)))
    with result_or_clear_error(prefix=str(tmp_path / "file")):
        read(tmp_path / "file")


@pytest.mark.parametrize("value", [*VALUES, "nan", "1979-05-27"])
def test_any_value_for_any_setting(value, tmp_path):
    for kind, keys in [("rules", Rules()), ("training", Training()), ("tournament", Tournament())]:
        for key in [*vars(keys), "format", "jokers"]:
            (tmp_path / "file").write_text(f"{key} = {value}")
            with result_or_clear_error(prefix=str(tmp_path / "file")):
                FILES[kind][0](tmp_path / "file")


@pytest.mark.parametrize("value", [*VALUES, "NaN", "null"])
def test_any_value_for_any_key_of_a_record(value):
    stored = json.loads(RECORD) | {"forfeit": {"seat": 0, "reason": ""}, "actions": "0p"}
    for table in (stored, stored["rules"], stored["result"], stored["forfeit"]):
        for key, kept in table.items():
            table[key] = json.loads(value)
            with result_or_clear_error():
                Record.from_json(json.dumps(stored)).replay()
            table[key] = kept
