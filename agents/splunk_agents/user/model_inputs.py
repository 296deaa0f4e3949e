"""What a Stable-Baselines3 model was shown in training, read from its spaces and its wrappers.

A model that was loaded has no wrappers, but its observation space still tells its view and frames.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import FlattenObservation, FrameStackObservation

from splunk_agents.networks.layouts import LAYOUTS, check_layout
from splunk_env.envs.moves import LEARNER_VIEWS, learner_bounds
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError

_KNOWN_WRAPPERS = {"VecCheckNan", "VecFrameStack", "VecMonitor", "VecNormalize", "VecVideoRecorder"}
_OWN_FUNCTION = "give bot_from_policy a function that does the same, and then calls the model"


@dataclass(frozen=True)
class Normalizer:
    """What a `VecNormalize` does to observations. It shares the statistics, and nothing else."""

    statistics: Any
    epsilon: float
    clip: float

    def __call__(self, observations: Floats) -> Floats:
        mean, variance = self.statistics.mean.ravel(), self.statistics.var.ravel()
        scaled = (observations - mean) / np.sqrt(variance + self.epsilon)
        normalized: Floats = np.clip(scaled, -self.clip, self.clip).astype(np.float32)
        return normalized


@dataclass(frozen=True)
class Inputs:
    """How a model's inputs are made: observe, normalise, stack the frames, and normalise those.

    Attributes:
        view: One of the environments' views.
        layout: The features of the built-in learner, if they take the observation's place.
        size: The entries of one frame.
        shape: That of the model's input.
        repeats_first: Whether the frames before a game's first are copies of it, or zeros.
    """

    view: str
    layout: str | None
    size: int
    shape: tuple[int, ...]
    repeats_first: bool
    before_stacking: tuple[Normalizer, ...]
    after_stacking: tuple[Normalizer, ...]

    @property
    def frames(self) -> int:
        return math.prod(self.shape) // self.size

    def facts(self) -> list[object]:
        """All of this, for a fingerprint."""
        normalizers = [
            [(n.statistics.mean, n.statistics.var, n.epsilon, n.clip) for n in stage]
            for stage in (self.before_stacking, self.after_stacking)
        ]
        return [self.view, self.layout, self.shape, self.repeats_first, normalizers]


def view_of_shape(
    shape: tuple[int, ...], rules: Rules, layout: str | None = None
) -> tuple[str, int]:
    """The view whose observations, or `layout` of features, fill `shape`, and in how many frames.

    Of several views it gives the one with the fewest frames.
    """
    sizes = {view: len(learner_bounds(rules, view)[0]) for view in LEARNER_VIEWS}
    if layout:
        sizes = {LAYOUTS[check_layout(layout)].view: LAYOUTS[layout].count(rules)}
    entries = math.prod(shape or [0])
    for view in sorted(sizes, key=lambda view: -sizes[view]):
        if entries and entries % sizes[view] == 0:
            return view, entries // sizes[view]
    raise _unknown_observations(shape)


def view_of_model(model: Any, rules: Rules) -> str:
    """The view of the environment that `model` was trained in, under `rules`."""
    space, layout = model.observation_space, _layout(model)
    for view in LEARNER_VIEWS:
        if not layout and _is_stack_of(space, "low", learner_bounds(rules, view)[0]):
            return view
    # A user's own environment may show our observations, and state looser bounds.
    view, frames = view_of_shape(space.shape, rules, layout)
    if frames > 1 and not layout:
        raise _unknown_observations(space.shape)
    return view


def inputs_of(model: Any, rules: Rules) -> Inputs:
    """How to make the inputs of `model`. What rules that out raises, and what may do so warns."""
    space, view, layout = model.observation_space, view_of_model(model, rules), _layout(model)
    low, high = learner_bounds(rules, view)
    size = LAYOUTS[layout].count(rules) if layout else len(low)
    _check_wrappers(model)
    if not (layout or _is_stack_of(space, "high", high)):
        _warn(f"its observations had other bounds than {rules} gives, by its rules or by a wrapper")

    wrappers = [env for env in _environments(model) if _is(env, "VecNormalize")]
    if not wrappers:
        _check_never_normalized(model)
    normalizers = [
        Normalizer(env.obs_rms, env.epsilon, env.clip_obs) for env in wrappers[::-1] if env.norm_obs
    ]
    before = tuple(n for n in normalizers if n.statistics.mean.size == size)
    after = tuple(normalizers[len(before) :])
    # Gymnasium's bounds follow the frames, while SB3's repeat each entry.
    by_gymnasium = len(space.shape) > 1 or (
        not layout and space.shape != low.shape and np.array_equal(space.low[:size], low)
    )
    repeats_first = by_gymnasium and _repeats_first_frame(model)
    return Inputs(view, layout, size, space.shape, repeats_first, before, after)


def _unknown_observations(shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"the model takes observations of shape {shape}, which are those of no view of these "
        "rules; pass the rules and the view that it was trained with or, if a wrapper made its "
        f"observations, {_OWN_FUNCTION}"
    )


def _environments(model: Any) -> Iterator[Any]:
    """The model's `VecEnv` and those within it, from the outside in."""
    env = getattr(model, "env", None)
    while _is(env, "VecEnv"):
        yield env
        env = vars(env).get("venv")


