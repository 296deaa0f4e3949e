"""`splunk match`."""

from pathlib import Path

from splunk_experiments.cli.shared import DEFAULT_TABLE, Json, Table, print_json, with_interval
from splunk_experiments.matches import match


def command(
    a: str,
    b: str,
    /,
    *,
    games: int = 10_000,
    table: Table = DEFAULT_TABLE,
    records: Path | None = None,
    backend: str = "numba",
    json: Json = False,
) -> None:
    """Play each deal twice, with the seats swapped, and give A's score.

    Args:
        a: A bot: random, honest, threshold:at=N, a run's folder, or RUN@STEP.
        b: Its opponent.
        games: How many games to play, two for each deal.
        records: A file to write every game to.
        backend: The engine's back end, numba or numpy. The result is the same.
    """
    result = match(a, b, table.chosen_rules(), games, table.seed, records=records, backend=backend)
    if json:
        print_json(result)
        return
    print(f"{a} scores {with_interval(result.score, result.interval)} against {b}")
    print(
        f"{result.games:,} games on {result.rules}: "
        f"{result.wins:,} won, {result.losses:,} lost, {result.draws:,} drawn"
    )
    print(
        f"The first player scores {result.first_player_score:.3f}; "
        f"a game takes {result.mean_turns:.0f} turns on average"
    )
