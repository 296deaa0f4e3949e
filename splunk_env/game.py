"""One game in plain Python. This is the authority on the rules: all else is tested against it.

Each of two seats has a face-down *stock*, and between them lie some *stacks*. A turn has two
steps. The *placer* turns the top card of their stock onto a stack, and then the *caller* either
calls "over 21" about that stack or passes. After a call the stack is counted, and whoever was wrong
puts it under their stock. The first seat to end a turn with an empty stock wins.

The rules are in `Game.step` and the methods that it calls: `_place`, `_call`, `_pass` and
`_end_turn`. Piles of cards are strings of ranks. The rest of the class keeps track of which cards
have been seen, for the recall view. A card that has not been seen is identified by its *place*,
which is its index in the deal.
"""

import copy
import warnings
from collections.abc import Mapping
from functools import cache
from typing import Self

import numpy as np

from splunk_env.cards import POINTS, UNKNOWN, check_cards, points, to_faces, to_ranks
from splunk_env.deals import LARGEST_NUMBER, check_deal, check_seed, draw, game_keys, shuffled
from splunk_env.events import Call, Event
from splunk_env.recall import UNSEEN, GameRecall
from splunk_env.render.scene import SEATS, SIDES, Scene
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.sampling import checked_batch, sample, sampling_seed
from splunk_env.support.errors import InputError, check_integer, shown
from splunk_env.view import NO_CARD, PLACING, GameView, View, check_view

# There are few distinct placements and passes, and looking one up is faster than making it.
_cached_event = cache(Event)

_MIN_DRAWS_AHEAD = 256  # Independent draws are generated at least this many at a time.
_MAX_DRAWS = 3 * 10**6  # Even a game of a million turns draws fewer cards than this.


