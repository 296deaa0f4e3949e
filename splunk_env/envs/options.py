"""The keywords of the environments. Each is an attribute too, and no assignment is ignored."""

import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.envs.moves import LEARNER_VIEWS, learner_bounds
from splunk_env.render.modes import RENDER_MODES
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, check_choice, check_integer, shown, suggestion

T = TypeVar("T")
Info = dict[str, Any]

METADATA: Info = {"render_modes": RENDER_MODES, "render_fps": 4}


class NotInPlay(InputError, ResetNeeded):
    """An environment was used before a reset, or after its game."""

    def __init__(self, message: str = "no game is in play; call reset()") -> None:
        super().__init__(message)


class EnvOptions:
    """The checked values of an environment's keywords, which it shares with its `Duels`."""

    rules: Rules
    view: str
    opponent: Bot
    on_illegal: str
    render_mode: str | None
    num_envs: int
    backend: str
    threads: int
    max_episode_steps: int | None = None
    max_cycles: int | None = None

    def observation_space(self) -> spaces.Space[Any]:
        return spaces.Box(*learner_bounds(self.rules, self.view), dtype=np.float32)

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self.rules.num_actions)


Options = EnvOptions  # the name under which stored pickles look for it


class Keyword(Generic[T]):
    """An attribute that is kept in `EnvOptions`, once `check(name, value)` has passed it."""

    def __init__(self, check: Callable[[str, Any], T] = lambda name, value: value) -> None:
        self._check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: Any, owner: type | None = None) -> T:
        value: Any = self if env is None else getattr(env._keywords, self._name)
        return value  # type: ignore[no-any-return]

    def __set__(self, env: Any, value: Any) -> None:
        setattr(env._keywords, self._name, self._check(self._name, value))


class Fixed(Keyword[T]):
    """A keyword on which the spaces or the games under way depend, so it is set only once."""

    def __set__(self, env: Any, value: Any) -> None:
        if getattr(env, self._name, value) != value:
            raise InputError(
                f"{self._name} cannot be changed; make a new environment with "
                f"{self._name}={shown(value)}"
            )
        super().__set__(env, value)


def one_of(*choices: T) -> Callable[[str, Any], T]:
    """The check for one of `choices`."""
    return partial(check_choice, choices=choices)


def check_step_limit(name: str, value: Any) -> int | None:
    """A positive count, or `None` for no limit. Gymnasium and PettingZoo also write that as -1."""
    return None if value is None or value == -1 else check_integer(name, value, 1)


class Configured:
    """The keywords of every environment. The fields of `Rules` are among them."""

    rules = Fixed[Rules]()
    render_mode: Any = Keyword(one_of(None, *RENDER_MODES))

    def _configure(self, rules: RulesLike, rule_changes: Info, **keywords: Any) -> EnvOptions:
        self._keywords = EnvOptions()
        self.rules = as_rules(rules).changed(rule_changes)
        for name, value in (vars(self.rules) | keywords).items():
            setattr(self, name, value)
        return self._keywords

    def __setstate__(self, state: Info) -> None:
        vars(self).update(state)
        if "_keywords" not in state:  # an older pickle, with its keywords in several places
            duels = state.get("duels") or state.get("_duels")
            self._keywords = duels.options if duels else state.get("_options", EnvOptions())
            for name, value in (vars(state["rules"]) | state).items():
                if isinstance(getattr(type(self), name.lstrip("_"), None), Keyword):
                    setattr(self, name.lstrip("_"), value)


for _field in fields(Rules):
    setattr(Configured, _field.name, _rule := Fixed[Any]())
    _rule.__set_name__(Configured, _field.name)


class AgainstBot(Configured):
    """The keywords of the environments that have a built-in opponent."""

    view = Fixed(one_of(*LEARNER_VIEWS))
    opponent = Keyword(lambda name, bot: as_bot(bot))
    on_illegal = Keyword(one_of("substitute", "lose", "raise"))

    def set_opponent(self, opponent: Bot | str) -> None:
        """Let `opponent` take over at once or, if it keeps notes, from each game's next deal.

        Unlike an assignment to `opponent`, a call reaches the environment through SB3's wrappers.
        """
        self.opponent = opponent


class Batched(AgainstBot):
    """The keywords of the environments that run on the batched engine."""

    num_envs: Any = Fixed(partial(check_integer, low=1))
    backend = Fixed[str]()
    threads = Fixed[int]()
    max_episode_steps = Keyword(check_step_limit)


def reset_options(options: Any, known: Collection[str] = ("deal",)) -> Mapping[str, Any]:
    """The options of a reset. An unknown one only warns, since PettingZoo's own test passes one."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f'options must be a dict, as in {{"deal": ...}}, not {shown(options)}')
    for name in options:
        if name not in known:
            message = f"reset ignores the unknown option {shown(name)}; {suggestion(name, known)}"
            warnings.warn(message, stacklevel=3)
    return options


def split_chance(rng: np.random.Generator) -> tuple[int, np.random.Generator]:
    """A seed for deals, and a generator for the opponent from which that cannot be worked out."""
    secret = rng.bytes(16).hex()
    return derive_seed(secret, "deals"), np.random.default_rng(derive_seed(secret, "opponent"))
