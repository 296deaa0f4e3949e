"""The table as text."""

from splunk_env.view import NO_CARD, PLACING, GameView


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


def shown_as(render_mode: str | None, text: str) -> str | None:
    """Return `text` in Gymnasium's `"ansi"` mode, and print it in its `"human"` mode."""
    if render_mode == "human":
        print(text, end="\n\n")
    return text if render_mode == "ansi" else None
