"""From a name or a path to a judge."""

import os

from splunk_agents.judges.protocol import Judge
from splunk_agents.judges.solver import SolverJudge, quick_judge
from splunk_agents.judges.td import TdJudge
from splunk_agents.names import BotLike, is_built_in, load_bot
from splunk_agents.networks.checkpoints import load_network, run_name
from splunk_agents.search.td_bot import TdBot
from splunk_agents.solver.model import Chances, check_precision
from splunk_env.bots.names import bot_kind, bot_options
from splunk_env.rules import Rules
from splunk_env.sampling import checked_batch
from splunk_env.support.errors import InputError, shown
from splunk_env.view import GameView, View

JudgeLike = Judge | BotLike

_CHOICES = "use solver, td, or the folder of a run of `splunk train --method td`"


def win_chances(view: View | GameView, judge: JudgeLike = "solver") -> Chances:
    """The win chance of whoever acts after each action, `[B, S + 2]`. Illegal ones are NaN.

    `judge` is `"solver"`, which remembers no cards, or one that needs the recall view: `"td"` or a
    TD run, with any search options, as in `"td:depth=2"`. A `GameView` is a batch of one.
    """
    return load_judge(judge).win_chances(view if isinstance(view, View) else checked_batch(view))


def load_judge(judge: JudgeLike, progress: bool = True) -> Judge:
    """The judge that a name, a run's folder or a TD bot stands for. A `Judge` is kept as it is."""
    if isinstance(judge, Judge):
        return judge
    if isinstance(judge, TdBot):
        return TdJudge(judge, progress)
    if not isinstance(judge, str | os.PathLike):
        raise InputError(f"{shown(judge)} is not a judge; {_CHOICES}")
    name = os.fspath(judge)
    if isinstance(judge, str) and is_built_in(name):
        if bot_kind(name) == "solver":
            precision = bot_options(name, known=["precision"]).get("precision")
            return SolverJudge(check_precision(precision), progress)
        bot = load_bot(name) if bot_kind(name) == "td" else None
    else:
        run = run_name(name)
        bot = load_bot(judge, load_network(run.checkpoint()).rules) if run else None
    if not isinstance(bot, TdBot):
        raise InputError(f'"{name}" cannot judge; {_CHOICES}, with no options but depth and nodes')
    return TdJudge(judge, progress)


def chosen_judge(judge: JudgeLike | None, precision: object, progress: bool) -> Judge:
    """The judge that a public function's arguments ask for: by default, the solver."""
    if _is_default(judge):
        return SolverJudge(check_precision(precision), progress)
    if precision is not None:
        raise InputError("precision belongs to the default judge; give one or the other")
    return load_judge(judge or "", progress)


def prompt_judge(judge: JudgeLike | None, rules: Rules) -> Judge | None:
    """The judge for someone who is waiting. By default it is `quick_judge`'s, if there is one."""
    if _is_default(judge):
        return quick_judge(rules)
    chosen = load_judge(judge or "")
    chosen.assumptions(rules)  # refuses rules that it cannot judge
    return chosen


def _is_default(judge: JudgeLike | None) -> bool:
    return judge is None or (isinstance(judge, str) and judge.strip().lower() == "solver")