class Game:
    """One game of Splunk, played one action at a time.

    With S stacks, actions 0 to S - 1 place a card on that stack, S calls, and S + 1 passes. A seat
    often acts twice running, so read `player` to see whose action is next.

    ```python
    game = Game("open", seed=1)
    while not game.done:
        legal = game.view().action_mask
        game.step(legal.index(True))
    print(game.winner)
    ```

    A game knows every card, so give a player its `view` and never the game itself. To try a move
    without playing it, use `copy.deepcopy`, which is fast. To play many games at once, use
    `BatchEngine`.

    Args:
        rules: A `Rules`, a preset's name or the path of a TOML file.
        seed: Chooses a series of deals. It is from 0 to 2**64 - 1.
        number: Which deal of that series to play. `BatchEngine` deals the same cards for the same
            seed and number.
        deal: The cards to play, in place of `seed` and `number`. This is the whole pack as a
            string of ranks: seat 0's stock, top card first, and then seat 1's. With independent
            draws it is the cards in the order in which they are drawn.

    Attributes:
        rules: The rules being played.
        player: The seat that acts next, 0 or 1.
        pending: The stack that awaits a call or a pass, or -1 when a card is to be placed.
        turns: How many cards have been placed.
        done: Whether the game is over.
        winner: The winning seat. It is `None` while the game goes on, and after a draw.
        actions: The actions played so far.
        base_places: For each stack, the index of its base in the deal. It is `None` if the stack
            is empty, or if its base had already been seen when it was laid.

    Raises:
        InputError: If an argument is out of range, or `deal` is not the pack.
    """

    _sampled = False  # Whether `from_view` made this game, which then has no deal.

    def __init__(
        self, rules: RulesLike = "open", seed: int = 0, number: int = 0, deal: str | None = None
    ) -> None:
        self.rules = as_rules(rules)
        number = check_integer("number", number, 0, LARGEST_NUMBER)
        self._key = game_keys(check_seed(seed), np.array([number]))  # Starts the random stream.
        self._seeded = deal is None
        self._deal = self._deal_from_seed() if deal is None else check_deal(deal, self.rules)
        if deal is not None and (seed != 0 or number != 0):
            message = "seed and number have no effect when a deal is given; leave them out"
            warnings.warn(message, stacklevel=2)
        self._drawn = 0  # How many independent draws have been taken from the deal.

        half = len(self.rules.pack) // 2
        if self.rules.draws == "deck":
            self._stocks = [self._deal[:half], self._deal[half:]]
        else:
            self._stocks = [UNKNOWN * half, UNKNOWN * half]
        # Cards join a stock from below, so the ones that have never been seen are on top.
        self._unseen_on_top = [half, half]

        self._stacks = [""] * self.rules.stacks
        self.base_places: list[int | None] = [None] * self.rules.stacks
        for stack in range(self.rules.stacks):
            self._lay_base(stack, seat=0 if stack < self.rules.stacks // 2 else 1)

        self.player = 0
        self.pending = PLACING
        self.turns = 0
        self.done = False
        self.winner: int | None = None
        self.actions: list[int] = []

    @classmethod
    def from_view(cls, view: GameView, seed: int = 0) -> Self:
        """Make a game that shows `view`, with the unseen cards dealt at random.

        This is determinization: it gives a search a complete game to play on from a position,
        without showing it the real cards.

        Args:
            view: A recall view. With independent draws, a table view is enough.
            seed: Chooses how the unseen cards lie.

        Returns:
            A game in which the view's player is seat 0 and acts next. It has no `deal`, so it
            cannot be saved as a record.

        Raises:
            InputError: If no game could show `view`.
        """
        if isinstance(view, View):
            raise InputError("this view is a batch; give one game of it, as in view[0]")
        batch = checked_batch(view)
        rules = view.rules
        seed = sampling_seed(seed)
        faces, sizes, unseen_counts = sample(batch, game_keys(seed, np.array([0])))
        # Every pile is replaced below, so a deck need not be shuffled first.
        game = cls(rules, deal=rules.pack) if rules.draws == "deck" else cls(rules, seed)

        # A sample lists the stacks and then the two stocks, one after another.
        pile_ends = sizes[0].cumsum()
        piles = [to_ranks(pile) for pile in np.split(faces[0], pile_ends[:-1])]
        game._stacks = piles[: rules.stacks]
        game._stocks = [game._as_stock_cards(pile) for pile in piles[rules.stacks :]]
        game._unseen_on_top = unseen_counts[0, rules.stacks :].tolist()
        for stack in range(rules.stacks):
            if not unseen_counts[0, stack]:
                game.base_places[stack] = None

        game._sampled = True
        game.turns = rules.max_turns - int(view.turns_left)
        game.pending = int(view.pending)
        if game.pending == PLACING:
            game._end_turn(next_placer=0)  # The view may be of a game that is already over.
        return game

    @property
    def stocks(self) -> tuple[str, ...]:
        """Each seat's stock as ranks, top card first. With independent draws every card is `?`."""
        return tuple(self._stocks)

    @property
    def stacks(self) -> tuple[str, ...]:
        """Each stack as ranks, base first. This reveals face-down bases, unlike a view."""
        return tuple(self._stacks)

    @property
    def deal(self) -> str:
        """The shuffled pack as ranks or, with independent draws, the cards drawn so far."""
        if self._sampled:
            raise InputError("a game made from a view has no deal; read its stocks and stacks")
        return self._deal if self.rules.draws == "deck" else self._deal[: self._drawn]

    def view(self, seat: int | None = None, view: str = "table") -> GameView:
        """Return what a player may know about the game.

        Args:
            seat: The player, 0 or 1. By default it is whoever acts next.
            view: `"table"` for what lies on the table, or `"recall"` to add the known cards.

        Returns:
            A snapshot, which later steps do not change.
        """
        seat = self.player if seat is None else check_integer("seat", seat, 0, 1)
        face_up = self._stacks
        if self.rules.bases == "down":
            face_up = [cards[1:] for cards in self._stacks]
        return GameView(
            totals=tuple(map(points, face_up)),
            tops=tuple([POINTS[cards[-1]] if cards else NO_CARD for cards in face_up]),
            heights=tuple(map(len, self._stacks)),
            stock=len(self._stocks[seat]),
            opponent_stock=len(self._stocks[1 - seat]),
            pending=self.pending,
            turns_left=self.rules.max_turns - self.turns,
            rules=self.rules,
            recall=self._recall(seat) if check_view(view) == "recall" else None,
        )

    def scene(self, seat: int | None = None) -> Scene:
        """Return the cards that lie face up, for drawing the table.

        Args:
            seat: The player to address as "You". By default the scene is an onlooker's, and
                names the seats by their numbers.

        Returns:
            A scene, which holds no face-down card.
        """
        near_seat = 0 if seat is None else seat
        names = SEATS if seat is None else SIDES
        mover = 0 if self.player == near_seat else 1
        return Scene.of(self.view(near_seat), self._stacks, names, mover)

    def step(self, action: int) -> Event:
        """Play one action for `player`.

        Args:
            action: With S stacks, 0 to S - 1 places a card on that stack, S calls, and S + 1
                passes. Whenever a stack is `pending`, both the call and the pass are legal.

        Returns:
            What both players saw: the `seat` and the `stack`, with the `card` that was placed or
            the result of the `call`.

        Raises:
            InputError: If the action is illegal or the game is over. The game is unchanged.
        """
        action = self._check_legal(action)
        if action < self.rules.stacks:
            event = self._place(action)
        elif action == self.rules.call_action:
            event = self._call()
        else:
            event = self._pass()
        self.actions.append(action)
        return event

    def shows(self, action: int) -> int | None:
        """Say which card an action would show for the first time, without playing the action.

        With `rewrite`, this lets a caller treat each card as a chance event at the moment when
        it is first seen, as the OpenSpiel game does.

        Args:
            action: A legal action.

        Returns:
            The card's index in the deal, or `None` if the action shows no new card.

        Raises:
            InputError: If the action is illegal or the game is over.
        """
        action = self._check_legal(action)
        rules = self.rules
        if action < rules.stacks:
            lands_face_up = rules.bases == "up" or self._stacks[action] != ""
            return self._top_card_place(self.player) if lands_face_up else None
        if action == rules.pass_action:
            return None
        if rules.bases == "down":
            return self.base_places[self.pending]  # A call turns the base over.
        winner = self._call_winner()
        return self._top_card_place(winner) if self._lays_new_base(winner) else None

    def rewrite(self, ranks: Mapping[int, str]) -> None:
        """Change cards of the deal, for a caller that draws each card only when it is shown.

        The caller must keep the deal a shuffle of the pack, for instance by swapping two cards.

        Args:
            ranks: The new rank for each index in the deal. An index must be in `base_places`, or
                belong to a card that has not yet left its stock.

        Raises:
            InputError: If a rank is not valid, or a card can no longer be changed.
        """
        if not isinstance(ranks, Mapping):
            raise InputError(f'ranks must be a dict such as {{0: "K"}}, not {shown(ranks)}')
        checked = {self._check_rewritable(place): _check_rank(ranks[place]) for place in ranks}
        for place, rank in checked.items():
            while place >= len(self._deal):
                self._extend_deal()
            self._deal = _with_card_at(self._deal, place, rank)
            if place in self.base_places:
                stack = self.base_places.index(place)
                self._stacks[stack] = _with_card_at(self._stacks[stack], 0, rank)
            elif self.rules.draws == "deck":
                seat, depth = self._position_in_stock(place)
                self._stocks[seat] = _with_card_at(self._stocks[seat], depth, rank)

    def __deepcopy__(self, memo: object) -> Self:
        # Tree searches copy a game for each playout, and only its lists ever change in place.
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list):
                setattr(twin, name, value.copy())
        return twin

    def __repr__(self) -> str:
        return f"<Game of {self.rules}, after {self.turns} turns. {self.scene().caption}>"

    def _repr_png_(self) -> bytes | None:
        """Draw the table. Jupyter calls this to show a game that ends a cell."""
        from splunk_env.render.picture import draw_picture

        return draw_picture(self.scene())._repr_png_()

    # The rules of a turn.

    def _check_legal(self, action: int) -> int:
        action = check_integer("an action", action, 0, self.rules.pass_action)
        if self.done:
            raise InputError("the game is over; start a new one")
        is_placement = action < self.rules.stacks
        if is_placement != (self.pending == PLACING):
            raise InputError(why_illegal(action, self.pending, self.rules))
        return action

    def _place(self, stack: int) -> Event:
        placer = self.player
        if self._stacks[stack]:
            card = self._take_top_card(placer)
            self._stacks[stack] += card
        else:
            card = self._lay_base(stack, placer)
        self.turns += 1
        self.pending = stack

        if self.rules.caller == "opponent":
            self.player = 1 - placer
        elif not self._stocks[placer]:
            # A placer who is also the caller wins with the last card, and need not call or pass.
            self._end_turn(next_placer=1 - placer)
        return _cached_event(placer, stack, card)

    def _call(self) -> Event:
        caller = self.player
        stack = self.pending
        cards = self._stacks[stack]
        winner = self._call_winner()
        loser = 1 - winner

        if self._lays_new_base(winner):
            new_base = self._lay_base(stack, winner)
        else:
            new_base = None
            self._stacks[stack] = ""
            self.base_places[stack] = None
        self._stocks[loser] += self._as_stock_cards(cards)

        self._end_turn(loser if self.rules.after_call == "new_base" else 1 - self._placer())
        result = Call(right=winner == caller, cards=cards, loser=loser, new_base=new_base)
        return Event(caller, stack, call=result)

    def _pass(self) -> Event:
        event = _cached_event(self.player, self.pending)
        self._end_turn(next_placer=1 - self._placer())
        return event

    def _end_turn(self, next_placer: int) -> None:
        self.player = next_placer
        self.pending = PLACING
        if "" in self._stocks:
            self.winner = self._stocks.index("")
        self.done = self.winner is not None or self.turns == self.rules.max_turns

    def _placer(self) -> int:
        """Return the seat that placed the card which awaits a call."""
        return self.player if self.rules.caller == "placer" else 1 - self.player

    def _call_winner(self) -> int:
        """Return the seat that would win if the pending stack were called."""
        is_over = points(self._stacks[self.pending]) > self.rules.limit
        return self.player if is_over else 1 - self.player

    def _lays_new_base(self, winner: int) -> bool:
        """Return whether the winner of a call lays a base. One who has no card left cannot."""
        return self.rules.after_call == "new_base" and self._stocks[winner] != ""

    # Moving cards.

    def _lay_base(self, stack: int, seat: int) -> str:
        """Start a stack anew with a seat's top card. Return its rank, or `?` if it is face down."""
        place = self._top_card_place(seat)
        card = self._take_top_card(seat)
        self._stacks[stack] = card
        self.base_places[stack] = place
        return card if self.rules.bases == "up" else UNKNOWN

    def _take_top_card(self, seat: int) -> str:
        """Remove and return a stock's top card. If the deal has run out, change nothing."""
        card = self._stocks[seat][0]
        if card == UNKNOWN:  # With independent draws, the card is decided only now.
            if self._drawn == len(self._deal):
                self._extend_deal()
            card = self._deal[self._drawn]
            self._drawn += 1
        self._stocks[seat] = self._stocks[seat][1:]
        if self._unseen_on_top[seat]:
            self._unseen_on_top[seat] -= 1
        return card

    def _as_stock_cards(self, cards: str) -> str:
        """Return `cards` as a stock holds them. With independent draws it only counts them."""
        return cards if self.rules.draws == "deck" else UNKNOWN * len(cards)

    def _deal_from_seed(self) -> str:
        if self.rules.draws == "independent":
            return ""  # `_extend_deal` draws the cards when they are needed.
        return to_ranks(shuffled(to_faces(self.rules.pack), self._key)[0])

    def _extend_deal(self) -> None:
        """Add more independent draws from the seed to the end of the deal."""
        if not self._seeded:
            raise InputError(f"the deal runs out after {self._drawn} cards; list every card drawn")
        pack = to_faces(self.rules.pack)
        places = np.arange(len(self._deal), 2 * len(self._deal) + _MIN_DRAWS_AHEAD)
        self._deal += to_ranks(pack[draw(self._key, places, len(pack))])

    # Keeping track of what has been seen.

    def _top_card_place(self, seat: int) -> int | None:
        """Return the index in the deal of a stock's top card, or `None` if it has been seen."""
        if self.rules.draws == "independent":
            return self._drawn
        unseen = self._unseen_on_top[seat]
        end_of_seats_half = (seat + 1) * len(self._deal) // 2
        return end_of_seats_half - unseen if unseen else None

    def _position_in_stock(self, place: int) -> tuple[int, int]:
        """Return the seat that was dealt the card at `place`, and its depth in that stock now.

        The top card has depth 0, and a card that has already left the stock has a negative depth.
        """
        half = len(self._deal) // 2
        seat, depth_when_dealt = divmod(place, half)
        cards_taken = half - self._unseen_on_top[seat]
        return seat, depth_when_dealt - cards_taken

    def _check_rewritable(self, place: int) -> int:
        """Return `place` if it is the index in the deal of a base, or of a card still to come."""
        if self.rules.draws == "deck":
            place = check_integer("a place in the deal", place, 0, len(self._deal) - 1)
            _, depth = self._position_in_stock(place)
            is_still_to_come = depth >= 0
        else:
            place = check_integer("a place in the deal", place, 0, _MAX_DRAWS)
            is_still_to_come = place >= self._drawn
        if not (is_still_to_come or place in self.base_places):
            raise InputError(
                f"card {place} of the deal has been played; rewrite only a base, "
                "or a card that has not left its stock"
            )
        return place

    def _recall(self, seat: int) -> GameRecall:
        stock = self._known_points(self._stocks[seat], self._unseen_on_top[seat])
        opponent_stock = self._known_points(self._stocks[1 - seat], self._unseen_on_top[1 - seat])
        stacks = []
        for cards, base_place in zip(self._stacks, self.base_places, strict=True):
            base_is_unseen = self.rules.bases == "down" and base_place is not None
            stacks.append(self._known_points(cards, unseen=1 if base_is_unseen else 0))
        return GameRecall.of(self.rules, stock, opponent_stock, stacks)

    def _known_points(self, cards: str, unseen: int) -> list[int]:
        """Return the points of `cards`, with `UNSEEN` in place of the first `unseen` of them."""
        if self.rules.draws == "independent":
            return [UNSEEN] * len(cards)
        return [UNSEEN] * unseen + [POINTS[rank] for rank in cards[unseen:]]


def why_illegal(action: int, pending: int, rules: Rules) -> str:
    """Return a message that says why `action` cannot be played now, and which actions can."""
    if not 0 <= action < rules.num_actions:
        return f"action {action} is out of range; actions are 0 to {rules.pass_action}"
    if pending == PLACING:
        return f"action {action} is illegal now: place a card with 0 to {rules.stacks - 1}"
    return (
        f"action {action} is illegal now: stack {pending} awaits "
        f"a call ({rules.call_action}) or a pass ({rules.pass_action})"
    )


def _check_rank(rank: str) -> str:
    checked = check_cards("a rank", rank)
    if len(checked) != 1:
        raise InputError(f'a rank is one character, such as "K", not {shown(rank)}')
    return checked


def _with_card_at(cards: str, index: int, rank: str) -> str:
    return cards[:index] + rank + cards[index + 1 :]
