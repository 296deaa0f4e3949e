"""`splunk solve`: solving a rule set."""

from splunk_agents.solver.model import check_precision
from splunk_experiments.analysis.solving import DEFAULT_GAMES, PerfectResult, SolveResult, solve
from splunk_experiments.cli.flags import DEFAULT_GAME, GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table, say


def command(
    *,
    game: GameFlags = DEFAULT_GAME,
    view: str = "table",
    precision: str | None = None,
    convergence: bool = False,
    games: int = DEFAULT_GAMES,
    threads: int | None = None,
    json: Json = False,
) -> None:
    """Solve the game, and keep the table for the bot and the judge that use it.

    Args:
        view: With table, players remember no cards, and the game is solved with independent draws,
            for the bot solver. With recall, they remember every card, and a real pack of at most
            16 cards is solved exactly, for the bot perfect.
        precision: "exact", or a number N, which cuts down any stack so tall that fewer than one in
            2^N reaches its height. By default small games are exact, and others use 8.
        convergence: Also solve at four lower precisions, and compare their values and their play.
        games: With --convergence, how many games each lower precision plays.
        threads: How many threads solve. The default is one for each core. No result depends on it.
    """
    rules = game.chosen_rules()
    result = solve(
        rules,
        check_precision(precision),
        view=view,
        convergence=convergence,
        games=games,
        seed=game.seed,
        threads=threads,
    )
    if json:
        print_json(result)
        return
    if isinstance(result, PerfectResult):
        _print_perfect_play(result)
        return
    how = "exactly" if result.exact else f"approximately, at precision {result.precision}"
    say(f"Solved {rules} with independent draws and no turn cap, {how}.")
    _print_solution(result)
    if result.convergence:
        _print_convergence(result, games)
    elif not result.exact:
        say("Add --convergence to see how the value and the play change with the precision.")


def _print_perfect_play(result: PerfectResult) -> None:
    say(f"Solved {result.rules} exactly, for players who remember every card and have no turn cap.")
    value = f"{result.first_player_value:.6f}"
    say(f"The first player's value is {value}, counting endless play as a half.")
    say(
        f"With perfect play, the first player wins {result.win_share:.2%} of the "
        f"{result.deals:,} deals, draws {result.draw_share:.2%} and loses {result.loss_share:.2%}."
    )
    say(f"The table has {result.states:,} positions.")


def _print_solution(result: SolveResult) -> None:
    decimals = 8 if result.exact else 4
    value = f"{result.first_player_value:.{decimals}f}"
    say(f"The first player's win chance is {value}, counting endless play as a half.")
    say(
        f"The table has {result.states:,} states. Value iteration took {result.sweeps:,} sweeps, "
        f"and the last changed no value by more than {result.residual:.1e}."
    )
    if result.approximation:
        say(result.approximation)


def _print_convergence(result: SolveResult, games: int) -> None:
    say(f"\nEach precision played {games:,} games against the last, which also judged its moves.")
    rows = [
        (
            str(refinement.precision),
            f"{refinement.states:,}",
            f"{refinement.first_player_value:.5f}",
            f"{refinement.agreement:.2%}",
            f"{refinement.loss_per_game:.4f}",
        )
        for refinement in result.convergence
    ]
    headings = [">precision", ">states", ">first player", ">same decision", ">loss per game"]
    print_table(headings, rows)
