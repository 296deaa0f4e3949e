"""`splunk dataset`: records as NumPy arrays."""

from pathlib import Path

import splunk_experiments
from splunk_experiments.cli.flags import Force, Json
from splunk_experiments.cli.output import print_json, say


def command(
    records: Path,
    /,
    *,
    out: Path,
    view: str = "table",
    backend: str = "numba",
    force: Force = False,
    json: Json = False,
) -> None:
    """Turn records into arrays with a row for each decision, in a file that numpy.load reads.

    Args:
        records: A file of records, such as `splunk match --records` writes.
        out: The .npz file to write.
        view: What the observations show: table or recall.
        backend: The engine that replays the games: numba or numpy. The result is the same.
    """
    data = splunk_experiments.dataset(records, out, view, backend=backend, force=force)
    games = len(data.finished)
    unfinished = games - int(data.finished.sum())
    if json:
        print_json({"out": out, "games": games, "unfinished": unfinished, "decisions": len(data)})
        return
    say(f"Wrote {len(data):,} decisions of {games:,} games to {out}")
    if unfinished:
        say(
            f"Unfinished games: {unfinished:,}. Their `outcome` is 0, as for a draw, so use the "
            "array `finished` to tell them apart."
        )
