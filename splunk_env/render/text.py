"""The table as text."""

import math
from itertools import zip_longest

from splunk_env.cards import UNKNOWN
from splunk_env.recall import UNSEEN
from splunk_env.render.scene import Scene, fanned
from splunk_env.view import NO_CARD, PLACING, GameView

_COLUMN, _MOST_CARDS = 9, 6  # eight stacks fit in 80 columns, and a screen of play in 24 rows
_TO_ASCII = str.maketrans("┌┐└┘─│░", "++++-|#")


def render_text(view: GameView) -> str:
    """A few lines that show all of `view`, addressed to its player."""
    lines = [f"Your stock: {view.stock}   Opponent's stock: {view.opponent_stock}"]
    stacks = zip(view.totals, view.tops, view.heights, strict=True)
    for stack, (total, top, height) in enumerate(stacks):
        unseen = " + ?" if view.rules.bases == "down" and height else ""
        lines.append(
            f"{'>' if stack == view.pending else ' '} stack {stack}: total {total:>2}{unseen}"
            f"   top {'-' if top == NO_CARD else top:>2}   height {height:>2}"
        )
    if view.pending != PLACING:
        lines.append(f'Stack {view.pending} awaits "over {view.rules.limit}" or a pass.')
    return "\n".join(lines)


def render_known(view: GameView, depth: int | None = None) -> str:
    """The points of the face-down cards that `view` knows, to this `depth` in each stock."""
    if (recall := view.recall) is None:
        return ""
    piles = {"yours": recall.stock[:depth], "theirs": recall.opponent_stock[:depth]}
    if view.rules.bases == "down":
        piles["bases"] = recall.bases
    parts = []
    for name, cards in piles.items():
        listed = " ".join(UNKNOWN if card == UNSEEN else str(card) for card in cards)
        if known := listed.rstrip(f" {UNKNOWN}"):
            parts.append(f"{name} {listed if name == 'bases' else known}")
    return ", ".join(parts)


def render_cards(scene: Scene) -> list[str]:
    """The lines of a drawing of `scene`: each stack is a column of cards, with its base on top."""
    columns = []
    for stack, (cards, total) in enumerate(zip(scene.stacks, scene.totals, strict=True)):
        *covered, top = fanned(cards, _MOST_CARDS) or [""]
        fan = ["┌░░░░░┐" if label == UNKNOWN else f"┌{f' {label} ':─^5}┐" for label in covered]
        face = "░░░░░" if top == UNKNOWN else f"{top:^5}"
        fan += ["┌─────┐", f"│{face}│", "└─────┘"] if top else ["", "empty", ""]
        marked = f"> {total} <" if stack == scene.view.pending else total
        columns.append([f"stack {stack}", marked, *fan])
    rows = zip_longest(*columns, fillvalue="")
    table = ["  " + "".join(f"{cell:^{_COLUMN}}" for cell in row).rstrip() for row in rows]
    width, cards_per_mark = max(map(len, scene.names)), math.ceil(len(scene.view.rules.pack) / 54)
    near, far = (
        f"{name:<{width}} {size:>3} {'░' * math.ceil(size / cards_per_mark)}".rstrip()
        for name, size in zip(scene.names, scene.stocks, strict=True)
    )
    return [far, *table, near]


def printable(text: str, encoding: str | None) -> str:
    """`text`, with its cards drawn in ASCII if `encoding` lacks any of its characters."""
    try:
        text.encode(encoding or "utf-8")
    except UnicodeEncodeError:
        return text.translate(_TO_ASCII).encode("ascii", "replace").decode()
    return text
