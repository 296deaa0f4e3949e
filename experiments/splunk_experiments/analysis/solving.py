"""Solving a rule set, and seeing how far an approximate solution can be trusted."""

from dataclasses import dataclass, replace

from splunk_agents.judges import SolverJudge
from splunk_agents.solver.bot import Solver
from splunk_agents.solver.cache import solution
from splunk_agents.solver.model import DEFAULT_PRECISION, Model, Precision
from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_experiments.analysis.watching import judged_match
from splunk_experiments.matches.match import check_games

_COARSER = 4  # how many precisions are compared with the one asked for


@dataclass(frozen=True)
class Refinement:
    """A coarser solution, whose bot plays the finest one and is judged by it.

    Attributes:
        agreement: The share of its decisions that the finest solution finds no fault with.
        loss_per_game: The win chance that the others give up.
    """

    precision: Precision
    states: int
    first_player_value: float
    agreement: float
    loss_per_game: float


@dataclass(frozen=True)
class SolveResult:
    """The solution of a game with independent draws and no turn cap.

    Attributes:
        first_player_value: Seat 0's win chance before the deal. Endless play counts a half.
        draws: Always `"independent"`, whatever the rules that were given.
        approximation: What was simplified, in words, unless the solution is `exact`.
        states: How many positions the table has with a card to place.
        residual: The most that the last of the `sweeps` moved a win chance.
        convergence: If asked for, the solutions that lead up to this one, which comes last.
    """

    rules: Rules
    first_player_value: float
    draws: str
    exact: bool
    precision: Precision
    approximation: str | None
    states: int
    residual: float
    sweeps: int
    convergence: tuple[Refinement, ...]


def solve(
    rules: RulesLike = "open",
    precision: Precision | None = None,
    *,
    convergence: bool = False,
    games: int = 2000,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
) -> SolveResult:
    """Solve `rules` with independent draws, or fetch the solution from the cache.

    Args:
        precision: `"exact"`, or N to cut down stacks that fewer than one in 2^N grow to. By
            default small games are exact, and others have precision 8.
        convergence: Also solve at four lower precisions, and judge each over `games` games.
        threads: By default, one for each core. They change no result.
    """
    rules = replace(as_rules(rules), draws="independent")
    games, seed = check_games(games), check_seed(seed)
    solved = solution(rules, precision, threads=threads, progress=progress)
    model, steps = solved.model, []
    if convergence:
        judge = SolverJudge(model.precision)
        above = DEFAULT_PRECISION + 1 if model.precision == "exact" else model.precision
        for coarser in range(max(above - _COARSER, 1), above):
            rough = solution(rules, coarser, threads=threads, progress=progress)
            lost = judged_match(Solver(precision=coarser), rules, judge, games, seed)
            figures = rough.first_player_value, lost.agreement, lost.loss_per_game
            steps.append(Refinement(coarser, rough.model.states, *figures))
        steps.append(Refinement(model.precision, model.states, solved.first_player_value, 1.0, 0.0))
    return SolveResult(
        rules=rules,
        first_player_value=solved.first_player_value,
        draws=rules.draws,
        exact=model.exact,
        precision=model.precision,
        approximation=None if model.exact else _approximation(model),
        states=model.states,
        residual=solved.residual,
        sweeps=solved.sweeps,
        convergence=tuple(steps),
    )


def _approximation(model: Model) -> str:
    tallest = model.tallest.tolist()
    kept = ", ".join(f"{height} from {tallest.index(height)}" for height in sorted(set(tallest)))
    return (
        "Totals are exact. A stack that is unusually tall for its total is cut down, and its spare "
        f"cards go to the stocks. The heights kept, by visible total: {kept}."
    )
