"""Programs written against a release keep working, and its bots keep their moves.

`record.py` wrote the expected values at the release. Never write them again to make a test pass.
"""

import json
import pickle

import pytest
from playthroughs import EVERY_WAY, playthroughs, search_values, search_weights
from surface import surface

from support import DATA

RELEASE = DATA / "release-1"


def recorded(name):
    return json.loads((RELEASE / f"{name}.json").read_text(encoding="utf-8"))


def accepts_the_same_calls(old, new):
    """Whether every old parameter keeps its place and default, and every new one is optional."""

    def positional(parameters):
        return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]

    added = [each for each in new if each not in old]
    return (
        all(each in new for each in old)
        and positional(new)[: len(positional(old))] == positional(old)
        and all(default is not None or kind.startswith("VAR") for _, kind, default in added)
    )


def test_every_released_name_parameter_and_flag_is_kept():
    released, now = recorded("surface"), surface()
    assert [name for name in released if name not in now] == []
    assert [
        name for name in released if not accepts_the_same_calls(released[name], now[name])
    ] == []


@pytest.mark.parametrize("bot", recorded("moves"))
def test_a_released_bot_keeps_its_moves(bot):
    # BLAS rounds the search's tables in another way with AVX-512, which breaks one exact tie. The
    # second file has the games in which the release itself then plays otherwise.
    usual = recorded("moves")[bot]
    assert playthroughs(bot) in (usual, usual | recorded("moves_avx512").get(bot, {}))


@pytest.mark.parametrize("rules", EVERY_WAY, ids=str)
def test_the_search_keeps_its_values(rules):
    assert search_values(rules) == pytest.approx(recorded("search_values")[str(rules)], abs=1e-10)


def test_the_search_keeps_its_weights():
    """A few of them count too seldom for the games and values above to show a small change."""
    assert search_weights() == recorded("search_weights")


def test_environments_pickled_in_mid_game_play_on():
    for pickled, action, observation in pickle.loads(
        (RELEASE / "environments.pickle").read_bytes()
    ):
        assert pickle.loads(pickled).step(action)[0].tolist() == observation
