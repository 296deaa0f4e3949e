import json as json_text
import sys
from pathlib import Path

from splunk_experiments.cli.flags import Force, GameFlags, Jokers, Json, JudgeName
from splunk_experiments.cli.output import print_json
from splunk_experiments.terminal.play import RECORDS, play


def command(
    bot: str | None = None,
    /,
    *,
    level: str | None = None,
    rules: str = "open",
    jokers: Jokers = False,
    seed: int | None = None,
    seat: int | None = None,
    records: Path = RECORDS,
    judge: JudgeName = None,
    no_review: bool = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Play one game against a bot. It is saved, and your mistakes are reviewed.

    Args:
        bot: Any bot: a built-in, a run's folder or a .py file.
        level: In place of a bot: easy (the default), medium, hard, expert or master.
        rules: A preset (open or hidden), or a TOML file of options.
        seed: Fixes the deal and all other chance. Without one, every game is new.
        seat: 0 to place first, or 1. Without one, it is drawn by lot.
        records: The file that the game is added to.
        no_review: Leave out the review.
    """
    played = play(
        bot,
        GameFlags(rules=rules, jokers=jokers).chosen_rules(),
        level=level,
        seed=seed,
        seat=seat,
        records=records,
        review=not no_review,
        out=sys.stderr if json else sys.stdout,
        force=force,
        judge=judge,
    )
    if json:
        print_json(vars(played) | {"record": json_text.loads(played.record.to_json())})
