"""The named layouts of features that a policy network can be trained on.

A saved agent names its layout, and its weights mean nothing with any other. So a layout that has
been released never changes. Different features get a new name.
"""

from collections.abc import Callable
from dataclasses import dataclass

from splunk_agents.networks.moves_features import add_moves, moves_feature_count
from splunk_agents.networks.recall_features import recall_feature_count, recall_features
from splunk_agents.networks.table_features import feature_count, features
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, shown
from splunk_env.view import Ints, View


@dataclass(frozen=True)
class Layout:
    """One way to turn a view into the inputs of a network.

    Attributes:
        view: The view that it needs: `"table"`, `"recall"` or `"moves"`.
        features: Takes B games, and returns their features `[B, F]` and the order in which those
            list the stacks, `[B, S]`.
        count: Returns F, the number of features under the given rules.
        add_moves: Only the moves view has this. A `View` holds no moves, so `features` gives just
            the table's part. This takes both of its results, the view's observations and the
            rules, and returns all F features.
    """

    view: str
    features: Callable[[View], tuple[Floats, Ints]]
    count: Callable[[Rules], int]
    add_moves: Callable[[Floats, Ints, Floats, Rules], Floats] | None = None


LAYOUTS = {
    "table-1": Layout("table", features, feature_count),
    "recall-1": Layout("recall", recall_features, recall_feature_count),
    "moves-1": Layout("moves", features, moves_feature_count, add_moves),
}
DEFAULT_LAYOUTS = {"table": "table-1", "recall": "recall-1", "moves": "moves-1"}
"""The layout that a new run trains on, for each view."""


def check_layout(name: object) -> str:
    """Return `name`, which was read from a stored file, if it is the name of a layout."""
    if isinstance(name, str) and name in LAYOUTS:
        return name
    raise InputError(f"this version does not know its features, {shown(name)}; upgrade splunk-env")
