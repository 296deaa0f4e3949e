"""What a training method is: one object that tells the shared code all that differs by method.

To add a method, make a folder beside `ppo/` and `td/` with:

1. a frozen dataclass that extends `TrainSettings` with the method's own settings;
2. a class with the members of `Learner`;
3. a subclass of `Method`, of which `td/method.py` is a short example.

Then add one instance of that subclass to `METHODS` in `registry.py`. The flags and help of
`splunk train`, config files, checkpoints, scoring, resuming and `--seeds` all follow from it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from splunk_agents.networks.checkpoints import Network
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules
from splunk_experiments.training.learner import Learner
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.threads import Threads

Settings = TypeVar("Settings", bound=TrainSettings)


@dataclass(frozen=True)
class Plan(Generic[Settings]):
    """A run that is checked and ready to start. It can be pickled and sent to a worker.

    Attributes:
        settings: Every setting of the run.
        bots: The loaded bots for each of the method's `bot_settings`. A setting that names one bot
            has a tuple of one, and a setting that names none has an empty tuple.
        layout: The name of the features that the network reads, if the method has a choice.
        initial_network: The weights that the setting `init` names, if a run is yet to start.
        threads: How many threads the run may use. This changes no result, so it is not a setting.
    """

    settings: Settings
    bots: Mapping[str, tuple[Bot, ...]] = field(default_factory=dict)
    layout: str | None = None
    initial_network: Network | None = None
    threads: int = 1


class Method(ABC, Generic[Settings]):
    """A method of learning. A subclass must give `defaults`, `summary` and `learner`.

    Every method is imported whenever `splunk train` starts, so import slow libraries such as torch
    and Numba inside `learner`, not at the top of the module.

    Attributes:
        defaults: The default settings. Their `method` field is the method's name.
        summary: What the method learns and what a step is. In `--help` it follows the name.
        bot_settings: The names of the settings whose values are bots' names. Python callers may
            pass bot objects for these, and a config file may name bot files that lie beside it.
        scoring_depth: The depth at which checkpoints are scored, if the trained bot searches deeper
            than that by default. It is stated wherever a score is shown.
        memory_advice: What to tell a user whose run would not fit in memory.
        uses_threads: Whether a run gains from several threads. That needs a learner that releases
            the GIL for most of its time. Other methods always get one thread.
    """

    defaults: Settings
    summary: str
    bot_settings: tuple[str, ...] = ()
    scoring_depth: int | None = None
    memory_advice: str = "use smaller settings"
    uses_threads: bool = False

    @property
    def name(self) -> str:
        """The value of `--method` that selects this method."""
        return self.defaults.method

    @abstractmethod
    def learner(
        self, plan: Plan[Settings], steps: int, threads: Threads
    ) -> AbstractContextManager[Learner]:
        """Return a context manager that gives a new learner, and stays open while it trains.

        Args:
            plan: What to train.
            steps: How far the run has already come. If the run is being resumed, the training loop
                calls the learner's `restore` next.
            threads: The run's threads, among which the learner may share its work.
        """

    def defaults_for(self, given: Mapping[str, Any]) -> Settings:
        """Return the defaults that suit the user's `given` settings, which are not yet checked."""
        return self.defaults

    def check_settings(self, settings: Settings) -> None:
        """Raise `InputError` for settings that are valid one by one, but not together."""

    def shape_of(self, network: Network) -> dict[str, Any] | None:
        """Return the settings that give a network of this shape, for a run that starts from it.

        Return `None` if this method cannot start from such a network. Otherwise `learner` must
        start from the plan's `initial_network`, whenever there is one.
        """
        return None

    def check_can_learn(self, network: Network, rules: Rules) -> None:
        """Raise `InputError` if the shape of `network`, one of this method's, rules out `rules`."""

    def ineffective_settings(self, settings: Settings) -> dict[str, str]:
        """Name each setting that the others keep from taking effect, with the reason.

        The user is warned about those that they chose. A reason completes "... because".
        """
        return {}

    def bytes_needed(self, plan: Plan[Settings]) -> int:
        """Estimate the memory that a run takes, so that one that cannot fit is refused at once."""
        return 0

    def title(self, settings: Settings) -> str:
        """Say in a few words what is trained, for the progress display and the plot."""
        return f"{settings.rules}, by {self.name}"

    def extra_opponents(self, settings: Settings) -> list[str]:
        """Name the bots against which checkpoints are scored, besides the baselines."""
        return []

    def earliest_checkpoint(self, regular_checkpoint: int) -> int:
        """Return the lowest step for the extra checkpoints that come before a regular one."""
        return 4096

    def new_layout(self, settings: Settings, initial_network: Network | None) -> str | None:
        """Name the features with which a new run starts, if the method has a choice of them."""
        return None

    def stored_layout(self, settings: Settings, stored_name: str | None) -> str | None:
        """Check and return the layout that a run's file names. A resumed run keeps its layout."""
        return stored_name
