"""What an onlooker sees of a game. The terminal, the pictures and the replay page all draw this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from splunk_env.cards import UNKNOWN
from splunk_env.view import PLACING, GameView

SEATS = ("Seat 0", "Seat 1")
"""What an onlooker calls the two players."""

SIDES = ("You", "Opponent")
"""What a player calls them."""


@dataclass(frozen=True)
class Scene:
    """One table, seen from its near side. It holds no card that lies face down.

    Attributes:
        view: The view of the player on the near side.
        stacks: Each stack's ranks, base first, with `?` for a face-down base.
        names: What to call the player on the near side, and the one on the far side.
        mover: Who acts next: 0 for the near side, or 1 for the far side.
    """

    view: GameView
    stacks: tuple[str, ...]
    names: tuple[str, str]
    mover: int

    @classmethod
    def of(
        cls, view: GameView, stacks: Sequence[str], names: tuple[str, str] = SIDES, mover: int = 0
    ) -> Self:
        """Make a scene from `stacks` as `Game` lists them, hiding any face-down bases."""
        if view.rules.bases == "down":
            stacks = [UNKNOWN + cards[1:] if cards else "" for cards in stacks]
        return cls(view, tuple(stacks), names, mover)

    @property
    def stocks(self) -> tuple[int, int]:
        """How many cards the near side and the far side have."""
        return self.view.stock, self.view.opponent_stock

    @property
    def totals(self) -> list[str]:
        """Each stack's visible total, followed by `+?` if its base lies face down."""
        return [
            f"{total}+?" if UNKNOWN in cards else str(total)
            for total, cards in zip(self.view.totals, self.stacks, strict=True)
        ]

    @property
    def caption(self) -> str:
        """A few words on who is to do what, or on how the game ended."""
        view = self.view
        mover = self.names[self.mover]
        if view.pending != PLACING:
            return f'{mover} to call "over {view.rules.limit}" on stack {view.pending}, or pass'
        if 0 in self.stocks:
            return f"{self.names[self.stocks.index(0)]} won"
        if view.turns_left == 0:
            return "A draw: no turns are left"
        return f"{mover} to place a card"


def card_label(rank: str) -> str:
    """Return what is printed on a card of this rank."""
    return "10" if rank == "T" else rank


def fanned(cards: str, room: int) -> list[str]:
    """Return the labels of a stack's cards, base first, using at most `room` labels.

    If the stack is taller than that, one label such as `+3` stands for the cards just above the
    base.
    """
    labels = [card_label(rank) for rank in cards]
    if len(labels) <= room:
        return labels
    left_out = len(labels) - room + 1
    return [labels[0], f"+{left_out}", *labels[1 + left_out :]]
