"""What a bot is, and the baselines."""

# Environments that were pickled with an opponent look for its class here.
from splunk_env.bots.baselines import Random, Threshold

__all__ = ["Random", "Threshold"]
