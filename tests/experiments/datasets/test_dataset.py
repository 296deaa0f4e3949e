"""Datasets, held to a loop over `Game`."""

import json
from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splunk_env import Game, InputError, Record, Rules, observe, read_records, write_records
from splunk_env.records import Forfeit
from splunk_env.support import ram
from splunk_experiments import dataset
from splunk_experiments.datasets import batch_replay
from support import BACKENDS, DATA, any_rules, play, random_actions, seeds

SMALL = Rules(deck="A2345678", stacks=2, limit=9)
WON = Record.of(play(Game(SMALL, deal="3A268457"), "0p1c0c"), ["ann", "bob"])
ARRAYS = ["observation", "action_mask", "action", "player", "game", "outcome"]


def random_record(rules, rng):
    """A game that is played to its end, left unfinished or forfeited."""
    game, length = Game(rules, int(rng.integers(2**32))), rng.choice([0, 1, 6, 25, 120, 120])
    while not game.done and len(game.actions) < length:
        game.step(random_actions(np.array(game.view().action_mask), rng))
    forfeit = Forfeit(int(rng.integers(2)), "") if rng.random() < 0.4 and not game.done else None
    return Record.of(game, rng.choice(["a", "b", "ç"], 2).tolist(), forfeit)


def by_hand(records, view):
    for index, record in enumerate(records):
        game, winner = Game(record.rules, deal=record.deal), record.result and record.result.winner
        for action in record.play().actions:
            seen, outcome = game.view(view=view), {game.player: 1, None: 0}.get(winner, -1)
            yield seen, (observe(seen), seen.action_mask, action, game.player, index, outcome)
            game.step(action)


@st.composite
def mixed_records(draw):
    """Under two rule sets of one shape. Each number of stacks would compile anew."""
    first = draw(any_rules(stacks=2) | any_rules(stacks=4))
    second = draw(any_rules(stacks=first.stacks, deck=first.deck, jokers=first.jokers))
    rng = np.random.default_rng(draw(seeds))
    return [random_record([first, second][rng.integers(2)], rng) for _ in range(6)]


@settings(max_examples=60)
@given(mixed_records(), st.sampled_from(["table", "recall"]), st.sampled_from(BACKENDS))
def test_a_dataset_equals_a_loop_over_game(records, view, backend):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch_replay, "_MAX_BATCH_GAMES", 3)
        patch.setattr(batch_replay, "_MAX_BATCH_CARDS", 200)
        data = dataset(records, view=view, backend=backend)
    rows, frame = list(by_hand(records, view)), data.to_frame()
    for column, name in enumerate(ARRAYS):
        assert getattr(data, name).tolist() == [np.array(r[column]).tolist() for _, r in rows], name
    assert data.finished.tolist() == [record.result is not None for record in records]
    assert [data.rules[index] for index in data.rules_index] == [r.rules for r in records]

    assert list(frame["name"]) == [records[row[4]].players[row[3]] for _, row in rows]
    for name in ARRAYS[2:]:
        assert list(frame[name]) == getattr(data, name).tolist()
    for field in ["totals", "tops", "heights", "stock", "opponent_stock", "pending", "turns_left"]:
        listed = frame.filter(regex=rf"^{field}(_\d)?$").to_numpy().tolist()
        assert listed == [np.atleast_1d(getattr(seen, field)).tolist() for seen, _ in rows], field


def test_the_command_writes_what_the_stored_sample_holds(splunk, tmp_path):
    records, out = tmp_path / "games.jsonl.gz", tmp_path / "new" / "games.npz"
    write_records(records, [WON, replace(WON, actions="0p1", result=None)])
    said = splunk("dataset", records, "--out", out, "--view", "recall").out
    assert "9 decisions of 2 games" in said
    assert "Unfinished games: 1." in said
    with np.load(out) as written, np.load(DATA / "dataset-1.npz") as sample:
        assert written["outcome"].tolist() == [-1, -1, 1, 1, -1, -1, 0, 0, 0]
        assert Rules(**json.loads(written["rules"][0])) == SMALL
        for name, array in sample.items():
            np.testing.assert_array_equal(written[name], array, strict=True)
    assert splunk("dataset", records, "--out", out, "--json").json["decisions"] == 9


