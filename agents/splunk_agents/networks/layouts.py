"""The layouts of features that agents are trained on."""

from collections.abc import Callable
from dataclasses import dataclass

from splunk_agents.networks.recall_features import recall_feature_count, recall_features
from splunk_agents.networks.table_features import feature_count, features
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, shown
from splunk_env.view import Ints, View


@dataclass(frozen=True)
class Layout:
    """Saved agents name their layout. Once released it never changes: a new one gets a new name.

    Attributes:
        features: From a view to its features `[B, F]`, and the stack at each rank `[B, S]`.
        count: F, under some rules.
    """

    view: str
    features: Callable[[View], tuple[Floats, Ints]]
    count: Callable[[Rules], int]


LAYOUTS = {
    "table-1": Layout("table", features, feature_count),
    "recall-1": Layout("recall", recall_features, recall_feature_count),
}
DEFAULT_LAYOUTS = {"table": "table-1", "recall": "recall-1"}
"""The layout that a new run trains on, by view."""


def check_layout(name: object) -> str:
    """The `name` in a stored file, which must be a layout's."""
    if isinstance(name, str) and name in LAYOUTS:
        return name
    raise InputError(f"this version does not know its features, {shown(name)}; upgrade splunk-env")
