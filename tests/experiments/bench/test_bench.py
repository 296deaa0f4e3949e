"""That the benchmark measures what it says. Its targets are never tested by the clock."""

import numpy as np
import pytest

from splunk_env import BatchEngine, Rules
from splunk_experiments import benchmark
from splunk_experiments.bench import datasets, suite
from splunk_experiments.bench.ours import random_play


def test_random_play_is_uniform_over_the_legal_actions():
    engine, choose = BatchEngine(num_games=4096), random_play(Rules(), 4096, 0)
    places = choose(engine.reset().action_mask)
    calls = choose(engine.step(places).action_mask)
    assert np.bincount(places) / 4096 == pytest.approx([0.25] * 4, abs=0.03)
    assert np.bincount(calls) / 4096 == pytest.approx([0] * 4 + [0.5] * 2, abs=0.03)


def test_each_ratio_is_to_a_rate_of_the_same_run(splunk):
    small = ["--games", 8, "--match-games", 2, "--rounds", 1, "--seconds", 0]
    parts = ["--parts", "engine", "environments", "tournaments"]
    result = splunk("bench", *small, *parts, "--json").json
    speeds = {speed["name"]: speed for speed in result["speeds"]}
    assert speeds["TD training"]["beside"] == "Pgx leduc_holdem"
    assert speeds["TD training, two threads"]["beside"] == "TD training"
    assert result["td_bytes"] > 50e6
    assert speeds["BatchEngine, NumPy"]["beside"] == "Pgx leduc_holdem"
    assert speeds["our Pgx environment, recall"]["beside"] == "Pgx leduc_holdem, under scan"
    assert speeds["tournament, two workers"]["beside"] == "tournament, one worker"
    for speed in speeds.values():
        assert speed["per_second"] > 0
        if speed["beside"]:
            assert speed["ratio"] == speed["per_second"] / speeds[speed["beside"]]["per_second"]
    assert 'did you mean "engine"' in splunk("bench", "--parts", "engin").error


def test_a_missing_peer_is_named_and_the_rest_is_measured(monkeypatch, tmp_path):
    monkeypatch.setattr(suite, "find_spec", lambda library: None)
    monkeypatch.setattr(suite, "SIZES", [1, 4])
    result = benchmark(parts="matches", match_games=2, rounds=1, seconds=0, plot=tmp_path / "a.png")
    assert [speed.name for speed in result.speeds if speed.ratio] == ["td"]  # beside search
    assert result.notes[0] == "Pgx leduc_holdem is left out: pip install pgx"
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_takes_the_place_of_no_other_file(splunk, tmp_path):
    (photo := tmp_path / "a.png").write_text("a photograph")
    assert "something other than a plot" in splunk("bench", "--plot", photo).error


@pytest.mark.parametrize("view", ["table", "recall"])
def test_both_ways_to_a_dataset_count_the_same_decisions(view):
    loop = datasets.looped(Rules(), 2, 0, view)
    assert next(loop) + next(loop) == next(datasets.batched(Rules(), 2, 0, view))
