from pathlib import Path

import splunk_experiments
from splunk_experiments.cli.flags import Jokers, Json, Scale
from splunk_experiments.cli.output import json_rows, print_json, print_table


def command(
    run: Path,
    /,
    *,
    games: int = 1000,
    rules: str | None = None,
    jokers: Jokers = False,
    seed: int = 0,
    out: Path | None = None,
    scale: Scale | None = None,
    json: Json = False,
) -> None:
    """Rate every checkpoint of a training run against the baselines, with honest at 0.

    Args:
        run: A folder that splunk train wrote.
        games: How many games each checkpoint plays against each baseline.
        rules: A preset or a TOML file of options. By default, the run's own.
        seed: Fixes the deals and all other chance.
        out: The folder for the results. By default, ratings in the run's.
    """
    out = out or run / "ratings"
    curve = splunk_experiments.rate_checkpoints(
        run, rules, games, seed, out=out, jokers=jokers, **vars(scale or Scale())
    )
    if json:
        print_json({"folder": out, "checkpoints": json_rows(curve)})
        return
    rows = [
        (f"{row['steps']:,}", f"{row['elo']:.0f}", f"{row['low']:.0f} to {row['high']:.0f}")
        for row in curve.to_dict("records")
    ]
    print_table([">steps", ">Elo", ">95% interval"], rows)
    print(f"The plot is {out / 'elo.png'}")
