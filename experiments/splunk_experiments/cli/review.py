"""`splunk review`: each player's losses and worst mistakes in a file of records."""

from pathlib import Path

from splunk_agents.solver.model import check_precision
from splunk_env.render.text import render_known
from splunk_experiments.analysis.arguments import warn_no_effect
from splunk_experiments.analysis.reviewing.results import Mistake, PlayerReview, Review
from splunk_experiments.analysis.reviews import review
from splunk_experiments.cli.flags import Force, GameFlags, Json, JudgeName
from splunk_experiments.cli.output import print_json, print_table, say

_LOSS_HEADINGS = [">loss", ">95% interval", ">per 100", ">placing", ">early calls", ">late calls"]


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
    seed: int | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Show how much win chance each player lost, and their worst mistakes.

    Args:
        file: A file of records, with one game of JSON on each line. It may be gzipped.
        worst: How many mistakes to show for each player.
        decisions: A CSV file to write, with every decision and its loss.
        precision: The solver's precision, as in `splunk solve`.
        rules: Refuse any game that was not played under these rules. Each record states its own
            rules, so this is only a check.
        jokers: Add two jokers to the rules that are checked for.
        seed: Has no effect, because a review uses no randomness.
    """
    if seed is not None:
        warn_no_effect("--seed", "a review uses no randomness")
    required_rules = None
    if rules is not None or jokers:
        required_rules = GameFlags(
            rules="open" if rules is None else rules, jokers=jokers
        ).chosen_rules()
    result = review(
        file,
        worst=worst,
        decisions=decisions,
        precision=check_precision(precision),
        judge=judge,
        rules=required_rules,
        force=force,
    )
    if json:
        print_json(result)
        return
    if result.caution:
        say(result.caution, end="\n\n")
    _print_losses(result)
    _print_worst_mistakes(result)
    say(f"\n{result.judge}")


def _print_losses(result: Review) -> None:
    say('Win chance lost by mistakes and gained by luck. Figures are per game, except "per 100",')
    say("which is the loss per 100 decisions.")
    rows = [
        [name, f"{player.games:,}", *_loss_cells(player), f"{player.luck_per_game:+.4f}"]
        for name, player in result.players.items()
    ]
    print_table(["player", ">games", *_LOSS_HEADINGS, ">luck"], rows)
    _print_unfinished(result)
    for name, player in result.players.items():
        if player.forfeits:
            say(
                f"{name!r} forfeited {player.forfeits:,} of {player.games:,} games, which accounts "
                f"for {player.forfeiting:.4f} of its loss per game. Those games were cut short, "
                "so its opponents had fewer moves in which to lose anything."
            )


def _print_unfinished(result: Review) -> None:
    """Say how the table treats games that have no result."""
    if not result.unfinished:
        return
    say(f"Unfinished games: {result.unfinished:,} of {result.games:,}.")
    if any(player.unfinished and not player.partial for player in result.players.values()):
        say('They count in "per 100" and among the mistakes, but not in the figures per game.')
    for name, player in result.players.items():
        if player.partial:
            say(
                f"{name!r} finished no game, so its figures are for unfinished games as far as "
                "they go. Do not compare them with those of whole games."
            )


def _loss_cells(player: PlayerReview) -> list[str]:
    """A player's cells under `_LOSS_HEADINGS`."""
    if player.loss_per_100_decisions is None:
        return ["no moves"] + [""] * (len(_LOSS_HEADINGS) - 1)
    return [
        f"{player.loss_per_game:.4f}",
        "{:.4f} to {:.4f}".format(*player.interval) if player.interval else "",
        f"{player.loss_per_100_decisions:.4f}",
        f"{player.placing:.4f}",
        f"{player.early_calls:.4f}",
        f"{player.late_calls:.4f}",
    ]


def _print_worst_mistakes(result: Review) -> None:
    erring = {name: player for name, player in result.players.items() if player.worst}
    for name, player in erring.items():
        say(f"\nThe worst of {player.mistakes:,} mistakes by {name!r}:")
        rows = [_mistake_cells(mistake) for mistake in player.worst]
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    if erring:
        say("\nThe stack in brackets awaited a call. Under stocks, the player's own comes first.")


def _mistake_cells(mistake: Mistake) -> dict[str, str]:
    """A mistake's cells, by heading."""
    view = mistake.view
    stacks = []
    for stack, (total, height) in enumerate(zip(view.totals, view.heights, strict=True)):
        text = f"{total}/{height}"
        stacks.append(f"[{text}]" if stack == view.pending else text)
    cells = {
        ">line": str(mistake.line),
        ">turn": str(mistake.turn),
        "total/height": " ".join(stacks),
        ">stocks": f"{view.stock}:{view.opponent_stock}",
    }
    if view.recall:
        cells["known cards"] = render_known(view, depth=2)
    cells["played"] = mistake.played.removeprefix("place on ")
    cells["best"] = mistake.best.removeprefix("place on ")
    cells[">loss"] = f"{mistake.loss:.4f}"
    return cells
