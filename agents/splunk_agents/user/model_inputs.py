"""Work out which inputs a Stable-Baselines3 (SB3) model got in training, so that its bot gets them.

A *frame* is what an environment shows at one step. It is either the observation of a view or, in a
`TrainingEnv`, the features of a *layout*. A model's input is one frame, or a stack of the latest
ones, and may be normalised before or after the stacking. `inputs_of` returns that recipe.

The kind of frame is read from the observation space, because that is all that a saved model keeps:

1. The space of a `TrainingEnv` names its layout, in the attribute `layout`. A user may set it too.
2. The other environments state bounds, which differ between the views and survive stacking.
3. `VecFrameStack` makes a new space, without the attribute. So a space with no bounds is a stack of
   features, if a whole number of frames of exactly one layout fills it.
4. A user's own environment may show one observation of a view, and state looser bounds.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from splunk_agents.networks.layouts import LAYOUTS, check_layout
from splunk_agents.user.lost_normalizer import check_no_normalizer_lost
from splunk_agents.user.model_wrappers import (
    USE_OWN_FUNCTION,
    Normalizer,
    check_stacked_once,
    check_wrappers,
    innermost_env,
    normalizers_of,
    normalizing_wrappers,
    repeats_first_frame,
    vec_envs,
    warn_of_difference,
)
from splunk_env.envs.moves import LEARNER_VIEWS, learner_bounds
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Inputs:
    """How to make a model's input: make a frame, normalise it, stack it, and normalise the stack.

    Attributes:
        view: `"table"`, `"recall"` or `"moves"`.
        layout: The name of the features in a frame, or `None` if a frame is an observation.
        size: The number of entries in one frame.
        shape: The shape of the model's input for one game.
        repeats_first: Whether the frames before a game's first are copies of it, or zeros.
        before_stacking: The normalisers that are applied to each frame, in order.
        after_stacking: The normalisers that are applied to the whole stack, in order.
    """

    view: str
    layout: str | None
    size: int
    shape: Shape
    repeats_first: bool
    before_stacking: tuple[Normalizer, ...]
    after_stacking: tuple[Normalizer, ...]

    @property
    def frames(self) -> int:
        """The number of frames in one input."""
        return math.prod(self.shape) // self.size

    def facts(self) -> list[object]:
        """The recipe as plain values, for a fingerprint."""
        normalizers = [
            [(each.statistics.mean, each.statistics.var, each.epsilon, each.clip) for each in stage]
            for stage in (self.before_stacking, self.after_stacking)
        ]
        return [self.view, self.layout, self.shape, self.repeats_first, normalizers]


def inputs_of(model: Any, rules: Rules) -> Inputs:
    """Return how to make the inputs of `model`, with a warning if they may differ from training.

    Raises:
        InputError: If the inputs cannot be made under `rules`.
    """
    space = model.observation_space
    check_stacked_once(model)
    layout = _layout_of_model(model, rules)
    view = view_of_model(model, rules)
    check_wrappers(model)

    if layout:
        frame_size = LAYOUTS[layout].count(rules)
        repeats_first = len(space.shape) > 1 and repeats_first_frame(model)
    else:
        low, high = learner_bounds(rules, view)
        frame_size = len(low)
        if not _is_stack_of(getattr(space, "high", None), high):
            warn_of_difference(
                f"its observations had other bounds than {rules} gives, by its rules or by a "
                "wrapper"
            )
        repeats_first = _was_stacked_by_gymnasium(space, low) and repeats_first_frame(model)

    if not normalizing_wrappers(model):
        check_no_normalizer_lost(model, rules, view, layout)
    normalizers = normalizers_of(model)
    before_stacking = [each for each in normalizers if each.statistics.mean.size == frame_size]
    after_stacking = normalizers[len(before_stacking) :]
    return Inputs(
        view=view,
        layout=layout,
        size=frame_size,
        shape=space.shape,
        repeats_first=repeats_first,
        before_stacking=tuple(before_stacking),
        after_stacking=tuple(after_stacking),
    )


def view_of_model(model: Any, rules: Rules) -> str:
    """The view of the environment that `model` was trained in, under `rules`."""
    space = model.observation_space
    layout = _layout_of_model(model, rules)
    if layout is None:
        for view in LEARNER_VIEWS:
            low, _ = learner_bounds(rules, view)
            if _is_stack_of(getattr(space, "low", None), low):
                return view

    view, frames = view_of_shape(space.shape, rules, layout)
    if layout is None and frames > 1:  # Without our bounds, the order of the entries is unknown.
        raise _unknown_observations(space.shape)
    return view


def view_of_shape(shape: Shape, rules: Rules, layout: str | None = None) -> tuple[str, int]:
    """Return the view whose frames fill an input of `shape`, and the number of those frames.

    If several views fit, the one with the fewest frames is returned.
    """
    if layout:
        features = LAYOUTS[check_layout(layout)]
        frame_sizes = {features.view: features.count(rules)}
    else:
        frame_sizes = _observation_sizes(rules)
    entries = math.prod(shape) if shape else 0
    frames = {view: entries // size for view, size in frame_sizes.items() if entries % size == 0}
    if entries == 0 or not frames:
        raise _unknown_observations(shape)
    view = min(frames, key=frames.__getitem__)
    return view, frames[view]


def layout_of_unbounded(shape: Shape, rules: Rules) -> str | None:
    """The layout whose stacked frames fill a space that has no bounds and names no layout.

    Raises:
        InputError: If several layouts do, so that the user has to say which it is.
    """
    if len(shape) != 1 or shape[0] in _observation_sizes(rules).values():
        return None
    fitting = [name for name, layout in LAYOUTS.items() if shape[0] % layout.count(rules) == 0]
    if len(fitting) > 1:
        choices = " or ".join(f'"{name}" for view="{LAYOUTS[name].view}"' for name in fitting)
        raise InputError(
            f"the model's {shape[0]} inputs could be stacked frames of either view; say which "
            f"before you play or save it, by setting model.observation_space.layout to {choices}"
        )
    return fitting[0] if fitting else None


def _layout_of_model(model: Any, rules: Rules) -> str | None:
    """The layout of the features that `model` takes, or `None` if it takes observations."""
    for owner in (model, *vec_envs(model)):
        if hasattr(owner.observation_space, "layout"):
            return check_layout(owner.observation_space.layout)
    space = model.observation_space
    is_unbounded = hasattr(space, "low") and np.isneginf(space.low).all()
    # If the model still has an environment, that named no layout, so it is no `TrainingEnv`.
    if is_unbounded and innermost_env(model) is None:
        return layout_of_unbounded(space.shape, rules)
    return None


def _observation_sizes(rules: Rules) -> dict[str, int]:
    """The number of entries in one observation of each view."""
    return {view: len(learner_bounds(rules, view)[0]) for view in LEARNER_VIEWS}


def _is_stack_of(stated_bounds: Floats | None, frame_bounds: Floats) -> bool:
    """Whether a space's lower or upper bounds are those of one frame, or of a stack of frames."""
    if stated_bounds is None:
        return False
    stated = np.ravel(stated_bounds)
    frames = max(len(stated) // len(frame_bounds), 1)
    # Both libraries put one frame after another, but SB3's bounds repeat each entry in its place.
    by_gymnasium = np.tile(frame_bounds, frames)
    by_sb3 = np.repeat(frame_bounds, frames)
    return np.array_equal(stated, by_gymnasium) or np.array_equal(stated, by_sb3)


def _was_stacked_by_gymnasium(space: Any, frame_low: Floats) -> bool:
    """Whether `space` is that of a `FrameStackObservation`, which may have been flattened."""
    if len(space.shape) > 1:
        return True
    is_stacked = space.shape != frame_low.shape
    return is_stacked and np.array_equal(space.low[: len(frame_low)], frame_low)


def _unknown_observations(shape: Shape) -> InputError:
    return InputError(
        f"the model takes observations of shape {shape}, which are those of no view of these "
        "rules; pass the rules and the view that it was trained with or, if a wrapper made its "
        f"observations, {USE_OWN_FUNCTION}"
    )
