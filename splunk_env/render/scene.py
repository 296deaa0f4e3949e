"""What an onlooker sees of a game. The terminal, the pictures and the replay page all draw this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from splunk_env.cards import UNKNOWN
from splunk_env.view import PLACING, GameView

SEATS = ("Seat 0", "Seat 1")
SIDES = ("You", "Opponent")


@dataclass(frozen=True)
class Scene:
    """One table from one side. It holds no card that lies face down.

    Attributes:
        view: The table, from the near side.
        stacks: Each stack's ranks, base first, with `?` for a face-down base.
        names: What to call the near side and the far side.
        mover: Who acts next: 0 for the near side, 1 for the far side.
    """

    view: GameView
    stacks: tuple[str, ...]
    names: tuple[str, str]
    mover: int

    @classmethod
    def of(
        cls, view: GameView, stacks: Sequence[str], names: tuple[str, str] = SIDES, mover: int = 0
    ) -> Self:
        """The scene of `stacks` as `Game` lists them, face-down bases included."""
        if view.rules.bases == "down":
            stacks = [cards and UNKNOWN + cards[1:] for cards in stacks]
        return cls(view, tuple(stacks), names, mover)

    @property
    def stocks(self) -> tuple[int, int]:
        """How many cards the near side and the far side have."""
        return self.view.stock, self.view.opponent_stock

    @property
    def totals(self) -> list[str]:
        """Each stack's visible total, followed by `+?` if its base lies face down."""
        pairs = zip(self.view.totals, self.stacks, strict=True)
        return [f"{total}{'+?' if UNKNOWN in cards else ''}" for total, cards in pairs]

    @property
    def caption(self) -> str:
        """Who is to do what, or how the game ended."""
        view, mover = self.view, self.names[self.mover]
        if view.pending != PLACING:
            return f'{mover} to call "over {view.rules.limit}" on stack {view.pending}, or pass'
        if 0 in self.stocks:
            return f"{self.names[self.stocks.index(0)]} won"
        return f"{mover} to place a card" if view.turns_left else "A draw: no turns are left"


def card_label(rank: str) -> str:
    """What is printed on a card."""
    return "10" if rank == "T" else rank


def fanned(cards: str, room: int) -> list[str]:
    """At most `room` labels for a stack. In a taller one, `+3` stands for three covered cards."""
    labels = list(map(card_label, cards))
    if len(labels) > room:
        covered = len(labels) - room + 1
        labels[1 : 1 + covered] = [f"+{covered}"]
    return labels
