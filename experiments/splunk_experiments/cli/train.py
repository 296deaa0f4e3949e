"""`splunk train`. The flags that are settings come from `train_flags.py`."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import splunk_experiments
from splunk_env.support.errors import InputError
from splunk_experiments.cli.flags import Jokers, Json, Scale, typed_flags
from splunk_experiments.cli.output import print_json, say, with_interval
from splunk_experiments.cli.train_flags import make_setting_flags
from splunk_experiments.training.run import TrainResult

SettingFlags: Any = make_setting_flags()


def command(
    *,
    out: Path,
    config: Path | None = None,
    resume: bool = False,
    settings: SettingFlags | None = None,
    jokers: Jokers = False,
    seeds: Annotated[tuple[int, ...] | None, Parameter(consume_multiple=True)] = None,
    scale: Scale | None = None,
    threads: int | None = None,
    json: Json = False,
) -> None:
    """Train an agent by self-play. The run's folder can then be used as a bot's name.

    Args:
        out: A new folder for the run's checkpoints, log and learning curve.
        config: A TOML file of settings, named like the flags but with underscores. Flags win.
        resume: Continue the run in --out from its last checkpoint, up to a total of --steps.
        seeds: Train once for each of these seeds, and plot the mean score with its interval.
        threads: How many threads a TD run uses. The result is the same with any number. By default
            it uses every available core, or with --workers its share of them.
    """
    scale = scale or Scale()
    if scale != Scale() and not seeds:
        raise InputError(
            "workers train several seeds at once; add --seeds 1 2 3, or leave them out"
        )
    if seeds == ():
        warnings.warn("--seeds lists no seeds, so a single run is trained", stacklevel=1)
    changes = typed_flags(**vars(settings or SettingFlags()), jokers=jokers or None)
    result: TrainResult
    try:
        if seeds:
            result = splunk_experiments.train_seeds(
                out, seeds, config=config, resume=resume, threads=threads, **vars(scale), **changes
            )
        else:
            result = splunk_experiments.train(
                out, config=config, resume=resume, threads=threads, **changes
            )
    except KeyboardInterrupt as interrupt:
        again = "the same command and --resume" if seeds else f'splunk train --resume --out "{out}"'
        interrupt.add_note(f"Go on from the last checkpoint with: {again}")
        raise
    if json:
        print_json(result)
    else:
        _print_summary(result, seed_count=len(seeds or ()))


def _print_summary(result: TrainResult, seed_count: int) -> None:
    agent = f"the mean of {seed_count} seeds in {result.folder}" if seed_count else result.folder
    depth = result.scored_at_depth
    how = "" if depth is None else f", playing at depth {depth},"
    trained = f"Trained {result.steps:,} steps in {result.seconds:.0f} s."
    say(f"{trained} On fresh deals {agent}{how} scores")
    for name, score in result.scores.items():
        say(f"  {with_interval(score, result.intervals[name])} against {name}")
    if depth is not None:
        run = "RUN" if seed_count else result.folder
        say(
            f"These are the scores of the bot {run}:depth={depth}. "
            f"Plain {run} searches deeper, and is usually much stronger."
        )
