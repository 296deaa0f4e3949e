"""The interface between the training loop and a network in training."""

from typing import Protocol

from splunk_agents.networks.checkpoints import Network
from splunk_agents.networks.tensors import Tensors
from splunk_env.support.errors import InputError

MAX_WAITING_CHECKPOINTS = 8
"""With several threads, a run holds at most this many copies of its learner that await scoring."""


class Diverged(InputError):
    """Training has made the weights infinite, NaN or too large to store."""


class Learner(Protocol):
    """A network in training, together with everything that a run must save in order to resume."""

    @property
    def steps(self) -> int:
        """How many steps have been learned from, counting from the start of the run."""

    def learn_until(self, steps: int) -> dict[str, float]:
        """Learn until `self.steps` has reached `steps`, and return statistics for the log.

        A learner plays many steps between updates, so it may stop a little past `steps`. The
        result must not depend on how the steps are divided among calls.

        Raises:
            Diverged: The weights have become unusable.
        """

    def network(self) -> Network:
        """Return a copy of the current network, to be scored and saved as a checkpoint."""

    def state(self) -> Tensors:
        """Return the arrays that `restore` needs, such as the weights and the optimiser's state.

        If the method `uses_threads`, they must be copies, as they are saved while learning goes on.
        """

    def restore(self, state: Tensors) -> None:
        """Load what `state` returned into this learner, which has not learned anything yet."""
