"""`timing`, from its arguments to its report."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from splunk_agents.judges import Judge, JudgeLike, SolverJudge, TdJudge, load_judge, suitable_td
from splunk_agents.names import BotLike, load_bot
from splunk_agents.solver.cache import check_solvable
from splunk_agents.solver.model import Precision, check_precision, model_of
from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, located
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.timing.bot_calls import study_bot
from splunk_experiments.analysis.timing.chances import Sample
from splunk_experiments.analysis.timing.counting import study_counting
from splunk_experiments.analysis.timing.report import write_report
from splunk_experiments.analysis.timing.study import TimingResult, study
from splunk_experiments.analysis.timing.thresholds import chosen_thresholds
from splunk_experiments.matches.match import check_games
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
    """Find when to call: with a real pack, for each amount of memory, and in the solved game.

    Args:
        games: How many games each pairing plays. A bot that is watched plays a tenth as many.
        out: A new folder for `report.html`, its pictures and its CSV files.
        thresholds: The totals to try. By default, from ten below `honest`'s to just above it.
        bot: One whose calls are to be drawn beside the judge's.
        judge: Who judges that bot and, if it is `"td"` or a TD run, stands for the player who
            remembers everything. By default it is `td` if that suits the rules, or else the solver.
    """
    rules = replace(as_rules(rules), draws="deck")
    games, seed = check_games(games), check_seed(seed)
    totals, precision = chosen_thresholds(thresholds, rules), check_precision(precision)
    folder = None if out is None else Path(out)
    if folder and not is_unused(folder):
        raise InputError(f"{folder} already exists; give --out the name of a new folder")
    chosen = _judge(judge, rules, precision, progress)
    counter = chosen if isinstance(chosen, TdJudge) else suitable_td(rules)
    td = counter.bot(rules) if counter else None
    watched = None if bot is None else load_bot(bot, rules)
    if judge is not None and not (watched or counter is chosen):
        raise InputError(
            f"the judge {chosen.name} has nothing to judge; add --bot, or leave it out"
        )
    if watched and isinstance(chosen, SolverJudge):
        with located("without a TD run as --judge, the bot would be judged by the solver"):
            check_solvable(model_of(rules, chosen.precision))

    sample = Sample.beside(rules, games, seed, progress)
    with claimed(folder, new=True) if folder else nullcontext():
        calls = study_bot(watched, chosen, sample) if watched else None
        result = study(rules, games, seed, totals, precision, td, progress)
        counting = study_counting(td, sample) if td else None
        result = replace(result, folder=folder, counting=counting, bot=calls)
        if folder:
            write_report(folder, result)
    return result


def _judge(
    judge: JudgeLike | None, rules: Rules, precision: Precision | None, shown: bool
) -> Judge:
    if judge is None:
        return suitable_td(rules, shown) or SolverJudge(precision, shown)
    chosen = load_judge(judge, shown)
    is_plain_solver = isinstance(chosen, SolverJudge) and chosen.precision is None
    return SolverJudge(precision, shown) if is_plain_solver else chosen
