"""`splunk play`: a game in the terminal against a bot."""

import sys
from json import loads
from pathlib import Path

from splunk_experiments.cli.flags import Force, GameFlags, Jokers, Json, JudgeName
from splunk_experiments.cli.output import print_json
from splunk_experiments.terminal.play import DEFAULT_RECORDS, play


def command(
    bot: str | None = None,
    /,
    *,
    level: str | None = None,
    rules: str = "open",
    jokers: Jokers = False,
    seed: int | None = None,
    seat: int | None = None,
    records: Path = DEFAULT_RECORDS,
    judge: JudgeName = None,
    no_review: bool = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Play one game against a bot. The game is saved, and your mistakes are reviewed.

    Args:
        bot: The opponent: a built-in bot's name, a run's folder or a .py file.
        level: An opponent by strength, in place of a bot: easy (the default), medium, hard,
            expert or master.
        rules: A preset's name, such as open or hidden, or a TOML file of options.
        seed: Fixes the deal, the seats and the bot's randomness. Without one, every game is new.
        seat: Your seat: 0 to place first, or 1. Without one, it is drawn by lot.
        records: The file of records that the game is added to.
        no_review: Skip the review after the game.
    """
    played = play(
        bot,
        GameFlags(rules=rules, jokers=jokers).chosen_rules(),
        level=level,
        seed=seed,
        seat=seat,
        records=records,
        review=not no_review,
        out=sys.stderr if json else sys.stdout,  # With --json, stdout holds only the document.
        force=force,
        judge=judge,
    )
    if json:
        print_json(vars(played) | {"record": loads(played.record.to_json())})
