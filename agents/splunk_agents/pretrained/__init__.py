"""The trained agents that come with the package: `ppo`, `ppo-recall` and `td`.

Each file `NAME-RULES.safetensors` in this folder is the last checkpoint of the training run that
`experiments/configs/train-NAME-RULES.toml` describes. Under house rules a bot uses the network of
the nearest full preset, and warns that it does. No network fits another number of stacks.
"""

from functools import cache
from pathlib import Path

from splunk_agents.networks.policy import Agent, check_trained_for, load_agent
from splunk_agents.networks.value import ValueNetwork
from splunk_agents.search.td_bot import TdBot, td_bot
from splunk_env.bots.names import bot_kind, bot_options
from splunk_env.recall import pack_counts
from splunk_env.rules import PRESETS, Rules
from splunk_env.support.errors import InputError, check_names

__all__ = ["PRETRAINED", "pretrained_bot", "pretrained_td"]

PRETRAINED = ("ppo", "ppo-recall")
"""The names of the pretrained policies."""

_STACKS = 4  # Every pretrained network was made for this many stacks.
_TRAINING_FLAGS = {"ppo": "--method ppo", "ppo-recall": "--view recall", "td": "--method td"}


def pretrained_bot(name: str, rules: Rules) -> Agent:
    """Make the bot `ppo` or `ppo-recall`."""
    kind = bot_kind(name)
    check_names("pretrained bot", [kind], PRETRAINED)
    bot_options(name, known=[])  # A policy has no options, so this refuses any.
    _check_stacks(name, rules)
    return load_agent(_weights_path(f"{kind}-{_nearest_preset(rules)}"), rules, name)


def pretrained_td(name: str, rules: Rules) -> TdBot:
    """Make the bot `td`, with the search options in `name`."""
    stem = f"td-{_nearest_preset(rules)}"
    num_jokers = pack_counts(rules)[0]  # Only a joker has 0 points.
    if num_jokers > 0:
        stem += "-jokers"
    network = _value_network(stem)

    bot = td_bot(name, network)
    _check_stacks(name, rules)
    check_trained_for(name, network.rules, rules)
    return bot


def _check_stacks(name: str, rules: Rules) -> None:
    """Refuse rules that no pretrained network fits, and say what to use instead."""
    if rules.stacks == _STACKS:
        return
    kind = bot_kind(name)
    rules_flag = str(rules) if str(rules) in PRESETS else "YOURS.toml"
    raise InputError(
        f'bot "{name}" was made for {_STACKS} stacks and cannot play with {rules.stacks}; '
        "use perfect if the pack is small, or search as a player, or train one and use its folder: "
        f"splunk train {_TRAINING_FLAGS[kind]} --rules {rules_flag} --out runs/{kind}"
    )


def _nearest_preset(rules: Rules) -> str:
    """Choose by who calls, which decides where to place. The features allow for face-down bases."""
    return "open" if rules.caller == "placer" else "hidden"


def _weights_path(stem: str) -> Path:
    return Path(__file__).with_name(f"{stem}.safetensors")


@cache
def _value_network(stem: str) -> ValueNetwork:
    return ValueNetwork.load(_weights_path(stem))
