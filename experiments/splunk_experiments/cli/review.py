"""`splunk review`: each player's losses and worst mistakes in a file of records."""

import math
from pathlib import Path

from splunk_agents.solver.model import check_precision
from splunk_env.render.text import render_known
from splunk_experiments.analysis.reviewing.results import Mistake, PlayerReview, Review
from splunk_experiments.analysis.reviews import review
from splunk_experiments.cli.flags import Force, GameFlags, Json, JudgeName
from splunk_experiments.cli.output import print_json, print_table, say
from splunk_experiments.runs.arguments import warn_no_effect

_LOSS_HEADINGS = [
    ">per 100",
    ">95% interval",
    ">per game",
    ">placing",
    ">early calls",
    ">late calls",
]
_DECISIONS_COUNTED = {None: "decisions", "calls": "calls and passes", "placements": "placements"}


def command(
    file: Path,
    /,
    *,
    judge: JudgeName = None,
    player: str | None = None,
    only: str | None = None,
    worst: int = 5,
    decisions: Path | None = None,
    precision: str | None = None,
    rules: str | None = None,
    jokers: bool = False,
    seed: int | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Show how much win chance each player lost, and their worst mistakes with the reasons.

    Args:
        file: A file of records, with one game of JSON on each line. It may be gzipped.
        player: Review only the player with this name in the records.
        only: With calls, count only the decisions to call or to pass. With placements, count only
            the choices of a stack.
        worst: How many mistakes to show for each player.
        decisions: A CSV file to write, with every decision, its position and its loss.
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
        player=player,
        only=only,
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
    counted = _DECISIONS_COUNTED[result.only]
    say(f"Win chance lost per 100 {counted}, from the most accurate player to the least.")
    say("The later columns are per game. A short game has fewer mistakes, so compare per 100.")
    rows = [
        [name, f"{player.games:,}", *_loss_cells(player), f"{player.luck_per_game:+.4f}"]
        for name, player in _most_accurate_first(result).items()
    ]
    print_table(["player", ">games", *_LOSS_HEADINGS, ">luck"], rows)
    if any(player.loss_per_game > 1 for player in result.players.values()):
        say("A loss per game can be above 1, because lucky cards and the opponent's mistakes keep")
        say("giving back win chance, which is then lost again.")
    _print_unfinished(result)
    _print_forfeits(result)


def _most_accurate_first(result: Review) -> dict[str, PlayerReview]:
    """The players in order of their loss per 100 decisions. Any who made none come last."""

    def loss_of(name: str) -> float:
        loss = result.players[name].loss_per_100_decisions
        return math.inf if loss is None else loss

    return {name: result.players[name] for name in sorted(result.players, key=loss_of)}


def _print_forfeits(result: Review) -> None:
    for name, player in result.players.items():
        if not player.forfeits:
            continue
        forfeited = f"{name!r} forfeited {player.forfeits:,} of {player.games:,} games"
        if result.only:
            say(f"{forfeited}. With --only, a forfeit counts as no loss.")
        else:
            say(
                f"{forfeited}, which accounts for {player.forfeiting:.4f} of its loss per game. "
                "Those games were cut short, so its opponents had fewer moves in which to lose "
                "anything."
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
    interval = player.interval_per_100_decisions
    return [
        f"{player.loss_per_100_decisions:.4f}",
        "{:.4f} to {:.4f}".format(*interval) if interval else "",
        f"{player.loss_per_game:.4f}",
        f"{player.placing:.4f}",
        f"{player.early_calls:.4f}",
        f"{player.late_calls:.4f}",
    ]


def _print_worst_mistakes(result: Review) -> None:
    players = _most_accurate_first(result)
    erring = {name: player for name, player in players.items() if player.worst}
    for name, player in erring.items():
        say(f"\nThe worst of {player.mistakes:,} mistakes by {name!r}:")
        rows = [_mistake_cells(mistake) for mistake in player.worst]
        print_table(
            [">#", *rows[0]],
            [[str(number), *row.values()] for number, row in enumerate(rows, start=1)],
        )
        for number, mistake in enumerate(player.worst, start=1):
            if mistake.reason:
                say(f"  {number}: {mistake.reason}")
    if erring:
        say("\nThe stack in brackets awaited a call. The player's own stock is listed first.")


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
