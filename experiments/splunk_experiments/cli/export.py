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
        bots: One bot, for its games, or two, for their pairing. By default, every game.
        records: The file to write.
        deal: Only the deal of this number, from both seats.
    """
    games = splunk_experiments.export_games(folder, records, bots, deal=deal, force=force)
    if json:
        print_json({"records": records, "games": games})
    else:
        say(f"Wrote {games:,} games to {records}")
