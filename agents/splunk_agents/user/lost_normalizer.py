"""Notice a model that was trained behind a `VecNormalize`, and has been loaded without it.

Such a model plays badly, and nothing else would go wrong to show why. Stable-Baselines3 (SB3) saves
neither the wrapper nor a flag for it, and has no public way to ask. But it does save two private
fields, so this file reads them. It only ever refuses or warns, and never decides how a bot plays.

- `_last_obs` is the last batch of inputs that the model was given. If the game cannot have produced
  it, a wrapper did. Loading a model with an environment discards it.
- `_last_original_obs` is a batch from before a `VecNormalize`. DQN and QR-DQN always have one, and
  the other algorithms have one only if there was such a wrapper, even one that scaled only rewards.
"""

from typing import Any

import numpy as np

from splunk_agents.networks.layouts import LAYOUTS
from splunk_agents.user.model_wrappers import is_a, vec_envs, warn_of_difference
from splunk_env.envs.moves import learner_bounds
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError

_ADVICE = (
    "load it with env=VecNormalize.load(its saved statistics, a new environment), or save it "
    'with the statistics: model.save(path, include=["_vec_normalize_env"])'
)
_LOWEST_FEATURE = -1.0
_ROUNDING = 1e-6


def check_no_normalizer_lost(model: Any, rules: Rules, view: str, layout: str | None) -> None:
    """Refuse a model whose inputs were normalised, and warn if that cannot be ruled out.

    `layout` names the features that the model takes (see `LAYOUTS`). It is `None` if the model
    takes the environment's plain observations of `view`.
    """
    last_inputs = getattr(model, "_last_obs", None)
    originals = getattr(model, "_last_original_obs", None)
    if last_inputs is None:
        if originals is not None:
            _warn_of_possible_normalizer(model)
        return

    if layout:
        came_from_game = _could_be_features(last_inputs, rules, layout)
    else:
        came_from_game = _could_be_observations(last_inputs, rules, view)
    if came_from_game and not _ars_batch_was_scaled(model, last_inputs, originals):
        return

    stated_low = getattr(model.observation_space, "low", -np.inf)
    breaks_own_bounds = last_inputs.min() < np.min(stated_low)
    may_have_lost_one = originals is not None and not vec_envs(model)
    if breaks_own_bounds or may_have_lost_one:
        raise InputError(
            "the model was trained on normalised observations, or on others that these rules "
            f"cannot give; if it had a VecNormalize, {_ADVICE}"
        )
    # The likely cause is a wrapper of the user's own, such as one that adds noise for training.
    warn_of_difference(f"a wrapper changed its observations. If that was a VecNormalize, {_ADVICE}")


def call_flag_index(layout: str, rules: Rules) -> int:
    """The index of the feature of `layout` that is 1 if a call is due, and otherwise 0."""
    return {"table-1": 5 * rules.stacks, "recall-1": -1, "moves-1": 5 * rules.stacks}[layout]


def _warn_of_possible_normalizer(model: Any) -> None:
    """Warn of a model that has original observations, but no last inputs to judge by."""
    if not is_a(getattr(model, "policy", None), "DQNPolicy", "QRDQNPolicy"):
        warn_of_difference(f"it had a VecNormalize. If that scaled observations, {_ADVICE}")
    elif not vec_envs(model):
        warn_of_difference(
            "it was saved without its last observations, which would show a VecNormalize. "
            f"If it had one, {_ADVICE}"
        )


def _ars_batch_was_scaled(model: Any, last_inputs: Floats, originals: Floats | None) -> bool:
    """Whether this is an ARS model whose last inputs differ from their originals.

    ARS (augmented random search, from sb3-contrib) keeps only its very first batch, which can be in
    range even when it is scaled. But its originals are of that same batch, so the two can be
    compared.
    """
    if originals is None or not is_a(getattr(model, "policy", None), "ARSPolicy"):
        return False
    num_games = len(originals)
    originals = originals.reshape(num_games, -1)
    latest_frames = last_inputs.reshape(num_games, -1)[:, -originals.shape[1] :]
    return not np.array_equal(latest_frames, originals)


def _could_be_observations(inputs: Floats, rules: Rules, view: str) -> bool:
    """Whether no entry is below its lower bound. Normalising makes many zeros negative."""
    low, _ = learner_bounds(rules, view)
    frames = inputs.reshape(-1, len(low))
    return bool((frames >= low - _ROUNDING).all())


def _could_be_features(inputs: Floats, rules: Rules, layout: str) -> bool:
    """Whether the features are in range, and the flag for a due call is still exactly 0 or 1."""
    frames = inputs.reshape(-1, LAYOUTS[layout].count(rules))
    call_flags = frames[:, call_flag_index(layout, rules)]
    return bool(frames.min() >= _LOWEST_FEATURE - _ROUNDING and np.isin(call_flags, (0, 1)).all())
