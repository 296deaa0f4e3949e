"""The matches of the timing study, from the round robin of thresholds to the final answer.

The best threshold is chosen on one set of deals and then measured on another. Measuring it on the
deals that chose it would overstate its score.
"""

from dataclasses import asdict, dataclass
from itertools import combinations
from math import comb

import pandas as pd

from splunk_agents.judges import SolverJudge
from splunk_agents.names import BotLike
from splunk_agents.solver.bot import solver_bot
from splunk_agents.solver.cache import check_solvable, solution
from splunk_agents.solver.model import Precision, model_of
from splunk_env.bots.names import baseline
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.deals import derive_seed
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_experiments.analysis.judged_matches import judged_match
from splunk_experiments.analysis.timing.results import RuleOfThumb, TimingResult, Way
from splunk_experiments.analysis.timing.solver_calls import (
    LEVEL_STOCKS,
    CallFrom,
    CallsByHeight,
    call_from_by_situation,
    call_gains,
)
from splunk_experiments.analysis.timing.thresholds import (
    RoundRobin,
    best_threshold,
    level_thresholds,
    score_table,
    threshold_in_words,
    threshold_name,
)
from splunk_experiments.analysis.timing.ways_to_play import CONSTANTS_CAVEAT, Candidate, candidates
from splunk_experiments.matches.match import MatchResult, match

_SHIFTS = {"one point early": -1, "as the table says": 0, "one point late": 1}


@dataclass(frozen=True)
class _SolvedGame:
    """What the study takes from the solver, when the rules are small enough to solve.

    Attributes:
        name: The name of the solver's bot, with its precision.
        judge: The solver as a judge.
        real_deck_bot: The solver's bot, adapted to the real deck.
        gains: The table of `call_gains`.
    """

    name: str
    judge: SolverJudge
    real_deck_bot: Bot
    gains: pd.DataFrame


@dataclass
class _Matches:
    """Plays matches of one size on the real deck, and counts them on a progress bar."""

    rules: Rules
    games: int
    bar: Progress
    played: int = 0

    def play(self, bot: BotLike, opponent: str, seed: int) -> MatchResult:
        result = match(bot, opponent, self.rules, self.games, seed, progress=False)
        self.played += 1
        self.bar.update(self.played)
        return result


def study(
    rules: Rules,
    games: int,
    seed: int,
    thresholds: list[int],
    precision: Precision | None,
    td: Bot | None,
    progress: bool,
) -> TimingResult:
    """Solve `rules` if they fit in memory, find the best threshold, and score the better players.

    The result has no `folder`, `counting` or `bot` yet.
    """
    try:
        check_solvable(model_of(rules, precision))
    except InputError as error:
        solver = None
        note = f"Only the simulation was run, because {error}."
    else:
        solver = _solve(rules, seed, precision, progress)
        note = solver.judge.assumptions(rules)
    gains = solver.gains if solver else pd.DataFrame()
    call_from = call_from_by_situation(gains).get(LEVEL_STOCKS, {})
    better_ways = candidates(rules, solver.real_deck_bot if solver else None, td)

    match_count = comb(len(thresholds), 2) + len(better_ways) + 2  # The rule of thumb plays two.
    match_count += len(thresholds) if solver else 0
    match_count += len(_SHIFTS) if call_from else 0
    with Progress("timing", match_count, "matches", progress) as bar:
        matches = _Matches(rules, games, bar)
        round_robin = {
            (lower, higher): matches.play(threshold_name(lower), threshold_name(higher), seed)
            for lower, higher in combinations(thresholds, 2)
        }
        against_solver = {}
        costs = pd.DataFrame()
        if solver:
            for at in thresholds:
                against_solver[at] = matches.play(threshold_name(at), solver.name, seed)
            if call_from:
                costs = _costs_of_mistiming(call_from, solver, matches, seed)

        fresh_seed = derive_seed(seed, "rule of thumb")
        rule_of_thumb = _rule_of_thumb(round_robin, solver, matches, fresh_seed)
        answer = _score_ways(rule_of_thumb, better_ways, matches, fresh_seed)

    return TimingResult(
        folder=None,
        rules=rules,
        seed=seed,
        games=games,
        solved=solver is not None,
        note=note,
        call_from=call_from,
        calls=gains,
        costs=costs,
        thresholds=score_table(round_robin, against_solver),
        rule_of_thumb=rule_of_thumb,
        answer=answer,
        caveat=CONSTANTS_CAVEAT,
    )


def _solve(rules: Rules, seed: int, precision: Precision | None, progress: bool) -> _SolvedGame:
    if precision is None:
        name = "solver"
        real_deck_name = "solver:draws=deck"
    else:
        name = f"solver:precision={precision}"
        real_deck_name = f"{name},draws=deck"
    gains = call_gains(solution(rules, precision, progress=progress), rules, seed)
    real_deck_bot = solver_bot(real_deck_name, rules, progress=progress)
    return _SolvedGame(name, SolverJudge(precision), real_deck_bot, gains)


def _costs_of_mistiming(
    call_from: CallFrom, solver: _SolvedGame, matches: _Matches, seed: int
) -> pd.DataFrame:
    """What it costs to follow `call_from` for a whole game, or to be one point off."""
    rows = []
    for name, shift in _SHIFTS.items():
        bot = CallsByHeight(call_from, shift, solver.judge.bot(), name)
        losses = judged_match(bot, matches.rules, solver.judge, matches.games, seed)
        result = matches.play(bot, solver.name, seed)
        low, high = result.interval
        rows.append(
            {"calling": name, **asdict(losses), "score": result.score, "low": low, "high": high}
        )
    return pd.DataFrame(rows)


def _rule_of_thumb(
    round_robin: RoundRobin, solver: _SolvedGame | None, matches: _Matches, seed: int
) -> RuleOfThumb:
    """Choose the best threshold, and measure it on the deals of `seed`."""
    at = best_threshold(round_robin)
    bot = baseline(threshold_name(at))
    opponent = solver.name if solver else "honest"
    result = matches.play(bot, opponent, seed)
    losses = judged_match(bot, matches.rules, solver.judge, matches.games, seed) if solver else None
    return RuleOfThumb(
        at=at,
        text=threshold_in_words(at, matches.rules),
        opponent=opponent,
        score=result.score,
        interval=result.interval,
        losses=losses,
        level_with=level_thresholds(at, round_robin),
    )


def _score_ways(
    rule_of_thumb: RuleOfThumb, better_ways: list[Candidate], matches: _Matches, seed: int
) -> tuple[Way, ...]:
    """Score the rule of thumb against `honest`, and each better way against the rule of thumb."""

    def scored(candidate: Candidate, opponent: str) -> Way:
        result = matches.play(candidate.bot, opponent, seed)
        return Way(
            remembers=candidate.remembers,
            advice=candidate.advice,
            bot=name_of(candidate.bot),
            opponent=opponent,
            score=result.score,
            interval=result.interval,
        )

    threshold = threshold_name(rule_of_thumb.at)
    simplest = scored(Candidate("nothing", rule_of_thumb.text, baseline(threshold)), "honest")
    return simplest, *(scored(candidate, threshold) for candidate in better_ways)
