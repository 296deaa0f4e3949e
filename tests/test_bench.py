import numpy as np
import pytest

from splunk_env import Rules
from splunk_experiments.bench import ours


def test_every_row_is_measured_beside_its_peer(splunk):
    result = splunk("bench", "--games", 64, "--rounds", 1, "--seconds", 0, "--json").json
    speeds = {speed["name"]: speed for speed in result["speeds"]}
    assert speeds["BatchEngine, Numba"]["beside"] == "Pgx leduc_holdem"
    for speed in speeds.values():
        assert speed["per_second"] > 0
        if speed["beside"]:
            peer = speeds[speed["beside"]]["per_second"]
            assert speed["ratio"] == pytest.approx(speed["per_second"] / peer)


def test_the_benchmark_plays_uniformly_among_legal_actions():
    masks = np.array([[True] * 4 + [False] * 2, [False] * 4 + [True] * 2] * 20_000)
    actions = ours.random_play(Rules(), len(masks), seed=0)(masks)
    assert masks[np.arange(len(masks)), actions].all()
    assert np.bincount(actions) / len(masks) == pytest.approx([1 / 8] * 4 + [1 / 4] * 2, abs=0.01)
