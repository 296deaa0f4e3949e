"""Who plays and who judges: bots by name, users' own policies, and win chances. No torch."""

from splunk_agents.judges import win_chances
from splunk_agents.names import load_bot
from splunk_agents.user.functions import bot_from_functions
from splunk_agents.user.policies import bot_from_policy

__all__ = ["bot_from_functions", "bot_from_policy", "load_bot", "win_chances"]
