"""Find the wrappers that stood between a Stable-Baselines3 (SB3) model and the game.

A model that has an environment is simply asked: its `env` is a chain of `VecEnv` wrappers, and the
innermost `VecEnv` knows Gymnasium's wrappers. A saved model has no environment, and by default SB3
saves nothing of its wrappers.

SB3's classes are recognised by their names, because importing SB3 would import torch. For the same
reason its models and environments have the type `Any` here.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from numpy.typing import NDArray

from splunk_env.observation import Floats
from splunk_env.support.errors import InputError

USE_OWN_FUNCTION = "give bot_from_policy a function that does the same, and then calls the model"

# A bot either repeats the work of these wrappers, or they change no observation and no action.
_KNOWN_WRAPPERS = {"VecCheckNan", "VecFrameStack", "VecMonitor", "VecNormalize", "VecVideoRecorder"}


class RunningStatistics(Protocol):
    """SB3's `RunningMeanStd`: the mean and the variance of each entry of the observations."""

    mean: NDArray[np.float64]
    var: NDArray[np.float64]


@dataclass(frozen=True)
class Normalizer:
    """Scales observations as a `VecNormalize` does.

    Attributes:
        statistics: The wrapper's own statistics, which are shared, so training updates them.
        epsilon: This is added to the variance, to avoid a division by zero.
        clip: No scaled entry is further from 0 than this.
    """

    statistics: RunningStatistics
    epsilon: float
    clip: float

    def __call__(self, observations: Floats) -> Floats:
        mean = self.statistics.mean.ravel()
        variance = self.statistics.var.ravel()
        scaled = (observations - mean) / np.sqrt(variance + self.epsilon)
        normalized: Floats = np.clip(scaled, -self.clip, self.clip).astype(np.float32)
        return normalized


def is_a(value: object, *class_names: str) -> bool:
    """Like `isinstance`, for classes that are given by name."""
    return any(base.__name__ in class_names for base in type(value).__mro__)


def warn_of_difference(reason: str) -> None:
    """Warn that a model's bot may get other inputs than the model got in training."""
    warnings.warn(f"the model may not play as it was trained: {reason}", stacklevel=4)


def vec_envs(model: Any) -> list[Any]:
    """The model's `VecEnv` and those that it wraps, from the outermost to the innermost."""
    envs = []
    env: Any = getattr(model, "env", None)
    while is_a(env, "VecEnv"):
        envs.append(env)
        env = vars(env).get("venv")
    return envs


def normalizing_wrappers(model: Any) -> list[Any]:
    """The model's `VecNormalize` wrappers, in the order in which an observation meets them."""
    if envs := vec_envs(model):
        return [env for env in reversed(envs) if is_a(env, "VecNormalize")]
    # A loaded model has this one if it was saved with `include=["_vec_normalize_env"]`.
    included = getattr(model, "_vec_normalize_env", None)
    return [] if included is None else [included]


def normalizers_of(model: Any) -> list[Normalizer]:
    """The scaling that the model's wrappers apply to an observation, in order."""
    normalizers = []
    for wrapper in normalizing_wrappers(model):
        if not wrapper.norm_obs:
            continue  # This one scales only rewards.
        statistics = wrapper.obs_rms
        if not np.isfinite([statistics.mean, statistics.var]).all():
            raise InputError("the model's VecNormalize has statistics that are NaN or infinite")
        is_unused = statistics.count < 1  # SB3 starts the count just above 0.
        if is_unused and getattr(model, "num_timesteps", 0) > 0:
            warn_of_difference(
                "its VecNormalize has seen no observations; load the one that it was trained "
                "behind with VecNormalize.load"
            )
        normalizers.append(Normalizer(statistics, wrapper.epsilon, wrapper.clip_obs))
    return normalizers


def check_stacked_once(model: Any) -> None:
    """Refuse a stack of stacks, which has the shape of one long stack but repeats frames."""
    envs = vec_envs(model)
    num_stackers = sum(is_a(env, "VecFrameStack") and env.stacked_obs.n_stack > 1 for env in envs)
    num_stackers += _has_gymnasium_wrapper(model, FrameStackObservation)
    if num_stackers > 1:
        raise InputError(
            "the model's frames were stacked twice, which a bot cannot repeat; "
            "train it behind one VecFrameStack"
        )


def check_wrappers(model: Any) -> None:
    """Refuse a wrapper whose work a bot cannot repeat, and warn of one whose work is unknown."""
    for env in vec_envs(model):
        name = type(env).__name__
        if is_a(env, "VecEnvWrapper") and name not in _KNOWN_WRAPPERS:
            warn_of_difference(
                f"it plays without its {name}, which may have changed observations or actions"
            )

    refused: list[type] = [gymnasium.ActionWrapper]
    if not _only_flattens(model):
        refused.append(gymnasium.ObservationWrapper)
    for wrapper_class in refused:
        if _has_gymnasium_wrapper(model, wrapper_class):
            raise InputError(
                f"the model was trained behind an {wrapper_class.__name__}, and cannot play "
                f"without it; {USE_OWN_FUNCTION}"
            )


def _only_flattens(model: Any) -> bool:
    """Whether the model has a `FlattenObservation`, and no other known `ObservationWrapper`.

    Flattening changes no entry, so a bot can do without it. Environments in other processes cannot
    be walked, so there a second `ObservationWrapper` goes unnoticed.
    """
    if not _has_gymnasium_wrapper(model, FlattenObservation):
        return False
    env = innermost_env(model)
    layer = env.envs[0] if env is not None and is_a(env, "DummyVecEnv") else None
    while isinstance(layer, gymnasium.Wrapper):
        changes_observations = isinstance(layer, gymnasium.ObservationWrapper)
        if changes_observations and not isinstance(layer, FlattenObservation):
            return False
        layer = layer.env
    return True


def repeats_first_frame(model: Any) -> bool:
    """Whether the model's `FrameStackObservation` pads with a game's first frame, not zeros."""
    env = innermost_env(model)
    if env is None or not all(env.env_is_wrapped(FrameStackObservation)):
        warn_of_difference(
            'its FrameStackObservation is gone, and is taken to have had padding_type="reset"'
        )
        return True
    (padding_type,) = env.get_attr("padding_type", [0])
    if padding_type not in ("reset", "zero"):
        raise InputError('the model\'s frames had a padding of their own; use "reset" or "zero"')
    return bool(padding_type == "reset")


def _has_gymnasium_wrapper(model: Any, wrapper_class: type) -> bool:
    env = innermost_env(model)
    return env is not None and any(env.env_is_wrapped(wrapper_class))


def innermost_env(model: Any) -> Any:
    """The `VecEnv` that can be asked about Gymnasium's wrappers, or `None` if there is none."""
    envs = vec_envs(model)
    if not envs:
        return None
    innermost = envs[-1]
    # A pickled `VecNormalize` has lost what it wrapped, and a closed `SubprocVecEnv` its workers.
    if is_a(innermost, "VecEnvWrapper") or getattr(innermost, "closed", False):
        return None
    return innermost
