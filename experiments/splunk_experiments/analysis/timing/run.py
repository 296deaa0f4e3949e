"""`timing`, from its arguments to its report."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from splunk_agents.solver.model import Precision, check_precision
from splunk_env.deals import check_seed
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.errors import InputError
from splunk_env.support.text import PathLike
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
    progress: bool = True,
) -> TimingResult:
    """Find when to call, in the solved game and on the real deck.

    Args:
        games: How many games each pairing plays.
        out: A new folder for `report.html`, its pictures and its CSV files.
        thresholds: The totals to try. By default, from ten below `honest`'s to just above it.
    """
    rules = replace(as_rules(rules), draws="deck")
    games, seed = check_games(games), check_seed(seed)
    totals, precision = chosen_thresholds(thresholds, rules), check_precision(precision)
    folder = None if out is None else Path(out)
    if folder and not is_unused(folder):
        raise InputError(f"{folder} already exists; give --out the name of a new folder")
    with claimed(folder, new=True) if folder else nullcontext():
        result = replace(study(rules, games, seed, totals, precision, progress), folder=folder)
        if folder:
            write_report(folder, result)
    return result
