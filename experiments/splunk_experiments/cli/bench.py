"""`splunk bench`."""

from splunk_experiments.bench.suite import benchmark
from splunk_experiments.cli.shared import DEFAULT_TABLE, Json, Table, print_json, print_table


def command(
    *,
    games: int = 4096,
    table: Table = DEFAULT_TABLE,
    rounds: int = 7,
    seconds: float = 0.25,
    json: Json = False,
) -> None:
    """Measure steps per second on one core, beside Pgx if it is installed.

    Args:
        games: How many games are played at once.
        rounds: How many interleaved timings to take the best of.
        seconds: The least length of a timing.
    """
    result = benchmark(table.chosen_rules(), games, table.seed, rounds=rounds, seconds=seconds)
    if json:
        print_json(result)
        return
    print(f"{result.games:,} games on {result.rules}, one core, best of {rounds} rounds")
    rows = [
        (
            s.name,
            f"{s.per_second:,.0f}",
            "" if s.ratio is None else f"{s.ratio:.2f}x",
            s.beside or "",
        )
        for s in result.speeds
    ]
    print_table(["what", ">per second", ">ratio", "beside"], rows)
    for note in result.notes:
        print(note)
