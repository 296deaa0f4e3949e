"""`solve`: solving a rule set, and measuring how far an approximate solution can be trusted.

There are two solvers. For the table view, `splunk_agents.solver` solves any pack with independent
draws. For the recall view, `splunk_agents.perfect` solves a small real pack.
"""

from dataclasses import dataclass, replace
from typing import Literal, overload

from splunk_agents.judges import SolverJudge
from splunk_agents.perfect.cache import perfect_solution
from splunk_agents.solver.bot import Solver
from splunk_agents.solver.cache import solution
from splunk_agents.solver.model import DEFAULT_PRECISION, Model, Precision
from splunk_agents.solver.solved import Solution
from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError
from splunk_env.view import check_view
from splunk_experiments.analysis.judged_matches import judged_match
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.arguments import warn_no_effect

DEFAULT_GAMES = 2000

_LOWER_PRECISIONS = 4  # How many are compared with the precision that was asked for.
_NO_GAMES = "games are played only with --convergence (convergence=True)"


@dataclass(frozen=True)
class Refinement:
    """The solution at one precision, compared with the finest solution.

    Its bot plays against the finest solution's bot, and the finest solution judges its decisions.

    Attributes:
        precision: The precision of this solution.
        states: How many positions its table has with a card to place.
        first_player_value: Its estimate of seat 0's win chance before the deal.
        agreement: The share of its decisions that lose nothing.
        loss_per_game: The win chance that its other decisions lose per game.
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
        rules: The rules that were solved.
        first_player_value: Seat 0's win chance before the deal. Endless play counts as a half.
        draws: Always `"independent"`, whichever rules were given.
        exact: Whether the game was solved without simplifying it.
        precision: The precision that was used: `"exact"` or a number.
        approximation: What was simplified, in words, or `None` if the solution is exact.
        states: How many positions the table has with a card to place.
        residual: The largest change to a win chance in the last sweep.
        sweeps: How many sweeps of value iteration were run.
        convergence: The solutions from the lowest precision up to this one. It is empty unless
            `convergence=True` was given.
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


@dataclass(frozen=True)
class PerfectResult:
    """The exact solution of a small real pack, for players with the recall view and no turn cap.

    The three shares are of all the deals, when the bot `perfect` plays both seats. Moves of equal
    value can carry different risks, so another perfect player could draw more or less often.

    Attributes:
        rules: The rules that were solved.
        first_player_value: Seat 0's expected score before the deal. Endless play counts as a half.
        win_share: The share of the deals that seat 0 wins.
        draw_share: The share that go on for ever.
        loss_share: The share that seat 0 loses.
        deals: How many distinct deals there are, if cards with the same points are alike.
        states: How many positions can be reached with a card to place. Those that differ only in
            the order of the stacks count as one.
        view: Always `"recall"`.
        exact: Always `True`.
    """

    rules: Rules
    first_player_value: float
    win_share: float
    draw_share: float
    loss_share: float
    deals: int
    states: int
    view: str = "recall"
    exact: bool = True


@overload
def solve(
    rules: RulesLike = "open",
    precision: Precision | None = None,
    *,
    view: Literal["table"] = "table",
    convergence: bool = False,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
) -> SolveResult: ...
@overload
def solve(
    rules: RulesLike = "open", *, view: Literal["recall"], progress: bool = True
) -> PerfectResult: ...
@overload
def solve(
    rules: RulesLike = "open",
    precision: Precision | None = None,
    *,
    view: str,
    convergence: bool = False,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
) -> SolveResult | PerfectResult: ...
def solve(
    rules: RulesLike = "open",
    precision: Precision | None = None,
    *,
    view: str = "table",
    convergence: bool = False,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
) -> SolveResult | PerfectResult:
    """Solve a game by value iteration, or load its cached solution. The turn cap is ignored.

    Args:
        rules: A `Rules`, a preset's name or a TOML file.
        precision: `"exact"`, or a number N, which cuts down any stack so tall that fewer than one
            in 2^N reaches its height. By default small games are exact, and others use 8.
        view: What the players know. With `"table"` they remember no cards, and the game is solved
            with independent draws, whatever `rules` say. With `"recall"` they remember every card,
            and a real pack of at most 16 cards is solved exactly. That takes none of the other
            options except `progress`.
        convergence: Also solve at four lower precisions, and compare them with this one.
        games: With `convergence`, how many games each lower precision plays.
        seed: With `convergence`, the seed of those games.
        threads: How many threads solve. The default is one for each core. No result depends on it.
        progress: Whether to show progress on stderr.

    Returns:
        The first player's win chance, and how the solution was reached. For the recall view this is
        a `PerfectResult`, which also says how often perfect play wins, draws and loses.

    Raises:
        InputError: If the solution would not fit in memory, or an option does not suit `view`.
    """
    if check_view(view) == "recall":
        _refuse_table_options(
            precision=precision not in (None, "exact"),
            convergence=convergence,
            games=games != DEFAULT_GAMES,
            seed=seed != 0,
            threads=threads not in (None, 1),
        )
        return _solve_perfectly(as_rules(rules), progress)

    rules = replace(as_rules(rules), draws="independent")
    games = check_games(games)
    seed = check_seed(seed)
    if not convergence and games != DEFAULT_GAMES:
        warn_no_effect("games", _NO_GAMES)
    if not convergence and seed != 0:
        warn_no_effect("seed", _NO_GAMES)
    solved = solution(rules, precision, threads=threads, progress=progress)
    model = solved.model

    refinements = []
    if convergence:
        judge = SolverJudge(model.precision)
        for lower in _lower_precisions(model.precision):
            rough = solution(rules, lower, threads=threads, progress=progress)
            losses = judged_match(Solver(precision=lower), rules, judge, games, seed)
            refinements.append(_refinement(lower, rough, losses.agreement, losses.loss_per_game))
        refinements.append(_refinement(model.precision, solved, agreement=1.0, loss_per_game=0.0))

    return SolveResult(
        rules=rules,
        first_player_value=solved.first_player_value,
        draws=rules.draws,
        exact=model.exact,
        precision=model.precision,
        approximation=None if model.exact else _describe_approximation(model),
        states=model.states,
        residual=solved.residual,
        sweeps=solved.sweeps,
        convergence=tuple(refinements),
    )


def _refuse_table_options(**is_given: bool) -> None:
    for option, given in is_given.items():
        if given:
            raise InputError(
                f"{option} belongs to the solver of the table view; the recall view is always "
                "solved exactly and on one thread, so leave it out"
            )


def _solve_perfectly(rules: Rules, progress: bool) -> PerfectResult:
    solved = perfect_solution(rules, progress)
    deals = sum(solved.results)
    return PerfectResult(
        rules=rules,
        first_player_value=solved.first_player_value,
        win_share=solved.results.wins / deals,
        draw_share=solved.results.draws / deals,
        loss_share=solved.results.losses / deals,
        deals=deals,
        states=len(solved.keys),
    )


def _lower_precisions(precision: Precision) -> range:
    """The precisions to compare with `precision`. For an exact one, they end at the default."""
    stop = DEFAULT_PRECISION + 1 if precision == "exact" else precision
    return range(max(stop - _LOWER_PRECISIONS, 1), stop)


def _refinement(
    precision: Precision, solved: Solution, agreement: float, loss_per_game: float
) -> Refinement:
    return Refinement(
        precision=precision,
        states=solved.model.states,
        first_player_value=solved.first_player_value,
        agreement=agreement,
        loss_per_game=loss_per_game,
    )


def _describe_approximation(model: Model) -> str:
    max_height_by_total = model.tallest.tolist()
    limits = ", ".join(
        f"{height} from a total of {max_height_by_total.index(height)}"
        for height in sorted(set(max_height_by_total))
    )
    return (
        "Totals are exact, but a stack that is unusually tall for its visible total is cut down, "
        f"and its spare cards go to the stocks. The most cards that a stack keeps: {limits}."
    )
