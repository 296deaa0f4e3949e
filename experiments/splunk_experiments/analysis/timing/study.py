"""When should I call? The solver's answer beside the real deck's, and a rule to remember."""

from dataclasses import asdict, dataclass
from functools import partial
from itertools import count
from math import comb
from pathlib import Path

import pandas as pd

from splunk_agents.judges import SolverJudge
from splunk_agents.solver.bot import solver_bot
from splunk_agents.solver.cache import check_solvable, solution
from splunk_agents.solver.model import Precision, model_of
from splunk_env.bots.names import baseline
from splunk_env.bots.protocol import Bot
from splunk_env.cards import MOST_POINTS
from splunk_env.deals import derive_seed
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_experiments.analysis.timing.answer import Way, candidates, scored
from splunk_experiments.analysis.timing.bot_calls import BotCalls
from splunk_experiments.analysis.timing.calls import LEVEL, ByHeight, call_gains, least_totals
from splunk_experiments.analysis.timing.counting import Counting
from splunk_experiments.analysis.timing.thresholds import round_robin, safest, threshold_name
from splunk_experiments.analysis.watching import Losses, judged_match
from splunk_experiments.matches.match import MatchResult, match

_SHIFTS = {"one point early": -1, "as the table says": 0, "one point late": 1}


@dataclass(frozen=True)
class RuleOfThumb:
    """A way to play that a person can remember: the bot `threshold:at=N`, in words.

    Attributes:
        score: Its score on the real deck against `opponent`, on deals that did not choose it.
        opponent: The solver or, if the rules are too large to solve, `honest`.
        losses: What it gives away to the solver with independent draws.
    """

    at: int
    text: str
    opponent: str
    score: float
    interval: tuple[float, float]
    losses: Losses | None


@dataclass(frozen=True, eq=False)
class TimingResult:
    """When to call. If the rules are not `solved`, `call_from`, `calls` and `costs` are empty.

    Attributes:
        note: Which game the solver's figures are about, or why there are none.
        call_from: By height, the least total worth calling at level stocks, or `None`.
        calls: For each `situation`, `height` and visible `total`, the `gain` in win chance from
            calling, and the `share` of positions in which a call is best.
        costs: For `calling` as `call_from` says and a point to either side, the losses per game
            with independent draws, and the `score` against the solver on the real deck.
        thresholds: On the real deck, the `score` of the threshold `at` each total against each
            `opponent`. `low` and `high` are the ends of a 95% interval.
        answer: What to do with a real pack, from the least memory to the most.
        counting: The calls of a player who remembers everything, if a network suits the rules.
        bot: The calls of the bot that was asked about, if one was.
    """

    folder: Path | None
    rules: Rules
    seed: int
    games: int
    solved: bool
    note: str
    call_from: dict[int, int | None]
    calls: pd.DataFrame
    costs: pd.DataFrame
    thresholds: pd.DataFrame
    rule_of_thumb: RuleOfThumb
    answer: tuple[Way, ...] = ()
    counting: Counting | None = None
    bot: BotCalls | None = None


def study(
    rules: Rules,
    games: int,
    seed: int,
    totals: list[int],
    precision: Precision | None,
    td: Bot | None,
    shown: bool,
) -> TimingResult:
    """Solve `rules` if they fit, and play the thresholds `totals` and the better players."""
    solver: str | None = "solver" if precision is None else f"solver:precision={precision}"
    judge = SolverJudge(precision)
    calls, note = pd.DataFrame(), judge.assumptions(rules)
    try:
        check_solvable(model_of(rules, precision))
    except InputError as error:
        solver, note = None, f"Only the simulation was run, as {error}."
    else:
        calls = call_gains(solution(rules, precision, progress=shown), rules, seed)
    call_from = least_totals(calls).get(LEVEL, {})
    shifts = _SHIFTS if call_from else {}

    on_deck = f"{solver}{',' if precision else ':'}draws=deck"
    without_memory = solver_bot(on_deck, rules, progress=shown) if solver else None
    ways = candidates(rules, without_memory, td)
    matches = comb(len(totals), 2) + len(totals) * bool(solver) + len(shifts) + len(ways) + 2
    played = count(1)
    with Progress("timing", matches, "matches", shown) as bar:

        def versus(a: Bot | str, b: str, deals: int = seed) -> MatchResult:
            result = match(a, b, rules, games, deals, progress=False)
            bar.update(next(played))
            return result

        scores, costs = round_robin(totals, solver, versus), []
        for name, shift in shifts.items():
            bot = ByHeight(call_from, shift, judge.bot(), name)
            lost, real = judged_match(bot, rules, judge, games, seed), versus(bot, str(solver))
            score = dict(zip(("score", "low", "high"), (real.score, *real.interval), strict=True))
            costs.append({"calling": name, **asdict(lost), **score})

        at, fresh, opponent = safest(scores), derive_seed(seed, "rule of thumb"), solver or "honest"
        simple = baseline(threshold_name(at))
        real = versus(simple, opponent, fresh)
        losses = judged_match(simple, rules, judge, games, fresh) if solver else None
        rule = RuleOfThumb(at, _in_words(at, rules), opponent, real.score, real.interval, losses)
        afresh = partial(versus, deals=fresh)
        first = scored(("nothing", rule.text, simple), "honest", afresh)
        answer = first, *(scored(way, first.bot, afresh) for way in ways)
    tables = calls, pd.DataFrame(costs), scores
    solved = bool(solver)
    return TimingResult(None, rules, seed, games, solved, note, call_from, *tables, rule, answer)


def _in_words(at: int, rules: Rules) -> str:
    """How `threshold:at=N` plays."""
    call = f"Call when the stack shows {at} or more" if at else "Always call"
    if rules.caller == "opponent":
        return f"{call}, and always call a last card. Place on the lowest stack."
    if (least := rules.limit + 1 - MOST_POINTS) <= 0:
        return f"{call}. Place on the highest stack."
    return f"{call}. Place on the highest stack if it shows {least} or more, or else on the lowest."
