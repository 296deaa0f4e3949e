"""TD learning as a method of `splunk train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from splunk_agents.networks.checkpoints import Network
from splunk_agents.networks.value import WIDTH, ValueNetwork
from splunk_experiments.training.learner import Learner
from splunk_experiments.training.method import Method, Plan
from splunk_experiments.training.settings import ineffective_at_update_size
from splunk_experiments.training.td.settings import TURNS_PER_ROUND, TdSettings
from splunk_experiments.training.threads import Threads


class TdMethod(Method[TdSettings]):
    """Learns the value of a position by self-play. The trained bot searches with that value."""

    defaults = TdSettings()
    summary = "trains a value network for a search to play with, and a step is one turn"
    scoring_depth = 1  # A full search would take far longer than the training does.
    memory_advice = "lower width, or use smaller rules"
    uses_threads = True

    @contextmanager
    def learner(self, plan: Plan[TdSettings], steps: int, threads: Threads) -> Iterator[Learner]:
        from splunk_experiments.training.td import learner as td  # This loads Numba.

        settings = plan.settings
        learner = td.Learner(
            settings.rules, settings.recipe, settings.seed, settings.steps, threads
        )
        if isinstance(plan.initial_network, ValueNetwork):
            learner.start_from(plan.initial_network)
        yield learner

    def shape_of(self, network: Network) -> dict[str, Any] | None:
        # All stacks share the same features, so a value network can learn any rules.
        if not isinstance(network, ValueNetwork):
            return None
        return {"width": WIDTH * len(network.subnetworks)}

    def ineffective_settings(self, settings: TdSettings) -> dict[str, str]:
        reasons = ineffective_at_update_size(settings, TURNS_PER_ROUND)
        if settings.epsilon == 1:
            reasons["td_lambda"] = "a random turn cuts the trace, and epsilon = 1 makes all random"
        return reasons

    def bytes_needed(self, plan: Plan[TdSettings]) -> int:
        from splunk_experiments.training.td import learner as td  # This loads Numba.

        return td.bytes_needed(plan.settings.recipe, plan.threads)

    def title(self, settings: TdSettings) -> str:
        return f"{settings.rules}, by TD self-play"

    def extra_opponents(self, settings: TdSettings) -> list[str]:
        return ["search"]
