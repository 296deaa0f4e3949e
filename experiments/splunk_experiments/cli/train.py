from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from cyclopts import Parameter

import splunk_experiments
from splunk_env.support.errors import InputError
from splunk_experiments.cli.flags import Jokers, Json, Scale
from splunk_experiments.cli.output import print_json, with_interval
from splunk_experiments.training.settings import Settings


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Flags(Settings):
    """The settings as flags. Only those that were typed override a file or a resumed run."""

    rules: str = "open"  # type: ignore[assignment]
    """A preset (open or hidden), or a TOML file of options."""
    jokers: Jokers = False
    layers: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = Settings.layers
    """The widths of the hidden layers, of the policy and of the value network."""
    pool_bots: Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)] = ()
    """Fixed bots that join the snapshots as opponents."""

    def __new__(cls, **typed: Any) -> Self:
        flags = super().__new__(cls)
        vars(flags)["typed"] = typed
        return flags


def command(
    *,
    out: Path,
    config: Path | None = None,
    resume: bool = False,
    flags: Flags | None = None,
    seeds: Annotated[tuple[int, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    scale: Scale | None = None,
    json: Json = False,
) -> None:
    """Train with MaskablePPO. The run's folder is then a bot's name.

    Args:
        out: A new folder for the run.
        config: A TOML file of settings, named as these flags are. Flags win over it.
        resume: Go on from the last checkpoint in the folder, up to --steps in all.
        seeds: Train once for each of these seeds, and plot the mean with its interval.
    """
    if scale and scale != Scale() and not seeds:
        raise InputError(
            "workers train several seeds at once; add --seeds 1 2 3, or leave them out"
        )
    typed = {"config": config, "resume": resume, **vars(flags or Flags())["typed"]}
    try:
        result = (
            splunk_experiments.train_seeds(out, seeds, **vars(scale or Scale()), **typed)
            if seeds
            else splunk_experiments.train(out, **typed)
        )
    except KeyboardInterrupt as interrupt:
        again = "the same command and --resume" if seeds else f'splunk train --resume --out "{out}"'
        interrupt.add_note(f"Go on from the last checkpoint with: {again}")
        raise
    if json:
        print_json(result)
        return
    who = f"the mean of {len(seeds)} seeds in {out}" if seeds else out
    print(f"Trained {result.steps:,} steps in {result.seconds:.0f} s. On fresh deals {who} scores")
    for name, score in result.scores.items():
        print(f"  {with_interval(score, result.intervals[name])} against {name}")
