"""Judges: what advice, reviews, hints, luck and pages take their win chances from."""

from splunk_agents.judges.choice import (
    JudgeLike,
    chosen_judge,
    load_judge,
    prompt_judge,
    win_chances,
)
from splunk_agents.judges.protocol import Judge, caution, remembers
from splunk_agents.judges.solver import SolverJudge, quick_judge
from splunk_agents.judges.td import TdJudge, suitable_td
from splunk_agents.solver.bot import best_actions, losses
from splunk_agents.solver.model import Chances, Precision

__all__ = [
    "Chances",
    "Judge",
    "JudgeLike",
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
