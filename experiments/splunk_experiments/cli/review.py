from pathlib import Path

from splunk_agents.solver.model import check_precision
from splunk_experiments.analysis.accounts import Mistake, PlayerReview
from splunk_experiments.analysis.reviews import review
from splunk_experiments.cli.flags import Force, GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table, say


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
    force: Force = False,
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
        file,
        worst=worst,
        decisions=decisions,
        precision=check_precision(precision),
        rules=wanted,
        force=force,
    )
    if json:
        print_json(result)
        return
    say("Win chance lost per game and per 100 decisions, and gained by luck:")
    parts = [">placing", ">early calls", ">late calls"]
    headings = ["player", ">games", ">loss", ">95% interval", ">per 100", *parts, ">luck"]
    print_table(headings, [_losses(name, player) for name, player in result.players.items()])
    for name, player in result.players.items():
        if player.forfeits:
            say(
                f"{name!r} forfeited {player.forfeits:,} of {player.games:,} games, which is "
                f"{player.forfeiting:.4f} of its loss. That cut its opponents' games short."
            )
    for name, player in result.players.items():
        if player.worst:
            say(f"\nThe worst of {player.mistakes:,} mistakes by {name!r}:")
            headings = [">line", ">turn", "total/height", ">stocks", "played", "best", ">loss"]
            print_table(headings, map(_mistake, player.worst))
    if any(player.worst for player in result.players.values()):
        say("\nThe stack in brackets awaited a call. The player's own stock comes first.")
    say(f"\n{result.judge}")


def _losses(name: str, player: PlayerReview) -> list[str]:
    games, luck = f"{player.games:,}", f"{player.luck_per_game:+.4f}"
    if player.loss_per_100_decisions is None:
        return [name, games, "no moves", *[""] * 5, luck]
    interval = "{:.4f} to {:.4f}".format(*player.interval) if player.interval else ""
    parts = player.loss_per_100_decisions, player.placing, player.early_calls, player.late_calls
    return [
        name,
        games,
        f"{player.loss_per_game:.4f}",
        interval,
        *map("{:.4f}".format, parts),
        luck,
    ]


def _mistake(mistake: Mistake) -> list[str]:
    view = mistake.view
    stacks = [f"{total}/{height}" for total, height in zip(view.totals, view.heights, strict=True)]
    marked = (f"[{text}]" if stack == view.pending else text for stack, text in enumerate(stacks))
    position = " ".join(marked), f"{view.stock}:{view.opponent_stock}"
    actions = (name.replace("place on ", "") for name in (mistake.played, mistake.best))
    return [str(mistake.line), str(mistake.turn), *position, *actions, f"{mistake.loss:.4f}"]
