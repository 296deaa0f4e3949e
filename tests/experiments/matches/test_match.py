import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from splunk_env import Game, Rules, read_records
from splunk_env.bots.names import baseline
from splunk_experiments import match, replay
from splunk_experiments.matches import loop as playing
from splunk_experiments.stats.scores import paired_score


@pytest.mark.parametrize(
    ("rules", "a", "b", "score"),
    [
        ("open", "threshold:at=19", "honest", 0.743),
        ("open", "threshold:at=19", "threshold:at=18", 0.518),
        ("hidden", "threshold:at=12", "honest", 0.881),
        ("hidden", "threshold:at=12", "threshold:at=13", 0.609),
    ],
)
def test_scores_agree_with_an_independent_implementation(rules, a, b, score):
    # Both figures are samples, each good to 0.004, so their difference is good to 0.006.
    assert match(a, b, rules, games=60_000).score == pytest.approx(score, abs=0.006)


def test_a_seed_fixes_a_match_on_either_back_end():
    first, again, other = (
        match("random", "threshold:at=5", games=200, seed=seed, backend=backend)
        for seed, backend in [(1, "numba"), (1, "numpy"), (2, "numba")]
    )
    assert first == again
    assert first.mean_turns != other.mean_turns


def test_swapping_the_bots_mirrors_the_result():
    ab, ba = (
        match("random", "threshold:at=5", games=200),
        match("threshold:at=5", "random", games=200),
    )
    assert ab.pentanomial == ba.pentanomial[::-1]
    assert ab.first_player_score == ba.first_player_score


@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_records_hold_every_game_and_agree_with_the_result(tmp_path, monkeypatch, draws):
    monkeypatch.setattr(playing, "BLOCK", 16)
    rules, file = Rules.preset("hidden", max_turns=200, draws=draws), tmp_path / "games.jsonl"
    result = match("random", "RANDOM", rules, games=100, seed=4, records=file)
    records = list(read_records(file))
    assert not any(game.differs or game.result is None for game in replay(file))
    assert [r.players[0] for r in records] == ["random", "RANDOM"] * 50
    assert all(r.deal.startswith(Game(rules, 4, n // 2).deal) for n, r in enumerate(records))
    winners = [None if r.result.winner is None else r.players[r.result.winner] for r in records]
    counts = tuple(map(winners.count, ["random", "RANDOM", None]))
    assert counts == (result.wins, result.losses, result.draws)
    assert min(counts) > 0
    assert result.score == pytest.approx((result.wins + result.draws / 2) / 100)
    first = [{0: 1, 1: 0, None: 0.5}[r.result.winner] for r in records]
    assert result.first_player_score == pytest.approx(np.mean(first))


def test_memory_does_not_grow_with_the_games():
    def peak(games):
        tracemalloc.start()
        match("honest", "random", Rules(max_turns=5), games)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(2)
    assert peak(1_000_000) < 1.1 * peak(100_000)


@pytest.mark.parametrize("deals", [1, 10, 5000])
def test_the_interval_keeps_a_width_when_all_deals_agree(deals):
    lost, level, won = (paired_score(np.eye(5, dtype=int)[k] * deals) for k in (0, 2, 4))
    assert lost.interval == pytest.approx((0, 3.8415 / (deals + 3.8415)), rel=1e-4)  # Wilson's
    assert won.interval == pytest.approx((1 - lost.interval[1], 1))
    assert level.interval[0] < 0.5 < level.interval[1]


@pytest.mark.parametrize(
    "chances",
    [[0.25, 0, 0.5, 0, 0.25], [0.04, 0, 0.32, 0, 0.64], [0.05, 0, 0.85, 0, 0.1], [0.2] * 5],
)
def test_the_interval_covers_the_truth_95_times_in_100(chances):
    truth = np.dot(chances, [0, 0.25, 0.5, 0.75, 1])
    samples = np.random.default_rng(0).multinomial(200, chances, size=4000)
    intervals = np.array([paired_score(counts).interval for counts in samples])
    assert 0.93 < np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) < 0.97


def test_the_command_prints_what_the_call_returns(splunk):
    arguments = [
        "match",
        "threshold:at=12",
        "honest",
        "--games",
        200,
        "--rules",
        "hidden",
        "--jokers",
    ]
    printed = splunk(*arguments, "--seed", 3, "--json").json
    result = match("threshold:at=12", "honest", Rules.preset("hidden", jokers=True), 200, 3)
    for key in ("games", "wins", "losses", "draws", "score", "first_player_score"):
        assert printed[key] == getattr(result, key)
    assert tuple(printed["interval"]) == result.interval
    assert f"scores {result.score:.3f}" in splunk(*arguments, "--seed", 3).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match honest nobody", 'unknown bot "nobody"'),
        ("match honest honest --games 7", "must be even"),
        ("match honest honest --games 0", "games must be"),
        ("match honest honest --games many", "many"),
        ("match honest honest --games 2.7", "2.7"),
        ("match honest honest --seed -1", "seed must be"),
        ("match honest honest --rules hiden", '"hidden"'),
        ("match honest honest --records .", "is a folder"),
        ("match honest", "--help"),
        ("mtach", "mtach"),
    ],
)
def test_bad_input_gets_one_line(splunk, arguments, message):
    assert message in splunk(*arguments.split()).error


def test_slow_libraries_load_only_when_needed():
    script = """
import sys, contextlib, splunk_env, splunk_agents
from splunk_experiments import match, train
from splunk_experiments.cli import main
with contextlib.suppress(SystemExit):
    main(["train", "--help"])
assert not {"torch", "numba", "matplotlib", "pandas"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_records_replace_only_records(splunk, tmp_path):
    (file := tmp_path / "rules.toml").write_text("limit = 15\n")
    assert "other than records" in splunk("match", "honest", "honest", "--records", file).error
    assert file.read_text() == "limit = 15\n"


@pytest.mark.parametrize("backend", ["numba", "numpy"])
@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_the_loop_counts_right_calls_as_game_reports_them(preset, backend):
    rules, bots = Rules.preset(preset, max_turns=60), (baseline("random"), baseline("honest"))
    job = playing.Job(rules, 0, range(20), bots, ("a", "b"), True, True, backend=backend)
    leg, counts = playing.play_job(job), np.zeros((2, 2), int)
    for record in leg.records:
        for event in map(Game(rules, deal=record.deal).step, record.play().actions):
            if event.call:
                counts[event.seat] += 1, event.call.right
    assert leg.calls[:, 1:].tolist() == counts.tolist()
    assert 0 < counts[0, 1] < counts[0, 0]
