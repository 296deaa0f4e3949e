"""What a bot is, and the baseline bots.

Start with `protocol`, which defines `Bot`. `baselines` has `random`, `honest` and `threshold`,
`names` parses a name such as `threshold:at=19`, and `notes` serves bots that remember things
within a game. `probabilities` finds out how likely a bot is to play each action. The stronger bots
are in the package `splunk_agents`.
"""

# Stored pickles of environments look for their opponent's class in this module.
from splunk_env.bots.baselines import Random, Threshold

__all__ = ["Random", "Threshold"]
