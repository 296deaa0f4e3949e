from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from splunk_agents.solver.model import check_precision
from splunk_env.render.text import render_text
from splunk_experiments.analysis.advice import advise
from splunk_experiments.cli.flags import DEFAULT_GAME, GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table, say


def command(
    *,
    stack: Annotated[list[str], Parameter(allow_leading_hyphen=True, json_list=False)],
    stocks: tuple[int, int],
    pending: int | None = None,
    game: GameFlags = DEFAULT_GAME,
    precision: str | None = None,
    json: Json = False,
) -> None:
    """Give the win chance of each action, for whoever acts.

    Args:
        stack: One stack's cards, base first, as in "K 5", "10h, as" or "? 7" with a face-down
            base. Give it once for each stack; an empty one is "-".
        stocks: How many cards you have left, and how many your opponent has.
        pending: The stack, counted from 0, that awaits your call or pass. Without it, you place.
        precision: As in `splunk solve`.
    """
    rules = game.chosen_rules()
    advice = advise(stack, stocks, rules, pending=pending, precision=check_precision(precision))
    if json:
        print_json(asdict(advice))
        return
    say(render_text(advice.view), end="\n\n")
    best = advice.actions[0].value
    print_table(
        ["action", ">win chance", ">loss"],
        [(c.name, f"{c.value:.4f}", f"{best - c.value:.4f}") for c in advice.actions],
    )
    say(f"\n{advice.note}")
