"""Drawing positions as SVG. Lengths are in pixels, from the top left corner of a table.

Pgx's own drawing code knows only Pgx's games, so this takes its place.
"""

import math
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
import svgwrite
from jax import Array
from pgx._src.visualizer import global_config  # `pgx.set_visualization_config` writes to this.

from splunk_env.cards import JOKER, RANKS, UNKNOWN
from splunk_env.envs.pgx import moves
from splunk_env.envs.pgx.position import Position
from splunk_env.recall import UNSEEN
from splunk_env.render.scene import SEATS, Scene, fanned
from splunk_env.rules import Rules
from splunk_env.support.errors import check_choice, check_number
from splunk_env.view import NO_CARD, GameView

ColorTheme = Literal["light", "dark"]


class _Colours(NamedTuple):
    background: str
    text: str
    highlight: str


_THEMES = {
    "light": _Colours(background="#ffffff", text="#1c1c1c", highlight="#b45309"),
    "dark": _Colours(background="#1e1e1e", text="#f0f0f0", highlight="#ffd34d"),
}
_PAPER = "#fbfaf5"
_INK = "#1c1c1c"
_CARD_BACK = "#27468c"
_OUTLINE = "#808080"

_COLUMN_WIDTH = 80  # Each stock and each stack has a column.
_MARGIN = 10
_HEIGHT = 330
_CARDS_TOP = 64
_CARD_WIDTH = 52
_CARD_HEIGHT = 72
_CARD_OFFSET = 22  # How much of a card shows above the one that covers it.
_MAX_CARDS_DRAWN = 8

_FORGOTTEN = " "  # This stands for the rank of a face-up card that the position does not hold.


def draw_svg(
    rules: Rules,
    positions: Position,
    has_ended: Array,
    color_theme: ColorTheme | None,
    scale: float | None,
) -> str:
    """Draw one position, or a batch of them as a grid. `has_ended` has a flag for each."""
    color_theme = global_config.color_theme if color_theme is None else color_theme
    colours = _THEMES[check_choice("color_theme", color_theme, _THEMES)]
    scale = check_number("scale", global_config.scale if scale is None else scale, 0.01)
    positions, has_ended = jax.device_get((positions, has_ended))

    games = list(np.ndindex(has_ended.shape))  # One game alone has the index `()`.
    columns = max(math.ceil(math.sqrt(len(games))), 1)
    rows = math.ceil(len(games) / columns)
    width = _table_width(rules)
    drawing = svgwrite.Drawing(
        size=(columns * width * scale, rows * _HEIGHT * scale),
        viewBox=f"0 0 {columns * width} {rows * _HEIGHT}",
        font_family="sans-serif",
        text_anchor="middle",
        debug=False,  # Checking every attribute would take most of the time.
    )
    for number, game in enumerate(games):
        row, column = divmod(number, columns)
        table = drawing.add(drawing.g(transform=f"translate({column * width} {row * _HEIGHT})"))
        position = Position(*(array[game] for array in positions))
        _draw_table(table, rules, position, bool(has_ended[game]), colours)
    return str(drawing.tostring())


def _table_width(rules: Rules) -> int:
    return (rules.stacks + 2) * _COLUMN_WIDTH + 2 * _MARGIN


def _scene(rules: Rules, position: Position) -> Scene:
    """Return the cards that lie face up. A card worth ten points is drawn as a ten."""
    view = GameView(
        totals=tuple(position.totals.tolist()),
        tops=tuple(position.tops.tolist()),
        heights=tuple(position.heights.tolist()),
        stock=int(position.stock_sizes[0]),
        opponent_stock=int(position.stock_sizes[1]),
        pending=int(position.pending),
        turns_left=int(position.turns_left),
        rules=rules,
    )
    piles = np.split(position.table, np.cumsum(position.heights))
    stacks = []
    for cards, top in zip(piles[: rules.stacks], view.tops, strict=True):
        ranks = [_FORGOTTEN if card == UNSEEN else RANKS[card] for card in cards]
        if top != NO_CARD:
            ranks[-1] = RANKS[top]  # With independent draws, this is the only card that is held.
        stacks.append("".join(ranks))
    return Scene.of(view, stacks, SEATS, mover=int(position.player))


def _draw_table(
    table: Any, rules: Rules, position: Position, has_ended: bool, colours: _Colours
) -> None:
    """Add one game to the SVG group `table`, with the stacks between the two stocks."""
    scene = _scene(rules, position)
    width = _table_width(rules)
    frame = svgwrite.shapes.Rect((0, 0), (width, _HEIGHT), fill=colours.background, stroke=_OUTLINE)
    table.add(frame)

    for name, size, column in zip(SEATS, scene.stocks, (0, rules.stacks + 1), strict=True):
        count = "1 card" if size == 1 else f"{size} cards"
        _draw_pile(table, column, name, count, [UNKNOWN] if size else [], colours.text)
    for stack, cards in enumerate(scene.stacks):
        colour = colours.highlight if stack == scene.view.pending else colours.text
        labels = fanned(cards, _MAX_CARDS_DRAWN)
        _draw_pile(table, stack + 1, f"stack {stack}", scene.totals[stack], labels, colour)

    caption = scene.caption
    if has_ended and not (moves.has_won(position).any() or moves.is_drawn(position)):
        caption = f"{SEATS[scene.mover]} lost by an illegal action"
    _write(table, caption, width // 2, _HEIGHT - 14, colours.text)


def _draw_pile(
    table: Any, column: int, name: str, count: str, labels: list[str], colour: str
) -> None:
    """Draw a pile's name and its count, above its cards, which are fanned out downwards."""
    x = _MARGIN + column * _COLUMN_WIDTH + _COLUMN_WIDTH // 2
    _write(table, name, x, 26, colour)
    _write(table, count, x, 50, colour)
    _draw_card(table, x, _CARDS_TOP, fill="none")
    for index, label in enumerate(labels):
        top = _CARDS_TOP + index * _CARD_OFFSET
        _draw_card(table, x, top, fill=_CARD_BACK if label == UNKNOWN else _PAPER)
        if label not in (UNKNOWN, _FORGOTTEN):
            _write(table, "Joker" if label == JOKER else label, x, top + 17, _INK)


def _draw_card(table: Any, x: int, top: int, fill: str) -> None:
    corner = (x - _CARD_WIDTH // 2, top)
    size = (_CARD_WIDTH, _CARD_HEIGHT)
    table.add(svgwrite.shapes.Rect(corner, size, rx=6, fill=fill, stroke=_OUTLINE))


def _write(table: Any, text: str, x: int, baseline: int, colour: str) -> None:
    table.add(svgwrite.text.Text(text, (x, baseline), fill=colour, font_size=15))
