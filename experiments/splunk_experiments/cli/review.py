from pathlib import Path

from splunk_agents.solver.model import check_precision
from splunk_experiments.analysis.reviews import Mistake, PlayerReview, review
from splunk_experiments.cli.flags import GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table


def command(
    file: Path,
    /,
    *,
    worst: int = 5,
    decisions: Path | None = None,
    precision: str | None = None,
    rules: str | None = None,
    jokers: bool = False,
    seed: int = 0,
    json: Json = False,
) -> None:
    """Give the win chance that each player lost against the solver, and their worst mistakes.

    Args:
        file: Records, one game of JSON to a line. Each states its own rules.
        worst: How many mistakes to show for each player.
        decisions: A CSV file to write every decision and its loss to.
        precision: As in `splunk solve`.
        rules: Not needed. If it is given, games on any other rules are refused.
        jokers: Add two jokers to those rules.
        seed: Changes nothing, as a review uses no chance.
    """
    game = GameFlags(rules=rules or "open", jokers=jokers)
    wanted = game.chosen_rules() if rules or jokers else None
    result = review(
        file, worst=worst, decisions=decisions, precision=check_precision(precision), rules=wanted
    )
    if json:
        print_json(result)
        return
    print("Win chance lost per game, and gained by luck:")
    parts = [">placing", ">early calls", ">late calls"]
    headings = ["player", ">games", ">loss", ">95% interval", *parts, ">luck"]
    print_table(headings, [_losses(name, player) for name, player in result.players.items()])
    for name, player in result.players.items():
        if player.worst:
            print(f"\nThe worst of {player.mistakes:,} mistakes by {name!r}:")
            headings = [">line", ">turn", "total/height", ">stocks", "played", "best", ">loss"]
            print_table(headings, map(_mistake, player.worst))
    if any(player.worst for player in result.players.values()):
        print("\nThe stack in brackets awaited a call. The player's own stock comes first.")
    print(f"\n{result.judge}")


def _losses(name: str, player: PlayerReview) -> list[str]:
    interval = "{:.4f} to {:.4f}".format(*player.interval) if player.interval else ""
    parts = player.placing, player.early_calls, player.late_calls
    figures = [f"{player.games:,}", f"{player.loss_per_game:.4f}", interval]
    figures += [*(f"{part:.4f}" for part in parts), f"{player.luck_per_game:+.4f}"]
    return [name if name.isprintable() else repr(name), *figures]


def _mistake(mistake: Mistake) -> list[str]:
    view = mistake.view
    stacks = [f"{total}/{height}" for total, height in zip(view.totals, view.heights, strict=True)]
    marked = (f"[{text}]" if stack == view.pending else text for stack, text in enumerate(stacks))
    position = " ".join(marked), f"{view.stock}:{view.opponent_stock}"
    actions = (name.replace("place on ", "") for name in (mistake.played, mistake.best))
    return [str(mistake.line), str(mistake.turn), *position, *actions, f"{mistake.loss:.4f}"]
