from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import splunk_experiments
from splunk_experiments.cli.flags import BotLimits, Jokers, Json, Scale
from splunk_experiments.cli.output import json_rows, print_json, print_table, say
from splunk_experiments.tournaments.wording import memory_of, rating_of


def command(
    *bots: str,
    out: Path,
    games: int | None = None,
    rules: str | None = None,
    jokers: Jokers = False,
    seed: int | None = None,
    gauntlet: Annotated[list[str] | None, Parameter(negative_iterable=())] = None,
    anchor: str | None = None,
    view: str | None = None,
    config: Path | None = None,
    resume: bool = False,
    scale: Scale | None = None,
    limits: BotLimits | None = None,
    json: Json = False,
) -> None:
    """Play every pairing on the same deals from both seats, rate the bots, and write a report.

    Args:
        bots: Bots' names and folders of bots or runs, or one TOML file of settings.
        out: A new folder for the results and the report.
        games: How many games each pairing plays, two for each deal (1,000).
        rules: A preset (open, the default, or hidden), or a TOML file of options.
        seed: Fixes the deals and all other chance (0).
        gauntlet: A bot that meets all the others, who then do not meet each other. Repeatable.
        anchor: The bot that is rated 0. Without one, the mean is.
        view: With table, only bots that use the table view and keep no notes are admitted.
        config: A TOML file of settings, named as these flags are. Flags win over it.
        resume: Play only the games that the folder lacks. Settings left out stay as they were.
    """
    try:
        result = splunk_experiments.tournament(
            bots or None,
            rules,
            games,
            seed,
            out=out,
            config=config,
            resume=resume,
            gauntlet=gauntlet,
            anchor=anchor,
            view=view,
            jokers=jokers or None,
            **vars(scale or Scale()),
            **(limits or BotLimits()).typed(),
        )
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("Finished jobs are kept. Give the same command with --resume to go on.")
        raise
    if json:
        about = {key: vars(result)[key] for key in ("folder", "rules", "seed", "games", "anchor")}
        rows = {key: json_rows(vars(result)[key]) for key in ("standings", "pairings", "forfeits")}
        remarks = {key: vars(result)[key] for key in ("cycles", "caveat", "left_out")}
        print_json(about | rows | remarks)
        return
    say(f"{result.games:,} games to a pairing on {result.rules}")
    standings = [
        (
            str(bot["rank"]),
            bot["bot"],
            *rating_of(bot),
            f"{bot['score']:.3f}",
            f"{bot['forfeits']:,}",
            memory_of(bot),
        )
        for bot in result.standings.to_dict("records")
    ]
    print_table([">#", "bot", ">Elo", ">95% interval", ">score", ">forfeits", "view"], standings)
    if result.caveat:
        say(result.caveat)
    for cycle in result.cycles[:10]:
        say("A significant cycle:", " beats ".join([*cycle, cycle[0]]))
    for case in result.forfeits.drop_duplicates("bot").to_dict("records"):
        say(f"{case['bot']} forfeited {case['games']:,}: {case['reason']}")
    if result.left_out:
        say(f"Files and folders not entered: {len(result.left_out):,}. The report names them.")
    say(f"The report is {Path(result.folder or '', 'report.html')}")
