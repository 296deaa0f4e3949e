"""`splunk rate`: rate a training run's checkpoints, and plot Elo over steps."""

from math import inf, nan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import splunk_experiments
from splunk_experiments.cli.flags import Jokers, Json, Scale
from splunk_experiments.cli.output import json_rows, print_json, print_table, say
from splunk_experiments.tournaments.wording import rating_of

if TYPE_CHECKING:
    import pandas as pd

_MAX_DEFAULT_WORKERS = 8  # One run's games make about this many batches.


def command(
    run: Path,
    /,
    *,
    against: Annotated[
        list[str] | None, Parameter(consume_multiple=True, negative_iterable=())
    ] = None,
    games: int | None = None,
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
        run: A folder that splunk train wrote, with or without --seeds, or a folder of such runs.
        against: More bots for every checkpoint to play. An agent with recall always plays search.
        games: How many games each pairing plays, two for each deal. By default the games go where
            they narrow the intervals, and are played on up to 8 cores unless you give --workers. A
            number also gives a full tournament report.
        rules: A preset or a TOML file of options. The default is the run's own rules.
        seed: Fixes the deals and the bots' random choices.
        out: The folder for the results. The default is ratings, inside the run's folder.
        force: Use --out even if it holds something else, and replace any tournament there.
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
        **vars(scale or _default_scale(games)),
    )
    if json:
        finite = curve.replace([inf, -inf], nan)  # JSON has no infinity, so an open end is null.
        print_json({"folder": out, "checkpoints": json_rows(finite)})
        return
    _print_curve(curve)
    if "depth" in curve:
        say(
            f"TD checkpoints played at depth {curve['depth'].max()}. By default they search deeper."
        )
    if (curve["bound"] != "").any():
        say("A rating with >, < or ? is only a bound, because one side of a gap took no point.")
    say(f"The plot is {out / 'elo.png'}")


def _default_scale(games: int | None) -> Scale:
    if games is not None:
        return Scale()
    import loky

    return Scale(workers=min(loky.cpu_count(), _MAX_DEFAULT_WORKERS))


def _print_curve(curve: "pd.DataFrame") -> None:
    score_columns = [column for column in curve.columns if column.startswith("score/")]
    opponents = [">" + column.removeprefix("score/") for column in score_columns]
    run_column = ["run"] if "run" in curve else []
    rows = []
    for row in curve.to_dict("records"):
        scores = [f"{row[column]:.3f}" for column in score_columns]
        run = [row[column] for column in run_column]
        rows.append([*run, f"{row['steps']:,}", *rating_of(row), *scores])
    print_table([*run_column, ">steps", ">Elo", ">95% interval", *opponents], rows)
