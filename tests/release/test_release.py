"""Programs written against a release keep working, and its bots keep their moves.

`record.py` wrote the expected values at the release. Never write them again to make a test pass.
"""

import gzip
import json
import pickle

import pytest
from playthroughs import (
    EVERY_WAY,
    PRESETS,
    TD_RULES,
    fingerprints,
    judge_values,
    playthroughs,
    search_values,
    search_weights,
    td_values,
)
from surface import surface

from support import DATA

FIRST, SECOND = DATA / "release-1", DATA / "release-2"


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


MOVES = recorded(FIRST, "moves") | recorded(SECOND, "moves")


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


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda release: release.name)
def test_every_released_name_parameter_and_flag_is_kept(release):
    released, now = recorded(release, "surface"), surface()
    assert [name for name in released if name not in now] == []
    assert [
        name for name in released if not accepts_the_same_calls(released[name], now[name])
    ] == []


@pytest.mark.parametrize("bot", MOVES)
def test_a_released_bot_keeps_its_moves(bot):
    # BLAS rounds the search's tables in another way with AVX-512, which breaks one exact tie. The
    # second file has the games in which the release itself then plays otherwise.
    usual = MOVES[bot]
    assert playthroughs(bot) in (usual, usual | recorded(FIRST, "moves_avx512").get(bot, {}))


def test_the_released_bots_keep_their_fingerprints():
    released, now = recorded(SECOND, "fingerprints"), fingerprints()
    assert {bot: now[bot] for bot in released} == released


@pytest.mark.parametrize("rules", EVERY_WAY, ids=str)
def test_the_search_keeps_its_values(rules):
    released = recorded(FIRST, "search_values")[str(rules)]
    assert search_values(rules) == pytest.approx(released, abs=1e-10)


def test_the_search_keeps_its_weights():
    """A few of them count too seldom for the games and values above to show a small change."""
    assert search_weights() == recorded(FIRST, "search_weights")


@pytest.mark.parametrize("rules", TD_RULES, ids=str)
def test_td_keeps_its_values(rules):
    released = recorded(SECOND, "td_values")[str(rules)]
    assert td_values(rules) == pytest.approx(released, abs=1e-10)


@pytest.mark.parametrize("rules", PRESETS, ids=str)
def test_the_td_judge_keeps_its_values(rules):
    released = recorded(SECOND, "judge_values")[str(rules)]
    assert judge_values(rules) == pytest.approx(released, abs=1e-10)


def test_environments_pickled_in_mid_game_play_on():
    first = pickle.loads((FIRST / "environments.pickle").read_bytes())
    second = pickle.loads(gzip.decompress((SECOND / "environments.pickle.gz").read_bytes()))
    for pickled, action, observation in first + second:
        assert pickle.loads(pickled).step(action)[0].tolist() == observation
