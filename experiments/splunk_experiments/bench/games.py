"""The workloads that time whole matches and tournaments.

Each workload is a generator, as `stopwatch.Work` describes. These take seconds to run, so their
first `next`, which is never timed, yields 0 without playing the match.
"""

import tempfile
from pathlib import Path

from splunk_env import Rules
from splunk_experiments.bench.stopwatch import Work
from splunk_experiments.matches.match import MatchResult, match

# The bot `threshold:at=N`, as a user would write it in a bot file.
_THRESHOLD_BOT_SOURCE = """
def place(view):
    totals = view.totals
    attacks = view.rules.caller == "placer" and max(totals) + 10 > view.rules.limit
    return totals.index(max(totals) if attacks else min(totals))

def call(view):
    return view.totals[view.pending] >= {at} or view.opponent_stock == 0
"""


def baseline_match(rules: Rules, games: int, seed: int) -> Work:
    """Time `threshold:at=19` against `honest`. The unit is decisions, by both bots."""
    match("honest", "honest", rules, games=2, progress=False)  # This loads the compiled code.
    yield 0
    while True:
        result = match("threshold:at=19", "honest", rules, games, seed, progress=False)
        yield _count_decisions(result)


def file_bot_match(rules: Rules, games: int, seed: int) -> Work:
    """Time a bot file against itself, including its start-up. The unit is decisions, by both."""
    yield 0
    while True:
        with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
            bot_file = Path(folder, "bot.py")
            bot_file.write_text(_THRESHOLD_BOT_SOURCE.format(at=19), encoding="utf-8")
            result = match(bot_file, bot_file, rules, games, seed, progress=False)
        yield _count_decisions(result)


def file_league(rules: Rules, thresholds: list[int], games: int, seed: int) -> Work:
    """Time a round robin of bot files that call at these `thresholds`. The unit is games.

    With few `games` for each pairing, this measures what a job and a step of a small batch cost.
    """
    from splunk_experiments.tournaments.run import tournament

    yield 0
    while True:
        with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
            files = [Path(folder, f"at{threshold}.py") for threshold in thresholds]
            for file, threshold in zip(files, thresholds, strict=True):
                file.write_text(_THRESHOLD_BOT_SOURCE.format(at=threshold), encoding="utf-8")
            result = tournament(files, rules, games, seed, progress=False)
        yield int(result.standings["games"].sum()) // 2  # Each game is listed for both its bots.


def long_tournament(rules: Rules, games: int, seed: int, workers: int) -> Work:
    """Time a round robin of six threshold bots. The unit is games.

    The time includes starting the workers and fitting the ratings.
    """
    from splunk_experiments.tournaments.run import tournament

    bots = [f"threshold:at={threshold}" for threshold in range(17, 23)]
    yield 0
    while True:
        result = tournament(bots, rules, games, seed, workers=workers, progress=False)
        yield int(result.standings["games"].sum()) // 2  # Each game is listed for both its bots.


def _count_decisions(result: MatchResult) -> int:
    """Count two decisions for each turn, less the call that a game's last turn may lack."""
    return round(result.games * (2 * result.mean_turns - 1))
