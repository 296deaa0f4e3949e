"""`splunk bench`."""

from pathlib import Path
from statistics import median
from typing import Annotated

from cyclopts import Parameter

from splunk_experiments.bench.suite import QUICK_PARTS, Benchmark, benchmark
from splunk_experiments.cli.flags import DEFAULT_GAME, Force, GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table, say


def command(
    *,
    parts: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = QUICK_PARTS,
    games: int = 4096,
    match_games: int = 100_000,
    game: GameFlags = DEFAULT_GAME,
    rounds: int = 7,
    seconds: float = 0.25,
    plot: Path | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Measure speeds on one core, beside Pgx and whichever other simulators are installed.

    Args:
        parts: What to time: any of engine, environments, matches, tournaments, training and
            learning, or all.
        games: How many games are played at once.
        match_games: How many games a timed match has.
        rounds: How many times each thing is timed. The best time counts.
        seconds: The shortest length of one timing.
        plot: A PNG file in which to draw the engine's speed against its batch size.
    """
    result = benchmark(
        game.chosen_rules(),
        games,
        game.seed,
        parts=parts,
        match_games=match_games,
        rounds=rounds,
        seconds=seconds,
        plot=plot,
        force=force,
    )
    if json:
        print_json(result)
    else:
        _print_result(result, rounds)


def _print_result(result: Benchmark, rounds: int) -> None:
    say(f"{result.games:,} games on {result.rules}, one core unless stated, best of {rounds}")
    rows = []
    for speed in result.speeds:
        rate = f"{speed.per_second:,.0f} {speed.unit}"
        ratio = "" if speed.ratio is None else f"{speed.ratio:.2f}x"
        rows.append((speed.name, rate, ratio, speed.beside or ""))
    print_table(["what", ">per second", ">ratio", "beside"], rows)
    if result.td_bytes:
        say(f"A TD run holds at most {result.td_bytes / 1e6:.0f} MB.")
    if race := result.race:
        say(
            f"Learning to score 0.75 against honest takes {median(race.ours):.1f} s, and "
            f"{median(race.stock):.1f} s with stock MaskablePPO: {race.ratio:.2f}x"
        )
    for note in result.notes:
        say(note)
