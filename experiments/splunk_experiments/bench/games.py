"""Whole matches and tournaments."""

import tempfile
from pathlib import Path

from splunk_env import Rules
from splunk_experiments.bench.stopwatch import Work
from splunk_experiments.matches.match import MatchResult, match

_PLAIN_BOT = """
def place(view):
    totals = view.totals
    attacks = view.rules.caller == "placer" and max(totals) + 10 > view.rules.limit
    return totals.index(max(totals) if attacks else min(totals))

def call(view):
    return view.totals[view.pending] >= 19 or view.opponent_stock == 0
"""


def baseline_match(rules: Rules, games: int, seed: int) -> Work:
    """`threshold:at=19` against `honest`, in the decisions of both."""
    match("honest", "honest", rules, 2, progress=False)
    yield 0
    while True:
        yield _decisions(match("threshold:at=19", "honest", rules, games, seed, progress=False))


def file_bot_match(rules: Rules, games: int, seed: int) -> Work:
    """The same threshold as two plain functions in a file, against itself, start-up included."""
    yield 0
    while True:
        with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
            file = Path(folder, "bot.py")
            file.write_text(_PLAIN_BOT, encoding="utf-8")
            result = match(file, file, rules, games, seed, progress=False)
        yield _decisions(result)


def long_tournament(rules: Rules, games: int, seed: int, workers: int) -> Work:
    """Six thresholds, in games, with the start of the workers and the ratings included."""
    from splunk_experiments.tournaments.run import tournament

    bots = [f"threshold:at={at}" for at in range(17, 23)]
    yield 0
    while True:
        result = tournament(bots, rules, games, seed, workers=workers, progress=False)
        yield int(result.standings["games"].sum()) // 2


def _decisions(result: MatchResult) -> int:
    """Two to a turn, less the call that a game's last turn may lack."""
    return round(result.games * (2 * result.mean_turns - 1))
