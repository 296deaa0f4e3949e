"""The keywords that the environments share, such as `rules`, `opponent` and `render_mode`.

Each keyword is also a property of the environment, and no assignment to one is ignored: it either
takes effect at the next step or is refused. The values live in one `EnvOptions`, which a vector
environment shares with the `Duels` that plays its games.

The properties come in three base classes, each of which extends the one before:

- `Configured`, for every environment;
- `AgainstBot`, for those that have a built-in opponent;
- `Batched`, for those that also run on the batched engine.
"""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.envs.moves import learner_bounds
from splunk_env.render.modes import RENDER_MODES
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import (
    InputError,
    check_choice,
    check_integer,
    check_names,
    shown,
    suggestion,
)

Info = dict[str, Any]
"""A dict with string keys, such as the `info` of a step or the options of a reset."""

METADATA: Info = {"render_modes": RENDER_MODES, "render_fps": 4}


class NotInPlay(InputError, ResetNeeded):
    """An environment was used before its first reset, or after its game had ended."""

    def __init__(self, message: str = "no game is in play; call reset()") -> None:
        super().__init__(message)


class EnvOptions:
    """The checked values of an environment's keywords. It sets only those that it takes."""

    rules: Rules
    view: str
    render_mode: str | None
    on_illegal: str
    opponent: Bot
    num_envs: int
    backend: str
    threads: int
    autoreset_mode: AutoresetMode
    max_episode_steps: int | None = None
    max_cycles: int | None = None

    def observation_space(self) -> spaces.Space[Any]:
        """Return a new space for one game's observation."""
        low, high = learner_bounds(self.rules, self.view)
        return spaces.Box(low, high, dtype=np.float32)

    def action_space(self) -> spaces.Space[Any]:
        """Return a new space for one game's action."""
        return spaces.Discrete(self.rules.num_actions)


Options = EnvOptions  # Stored pickles look for the class under this name.

RULE_KEYWORDS = tuple(field.name for field in fields(Rules))
"""The options of `Rules`, each of which is also a keyword of every environment."""

OWN_KEYWORDS = tuple(EnvOptions.__annotations__)
"""The other keywords. Each environment takes only some of them."""


class Configured:
    """The keywords of every environment. It also has a property for each option of `Rules`."""

    def _configure(
        self, rules: RulesLike, rule_changes: Info, view: str, render_mode: str | None
    ) -> None:
        # A mistyped keyword ends up among the `rule_changes`, so suggest from both kinds.
        own_keywords = [name for name in OWN_KEYWORDS if hasattr(type(self), name)]
        check_names("option", rule_changes, [*own_keywords, *RULE_KEYWORDS])
        self._keywords = EnvOptions()
        self._keywords.rules = as_rules(rules).changed(rule_changes)
        self._keywords.view = view
        self.render_mode = render_mode

    @property
    def rules(self) -> Rules:
        """The rules being played. They cannot be changed."""
        return self._keywords.rules

    @rules.setter
    def rules(self, rules: Rules) -> None:
        self._refuse_change("rules", rules)

    @property
    def view(self) -> str:
        """The name of the view that observations hold. It cannot be changed."""
        return self._keywords.view

    @view.setter
    def view(self, view: str) -> None:
        self._refuse_change("view", view)

    @property
    def render_mode(self) -> str | None:
        """What `render` does: `"ansi"`, `"human"`, `"rgb_array"` or `None`. It can be assigned."""
        return self._keywords.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._keywords.render_mode = check_choice("render_mode", mode, (None, *RENDER_MODES))

    def _refuse_change(self, name: str, value: Any) -> None:
        """Refuse a new value for a keyword on which the spaces or the games under way depend.

        Assigning the value that it already has is allowed, because SB3's `VecEnv` does that.
        """
        if value != getattr(self, name):
            raise InputError(
                f"{name} cannot be changed; make a new environment with {name}={shown(value)}"
            )

    def __setattr__(self, name: str, value: Any) -> None:
        """Warn of an assignment to a keyword that only other environments take."""
        # A user's subclass may have its own use for the name.
        is_ours = name in OWN_KEYWORDS and type(self).__module__.startswith("splunk_")
        if is_ours and not hasattr(type(self), name):
            message = f"{type(self).__name__} has no keyword {name}, so assigning it has no effect"
            warnings.warn(message, stacklevel=2)
        super().__setattr__(name, value)

    def __setstate__(self, state: Info) -> None:
        vars(self).update(state)
        if "_keywords" not in state:
            self._keywords = _keywords_of_first_release(state)


