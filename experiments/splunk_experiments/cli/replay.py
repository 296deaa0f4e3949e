import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TextIO, cast

from splunk_env.records import Result
from splunk_env.support.errors import InputError, escaped
from splunk_experiments.analysis.replays import Replayed, each_replayed
from splunk_experiments.cli.flags import Force, Json, JudgeName
from splunk_experiments.cli.output import as_json, say


def command(
    file: Path,
    /,
    *,
    html: Path | None = None,
    line: int | None = None,
    judge: JudgeName = None,
    force: Force = False,
    json: Json = False,
) -> int:
    """Play every record again. Exits 1 if a stated result differs from the true one.

    Args:
        file: Records, one game of JSON to a line. It may be gzipped.
        html: Also write a page that steps through one game, with its win chance.
        line: The line of the game for that page. By default it is the first.
    """
    if html is None and line is not None:
        raise InputError("--line chooses the game for a page; add --html FILE")
    if html is None and judge is not None:
        raise InputError("--judge gives a page its win chances; add --html FILE")
    if html is not None:
        from splunk_agents.judges import load_judge
        from splunk_experiments.analysis.replay_page import check_page, replay_page

        check_page(html, file, force=force)
        if judge is not None:
            load_judge(judge)  # a mistyped name is refused before a long file is read
    games, wrong = 0, []
    with _held_back(sys.stderr) as err, _held_back(sys.stdout) as out:
        for games, game in enumerate(each_replayed(file), start=1):
            if json:
                out.write((", " if games > 1 else '{"results": [') + as_json(game.result))
            elif html is None or game.line == line or (line is None and games == 1):
                page = "" if html is None else f"; open {html} to step through it"
                say(escaped(f"line {game.line}: {_summary(game)}{page}"), file=out)
            if game.differs:
                wrong.append(game.line)
                say(f"{file}, line {game.line}: {_difference(game.stated, game.result)}", file=err)
        if html is not None:
            replay_page(file, html, line=line, judge=judge, force=force)
        if json:
            say(f'], "differing_lines": {wrong}, "page": {as_json(html)}}}', file=out)
        else:
            say(f"Games replayed: {games:,}. Stated results that differ: {len(wrong):,}.", file=out)
    return 1 if wrong else 0


@contextmanager
def _held_back(stream: TextIO) -> Iterator[TextIO]:
    """Keeps text, on disk if it is long, and passes it on only if all goes well."""
    with SpooledTemporaryFile(2**18, "w+", encoding="utf-8") as text:
        yield cast(TextIO, text)
        text.seek(0)
        shutil.copyfileobj(text, stream)
        stream.flush()


def _summary(game: Replayed) -> str:
    if game.result is None:
        return "unfinished"
    seat, turns = game.result.winner, game.result.turns
    if seat is None:
        return f"drawn after {turns} turns"
    how = f"by forfeit after {turns} turns" if game.forfeit else f"in {turns} turns"
    return f"{game.players[seat]!r} (seat {seat}) beats {game.players[1 - seat]!r} {how}"


def _difference(stated: Result | None, true: Result | None) -> str:
    if stated is None or true is None:
        return "a result is stated, but the game is unfinished"
    return "; ".join(
        f"{key} is stated as {value}, but is {getattr(true, key)}"
        for key, value in vars(stated).items()
        if value != getattr(true, key)
    )
