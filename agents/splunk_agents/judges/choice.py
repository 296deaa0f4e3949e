"""Finding the judge that a user asks for, by a name, a run's folder or an object."""

import os
from dataclasses import replace

import numpy as np

from splunk_agents.judges.checked import CheckedJudge
from splunk_agents.judges.perfect import PerfectJudge
from splunk_agents.judges.protocol import Chances, Judge
from splunk_agents.judges.solver import SolverJudge, quick_judge
from splunk_agents.judges.td import TdJudge
from splunk_agents.names import BotLike, is_built_in, load_bot
from splunk_agents.networks.checkpoints import load_network, run_name
from splunk_agents.search.td_bot import TdBot
from splunk_agents.solver.model import check_precision
from splunk_env.bots.names import bot_kind, bot_options
from splunk_env.rules import Rules
from splunk_env.sampling import checked_batch
from splunk_env.support.errors import InputError, shown
from splunk_env.support.text import PathLike
from splunk_env.view import GameView, View

JudgeLike = Judge | BotLike

_CHOICES = "use solver, td, perfect, or the folder of a run of `splunk train --method td`"
_JUDGE_MEMBERS = ("name", "view", "description", "caveat", "win_chances", "assumptions")


def win_chances(view: View | GameView, judge: JudgeLike = "solver") -> Chances:
    """Return the win probability of whoever acts, after each action.

    Args:
        view: B games. A `GameView` is a batch of one.
        judge: Who values the actions. `"solver"` remembers no cards. `"td"` and the folder of a TD
            run remember every card, so they need the recall view. They take the search's options,
            as in `"td:depth=2"`. `"perfect"` also needs the recall view, and is exact, but only for
            small packs. An object with the members of `Judge` is accepted too.

    Returns:
        An array `[B, S + 2]` with a column for each stack, then call, then pass. Illegal actions
        are NaN.

    Raises:
        InputError: No game could show the view, the judge needs a recall that the view lacks, or
            `judge` is not a judge.
    """
    return load_judge(judge).win_chances(_checked_view(view))


def load_judge(judge: JudgeLike, progress: bool = True) -> Judge:
    """Return the judge for a name, a run's folder, a TD bot or a `Judge`.

    A user's own `Judge` is wrapped, so that its answers are checked. `progress` says whether the
    judge shows progress while it solves or calibrates.
    """
    if isinstance(judge, str | os.PathLike):
        return _named_judge(judge, progress)
    if isinstance(judge, TdBot):
        return TdJudge(judge, progress)
    if isinstance(judge, SolverJudge | TdJudge | PerfectJudge | CheckedJudge):
        return judge
    if isinstance(judge, type):
        raise InputError(f"{judge.__name__} is a class, not a judge; give an instance of it")
    if isinstance(judge, Judge):
        return CheckedJudge(judge)
    if hasattr(judge, "win_chances"):
        missing = ", ".join(member for member in _JUDGE_MEMBERS if not hasattr(judge, member))
        raise InputError(f"{shown(judge)} is not a judge; give it these members too: {missing}")
    raise InputError(f"{shown(judge)} is not a judge; {_CHOICES}")


def chosen_judge(judge: JudgeLike | None, precision: object, progress: bool) -> Judge:
    """Return the judge for a public function's `judge` and `precision`: by default, the solver."""
    if judge is None or _is_plain_solver(judge):
        return SolverJudge(check_precision(precision), progress)
    if precision is not None:
        raise InputError("precision belongs to the default judge; give one or the other")
    return load_judge(judge, progress)


def prompt_judge(judge: JudgeLike | None, rules: Rules) -> Judge | None:
    """Return the judge for a person who is waiting. The default is that of `quick_judge`."""
    if judge is None or _is_plain_solver(judge):
        return quick_judge(rules)
    chosen = load_judge(judge)
    chosen.assumptions(rules)  # This refuses rules that it cannot judge.
    return chosen


def _is_plain_solver(judge: JudgeLike) -> bool:
    return isinstance(judge, str) and judge.strip().lower() == "solver"


def _named_judge(judge: PathLike, progress: bool) -> Judge:
    """Return the judge for a built-in's name or a run's folder, either of them with options."""
    name = os.fspath(judge)
    bot = None
    if isinstance(judge, str) and is_built_in(name):
        if bot_kind(name) == "solver":
            precision = bot_options(name, known=["precision"]).get("precision")
            return SolverJudge(check_precision(precision), progress)
        if bot_kind(name) == "perfect":
            bot_options(name, known=[])  # It has no options, so this refuses any.
            return PerfectJudge(progress)
        if bot_kind(name) == "td":
            bot = load_bot(name)
    elif run := run_name(name):
        bot = load_bot(judge, load_network(run.checkpoint()).rules)

    # The bot was loaded only as a check. The judge loads it again for each rule set that it meets.
    if not isinstance(bot, TdBot):
        raise InputError(f'"{name}" cannot judge; {_CHOICES}, with no options but depth and nodes')
    return TdJudge(judge, progress)


def _checked_view(view: View | GameView) -> View:
    """Return `view` as a batch, and refuse it if no game could show it."""
    if not isinstance(view, View):
        return checked_batch(view)
    if len(view) > 0:
        # A view that was built by hand often has the default `turns_left`, whatever its rules say.
        # That does no harm, because the built-in judges ignore the turn cap.
        checked_batch(replace(view, turns_left=np.zeros_like(view.turns_left)))
    return view
