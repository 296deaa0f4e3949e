"""`timing`: checks its arguments, runs each part of the study, and writes the report."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

from splunk_agents.judges import (
    Judge,
    JudgeLike,
    PerfectJudge,
    SolverJudge,
    TdJudge,
    load_judge,
    suitable_td,
)
from splunk_agents.names import BotLike, load_bot
from splunk_agents.solver.cache import check_solvable
from splunk_agents.solver.model import Precision, check_precision, model_of
from splunk_env.bots.protocol import Bot
from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, located
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.timing.bot_calls import study_bot_calls
from splunk_experiments.analysis.timing.call_decisions import SelfPlay
from splunk_experiments.analysis.timing.report import write_report
from splunk_experiments.analysis.timing.results import TimingResult
from splunk_experiments.analysis.timing.study import study
from splunk_experiments.analysis.timing.td_calls import study_td_calls
from splunk_experiments.analysis.timing.thresholds import chosen_thresholds
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.arguments import check_path, warn_no_effect
from splunk_experiments.runs.locks import claimed, is_unused


def timing(
    rules: RulesLike = "open",
    games: int = 2000,
    seed: int = 0,
    *,
    out: PathLike | None = None,
    thresholds: Iterable[int] | None = None,
    precision: Precision | None = None,
    bot: BotLike | None = None,
    judge: JudgeLike | None = None,
    progress: bool = True,
) -> TimingResult:
    """Find out when to call: with a real pack for each amount of memory, and in the solved game.

    Args:
        rules: A `Rules`, a preset's name or a TOML file. The study plays them with a real deck,
            and solves them with independent draws.
        games: How many games each pairing plays. To have their calls tabulated, `bot` and `td`
            play a tenth as many against themselves.
        seed: Fixes the deals and the bots' randomness.
        out: A new folder for `report.html`, its pictures and its CSV files.
        thresholds: The totals to try calling from. By default they run from ten below the
            threshold of `honest` to just above it.
        precision: The solver's precision, as in `solve`.
        bot: A bot whose calls are to be compared with the judge's.
        judge: Who judges `bot`. If it is `"td"`, a TD run or `"perfect"`, it also stands for the
            player who remembers everything. The default is `td` if that suits the rules, or else
            the solver.
        progress: Whether to show progress on stderr.

    Returns:
        The advice for each amount of memory, and the tables behind it.

    Raises:
        InputError: If `out` is already in use, `judge` has nothing to do, or `bot` forfeits.
    """
    rules = as_rules(rules)
    if rules.draws != "deck":
        warn_no_effect(
            f'draws = "{rules.draws}"',
            "timing always plays with a real deck, and solves with independent draws",
        )
        rules = replace(rules, draws="deck")
    games = check_games(games)
    seed = check_seed(seed)
    thresholds = chosen_thresholds(thresholds, rules)
    precision = check_precision(precision)
    folder = None if out is None else check_path("out", out)
    if folder and not is_unused(folder):
        raise InputError(f"{folder} already exists; give --out the name of a new folder")

    bots_judge = _choose_judge(judge, rules, precision, progress)
    expert = _player_who_remembers_everything(bots_judge, rules)
    studied_bot = None if bot is None else load_bot(bot, rules)
    if studied_bot is not None:
        _check_can_judge(bots_judge, rules)
    elif judge is not None and not isinstance(bots_judge, TdJudge | PerfectJudge):
        raise InputError(
            f"the judge {bots_judge.name} has nothing to judge; add --bot, or leave it out"
        )

    self_play = SelfPlay.for_pairings_of(games, rules, seed, progress)
    with claimed(folder, new=True) if folder else nullcontext():
        # The user's bot goes first, so that a broken one is refused before the long work.
        bot_calls = None
        if studied_bot is not None:
            bot_calls = study_bot_calls(studied_bot, bots_judge, self_play)
        result = study(rules, games, seed, thresholds, precision, expert, progress)
        counting = study_td_calls(expert, self_play) if expert else None
        result = replace(result, folder=folder, counting=counting, bot=bot_calls)
        if folder:
            write_report(folder, result)
    return result


def _choose_judge(
    judge: JudgeLike | None, rules: Rules, precision: Precision | None, progress: bool
) -> Judge:
    """The judge of the user's bot. A solver with no precision of its own gets the study's."""
    if judge is None:
        return suitable_td(rules, progress) or SolverJudge(precision, progress)
    chosen = load_judge(judge, progress)
    if isinstance(chosen, SolverJudge) and chosen.precision is None:
        return SolverJudge(precision, progress)
    return chosen


def _player_who_remembers_everything(judge: Judge, rules: Rules) -> Bot | None:
    """The judge's own bot if it has one that remembers, or else `td` if that suits the rules."""
    if isinstance(judge, PerfectJudge):
        judge.assumptions(rules)  # This refuses a pack that is too large.
        return judge.bot()
    td_judge = judge if isinstance(judge, TdJudge) else suitable_td(rules)
    return td_judge.bot(rules) if td_judge else None


def _check_can_judge(judge: Judge, rules: Rules) -> None:
    """Refuse rules that the judge cannot value, before the bot plays its games."""
    if not isinstance(judge, SolverJudge):
        judge.assumptions(rules)
    else:
        with located("without a TD run as --judge, the bot would be judged by the solver"):
            check_solvable(model_of(rules, judge.precision))
