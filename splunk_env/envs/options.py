"""The keywords and spaces that all the environments share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.observation import observation_bounds
from splunk_env.render.modes import RENDER_MODES
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.errors import check_choice
from splunk_env.view import check_view

METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 4}


class EnvOptions:
    """An environment's keywords, checked."""

    def __init__(
        self,
        rules: RulesLike,
        opponent: Bot | str,
        view: str,
        on_illegal: str,
        render_mode: str | None,
        rule_changes: Mapping[str, Any],
    ) -> None:
        self.rules = as_rules(rules).changed(rule_changes)
        self.opponent, self.view = as_bot(opponent), check_view(view)
        self.on_illegal = check_choice("on_illegal", on_illegal, ("substitute", "lose", "raise"))
        self.render_mode = check_choice("render_mode", render_mode, [None, *RENDER_MODES])

    def observation_space(self) -> spaces.Space[Any]:
        return spaces.Box(*observation_bounds(self.rules, self.view), dtype=np.float32)

    def action_space(self) -> spaces.Discrete[np.int64]:
        return spaces.Discrete(self.rules.num_actions)


Options = EnvOptions  # the name under which stored pickles look for it


def split_chance(rng: np.random.Generator) -> tuple[int, np.random.Generator]:
    """A seed for deals, and a generator for the opponent from which that cannot be worked out."""
    secret = rng.bytes(16).hex()
    return derive_seed(secret, "deals"), np.random.default_rng(derive_seed(secret, "opponent"))
