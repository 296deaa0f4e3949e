"""The keywords and spaces that all the environments share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.observation import observation_bounds
from splunk_env.render.modes import RENDER_MODES
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import check_choice
from splunk_env.view import check_view

METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 4}


@dataclass
class Options:
    """An environment's keywords, checked."""

    rules: Rules
    opponent: Bot
    view: str
    on_illegal: str
    render_mode: str | None

    @classmethod
    def checked(
        cls,
        rules: RulesLike,
        opponent: Bot | str,
        view: str,
        on_illegal: str,
        render_mode: str | None,
        rule_changes: Mapping[str, Any],
    ) -> Self:
        return cls(
            as_rules(rules).changed(rule_changes),
            as_bot(opponent),
            check_view(view),
            check_choice("on_illegal", on_illegal, ("substitute", "lose", "raise")),
            check_choice("render_mode", render_mode, [None, *RENDER_MODES]),
        )

    def observation_space(self) -> spaces.Space[Any]:
        return spaces.Box(*observation_bounds(self.rules, self.view), dtype=np.float32)

    def action_space(self) -> spaces.Discrete[np.int64]:
        return spaces.Discrete(self.rules.num_actions)


def split_chance(rng: np.random.Generator) -> tuple[int, np.random.Generator]:
    """A seed for deals, and a generator for the opponent from which that cannot be worked out."""
    secret = rng.bytes(16).hex()
    return derive_seed(secret, "deals"), np.random.default_rng(derive_seed(secret, "opponent"))
