from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from splunk_agents.solver.model import check_precision
from splunk_env.render.text import render_known, render_text
from splunk_experiments.analysis.advice import advise
from splunk_experiments.cli.flags import DEFAULT_GAME, GameFlags, Json, JudgeName
from splunk_experiments.cli.output import print_json, print_table, say


def command(
    *,
    stack: Annotated[list[str], Parameter(allow_leading_hyphen=True, json_list=False)],
    stocks: tuple[int, int],
    pending: int | None = None,
    next: str = "",
    their_next: str = "",
    judge: JudgeName = None,
    game: GameFlags = DEFAULT_GAME,
    precision: str | None = None,
    json: Json = False,
) -> None:
    """Give the win chance of each action, for whoever acts.

    Args:
        stack: One stack's cards, base first, as in "K 5", "10h, as" or "? 7" with a face-down
            base; name that too if you remember it. Give it once for each stack; an empty one
            is "-".
        stocks: How many cards you have left, and how many your opponent has.
        pending: The stack, counted from 0, that awaits your call or pass. Without it, you place.
        next: The cards that you remember in your stock, top first, as in "7 K". Write ? for
            one that you have forgotten.
        their_next: The same for your opponent's stock, as in "? 4".
        precision: As in `splunk solve`.
    """
    advice = advise(
        stack,
        stocks,
        game.chosen_rules(),
        pending=pending,
        next=next,
        their_next=their_next,
        precision=check_precision(precision),
        judge=judge,
    )
    if json:
        print_json(asdict(advice))
        return
    if advice.caution:
        say(advice.caution, end="\n\n")
    say(render_text(advice.view))
    if known := render_known(advice.view):
        say(f"Remembered: {known}.")
    say()
    best = advice.actions[0].value
    print_table(
        ["action", ">win chance", ">loss"],
        [(c.name, f"{c.value:.4f}", f"{best - c.value:.4f}") for c in advice.actions],
    )
    say(f"\n{advice.note}")
