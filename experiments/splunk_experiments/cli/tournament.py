"""`splunk tournament`: rate many bots, in a round robin, a gauntlet or Swiss rounds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import splunk_experiments
from splunk_experiments.cli.flags import BotLimits, Jokers, Json, Scale
from splunk_experiments.cli.output import json_rows, print_json, print_table, say
from splunk_experiments.tournaments.wording import memory_of, rating_of, schedule_of, score_of

if TYPE_CHECKING:  # It imports pandas, which --help does not need.
    from splunk_experiments.tournaments.results import TournamentResult

_CYCLES_SHOWN = 10


def command(
    *bots: str,
    out: Path,
    games: int | None = None,
    swiss: int | None = None,
    rules: str | None = None,
    jokers: Jokers = False,
    seed: int | None = None,
    gauntlet: Annotated[list[str] | None, Parameter(negative_iterable=())] = None,
    anchor: str | None = None,
    view: str | None = None,
    config: Path | None = None,
    resume: bool = False,
    feedback: bool = False,
    scale: Scale | None = None,
    limits: BotLimits | None = None,
    json: Json = False,
) -> None:
    """Play a round robin or Swiss rounds among many bots, rate them, and write a report.

    Args:
        bots: Bots' names, and folders of bots or training runs. Or one TOML file of settings.
        out: A new folder for the results and the report.
        games: How many games each pairing plays, two for each deal. The default is 1,000.
        swiss: Play this many Swiss rounds in place of a round robin. Each round pairs bots of
            similar rating that have not met. Use it for a large field.
        rules: A preset (open, the default, or hidden), or a TOML file of options.
        seed: Fixes the deals and the bots' random choices. The default is 0.
        gauntlet: A bot that meets all the others, who then do not meet each other. Repeat the flag
            for several such bots.
        anchor: The bot that is rated 0. Without one, the mean rating is 0.
        view: With table, only bots that use the table view and keep no notes are admitted.
        config: A TOML file that sets any of bots, gauntlet, games, swiss, rules, jokers, seed,
            anchor, view, move_time, memory and start_time. Flags override it.
        resume: Continue the tournament in --out, and play only the games that it lacks. Settings
            that you leave out stay as they were.
        feedback: Also write feedback/ in --out, with a page for each entrant that says how it
            could play better. With --resume, this works on a finished tournament too.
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
            feedback=feedback,
            swiss=swiss,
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
        _print_as_json(result)
    else:
        _print_standings(result)
        _print_remarks(result)
        say(f"The report is {out / 'report.html'}")
        if feedback:
            say(f"Each entrant's page is listed in {out / 'feedback' / 'index.csv'}")


def _print_as_json(result: "TournamentResult") -> None:
    print_json(
        {
            "folder": result.folder,
            "rules": result.rules,
            "seed": result.seed,
            "games": result.games,
            "swiss": result.swiss,
            "anchor": result.anchor,
            "standings": json_rows(result.standings),
            "pairings": json_rows(result.pairings),
            "forfeits": json_rows(result.forfeits),
            "cycles": result.cycles,
            "caveat": result.caveat,
            "left_out": result.left_out,
        }
    )


def _print_standings(result: "TournamentResult") -> None:
    say(f"{schedule_of(result.games, result.swiss)} on {result.rules}")
    rows = [
        (
            str(row["rank"]),
            row["bot"],
            *rating_of(row),
            score_of(row),
            f"{row['forfeits']:,}",
            memory_of(row),
        )
        for row in result.standings.to_dict("records")
    ]
    print_table([">#", "bot", ">Elo", ">95% interval", ">score", ">forfeits", "view"], rows)


def _print_remarks(result: "TournamentResult") -> None:
    if result.swiss:
        say("Strong bots met strong opponents, so compare the ratings and not the scores.")
    if result.caveat:
        say(result.caveat)
    for cycle in result.cycles[:_CYCLES_SHOWN]:
        say("A significant cycle:", " beats ".join([*cycle, cycle[0]]))
    commonest_forfeits = result.forfeits.drop_duplicates("bot")
    for case in commonest_forfeits.to_dict("records"):
        say(f"{case['bot']} forfeited {case['games']:,}: {case['reason']}")
    if result.left_out:
        say(f"Files and folders not entered: {len(result.left_out):,}. The report names them.")
