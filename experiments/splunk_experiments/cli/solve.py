from splunk_agents.solver.model import check_precision
from splunk_experiments.analysis.solving import solve
from splunk_experiments.cli.flags import DEFAULT_GAME, GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table


def command(
    *,
    game: GameFlags = DEFAULT_GAME,
    precision: str | None = None,
    convergence: bool = False,
    games: int = 2000,
    threads: int | None = None,
    json: Json = False,
) -> None:
    """Solve the game with independent draws, and keep the table for the solver bot.

    Args:
        precision: "exact", or N to cut down stacks that fewer than one in 2^N grow to. By default
            small games are exact, and others have precision 8.
        convergence: Also solve at four lower precisions, and compare their values and their play.
        games: How many games each of those plays.
        threads: By default, one for each core. They change no result.
    """
    rules = game.chosen_rules()
    result = solve(
        rules,
        check_precision(precision),
        convergence=convergence,
        games=games,
        seed=game.seed,
        threads=threads,
    )
    if json:
        print_json(result)
        return
    how = "exactly" if result.exact else f"approximately, at precision {result.precision}"
    print(f"Solved {rules} with independent draws and no turn cap, {how}.")
    value = f"{result.first_player_value:.{8 if result.exact else 4}f}"
    print(f"The first player's win chance is {value}; endless play counts a half.")
    print(f"{result.states:,} states, {result.sweeps:,} sweeps, residual {result.residual:.1e}")
    if result.approximation:
        print(result.approximation)
    if result.convergence:
        print(f"\nEach precision plays the last for {games:,} games, and is judged by it.")
        headings = [">precision", ">states", ">first player", ">same decision", ">loss per game"]
        row = "{precision} {states:,} {first_player_value:.5f} {agreement:.2%} {loss_per_game:.4f}"
        print_table(headings, [row.format_map(vars(step)).split() for step in result.convergence])
    elif not result.exact:
        print("Add --convergence to see how the value and the play change with the precision.")
