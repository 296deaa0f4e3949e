"""The two methods of learning: which settings each has, and how it starts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

from splunk_env.bots.protocol import Bot
from splunk_env.support.checks import checks_of
from splunk_env.support.errors import InputError
from splunk_env.support.ram import check_fits
from splunk_env.support.text import PathLike
from splunk_env.support.toml import read_settings
from splunk_experiments.training.learner import Learner
from splunk_experiments.training.ppo.settings import RECALL_DEFAULTS, PpoSettings
from splunk_experiments.training.settings import Count, Games, Method, TrainSettings
from splunk_experiments.training.td.settings import DEFAULT_TURNS, Recipe


@dataclass(frozen=True, kw_only=True)
class TdSettings(Recipe, TrainSettings):
    """Every setting of a TD run."""

    method: Method = "td"
    steps: Count = DEFAULT_TURNS
    checkpoint_every: Count = 1_000_000
    eval_games: Games = 60  # its games are long, and its opponents search

    @property
    def recipe(self) -> Recipe:
        """The settings of the learning itself."""
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})


Settings = PpoSettings | TdSettings

DEFAULTS: dict[str, Settings] = {"ppo": PpoSettings(), "td": TdSettings()}


def chosen_settings(
    config: PathLike | None, changes: Mapping[str, Any], begun: Settings | None = None
) -> Settings:
    """The defaults for the method and the view, or the settings of a run that has `begun`, changed
    by the file `config` and then by `changes`."""
    method = chosen_method(config, changes) or (begun.method if begun else "ppo")
    if begun and begun.method != method:
        raise InputError(
            f"cannot resume: the run has method = {begun.method}, not {method}; "
            "leave that out, or start a new run"
        )
    if config is not None:
        read_settings(config, lambda keys: _refuse_foreign(keys, method), TrainSettings.FORMAT)
    _refuse_foreign(changes, method)
    defaults = RECALL_DEFAULTS if _chosen("view", config, changes) == "recall" else DEFAULTS[method]
    return (begun or defaults).overridden(config, changes)


def chosen_method(config: PathLike | None, changes: Mapping[str, Any]) -> str | None:
    """The method that `changes` or else the file `config` names, if either does."""
    return _chosen("method", config, changes)


def _chosen(name: str, config: PathLike | None, changes: Mapping[str, Any]) -> str | None:
    """The value given for a setting on which the defaults of others depend."""

    def checked(keys: Mapping[str, Any]) -> str | None:
        return checks_of(PpoSettings)[name](name, keys[name]) if name in keys else None

    in_file = None if config is None else read_settings(config, checked, TrainSettings.FORMAT)
    return checked(changes) or in_file


def _refuse_foreign(keys: Mapping[str, Any], method: str) -> None:
    for other, defaults in DEFAULTS.items():
        for name in keys:
            if name in vars(defaults) and name not in vars(DEFAULTS[method]):
                raise InputError(
                    f"{name} is a setting of the method {other}, not of {method}; "
                    f"leave it out, or train with --method {other}"
                )


@dataclass(frozen=True)
class Plan:
    """What a run trains: checked, with its opponents loaded, and fit to be sent to a worker.

    Attributes:
        layout: The features of a PPO run, which keeps those that it began with.
    """

    settings: Settings
    layout: str | None = None
    opponent: Bot | None = None
    pool_bots: tuple[Bot, ...] = ()

    @property
    def title(self) -> str:
        """What is trained, in a few words."""
        settings = self.settings
        if isinstance(settings, TdSettings):
            return f"{settings.rules}, by TD self-play"
        how = f"against {settings.opponent}" if self.opponent else "by self-play"
        return f"{settings.rules}{', with recall' * (settings.view == 'recall')}, {how}"

    def check_memory(self, runs: int = 1) -> None:
        """Refuse to start if so many `runs` at once cannot fit."""
        settings = self.settings
        if isinstance(settings, TdSettings):
            from splunk_experiments.training.td.learner import bytes_needed  # loads Numba

            size = bytes_needed(settings.rules, settings.recipe)
            fix = "lower width, or use smaller rules"
        else:
            size = settings.bytes_needed(str(self.layout))
            fix = "lower num_envs, rollout_steps or layers"
        check_fits("this training run", size, fix)
        check_fits(f"{runs} such runs at once", runs * size, "use fewer workers")

    @contextmanager
    def learner(self, steps: int) -> Iterator[Learner]:
        """A new learner, for a run that has come as far as `steps`."""
        settings = self.settings
        if isinstance(settings, TdSettings):
            from splunk_experiments.training.td import learner as td

            yield td.Learner(settings.rules, settings.recipe, settings.seed, settings.steps)
        else:
            from splunk_experiments.training.ppo import learner as ppo  # loads torch

            with ppo.borrowed_globals():
                yield ppo.Learner(
                    settings, self.opponent, steps, self.pool_bots, layout=self.layout
                )