def _innermost(model: Any) -> Any:
    """The `VecEnv` that can be asked about Gymnasium's wrappers, if there is one."""
    *_, env = None, *_environments(model)
    return None if getattr(env, "closed", False) else env


def _is(env: Any, kind: str) -> bool:
    # By name, since importing SB3 would import torch.
    return any(base.__name__ == kind for base in type(env).__mro__)


def _layout(model: Any) -> str | None:
    spaces = (each.observation_space for each in (model, *_environments(model)))
    return next((check_layout(s.layout) for s in spaces if hasattr(s, "layout")), None)


def _is_stack_of(space: Any, side: str, bound: Floats) -> bool:
    """Whether the `"low"` or `"high"` side of `space` is `bound`, once or for several frames."""
    stated = np.ravel(getattr(space, side, []))
    frames = max(len(stated) // len(bound), 1)
    return any(np.array_equal(stated, s) for s in (np.tile(bound, frames), bound.repeat(frames)))


def _check_wrappers(model: Any) -> None:
    for env in _environments(model):
        if _is(env, "VecEnvWrapper") and (name := type(env).__name__) not in _KNOWN_WRAPPERS:
            _warn(f"it plays without its {name}, which may have changed observations or actions")
    if (env := _innermost(model)) is None:
        return
    changes: list[type] = [gymnasium.ActionWrapper]
    if not any(env.env_is_wrapped(FlattenObservation)):
        changes.append(gymnasium.ObservationWrapper)
    for kind in changes:
        if any(env.env_is_wrapped(kind)):
            raise InputError(
                f"the model was trained behind an {kind.__name__}, and cannot play without it; "
                f"{_OWN_FUNCTION}"
            )


def _check_never_normalized(model: Any) -> None:
    """SB3 saves a model without its `VecNormalize`, but with its last observations."""
    fix = "load it with env=VecNormalize.load(its saved statistics, a new environment)"
    last, low = getattr(model, "_last_obs", None), getattr(model.observation_space, "low", -np.inf)
    if last is not None and last.min() < np.min(low):
        raise InputError(f"the model was trained on normalised observations; {fix}")
    on_policy = hasattr(model, "rollout_buffer")  # the others keep an original in any case
    judged = last is not None and np.isfinite(low).all()
    if on_policy and not judged and getattr(model, "_last_original_obs", None) is not None:
        _warn(f"it had a VecNormalize. If that scaled observations, {fix}")


def _repeats_first_frame(model: Any) -> bool:
    env = _innermost(model)
    if env is None or not all(env.env_is_wrapped(FrameStackObservation)):
        _warn('its FrameStackObservation is gone, and is taken to have had padding_type="reset"')
        return True
    (padding,) = env.get_attr("padding_type", [0])
    if padding not in ("reset", "zero"):
        raise InputError('the model\'s frames had a padding of their own; use "reset" or "zero"')
    return bool(padding == "reset")


def _warn(reason: str) -> None:
    warnings.warn(f"the model may not play as it was trained: {reason}", stacklevel=4)
