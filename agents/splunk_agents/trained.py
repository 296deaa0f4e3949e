"""Turning a checkpoint of a training run into a bot."""

from dataclasses import replace

from splunk_agents.fallible import split_handicaps, with_handicaps
from splunk_agents.networks.checkpoints import Network, RunName, load_network
from splunk_agents.networks.policy import Agent, check_trained_for
from splunk_agents.search.td_bot import TdBot, td_bot
from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules


def trained_bot(name: str, run: RunName, rules: Rules) -> Bot:
    """Make the bot for a run. `name` is what the user typed, and `run` holds its parts."""
    network = load_network(run.checkpoint())

    # Options are read from the first colon on, so any colon in the folder's path is dropped.
    folder_label = run.folder.replace(":", "")
    plain_name, handicaps = split_handicaps(f"{folder_label}:{run.options}")
    bot: Agent | TdBot
    if isinstance(network, Agent):
        bot_options(plain_name, known=[])  # A policy has no options, so this refuses any.
        bot = network
    else:
        bot = td_bot(plain_name, network)

    check_trained_for(name, network.rules, rules)
    return with_handicaps(replace(bot, name=name), name, handicaps)


def greedy_bot(network: Network, name: str = "agent") -> Bot:
    """Make the bot by which training scores a network. A value network searches to depth 1."""
    if isinstance(network, Agent):
        return replace(network, name=name)
    return TdBot(network, depth=1, name=name)