DRAWN = replace(WON, rules=SMALL.changed({"draws": "independent"}), result=None)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (replace(WON, actions="0p11"), "character 4 .* awaits a call"),
        (replace(WON, actions="c"), "character 1 .* place a card"),
        (replace(WON, actions="0p2c"), "'2' is no action"),
        (replace(WON, actions="é"), "'é' is no action"),
        (replace(WON, actions="0p1c0c1"), "the game is over"),
        (replace(WON, actions="0p1c"), 'another "result"'),
        (replace(WON, result=replace(WON.result, stacks=("5", "7"))), 'another "result"'),
        (replace(WON, forfeit=Forfeit(0, "")), 'over before its "forfeit"'),
        (replace(WON, deal="3A26845"), "lacks 7"),
        (replace(DRAWN, deal="3A2"), "runs out after 3"),
        (replace(DRAWN, deal="", actions=""), "runs out after 0"),
        (replace(WON, rules=SMALL.changed({"stacks": 4}), result=None), "4 stacks .* first has 2"),
    ],
)
def test_a_bad_record_is_named_and_nothing_is_written(bad, reason, backend, tmp_path):
    records, out = tmp_path / "games.jsonl", tmp_path / "games.npz"
    records.write_text("\n".join([WON.to_json(), "", *[bad.to_json()] * 2, WON.to_json()]))
    with pytest.raises(InputError, match=f"games.jsonl, line 3: .*{reason}"):
        dataset(records, out, backend=backend)
    with pytest.raises(InputError, match=f"record 1: .*{reason}"):
        dataset([WON, bad], out, backend=backend)
    assert not out.exists()


def test_packs_of_two_sizes_share_only_the_table_view():
    records = [WON, Record.of(play(Game(SMALL.changed({"jokers": True})), "0p"))]
    assert len(dataset(records)) == 8
    with pytest.raises(InputError, match="10 cards and the first has 8"):
        dataset(records, view="recall")


def test_what_cannot_fit_is_refused_before_the_rest_is_parsed(monkeypatch, tmp_path):
    monkeypatch.setattr(ram, "free_memory", lambda: 10**9)
    long, file = replace(WON, actions="0p" * 10**5), tmp_path / "games.jsonl"
    with pytest.raises(InputError, match=r"record 21: .* 1.0 GB is free; take fewer games"):
        dataset(repeat(long), view="recall")  # each has 200,000 rows of 228 bytes
    file.write_text("\n".join([WON.to_json(), "damaged", *[long.to_json()] * 30]))
    with pytest.raises(InputError, match=r"jsonl: the first 6,000,006 decisions .* 1.3 GB"):
        dataset(file, view="recall")


def test_other_files_are_kept(splunk, tmp_path):
    records, out = tmp_path / "games.npz", tmp_path / "mine.npz"
    write_records(records, [WON])
    np.savez(out, weights=[1, 2])
    assert "other than a dataset" in splunk("dataset", records, "--out", out).error
    assert "is what is being read" in splunk("dataset", records, "--out", records, "--force").error
    assert "with .npz" in splunk("dataset", records, "--out", tmp_path / "games.csv").error
    assert list(read_records(records)) == [WON]
    assert splunk("dataset", records, "--out", out, "--force", "--json").json["games"] == 1


def test_other_misuse_is_refused():
    for arguments, message in [
        (([],), "no records"),
        ((["games.jsonl"],), "is no Record"),
        (([WON], None, "all"), "view must be"),
    ]:
        with pytest.raises(InputError, match=message):
            dataset(*arguments)
