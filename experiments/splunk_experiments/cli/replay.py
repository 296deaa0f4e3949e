"""`splunk replay`."""

import sys
from pathlib import Path

from splunk_env.records import Result
from splunk_experiments.cli.shared import Json, print_json
from splunk_experiments.replays import Replayed, replay


def command(file: Path, /, *, json: Json = False) -> int:
    """Play every record again. Exits 1 if a stated result differs from the true one.

    Args:
        file: Records, one game of JSON to a line.
    """
    games = replay(file)
    wrong = [game for game in games if game.differs]
    if json:
        lines = [game.line for game in wrong]
        print_json({"results": [game.result for game in games], "differing_lines": lines})
    else:
        for game in games:
            print(f"line {game.line}: {_summary(game)}")
        print(f"Games replayed: {len(games):,}. Stated results that differ: {len(wrong):,}.")
    for game in wrong:
        print(f"{file}, line {game.line}: {_difference(game.stated, game.result)}", file=sys.stderr)
    return 1 if wrong else 0


def _summary(game: Replayed) -> str:
    if game.result is None:
        return "unfinished"
    seat, turns = game.result.winner, game.result.turns
    if seat is None:
        return f"drawn after {turns} turns"
    return f"{game.players[seat]!r} (seat {seat}) beats {game.players[1 - seat]!r} in {turns} turns"


def _difference(stated: Result | None, true: Result | None) -> str:
    if stated is None or true is None:
        return "a result is stated, but the game is unfinished"
    return "; ".join(
        f"{key} is stated as {value}, but is {getattr(true, key)}"
        for key, value in vars(stated).items()
        if value != getattr(true, key)
    )
