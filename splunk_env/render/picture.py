"""Drawing the table as a picture. Positions and sizes are in pixels, from the top left corner."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

from splunk_env.cards import JOKER, UNKNOWN
from splunk_env.render.scene import Scene, fanned

# Video codecs need both to be multiples of 16.
WIDTH = 640
HEIGHT = 400

_FELT = "#17603f"
_DARK_FELT = "#0e3f2a"
_PAPER = "#fbfaf5"
_GREY_PAPER = "#d5d3c8"
_INK = "#1c1c1c"
_CARD_BACK = "#27468c"
_CARD_PATTERN = "#8ea6dc"
_HIGHLIGHT = "#ffd34d"

_SIDEBAR_WIDTH = 120
_CAPTION_HEIGHT = 40
_MARGIN = 8
_NEAR_STOCK_TOP = 200
_FAR_STOCK_TOP = 20
_BASE_TOP = 78
_CARD_WIDTH = 52
_CARD_HEIGHT = 72
_CARD_OFFSET = 22  # How much of a card shows above the one that covers it.
_MAX_CARDS_DRAWN = 9

_font_of_size = cache(ImageFont.load_default)


def draw_picture(scene: Scene) -> Image.Image:
    """Draw `scene` in RGB, with the stocks on the left and each stack fanned out downwards."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _FELT)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, _SIDEBAR_WIDTH, HEIGHT), _DARK_FELT)
    pen.rectangle((0, HEIGHT - _CAPTION_HEIGHT, WIDTH, HEIGHT), _INK)
    _write(pen, scene.caption, WIDTH // 2, HEIGHT - _CAPTION_HEIGHT // 2)

    stock_tops = (_NEAR_STOCK_TOP, _FAR_STOCK_TOP)
    for name, size, top in zip(scene.names, scene.stocks, stock_tops, strict=True):
        _draw_stock(pen, name, size, top)
    for stack in range(len(scene.stacks)):
        _draw_stack(pen, scene, stack)
    return image


def _draw_stock(pen: ImageDraw.ImageDraw, name: str, size: int, top: int) -> None:
    x = _SIDEBAR_WIDTH // 2
    _write(pen, name, x, top + 8)
    _draw_card(pen, UNKNOWN if size else None, x, top + 28)
    _write(pen, "1 card" if size == 1 else f"{size} cards", x, top + 118)


def _draw_stack(pen: ImageDraw.ImageDraw, scene: Scene, stack: int) -> None:
    column_width = (WIDTH - _SIDEBAR_WIDTH - 2 * _MARGIN) // len(scene.stacks)
    x = _SIDEBAR_WIDTH + _MARGIN + column_width * stack + column_width // 2
    labels = fanned(scene.stacks[stack], _MAX_CARDS_DRAWN)

    is_pending = stack == scene.view.pending
    if is_pending:
        half_width = min(column_width // 2, 46)
        bottom = _BASE_TOP + _CARD_OFFSET * (len(labels) - 1) + _CARD_HEIGHT
        frame = (x - half_width, _MARGIN, x + half_width, bottom + _MARGIN)
        pen.rounded_rectangle(frame, radius=8, fill=_DARK_FELT, outline=_HIGHLIGHT, width=2)

    colour = _HIGHLIGHT if is_pending else _PAPER
    _write(pen, f"stack {stack}", x, 26, size=15, colour=colour)
    _write(pen, scene.totals[stack], x, 54, size=24 if column_width > 80 else 18, colour=colour)
    _draw_card(pen, None, x, _BASE_TOP)
    for index, label in enumerate(labels):
        _draw_card(pen, label, x, _BASE_TOP + _CARD_OFFSET * index)


def _draw_card(pen: ImageDraw.ImageDraw, label: str | None, x: int, top: int) -> None:
    """Draw a card centred on `x`, or only the outline of its place if `label` is `None`."""
    left = x - _CARD_WIDTH // 2
    right = x + _CARD_WIDTH // 2
    bottom = top + _CARD_HEIGHT
    box = (left, top, right, bottom)
    if label is None:
        pen.rounded_rectangle(box, radius=6, outline=_GREY_PAPER)
    elif label == UNKNOWN:
        pen.rounded_rectangle(box, radius=6, fill=_CARD_BACK, outline=_PAPER)
        inner_box = (left + 6, top + 6, right - 6, bottom - 6)
        pen.rounded_rectangle(inner_box, radius=3, outline=_CARD_PATTERN)
    else:
        stands_for_several = label.startswith("+")
        fill = _GREY_PAPER if stands_for_several else _PAPER
        pen.rounded_rectangle(box, radius=6, fill=fill, outline=_INK)
        text = "Joker" if label == JOKER else label
        _write(pen, text, x, top + _CARD_OFFSET // 2 + 1, size=17, colour=_INK)


def _write(
    pen: ImageDraw.ImageDraw, text: str, x: int, y: int, size: int = 18, colour: str = _PAPER
) -> None:
    """Write `text` centred on a point."""
    pen.text((x, y), text, colour, _font_of_size(size), anchor="mm")
