"""The setting `init`: starting a new run from the weights of an agent that is already trained.

Only the weights are taken. The steps, the learning rate's schedule and the optimiser start afresh.
The weights are read once, and are then saved as the new run's own checkpoint at step 0.
"""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from splunk_agents.names import BUILT_INS, is_built_in
from splunk_agents.networks.checkpoints import Network, load_network, run_name
from splunk_agents.pretrained import PRETRAINED, pretrained_bot, pretrained_td
from splunk_env.bots.names import bot_kind
from splunk_env.recall import pack_counts
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located
from splunk_experiments.training.registry import METHODS, method_of
from splunk_experiments.training.settings import TrainSettings

_PRETRAINED_NAMES = ("td", *PRETRAINED)
_WHAT_INIT_TAKES = f"give a run's folder, RUN@STEP, or one of {', '.join(_PRETRAINED_NAMES)}"


class WarmStart(NamedTuple):
    """The network from which a run starts.

    Attributes:
        name: What the run records as its `init`. A run is named with its step, as `RUN@STEP`, so
            that the name keeps its meaning if that run is trained further.
        network: The weights.
        shape: The settings that the network's shape fixes, such as `width`, with their values.
    """

    name: str
    network: Network
    shape: Mapping[str, Any]


def load_warm_start(name: str, settings: TrainSettings) -> WarmStart:
    """Load the agent called `name`, and check that it suits the method and rules of `settings`."""
    method = method_of(settings)
    with located(f'cannot start from "{name}"'):
        recorded_name, network = _load(name, settings.rules)
        shape = method.shape_of(network)
        if shape is None:
            trained_by = next(each for each in METHODS if each.shape_of(network) is not None)
            raise InputError(
                f"it was trained by {trained_by.name}, and this run's method is {method.name}; "
                f'train with --method {trained_by.name} (method="{trained_by.name}")'
            )
        method.check_can_learn(network, settings.rules)
    return WarmStart(recorded_name, network, shape)


def check_same_shape(start: WarmStart, settings: TrainSettings) -> None:
    """Refuse settings that ask for a network of another shape than the one to start from."""
    for name, value in start.shape.items():
        if getattr(settings, name) != value:
            raise InputError(
                f'cannot start from "{start.name}": it has {name} = {value}, not '
                f"{getattr(settings, name)}; leave out {name}, or start from another agent"
            )


def is_recorded_as(name: str, recorded_name: str) -> bool:
    """Whether a run that was started with `init = name` could have recorded `recorded_name`."""
    folder, _, step = recorded_name.rpartition("@")
    if step.isdecimal():
        return name in (recorded_name, folder)
    return name.lower() == recorded_name


def _load(name: str, rules: Rules) -> tuple[str, Network]:
    """Return the name to record, and the network. A name means what it would mean as a bot."""
    if is_built_in(name):
        return name.lower(), _pretrained_network(name.lower(), rules)
    run = run_name(name)
    if run is None:
        raise InputError(f"no run or pretrained agent has that name; {_WHAT_INIT_TAKES}")
    if run.options:
        raise InputError(f'only its weights are used, so leave out ":{run.options}"')
    if bot_kind(name) in BUILT_INS:
        warnings.warn(
            f'"{name}" is taken to be your run of that name; write "./{name}" to say so',
            stacklevel=2,
        )
    checkpoint = run.checkpoint()
    return f"{run.folder}@{checkpoint.stem}", load_network(checkpoint)


def _pretrained_network(name: str, rules: Rules) -> Network:
    """Return the network that the built-in bot `name` would choose for `rules`.

    The bot is made for the nearest preset, since under other rules it would warn or refuse to play.
    """
    if name not in _PRETRAINED_NAMES:
        raise InputError(f"it is not the plain name of a pretrained agent; {_WHAT_INIT_TAKES}")
    preset = "open" if rules.caller == "placer" else "hidden"
    if name in PRETRAINED:
        return pretrained_bot(name, Rules.preset(preset))
    has_jokers = bool(pack_counts(rules)[0] > 0)  # Only a joker has 0 points.
    return pretrained_td(name, Rules.preset(preset, jokers=has_jokers)).network
