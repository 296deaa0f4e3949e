"""`splunk train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from cyclopts import Parameter

from splunk_experiments.cli.shared import Json, print_json, with_interval
from splunk_experiments.training.run import train
from splunk_experiments.training.settings import Settings


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Flags(Settings):
    """The settings as flags. Only those that were typed override a file or a resumed run."""

    rules: str = "open"  # type: ignore[assignment]
    """A preset (open or hidden), or a TOML file of options."""
    jokers: bool = False
    """Add two jokers to the deck."""
    layers: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = Settings.layers
    """The widths of the hidden layers, of the policy and of the value network."""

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
    json: Json = False,
) -> None:
    """Train with MaskablePPO. The run's folder is then a bot's name.

    Args:
        out: A new folder for the run.
        config: A TOML file of settings, named as these flags are. Flags win over it.
        resume: Go on from the last checkpoint in the folder, up to --steps in all.
    """
    try:
        result = train(out, config=config, resume=resume, **vars(flags or Flags())["typed"])
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(
            f'Go on from the last checkpoint with: splunk train --resume --out "{out}"'
        )
        raise
    if json:
        print_json(result)
        return
    print(f"Trained {result.steps:,} steps in {result.seconds:.0f} s. On fresh deals {out} scores")
    for name, score in result.scores.items():
        print(f"  {with_interval(score, result.intervals[name])} against {name}")