def _rule_property(name: str) -> property:
    """Make the property through which an environment shows one option of its rules."""

    def get(env: Configured) -> Any:
        return getattr(env.rules, name)

    def refuse_change(env: Configured, value: Any) -> None:
        env._refuse_change(name, value)

    return property(get, refuse_change, doc=f"The same as `rules.{name}`. It cannot be changed.")


for _name in RULE_KEYWORDS:
    setattr(Configured, _name, _rule_property(_name))


class AgainstBot(Configured):
    """The keywords of the environments that have a built-in opponent."""

    @property
    def opponent(self) -> Bot:
        """The bot that the learner plays against. Assigning to it does what `set_opponent` does."""
        return self._keywords.opponent

    @opponent.setter
    def opponent(self, opponent: Bot | str) -> None:
        self._keywords.opponent = as_bot(opponent)

    @property
    def on_illegal(self) -> str:
        """What an illegal action does: `"substitute"`, `"lose"` or `"raise"`. Can be assigned."""
        return self._keywords.on_illegal

    @on_illegal.setter
    def on_illegal(self, response: str) -> None:
        responses = ("substitute", "lose", "raise")
        self._keywords.on_illegal = check_choice("on_illegal", response, responses)

    def set_opponent(self, opponent: Bot | str) -> None:
        """Change the opponent.

        The new opponent takes over the games under way. If it keeps notes it must see whole games,
        so it joins at each game's next deal instead. Unlike an assignment to `opponent`, a call of
        this method reaches the environment through Stable-Baselines3's wrappers.

        Args:
            opponent: A `Bot`, or the name of a baseline.
        """
        self.opponent = opponent


class Batched(AgainstBot):
    """The keywords of the environments that run on the batched engine."""

    def _configure_engine(self, num_envs: int, backend: str, threads: int) -> None:
        self._keywords.num_envs = check_integer("num_envs", num_envs, 1)
        # The engine checks these two.
        self._keywords.backend = backend
        self._keywords.threads = threads

    @property
    def num_envs(self) -> int:
        """How many games are played at once. It cannot be changed."""
        return self._keywords.num_envs

    @num_envs.setter
    def num_envs(self, num_envs: int) -> None:
        self._refuse_change("num_envs", num_envs)

    @property
    def backend(self) -> str:
        """The engine's back end, `"numba"` or `"numpy"`. It cannot be changed."""
        return self._keywords.backend

    @backend.setter
    def backend(self, backend: str) -> None:
        self._refuse_change("backend", backend)

    @property
    def threads(self) -> int:
        """The most threads that the engine uses. It cannot be changed."""
        return self._keywords.threads

    @threads.setter
    def threads(self, threads: int) -> None:
        self._refuse_change("threads", threads)

    @property
    def max_episode_steps(self) -> int | None:
        """The number of steps after which an episode is truncated, or `None`. Can be assigned."""
        return self._keywords.max_episode_steps

    @max_episode_steps.setter
    def max_episode_steps(self, limit: int | None) -> None:
        self._keywords.max_episode_steps = check_step_limit("max_episode_steps", limit)


def check_step_limit(name: str, value: Any) -> int | None:
    """Return a positive count, or `None` for no limit. Gymnasium also writes no limit as -1."""
    if value is None or value == -1:
        return None
    return check_integer(name, value, 1)


def check_optional_seed(seed: Any) -> int | None:
    """Return the `seed` of a reset as an int, or `None` if there is none."""
    return None if seed is None else check_integer("seed", seed, 0)


def reset_options(options: Any, known: Collection[str] = ("deal",)) -> Mapping[str, Any]:
    """Check the `options` of a reset, and return them as a mapping.

    An unknown option only causes a warning, because PettingZoo's own test passes one.
    """
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f'options must be a dict, as in {{"deal": ...}}, not {shown(options)}')
    for name in options:
        if name not in known:
            message = f"reset ignores the unknown option {shown(name)}; {suggestion(name, known)}"
            warnings.warn(message, stacklevel=3)
    return options


def split_randomness(rng: np.random.Generator) -> tuple[int, np.random.Generator]:
    """Draw a seed for the deals, and a generator for the opponent.

    Both are hashes of one secret, so the opponent cannot work out the deals from its generator.
    """
    secret = rng.bytes(16).hex()
    deal_seed = derive_seed(secret, "deals")
    return deal_seed, np.random.default_rng(derive_seed(secret, "opponent"))


def _keywords_of_first_release(state: Info) -> EnvOptions:
    """Gather the keywords from a pickle of the first release, which kept them in several places."""
    duels = state.get("duels") or state.get("_duels")
    keywords: EnvOptions = duels.options if duels else state.get("_options", EnvOptions())
    for attribute, value in state.items():
        name = attribute.lstrip("_")
        if name in OWN_KEYWORDS:
            setattr(keywords, name, value)
    return keywords
