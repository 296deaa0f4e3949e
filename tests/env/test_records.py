import json
from dataclasses import replace

import pytest

from splunk_env import Game, InputError, Record, Rules, read_records, write_records
from splunk_env.records import Forfeit, checked_game
from support import GOLDEN, play

LINES = GOLDEN.read_text().splitlines()
EXAMPLE = json.loads(
    Record.of(
        play(Game(Rules(deck="A2345678", stacks=2, limit=9), deal="3A268457"), "0p1c0c")
    ).to_json()
)


def write(tmp_path, *changes):
    file = tmp_path / "games.jsonl"
    lines = [c if isinstance(c, str) else json.dumps(EXAMPLE | c) for c in changes]
    file.write_text("\n".join(lines) + "\n")
    return file


def test_the_golden_games_replay_and_are_written_back_unchanged(tmp_path):
    records = list(read_records(GOLDEN))
    assert len(records) == 248
    assert all(record.replay() == record.result for record in records)
    write_records(tmp_path / "copy.jsonl", (Record.of(r.play(), r.players) for r in records))
    assert (tmp_path / "copy.jsonl").read_bytes() == GOLDEN.read_bytes()


def test_replay_prints_the_recomputed_results(splunk):
    results = splunk("replay", GOLDEN, "--json").json["results"]
    assert results == [json.loads(line)["result"] for line in LINES]


def test_an_unfinished_game_has_no_result_and_a_forfeit_ends_one(splunk, tmp_path):
    unfinished = {"actions": "0p", "result": None}
    file = write(tmp_path, unfinished, unfinished | {"forfeit": {"seat": 1, "reason": "hung"}})
    assert splunk("replay", file, "--json").json["results"] == [
        None,
        {"winner": 0, "turns": 1, "stocks": ["26", "457"], "stacks": ["3A", "8"]},
    ]


@pytest.mark.parametrize(
    "change", [{"result": EXAMPLE["result"] | {"winner": 0}}, {"actions": "0p"}]
)
def test_replay_exits_1_if_a_stated_result_differs(splunk, tmp_path, change):
    ran = splunk("replay", write(tmp_path, {}, change))
    assert ran.status == 1
    assert "line 2: " in ran.err


@pytest.mark.parametrize(
    "change",
    [
        {"actions": "0p"},
        {"actions": "0p", "forfeit": {"seat": 1, "reason": "hung"}},
        {"result": EXAMPLE["result"] | {"winner": 0}},
        {"result": EXAMPLE["result"] | {"turns": 4}},
        {"result": EXAMPLE["result"] | {"stacks": ["5", "7"]}},
    ],
)
def test_a_record_that_contradicts_its_result_is_refused(tmp_path, change):
    sound, damaged = read_records(write(tmp_path, {}, change))
    assert checked_game(sound).winner == 1
    with pytest.raises(InputError, match='its actions .* "result"'):
        checked_game(damaged)
    with pytest.warns(UserWarning, match='its actions .* "result"'):
        damaged.play()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ('{"format": 1, "rul', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1]", "JSON object"),
        ('{"format": 1}', '"rules" is missing'),
        ({"format": 2}, "upgrade"),
        ({"format": "1"}, '"format"'),
        ({"deel": "x"}, 'did you mean "deal"'),
        ({"rules": {"stacks": 3}}, "stacks must be"),
        ({"deal": "3A268455"}, "lacks 7 and has an extra 5"),
        ({"players": ["alone"]}, "list of 2 strings"),
        ({"actions": 7}, "must be a string"),
        ({"actions": "0p2"}, "character 3"),
        ({"actions": "00"}, "illegal"),
        ({"actions": "0p1c0c0"}, "the game is over"),
        ({"result": {"winner": 2}}, '"winner"'),
        ({"forfeit": {"seat": 0, "reason": "late"}}, "over before"),
        ({"rules": EXAMPLE["rules"] | {"draws": "independent"}, "deal": "3A2"}, "runs out"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_damaged_record_is_named_by_its_line(splunk, tmp_path, damage, message):
    error = splunk("replay", write(tmp_path, {}, "", damage, {})).error
    assert "games.jsonl, line 3: " in error
    assert message in error


def test_a_missing_or_empty_file_is_refused(splunk, tmp_path):
    assert "cannot be read" in splunk("replay", tmp_path / "none.jsonl").error
    assert "no records" in splunk("replay", write(tmp_path)).error


def test_a_failed_write_leaves_the_old_file(tmp_path):
    file, damaged = tmp_path / "old.jsonl", write(tmp_path, {}, "{")
    file.write_text("old")
    with pytest.raises(InputError):
        write_records(file, read_records(damaged))
    assert file.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_what_would_make_an_unreadable_file_is_refused(tmp_path):
    file = tmp_path / "games.jsonl"
    record = Record.from_json(json.dumps(EXAMPLE))
    finished = record.play()
    for misuse, message in [
        (lambda: Record.of(finished.view()), "not a Game"),
        (lambda: Record.of(finished, "ab"), "two names"),
        (lambda: Record.of(finished, ["a", "b", "c"]), "two names"),
        (lambda: Record.of(finished, [0, 1]), "two names"),
        (lambda: Record.of(finished, forfeit=Forfeit(1, "late")), "game is over"),
        (lambda: Record.of(Game(), forfeit=Forfeit(2, "late")), "from 0 to 1"),
        (lambda: Record.of(Game(), forfeit=1), r"Forfeit\(seat"),
        (lambda: Record.from_json(EXAMPLE), "must be a string"),
        (lambda: replace(record, actions=[0, 3]).play(), "actions must be a str"),
        (lambda: write_records(file, record), r"\[record\]"),
        (lambda: write_records(file, [record, finished]), "item 1 .* not a Record"),
        (lambda: write_records(file, [replace(record, rules="open")]), "must be a Rules"),
        (lambda: write_records(file, [replace(record, players=("a",))]), "two names"),
        (lambda: write_records([record], [record]), "not a path"),
        (lambda: read_records(None), "not a path"),
    ]:
        with pytest.raises(InputError, match=message):
            misuse()
    assert list(tmp_path.iterdir()) == []
