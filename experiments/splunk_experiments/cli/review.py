from pathlib import Path

from splunk_agents.solver.model import check_precision
from splunk_env.render.text import render_known
from splunk_experiments.analysis.accounts import Mistake, PlayerReview
from splunk_experiments.analysis.reviews import review
from splunk_experiments.cli.flags import Force, GameFlags, Json, JudgeName
from splunk_experiments.cli.output import print_json, print_table, say


def command(
    file: Path,
    /,
    *,
    judge: JudgeName = None,
    worst: int = 5,
    decisions: Path | None = None,
    precision: str | None = None,
    rules: str | None = None,
    jokers: bool = False,
    seed: int = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Give the win chance that each player lost, and their worst mistakes.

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
        judge=judge,
        rules=wanted,
        force=force,
    )
    if json:
        print_json(result)
        return
    if result.caution:
        say(result.caution, end="\n\n")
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
            rows = [_mistake(mistake) for mistake in player.worst]
            print_table(list(rows[0]), [list(row.values()) for row in rows])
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


def _mistake(mistake: Mistake) -> dict[str, str]:
    """A row's cells, by heading."""
    view = mistake.view
    stacks = [f"{total}/{height}" for total, height in zip(view.totals, view.heights, strict=True)]
    marked = (f"[{text}]" if stack == view.pending else text for stack, text in enumerate(stacks))
    return {
        ">line": str(mistake.line),
        ">turn": str(mistake.turn),
        "total/height": " ".join(marked),
        ">stocks": f"{view.stock}:{view.opponent_stock}",
        **({"known cards": render_known(view, depth=2)} if view.recall else {}),
        "played": mistake.played.removeprefix("place on "),
        "best": mistake.best.removeprefix("place on "),
        ">loss": f"{mistake.loss:.4f}",
    }
