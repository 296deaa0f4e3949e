"""`splunk replay`: checking a file of records, and drawing one of its games as a page."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TextIO, cast

from splunk_env.support.errors import InputError, escaped
from splunk_experiments.analysis.replays import Replayed, describe_difference, each_replayed
from splunk_experiments.cli.flags import Force, Json, JudgeName
from splunk_experiments.cli.output import as_json, say
from splunk_experiments.runs.arguments import warn_no_effect

_MAX_HELD_IN_MEMORY = 2**18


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
    """Play every record again. The exit status is 1 if a record states a wrong result.

    Args:
        file: A file of records, with one game of JSON on each line. It may be gzipped.
        html: Also write a web page that steps through one game and graphs its win chance.
        line: The line of the game that the page shows. The default is the first game.
    """
    _check_page_flags(file, html, line, judge, force)
    games = 0
    differing_lines = []
    # A damaged record may come at any line, and nothing is to be printed if one does.
    with _held_back(sys.stderr) as err, _held_back(sys.stdout) as out:
        # The JSON document is written piece by piece, so that the file may be larger than memory.
        if json:
            out.write('{"results": [')
        for game in each_replayed(file):
            games += 1
            is_chosen = games == 1 if line is None else game.line == line
            if json:
                separator = ", " if games > 1 else ""
                out.write(separator + as_json(game.result))
            elif html is None:
                say(escaped(_summary(game)), file=out)
            elif is_chosen:
                say(escaped(f"{_summary(game)}; open {html} to step through it"), file=out)
            if game.differs:
                differing_lines.append(game.line)
                difference = describe_difference(game.stated, game.result)
                say(f"{file}, line {game.line}: {difference}", file=err)

        if html is not None:
            from splunk_experiments.analysis.replay_page import replay_page

            replay_page(file, html, line=line, judge=judge, force=force)
        if json:
            say(f'], "differing_lines": {differing_lines}, "page": {as_json(html)}}}', file=out)
        else:
            differing = len(differing_lines)
            say(f"Games replayed: {games:,}. Stated results that differ: {differing:,}.", file=out)
    return 1 if differing_lines else 0


def _check_page_flags(
    file: Path, html: Path | None, line: int | None, judge: str | None, force: bool
) -> None:
    """Refuse a page that cannot be made, before a long file is read."""
    if html is None:
        if line is not None:
            raise InputError("--line chooses the game for a page; add --html FILE")
        if judge is not None:
            raise InputError("--judge gives a page its win chances; add --html FILE")
        if force:
            warn_no_effect("--force", "it lets the page be replaced, and --html was not given")
        return
    # These imports are slow, and a replay without a page does not need them.
    from splunk_agents.judges import load_judge
    from splunk_experiments.analysis.replay_page import check_page

    check_page(html, file, force=force)
    if judge is not None:
        load_judge(judge)


@contextmanager
def _held_back(stream: TextIO) -> Iterator[TextIO]:
    """Collect text, on disk if it is long, and write it to `stream` unless an error is raised."""
    with SpooledTemporaryFile(_MAX_HELD_IN_MEMORY, "w+", encoding="utf-8") as text:
        yield cast(TextIO, text)
        text.seek(0)
        shutil.copyfileobj(text, stream)
        stream.flush()


def _summary(game: Replayed) -> str:
    return f"line {game.line}: {_outcome(game)}"


def _outcome(game: Replayed) -> str:
    if game.result is None:
        return "unfinished"
    seat = game.result.winner
    turns = game.result.turns
    if seat is None:
        return f"drawn after {turns} turns"
    how = f"by forfeit after {turns} turns" if game.forfeit else f"in {turns} turns"
    return f"{game.players[seat]!r} (seat {seat}) beats {game.players[1 - seat]!r} {how}"
