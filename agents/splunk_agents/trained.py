"""A training run as a bot."""

from dataclasses import replace

from splunk_agents.fallible import Fallible, split_handicaps
from splunk_agents.networks.checkpoints import Network, RunName, load_network
from splunk_agents.networks.policy import Agent, check_trained_for
from splunk_agents.search.td_bot import TdBot, td_bot
from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules


def trained_bot(name: str, run: RunName, rules: Rules) -> Bot:
    """The bot `name`, whose parts are `run`. A TD run takes the options of its search."""
    network = load_network(run.checkpoint())
    # Options are read from the first colon on, and a path may have one of its own.
    plain, handicaps = split_handicaps(f"{run.folder.replace(':', '')}:{run.options}")
    if isinstance(network, Agent):
        bot_options(plain, known=[])
    bot = network if isinstance(network, Agent) else td_bot(plain, network)
    check_trained_for(name, network.rules, rules)
    named = replace(bot, name=name)
    return Fallible(named, name, **handicaps) if handicaps else named


def greedy_bot(network: Network, name: str = "agent") -> Bot:
    """A network as training scores it: a value network looks no further than the turn under way."""
    if isinstance(network, Agent):
        return replace(network, name=name)
    return TdBot(network, depth=1, name=name)
