"""An exact best response as a bot, and the file that holds it.

The file is saved as the only checkpoint in a folder. So that folder's path names the bot, just as
the path of a training run does.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.checkpoints import EXACT_RESPONSE_LAYOUT
from splunk_agents.networks.tensors import load_tensors, save_tensors
from splunk_agents.perfect.bot import Perfect
from splunk_env.bots.protocol import Actions, digest
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes
from splunk_env.support.errors import InputError, located
from splunk_env.view import View, recall_of

if TYPE_CHECKING:
    from splunk_agents.perfect.index import PositionIndex

FORMAT = 1

_KEY_BYTES = 16
_IF_DAMAGED = "compute it again with `splunk exploit --exact`"


@dataclass(frozen=True, eq=False)
class ResponseBot:
    """Plays the best response to one particular bot, from a table of its moves.

    Another opponent can lead it to a position that is not in the table. It then plays as `perfect`.

    Attributes:
        rules: The rules for which it was computed. It can play no others, except for the turn cap.
        keys: `[positions, 16]`. The bytes of the key of each position in the table.
        actions: `[positions]`. The action in each of them.
        name: What results and records call it.
    """

    rules: Rules
    keys: NDArray[np.uint8]
    actions: Bytes
    name: str = "best response"
    view = "recall"
    can_forget = False

    @cached_property
    def fingerprint(self) -> str:
        return digest(EXACT_RESPONSE_LAYOUT, self.keys, self.actions, Perfect().fingerprint)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        from splunk_agents.perfect.index import MISSING  # These imports load Numba.
        from splunk_agents.perfect.keys import keys_of

        recall_of(view, self.name)
        self.check_plays(view.rules)
        numbers = self._index.find(keys_of(view))
        actions = self.actions[numbers]
        is_missing = numbers == MISSING
        if is_missing.any():
            actions[is_missing] = Perfect(self.name).act(view[is_missing], rng)
        return actions

    def check_plays(self, rules: Rules) -> None:
        """Refuse other rules than its own."""
        if replace(rules, max_turns=self.rules.max_turns) != self.rules:
            raise InputError(
                f'bot "{self.name}" is an exact best response for {self.rules}, and cannot play '
                f"{rules}; use its own rules, or {_IF_DAMAGED}"
            )

    def save(self, path: Path) -> None:
        tensors = {"keys": self.keys, "actions": self.actions}
        metadata = {"layout": EXACT_RESPONSE_LAYOUT, "rules": asdict(self.rules)}
        save_tensors(path, tensors, metadata, FORMAT)

    @classmethod
    def load(cls, path: Path, name: str) -> Self:
        tensors, metadata = load_tensors(path, FORMAT, _IF_DAMAGED)
        keys = tensors.get("keys", np.zeros(0))
        actions = tensors.get("actions", np.zeros(0))
        has_right_types = keys.dtype == np.uint8 and actions.dtype == np.int8
        has_right_shapes = actions.ndim == 1 and keys.shape == (len(actions), _KEY_BYTES)
        with located(path):
            if not (has_right_types and has_right_shapes and len(actions) > 0):
                raise InputError(f"it holds no table of moves; {_IF_DAMAGED}")
            return cls(Rules().changed(metadata.get("rules", {})), keys, actions, name)

    def __getstate__(self) -> dict[str, object]:
        """Leave the index out of a pickle. It is quicker to build than to send."""
        return {name: value for name, value in vars(self).items() if name != "_index"}

    @cached_property
    def _index(self) -> "PositionIndex":
        from splunk_agents.perfect.index import PositionIndex
        from splunk_agents.perfect.keys import KEY

        return PositionIndex(self.keys.view(KEY).ravel())
