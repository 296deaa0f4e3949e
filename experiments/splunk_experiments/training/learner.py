"""What the run loop asks of a method of learning."""

from typing import Protocol

from splunk_agents.networks.checkpoints import Network
from splunk_agents.networks.tensors import Tensors
from splunk_env.support.errors import InputError


class Diverged(InputError):
    """The weights are no longer usable numbers."""


class Learner(Protocol):
    """A network in training, with everything that a run must save in order to go on."""

    @property
    def steps(self) -> int:
        """How many steps have been learned from."""

    def learn_until(self, steps: int) -> dict[str, float]:
        """Learn to the first whole round at or past `steps`, and give statistics for the log.

        How the steps are divided among calls changes nothing. Raises `Diverged`.
        """

    def network(self) -> Network:
        """A copy of the network as it stands."""

    def state(self) -> Tensors:
        """The arrays that `restore` needs."""

    def restore(self, state: Tensors) -> None:
        """Go on from `state`."""
