"""`splunk advise`: the win chance of each action in a typed position."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from splunk_agents.solver.model import check_precision
from splunk_env.render.text import render_known, render_text
from splunk_experiments.analysis.advice import Advice, advise
from splunk_experiments.cli.flags import DEFAULT_GAME, GameFlags, Json, JudgeName
from splunk_experiments.cli.output import print_json, print_table, say
from splunk_experiments.runs.arguments import warn_no_effect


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
    """Give the win chance of each action in a position where it is your move.

    Args:
        stack: The cards of one stack, base first, as in "K 5" or "10h, as". Give this flag once
            for each stack. Write ? for a face-down base, or name it if you remember it. An empty
            stack is "-".
        stocks: How many cards you have left, and how many your opponent has.
        pending: The stack, counted from 0, on which you must call or pass. Without this flag, you
            are to place a card.
        next: The cards that you remember in your stock, top first, as in "7 K". Write ? for one
            that you have forgotten.
        their_next: The cards that you remember in your opponent's stock, as in "? 4".
        precision: The solver's precision, as in `splunk solve`.
    """
    if game.seed != DEFAULT_GAME.seed:
        warn_no_effect("--seed", "advice uses no randomness")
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
    else:
        _print_advice(advice)


def _print_advice(advice: Advice) -> None:
    if advice.caution:
        say(advice.caution, end="\n\n")
    say(render_text(advice.view))
    if known := render_known(advice.view):
        say(f"Remembered cards, in points: {known}.")
    say()
    best_value = advice.actions[0].value
    rows = [
        (choice.name, f"{choice.value:.4f}", f"{best_value - choice.value:.4f}")
        for choice in advice.actions
    ]
    print_table(["action", ">win chance", ">loss"], rows)
    say(f"\n{advice.note}")
