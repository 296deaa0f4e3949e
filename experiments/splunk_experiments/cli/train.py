from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from cyclopts import Parameter

import splunk_experiments
from splunk_env.support.errors import InputError
from splunk_experiments.cli.flags import Jokers, Json, Scale
from splunk_experiments.cli.output import print_json, say, with_interval
from splunk_experiments.training.methods import DEFAULTS
from splunk_experiments.training.ppo import settings as ppo
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.td import settings as td

_Shared = Annotated[float, Parameter(parse=False)]  # `Flags` has it, for both methods


def _by_method(name: str) -> Parameter:
    """Shows each method's own default for a setting that both have."""
    each = (f"{getattr(DEFAULTS[method], name):,} for {method}" for method in DEFAULTS)
    return Parameter(show_default=lambda _: ", ".join(each))


class _Typed:
    """Remembers the flags that were typed, since only those override a file or a resumed run."""

    def __new__(cls, **typed: Any) -> Self:
        flags = super().__new__(cls)
        vars(flags)["typed"] = typed
        return flags


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Flags(_Typed, TrainSettings):
    """The settings of both methods."""

    rules: str = "open"  # type: ignore[assignment]
    """A preset (open or hidden), or a TOML file of options."""
    jokers: Jokers = False
    method: str = "ppo"  # type: ignore[assignment]
    steps: Annotated[int, _by_method("steps")] = 0
    checkpoint_every: Annotated[int, _by_method("checkpoint_every")] = 0
    eval_games: Annotated[int, _by_method("eval_games")] = 0
    learning_rate: Annotated[float, _by_method("learning_rate")] = 0
    """The step size at the start."""
    final_learning_rate: Annotated[float, _by_method("final_learning_rate")] = 0
    """The step size at the end. It falls in a straight line."""


@Parameter(name="*", group="Settings of ppo")
@dataclass(frozen=True, kw_only=True)
class PpoFlags(_Typed, ppo.Recipe):
    learning_rate: _Shared = 0
    final_learning_rate: _Shared = 0
    layers: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = ppo.Recipe.layers
    pool_bots: Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)] = ()


@Parameter(name="*", group="Settings of td")
@dataclass(frozen=True, kw_only=True)
class TdFlags(_Typed, td.Recipe):
    learning_rate: _Shared = 0
    final_learning_rate: _Shared = 0


def command(
    *,
    out: Path,
    config: Path | None = None,
    resume: bool = False,
    flags: Flags | None = None,
    ppo_flags: PpoFlags | None = None,
    td_flags: TdFlags | None = None,
    seeds: Annotated[tuple[int, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    scale: Scale | None = None,
    json: Json = False,
) -> None:
    """Train by self-play, with PPO or TD learning. The run's folder is then a bot's name.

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
    typed: dict[str, Any] = {"config": config, "resume": resume}
    for group in filter(None, (flags, ppo_flags, td_flags)):
        typed |= vars(group)["typed"]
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
    say(f"Trained {result.steps:,} steps in {result.seconds:.0f} s. On fresh deals {who} scores")
    for name, score in result.scores.items():
        say(f"  {with_interval(score, result.intervals[name])} against {name}")
