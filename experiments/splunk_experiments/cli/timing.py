from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from splunk_agents.solver.model import check_precision
from splunk_experiments.analysis.timing.report import summary
from splunk_experiments.analysis.timing.run import timing
from splunk_experiments.cli.flags import DEFAULT_GAME, GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table, with_interval


def command(
    *,
    out: Path,
    game: GameFlags = DEFAULT_GAME,
    games: int = 2000,
    thresholds: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    precision: str | None = None,
    json: Json = False,
) -> None:
    """Write a page on when to call, with pictures and CSV files.

    Args:
        out: A new folder for the report.
        games: How many games each pairing plays on the real deck.
        thresholds: The totals to try. By default, from ten below honest's to just above it.
        precision: As in `splunk solve`.
    """
    rules, checked = game.chosen_rules(), check_precision(precision)
    result = timing(rules, games, game.seed, out=out, thresholds=thresholds, precision=checked)
    if json:
        print_json(summary(result))
        return
    if result.call_from:
        print(f"When to call on {result.rules}, at level stocks:")
        least = ("never" if at is None else str(at) for at in result.call_from.values())
        rows = zip(map(str, result.call_from), least, strict=True)
        print_table([">cards in the stack", ">call from"], rows)
    rule = result.rule_of_thumb
    print(f"{result.note}\n\nRule of thumb: {rule.text}")
    score = with_interval(rule.score, rule.interval)
    print(f"On the real deck that scores {score} against {rule.opponent}.")
    if rule.losses:
        lost = rule.losses.loss_per_game
        print(f"With independent draws it gives away {lost:.3f} of win chance per game.")
    print(f"The report is {out / 'report.html'}")
