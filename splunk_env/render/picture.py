"""The table as a picture."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

from splunk_env.cards import UNKNOWN
from splunk_env.render.scene import Scene, fanned

WIDTH, HEIGHT = 640, 400  # video codecs want multiples of 16

_FELT, _DARK, _PAPER, _INK = "#17603f", "#0e3f2a", "#fbfaf5", "#1c1c1c"
_BACK, _PATTERN, _COVERED, _GOLD = "#27468c", "#8ea6dc", "#d5d3c8", "#ffd34d"
_CARD_WIDTH, _CARD_HEIGHT, _FAN, _MOST_CARDS = 52, 72, 22, 9
_SIDE, _FOOT = 120, 40
_font = cache(ImageFont.load_default)


def draw_picture(scene: Scene) -> Image.Image:
    """`scene` in RGB: the stocks on the left, the far one on top, and the stacks fanned out."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _FELT)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, _SIDE, HEIGHT), _DARK)
    pen.rectangle((0, HEIGHT - _FOOT, WIDTH, HEIGHT), _INK)
    _write(pen, WIDTH // 2, HEIGHT - _FOOT // 2, scene.caption, 18, _PAPER)

    for name, size, top in zip(scene.names, scene.stocks, (200, 20), strict=True):
        _write(pen, _SIDE // 2, top + 8, name, 18, _PAPER)
        _card(pen, _SIDE // 2, top + 28, UNKNOWN if size else None)
        _write(pen, _SIDE // 2, top + 118, f"{size} card{'s' * (size != 1)}", 18, _PAPER)

    pitch = (WIDTH - _SIDE - 16) // len(scene.stacks)
    for stack, (cards, total) in enumerate(zip(scene.stacks, scene.totals, strict=True)):
        x, labels = _SIDE + 8 + pitch * stack + pitch // 2, fanned(cards, _MOST_CARDS)
        colour = _GOLD if stack == scene.view.pending else _PAPER
        if stack == scene.view.pending:
            half, bottom = min(pitch // 2, 46), 78 + _FAN * (len(labels) - 1) + _CARD_HEIGHT
            pen.rounded_rectangle((x - half, 8, x + half, bottom + 8), 8, _DARK, _GOLD, 2)
        _write(pen, x, 26, f"stack {stack}", 15, colour)
        _write(pen, x, 54, total, 24 if pitch > 80 else 18, colour)
        _card(pen, x, 78, None)
        for place, label in enumerate(labels):
            _card(pen, x, 78 + _FAN * place, label)
    return image


def _card(pen: ImageDraw.ImageDraw, x: int, top: int, label: str | None) -> None:
    """A card centred on `x` or, without a label, the place for one."""
    left, right, bottom = x - _CARD_WIDTH // 2, x + _CARD_WIDTH // 2, top + _CARD_HEIGHT
    if label is None:
        pen.rounded_rectangle((left, top, right, bottom), 6, outline=_COVERED)
    elif label == UNKNOWN:
        pen.rounded_rectangle((left, top, right, bottom), 6, _BACK, _PAPER)
        pen.rounded_rectangle((left + 6, top + 6, right - 6, bottom - 6), 3, outline=_PATTERN)
    else:
        paper = _COVERED if label.startswith("+") else _PAPER
        pen.rounded_rectangle((left, top, right, bottom), 6, paper, _INK)
        _write(pen, x, top + _FAN // 2 + 1, "Joker" if label == "*" else label, 17, _INK)


def _write(pen: ImageDraw.ImageDraw, x: int, y: int, text: str, size: int, colour: str) -> None:
    pen.text((x, y), text, colour, _font(size), anchor="mm")
