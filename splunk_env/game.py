"""One game in plain Python. This is the authority on the rules: all else is tested against it."""

import copy
from collections.abc import Mapping
from functools import cache
from typing import Self

import numpy as np

from splunk_env.cards import POINTS, UNKNOWN, points, to_faces, to_ranks
from splunk_env.deals import LARGEST_NUMBER, check_deal, check_seed, draw, game_keys, shuffled
from splunk_env.events import Call, Event
from splunk_env.recall import UNSEEN, GameRecall
from splunk_env.render.scene import SEATS, SIDES, Scene
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.sampling import checked_batch, sample, sampling_seed
from splunk_env.support.errors import InputError, check_integer
from splunk_env.view import NO_CARD, PLACING, GameView, View, check_view

_shared_event = cache(Event)  # placements and passes are few, and finding one beats making one


class Game:
    """A game of Splunk, dealt from `seed` and `number`, or from `deal` if that is given.

    Attributes:
        player: The seat that acts next.
        pending: The stack that awaits a call or a pass, or -1 when a card is to be placed.
        turns: How many cards have been placed.
        done: Whether the game is over.
        winner: The winning seat, or `None` while the game goes on and after a draw.
        actions: The actions played so far.
        base_places: Where in the deal each stack's base is, or `None` if it had been seen before.
    """

    _sampled = False

    def __init__(
        self, rules: RulesLike = "open", seed: int = 0, number: int = 0, deal: str | None = None
    ) -> None:
        self.rules = rules = as_rules(rules)
        number = check_integer("number", number, 0, LARGEST_NUMBER)
        self._key = game_keys(check_seed(seed), np.array([number]))
        self._seeded = deal is None
        self._deal = "" if deal is None else check_deal(deal, rules)
        self._drawn = 0

        half = len(rules.pack) // 2
        if rules.draws == "independent":
            self._stocks = [UNKNOWN * half, UNKNOWN * half]
        else:
            self._deal = self._deal or to_ranks(shuffled(to_faces(rules.pack), self._key)[0])
            self._stocks = [self._deal[:half], self._deal[half:]]
        # Cards join a stock from below, so those never yet seen are the ones on top.
        self._unseen_on_top = [half, half]
        self.base_places: list[int | None] = [None] * rules.stacks
        self._stacks = [""] * rules.stacks
        for stack in range(rules.stacks):
            self._lay(stack, seat=2 * stack // rules.stacks)

        self.player = 0
        self.pending = PLACING
        self.turns = 0
        self.done = False
        self.winner: int | None = None
        self.actions: list[int] = []

    @classmethod
    def from_view(cls, view: GameView, seed: int = 0) -> Self:
        """A game that shows the recall view `view`, with the unseen cards dealt from `seed`.

        Whoever acts is seat 0. With independent draws a table view will do.
        """
        if isinstance(view, View):
            raise InputError("this view is a batch; give one game of it, as in view[0]")
        batch = checked_batch(view)
        unshuffled = view.rules.pack if view.rules.draws == "deck" else None
        game = cls(view.rules, sampling_seed(seed), deal=unshuffled)
        faces, (sizes,), (hidden,) = sample(batch, game._key)
        piles = [to_ranks(pile) for pile in np.split(faces[0], sizes.cumsum()[:-1])]
        game._stacks, game._stocks, game._sampled = piles[:-2], piles[-2:], True
        if view.rules.draws == "independent":
            game._stocks = [UNKNOWN * len(stock) for stock in game._stocks]
        game._unseen_on_top = hidden[-2:].tolist()
        game.base_places = [p if hidden[s] else None for s, p in enumerate(game.base_places)]
        game.turns = view.rules.max_turns - int(view.turns_left)
        game.pending = int(view.pending)
        if game.pending == PLACING:
            game._end_turn(next_placer=0)
        return game

    @property
    def stocks(self) -> tuple[str, ...]:
        """Each seat's stock, top card first. With independent draws every card is `?`."""
        return tuple(self._stocks)

    @property
    def stacks(self) -> tuple[str, ...]:
        """Each stack, base first. Face-down bases are included, so this is not for players."""
        return tuple(self._stacks)

    @property
    def deal(self) -> str:
        """The shuffled pack or, with independent draws, the cards drawn so far."""
        if self._sampled:
            raise InputError("a game made from a view has no deal; read its stocks and stacks")
        return self._deal if self.rules.draws == "deck" else self._deal[: self._drawn]

    def view(self, seat: int | None = None, view: str = "table") -> GameView:
        """The `"table"` or `"recall"` view of `seat`; by default, of whoever acts next."""
        seat = self.player if seat is None else check_integer("seat", seat, 0, 1)
        shown = [stack[1:] for stack in self._stacks] if self.rules.bases == "down" else self.stacks
        return GameView(
            totals=tuple(map(points, shown)),
            tops=tuple([POINTS[cards[-1]] if cards else NO_CARD for cards in shown]),
            heights=tuple(map(len, self._stacks)),
            stock=len(self._stocks[seat]),
            opponent_stock=len(self._stocks[1 - seat]),
            pending=self.pending,
            turns_left=self.rules.max_turns - self.turns,
            rules=self.rules,
            recall=self._recall(seat) if check_view(view) == "recall" else None,
        )

    def scene(self, seat: int | None = None) -> Scene:
        """The cards that lie face up, for drawing: from the side of `seat`, or of an onlooker."""
        near, names = (0, SEATS) if seat is None else (seat, SIDES)
        return Scene.of(self.view(near), self._stacks, names, mover=int(self.player != near))

    def step(self, action: int) -> Event:
        """Play `action` for `player`: 0 to S - 1 places on that stack, S calls, S + 1 passes.

        Returns what both players saw of it.
        """
        rules = self.rules
        action = check_integer("an action", action, 0, rules.pass_action)
        if self.done:
            raise InputError("the game is over; start a new one")
        if (action < rules.stacks) != (self.pending == PLACING):
            raise InputError(why_illegal(action, self.pending, rules))

        if action < rules.stacks:
            event = self._place(action)
        elif action == rules.call_action:
            event = self._call()
        else:
            event = _shared_event(self.player, self.pending)
            self._end_turn(next_placer=1 - self._placer)
        self.actions.append(action)
        return event

    def shows(self, action: int) -> int | None:
        """Where in the deal the card is that a legal `action` shows for the first time, if any."""
        rules = self.rules
        if action < rules.stacks:
            face_up = rules.bases == "up" or self._stacks[action]
            return self._next_place(self.player) if face_up else None
        if action == rules.pass_action:
            return None
        if rules.bases == "down":
            return self.base_places[self.pending]
        winner = self._call_winner()
        lays_base = rules.after_call == "new_base" and self._stocks[winner]
        return self._next_place(winner) if lays_base else None

    def rewrite(self, ranks: Mapping[int, str]) -> None:
        """Put `ranks` at these places of the deal, for those who draw each card as it is shown.

        Each place must be that of a base, or of a card that has yet to leave its stock.
        """
        for place, rank in ranks.items():
            if place == len(self._deal):
                self._extend_deal()
            self._deal = self._deal[:place] + rank + self._deal[place + 1 :]
            if place in self.base_places:
                stack = self.base_places.index(place)
                self._stacks[stack] = rank + self._stacks[stack][1:]
            elif self.rules.draws == "deck":
                seat, half = 2 * place // len(self._deal), len(self._deal) // 2
                stock, depth = self._stocks[seat], place % half - half + self._unseen_on_top[seat]
                self._stocks[seat] = stock[:depth] + rank + stock[depth + 1 :]

    def __deepcopy__(self, memo: object) -> Self:
        # Tree searches copy a game for each playout, and only its lists ever change in place.
        twin = copy.copy(self)
        vars(twin).update({key: v.copy() for key, v in vars(self).items() if isinstance(v, list)})
        return twin

    def __repr__(self) -> str:
        return f"<Game of {self.rules}, after {self.turns} turns. {self.scene().caption}>"

    def _repr_png_(self) -> bytes | None:
        """How a notebook draws this game."""
        from splunk_env.render.picture import draw_picture

        return draw_picture(self.scene())._repr_png_()

    @property
    def _placer(self) -> int:
        """Who placed the card that awaits a call."""
        return self.player if self.rules.caller == "placer" else 1 - self.player

    def _place(self, stack: int) -> Event:
        placer = self.player
        card = self._lay(stack, placer)
        self.turns += 1
        self.pending = stack
        if self.rules.caller == "opponent":
            self.player = 1 - placer
        elif not self._stocks[placer]:
            self._end_turn(next_placer=1 - placer)
        return _shared_event(placer, stack, card)

    def _call_winner(self) -> int:
        over = points(self._stacks[self.pending]) > self.rules.limit
        return self.player if over else 1 - self.player

    def _call(self) -> Event:
        caller, stack, winner = self.player, self.pending, self._call_winner()
        cards, loser, base = self._stacks[stack], 1 - winner, None
        new_base = self.rules.after_call == "new_base"
        if new_base and self._stocks[winner]:
            base = self._lay(stack, winner, afresh=True)
        else:
            self._stacks[stack], self.base_places[stack] = "", None
        self._stocks[loser] += cards if self.rules.draws == "deck" else UNKNOWN * len(cards)
        self._end_turn(next_placer=loser if new_base else 1 - self._placer)
        return Event(caller, stack, None, Call(winner == caller, cards, loser, base))

    def _end_turn(self, next_placer: int) -> None:
        self.player, self.pending = next_placer, PLACING
        if "" in self._stocks:
            self.winner = self._stocks.index("")
        self.done = self.winner is not None or self.turns == self.rules.max_turns

    def _recall(self, seat: int) -> GameRecall:
        def known(cards: str, unseen: int) -> list[int]:
            unseen = len(cards) if self.rules.draws == "independent" else min(unseen, len(cards))
            return [UNSEEN] * unseen + [POINTS[card] for card in cards[unseen:]]

        stocks = list(map(known, self._stocks, self._unseen_on_top))
        hidden = [self.rules.bases == "down" and place is not None for place in self.base_places]
        stacks = list(map(known, self._stacks, hidden))
        return GameRecall.of(self.rules, stocks[seat], stocks[1 - seat], stacks)

    def _lay(self, stack: int, seat: int, afresh: bool = False) -> str:
        """Put the top card of a stock on a stack or, if `afresh`, in its place. Say what shows."""
        place = self._next_place(seat)
        card, below = self._draw(seat), "" if afresh else self._stacks[stack]
        self._stacks[stack] = below + card
        if not below:
            self.base_places[stack] = place
        if self._unseen_on_top[seat]:
            self._unseen_on_top[seat] -= 1
        return card if below or self.rules.bases == "up" else UNKNOWN

    def _next_place(self, seat: int) -> int | None:
        """Where in the deal the top card of a stock is, or `None` if it has been seen."""
        if self.rules.draws == "independent":
            return self._drawn
        unseen = self._unseen_on_top[seat]
        return (seat + 1) * len(self._deal) // 2 - unseen if unseen else None

    def _draw(self, seat: int) -> str:
        """Take the top card of a stock. If the deal has run out, raise and change nothing."""
        card = self._stocks[seat][0]
        if card == UNKNOWN:
            if self._drawn == len(self._deal):
                self._extend_deal()
            card = self._deal[self._drawn]
            self._drawn += 1
        self._stocks[seat] = self._stocks[seat][1:]
        return card

    def _extend_deal(self) -> None:
        if not self._seeded:
            raise InputError(f"the deal runs out after {self._drawn} cards; list every card drawn")
        pack = to_faces(self.rules.pack)
        counts = np.arange(self._drawn, 2 * self._drawn + 256)
        self._deal += to_ranks(pack[draw(self._key, counts, len(pack))])


def why_illegal(action: int, pending: int, rules: Rules) -> str:
    """Why `action` cannot be played now, and what can."""
    if not 0 <= action < rules.num_actions:
        return f"action {action} is out of range; actions are 0 to {rules.pass_action}"
    if pending == PLACING:
        return f"action {action} is illegal now: place a card with 0 to {rules.stacks - 1}"
    return (
        f"action {action} is illegal now: stack {pending} awaits "
        f"a call ({rules.call_action}) or a pass ({rules.pass_action})"
    )
