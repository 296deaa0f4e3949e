"""Judges, which give the win probabilities behind advice, reviews, hints, luck and replay pages.

Start at `protocol.py`, which says what a judge is. `solver.py`, `td.py` and `perfect.py` are the
built-in ones, and `calibration.py` turns the values of `td` into probabilities. `choice.py` finds
the judge that a user asks for, and `checked.py` checks the answers of a user's own.
"""

from splunk_agents.judges.choice import (
    JudgeLike,
    chosen_judge,
    load_judge,
    prompt_judge,
    win_chances,
)
from splunk_agents.judges.perfect import PerfectJudge
from splunk_agents.judges.protocol import Chances, Judge, caution, remembers
from splunk_agents.judges.solver import SolverJudge, quick_judge
from splunk_agents.judges.td import TdJudge, suitable_td
from splunk_agents.solver.bot import best_actions, losses
from splunk_agents.solver.model import Precision

__all__ = [
    "Chances",
    "Judge",
    "JudgeLike",
    "PerfectJudge",
    "Precision",
    "SolverJudge",
    "TdJudge",
    "best_actions",
    "caution",
    "chosen_judge",
    "load_judge",
    "losses",
    "prompt_judge",
    "quick_judge",
    "remembers",
    "suitable_td",
    "win_chances",
]
