"""`splunk export`: write games of a tournament as records."""

from pathlib import Path

import splunk_experiments
from splunk_experiments.cli.flags import Force, Json
from splunk_experiments.cli.output import print_json, say


def command(
    folder: Path,
    /,
    *bots: str,
    records: Path,
    deal: int | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write games of a tournament as records, which splunk replay reads.

    Args:
        folder: A folder that splunk tournament wrote.
        bots: One bot, for its games, or two bots, for their games against each other. By default
            every game is written.
        records: The file to write. Earlier records in it are replaced.
        deal: Write only the deal with this number, from both seats. Deals are numbered from 0,
            and the numbers run on through the rounds of a Swiss tournament.
    """
    games = splunk_experiments.export_games(folder, records, bots, deal=deal, force=force)
    if json:
        print_json({"records": records, "games": games})
    else:
        say(f"Wrote {games:,} games to {records}")
