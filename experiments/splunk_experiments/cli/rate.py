from math import inf, nan
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import splunk_experiments
from splunk_experiments.cli.flags import Jokers, Json, Scale
from splunk_experiments.cli.output import json_rows, print_json, print_table, say
from splunk_experiments.tournaments.wording import rating_of


def command(
    run: Path,
    /,
    *,
    against: Annotated[
        list[str] | None, Parameter(consume_multiple=True, negative_iterable=())
    ] = None,
    games: int = 1000,
    rules: str | None = None,
    jokers: Jokers = False,
    seed: int = 0,
    out: Path | None = None,
    force: bool = False,
    scale: Scale | None = None,
    json: Json = False,
) -> None:
    """Rate a run's checkpoints against their neighbours and the baselines, with honest at 0.

    Args:
        run: A folder that splunk train wrote.
        against: More bots for every checkpoint to play.
        games: How many games each pairing plays.
        rules: A preset or a TOML file of options. By default, the run's own.
        seed: Fixes the deals and all other chance.
        out: The folder for the results. By default, ratings in the run's.
        force: Use that folder even if it holds something else, and replace any tournament there.
    """
    out = out or run / "ratings"
    curve = splunk_experiments.rate_checkpoints(
        run,
        rules,
        games,
        seed,
        against=against or (),
        out=out,
        force=force,
        jokers=jokers,
        **vars(scale or Scale()),
    )
    if json:
        print_json({"folder": out, "checkpoints": json_rows(curve.replace([inf, -inf], nan))})
        return
    scores = [column for column in curve.columns if column.startswith("score/")]
    rows = [
        (f"{row['steps']:,}", *rating_of(row), *(f"{row[column]:.3f}" for column in scores))
        for row in curve.to_dict("records")
    ]
    opponents = [">" + column.removeprefix("score/") for column in scores]
    print_table([">steps", ">Elo", ">95% interval", *opponents], rows)
    if (curve["bound"] != "").any():
        say("A rating with >, < or ? lies beyond a gap in which one side took no point.")
    say(f"The plot is {out / 'elo.png'}")
