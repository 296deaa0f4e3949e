"""The game with independent draws, solved by value iteration, and the bot that plays it."""

from splunk_agents.solver.bot import win_chances
from splunk_agents.solver.cache import solution
from splunk_agents.solver.solved import Solution

__all__ = ["Solution", "solution", "win_chances"]
