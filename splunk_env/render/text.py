"""Drawing the table as text: as a list of numbers, or as cards made of box-drawing characters."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from splunk_env.cards import UNKNOWN
from splunk_env.recall import UNSEEN
from splunk_env.render.scene import Scene, fanned
from splunk_env.support.errors import InputError
from splunk_env.view import NO_CARD, PLACING, GameView, View, check_is_view

_COLUMN_WIDTH = 9  # Eight stacks then fit in 80 columns.
_MAX_CARDS_DRAWN = 6  # A screen of `splunk play` then fits in 24 rows.
_MAX_BAR_LENGTH = 54
_TO_ASCII = str.maketrans("┌┐└┘─│░", "++++-|#")


def render_text(view: GameView) -> str:
    """Describe a view's table in a few lines, addressed to its player.

    ```text
    Your stock: 23   Opponent's stock: 24
    > stack 0: total 15   top  5   height  2
      stack 1: total  2   top  2   height  1
    ...
    Stack 0 awaits "over 21" or a pass.
    ```

    Args:
        view: One game's view. The known cards of a recall view are not shown.

    Returns:
        The lines, with no line ending after the last.

    Raises:
        InputError: If `view` is not the view of one game.
    """
    check_is_view(view)
    if isinstance(view, View):
        raise InputError("this view is a batch; give one game of it, as in view[0]")
    lines = [f"Your stock: {view.stock}   Opponent's stock: {view.opponent_stock}"]
    stacks = zip(view.totals, view.tops, view.heights, strict=True)
    for stack, (total, top, height) in enumerate(stacks):
        marker = ">" if stack == view.pending else " "
        unseen_base = " + ?" if view.rules.bases == "down" and height else ""
        top_label = "-" if top == NO_CARD else top
        lines.append(
            f"{marker} stack {stack}: total {total:>2}{unseen_base}"
            f"   top {top_label:>2}   height {height:>2}"
        )
    if view.pending != PLACING:
        lines.append(f'Stack {view.pending} awaits "over {view.rules.limit}" or a pass.')
    return "\n".join(lines)


def render_known(view: GameView, depth: int | None = None) -> str:
    """List the face-down cards that a view knows, as in `yours ? 3 1, bases ? 10 ? ?`.

    Only the top `depth` cards of each stock are considered. A table view gives an empty string.
    """
    recall = view.recall
    if recall is None:
        return ""
    parts = []
    for name, stock in (("yours", recall.stock), ("theirs", recall.opponent_stock)):
        up_to_last_known = _listed(stock[:depth]).rstrip(f" {UNKNOWN}")
        if up_to_last_known:
            parts.append(f"{name} {up_to_last_known}")
    if view.rules.bases == "down" and any(base != UNSEEN for base in recall.bases):
        parts.append(f"bases {_listed(recall.bases)}")
    return ", ".join(parts)


def render_cards(scene: Scene) -> list[str]:
    """Draw `scene` as lines of text: the far stock, a column for each stack, and the near stock."""
    columns = [_stack_column(scene, stack) for stack in range(len(scene.stacks))]
    table = [
        "  " + "".join(f"{cell:^{_COLUMN_WIDTH}}" for cell in row).rstrip()
        for row in zip_longest(*columns, fillvalue="")
    ]
    return [_stock_line(scene, side=1), *table, _stock_line(scene, side=0)]


def printable(text: str, encoding: str | None) -> str:
    """Return `text`, redrawn in ASCII if `encoding` cannot represent all of it."""
    try:
        text.encode(encoding or "utf-8")
    except UnicodeEncodeError:
        return text.translate(_TO_ASCII).encode("ascii", "replace").decode()
    return text


def _listed(cards: Sequence[int]) -> str:
    return " ".join(UNKNOWN if card == UNSEEN else str(card) for card in cards)


def _stack_column(scene: Scene, stack: int) -> list[str]:
    """Draw a stack's number and total, the edge of each covered card, and its whole top card."""
    total = scene.totals[stack]
    heading = [f"stack {stack}", f"> {total} <" if stack == scene.view.pending else total]
    labels = fanned(scene.stacks[stack], _MAX_CARDS_DRAWN)
    if not labels:
        return [*heading, "", "empty", ""]

    *covered, top = labels
    edges = ["┌░░░░░┐" if label == UNKNOWN else f"┌{f' {label} ':─^5}┐" for label in covered]
    face = "░░░░░" if top == UNKNOWN else f"{top:^5}"
    return [*heading, *edges, "┌─────┐", f"│{face}│", "└─────┘"]


def _stock_line(scene: Scene, side: int) -> str:
    """Draw a player's name, the size of their stock, and a bar whose length shows that size."""
    name_width = max(len(name) for name in scene.names)
    cards_per_mark = math.ceil(len(scene.view.rules.pack) / _MAX_BAR_LENGTH)
    size = scene.stocks[side]
    bar = "░" * math.ceil(size / cards_per_mark)
    return f"{scene.names[side]:<{name_width}} {size:>3} {bar}".rstrip()
