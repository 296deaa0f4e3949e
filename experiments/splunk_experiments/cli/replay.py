import sys
from pathlib import Path

from splunk_env.records import Result
from splunk_env.render.text import printable
from splunk_env.support.errors import InputError
from splunk_experiments.analysis.replays import Replayed, replay
from splunk_experiments.cli.flags import Json
from splunk_experiments.cli.output import print_json


def command(
    file: Path, /, *, html: Path | None = None, line: int | None = None, json: Json = False
) -> int:
    """Play every record again. Exits 1 if a stated result differs from the true one.

    Args:
        file: Records, one game of JSON to a line. It may be gzipped.
        html: Also write a page that steps through one game, with its win chance.
        line: The line of the game for that page. By default it is the first.
    """
    if line is not None and html is None:
        raise InputError("--line chooses the game for a page; add --html FILE")
    games = replay(file)
    if html is not None:
        from splunk_experiments.analysis.replay_page import replay_page

        replay_page(file, html, line=line)
    wrong = [game for game in games if game.differs]
    if json:
        lines = [game.line for game in wrong]
        results = [game.result for game in games]
        print_json({"results": results, "differing_lines": lines, "page": html})
    else:
        for game in games:
            if html is None or game.line == (line or games[0].line):
                page = "" if html is None else f"; open {html} to step through it"
                print(printable(f"line {game.line}: {_summary(game)}{page}", sys.stdout.encoding))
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
