"""The layouts of features that agents are trained on."""

from collections.abc import Callable
from dataclasses import dataclass

from splunk_agents.networks.recall_features import recall_feature_count, recall_features
from splunk_agents.networks.table_features import feature_count, features
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.view import Ints, View


@dataclass(frozen=True)
class Layout:
    """Saved agents name their layout. Once released it never changes: a new one gets a new name.

    Attributes:
        features: From a view to its features `[B, F]`, and the stack at each rank `[B, S]`.
        count: F, under some rules.
    """

    name: str
    features: Callable[[View], tuple[Floats, Ints]]
    count: Callable[[Rules], int]


LAYOUTS = {
    "table": Layout("table-1", features, feature_count),
    "recall": Layout("recall-1", recall_features, recall_feature_count),
}
"""The layout for each view."""
