"""Saying why a mistake was one, as in "their next card is a 7, which takes this stack over".

A judge gives only numbers, so a reason is found in the position itself. For each kind of mistake
there is a short list of facts that speak for the better action, and the first one that holds is
the reason. If none holds there is no reason, because a vague one would teach nothing.

A reason uses only the view that the judge had. So with the table view it names no face-down card,
and counts cards as if they came from the whole pack.

To add a reason, add its sentence to tests/experiments/analysis/test_reasons.py too, with a check of
it against `Game`. That test fails for a sentence that it does not know.
"""

from splunk_env.narration import count_in_words
from splunk_env.recall import UNSEEN, pack_counts
from splunk_env.view import GameView

NO_REASON = ""


def reason_for(view: GameView, played: int, best: int) -> str:
    """A fact about `view` that speaks for the action `best` over `played`, or `NO_REASON`.

    The reason is addressed to the player who acted, and has no capital letter or full stop.
    """
    if played == best:
        return NO_REASON
    position = _Position(view)
    if best == view.rules.call_action:
        return _why_call(position)
    if best == view.rules.pass_action:
        return _why_pass(position)
    if view.rules.caller == "placer":
        return _why_place_to_call(position, played, best)
    return _why_place_safely(position, played, best)


class _Position:
    """What a view shows for certain about the stacks and the next cards.

    Attributes:
        own_card: The points of the player's next card, or `None` if it is not known.
        their_card: The same for the opponent.
        pool: The cards that an unknown card may be, as a count for each number of points.
    """

    def __init__(self, view: GameView) -> None:
        self.view = view
        self.rules = view.rules
        self.limit = view.rules.limit
        self._recall = view.recall if view.rules.draws == "deck" else None
        self.own_card = _top_card(self._recall.stock) if self._recall else None
        self.their_card = _top_card(self._recall.opponent_stock) if self._recall else None
        self.pool = self._recall.unseen if self._recall else pack_counts(view.rules)

    def total(self, stack: int) -> int | None:
        """A stack's true total, or `None` if its base is not known."""
        visible = self.view.totals[stack]
        if self.rules.bases == "up" or self.view.heights[stack] == 0:
            return visible
        base = self._recall.bases[stack] if self._recall else UNSEEN
        return None if base == UNSEEN else visible + base

    def is_over(self, stack: int, card: int = 0) -> bool:
        """Whether a stack is certainly over the limit, with `card` more points on it."""
        total = self.total(stack)
        return (self.view.totals[stack] if total is None else total) + card > self.limit

    def is_within(self, stack: int, card: int = 0) -> bool:
        """Whether a stack is known not to be over the limit, with `card` more points on it."""
        total = self.total(stack)
        return total is not None and total + card <= self.limit

    def takes_over(self, card: int | None, stack: int) -> bool:
        """Whether `card` is known, and takes a stack from within the limit to over it."""
        return card is not None and self.is_within(stack) and self.is_over(stack, card)

    def cards_over(self, points: int) -> int:
        """How many cards of the pool take a stack of so many `points` over the limit."""
        return sum(count for card, count in enumerate(self.pool) if points + card > self.limit)

    def most_cards_over(self, points: int) -> bool:
        """Whether more than half of the pool takes a stack of so many `points` over the limit."""
        return 2 * self.cards_over(points) > sum(self.pool)

    def cards_over_in_words(self, points: int) -> str:
        """`cards_over` as a share, such as "28 of the 52 cards in the pack"."""
        pool = "unknown cards" if self._recall else "cards in the pack"
        return f"{self.cards_over(points)} of the {sum(self.pool)} {pool}"

    def pending_in_words(self) -> str:
        """What is known of the total of the stack that awaits a call."""
        stack = self.view.pending
        visible = self.view.totals[stack]
        total = self.total(stack)
        if total is None:
            return f"this stack shows {visible}"
        if self.rules.bases == "down":
            return f"with its base of {total - visible} this stack totals {total}"
        return f"this stack totals {total}"


# Calls and passes.


def _why_call(position: _Position) -> str:
    view = position.view
    stack = view.pending
    if view.opponent_stock == 0:
        return "they have placed their last card, so a pass loses the game"
    if position.is_over(stack):
        if view.stock == 1 and position.rules.after_call == "new_base":
            return f"{position.pending_in_words()}, so a call wins: your last card is the new base"
        cards = count_in_words(view.heights[stack])
        return f"{position.pending_in_words()}, so a call makes them pick up {cards}"
    if position.total(stack) is None:
        visible = view.totals[stack]
        if not position.most_cards_over(visible):
            return NO_REASON
        bases = position.cards_over_in_words(visible)
        return f"{position.pending_in_words()}, and as its base {bases} would take it over"
    if position.rules.caller == "placer":
        return _why_call_before_they_place(position)
    return _why_call_before_you_place(position)


def _why_call_before_they_place(position: _Position) -> str:
    """Why to call falsely, when a pass would let the opponent place a card and then call."""
    view = position.view
    if view.opponent_stock == 1:  # They win with that card, wherever it goes.
        return NO_REASON
    their_card = position.their_card
    if position.takes_over(their_card, view.pending):
        return f"their next card is {_card(their_card)}, which takes this stack over"

    total = position.total(view.pending)
    if their_card is None and total is not None and position.most_cards_over(total):
        return f"they place next, and {position.cards_over_in_words(total)} take this stack over"

    if position.rules.after_call == "new_base":
        others = [stack for stack in range(position.rules.stacks) if stack != view.pending]
        tallest_first = sorted(others, key=lambda stack: -view.heights[stack])
        for stack in tallest_first:
            if reason := _why_take_their_turn(position, stack):
                return reason
    return NO_REASON


def _why_take_their_turn(position: _Position, stack: int) -> str:
    """Why another `stack` is worth a false call.

    After a false call the opponent lays their next card as the new base, and the caller places.
    """
    again = "and after a false call you place again"
    if position.is_over(stack):
        return f"stack {stack} is already over the limit, {again}"
    if position.takes_over(position.their_card, stack):
        return (
            f"their next card is {_card(position.their_card)}, which takes stack {stack} over, "
            "and a false call makes them lay it as the new base instead"
        )
    own_card = position.own_card
    if position.takes_over(own_card, stack):
        return f"your next card is {_card(own_card)}, which takes stack {stack} over, {again}"
    total = position.total(stack)
    if own_card is None and total is not None and position.most_cards_over(total):
        return f"{position.cards_over_in_words(total)} take stack {stack} over, {again}"
    return NO_REASON


def _why_call_before_you_place(position: _Position) -> str:
    """Why to call falsely, when after a pass the player must place and the opponent may call."""
    card = position.own_card
    stacks = range(position.rules.stacks)
    if card is not None and all(position.is_over(stack, card) for stack in stacks):
        return f"your next card is {_card(card)}, which fits on no stack unless a call clears one"
    return NO_REASON


def _why_pass(position: _Position) -> str:
    view = position.view
    stack = view.pending
    if view.opponent_stock == 0:
        return NO_REASON
    if position.total(stack) is None:
        visible = view.totals[stack]
        if position.most_cards_over(visible):
            return NO_REASON
        bases = position.cards_over_in_words(visible)
        return f"{position.pending_in_words()}, and as its base only {bases} would take it over"
    if position.is_over(stack):
        return NO_REASON

    wrong = f"{position.pending_in_words()}, so the call is wrong"
    if view.opponent_stock == 1 and position.rules.after_call == "new_base":
        return f"{wrong} and loses the game: their last card is the new base"
    reason = f"{wrong} and you pick up {count_in_words(view.heights[stack])}"
    card = position.their_card
    if position.rules.caller == "placer" and card is not None and position.is_within(stack, card):
        reason += f", although their next card, {_card(card)}, does not take it over"
    return reason


# Placements.


def _why_place_to_call(position: _Position, played: int, best: int) -> str:
    """Why `best` is the better stack for a placer who may call it, and so wants it to go over."""
    heights = position.view.heights
    if _leaves_both_over(position, played, best) and heights[best] > heights[played]:
        return (
            f"both stacks are over after your card, and stack {best} has more cards for them "
            "to pick up"
        )
    if reason := _why_one_goes_over(position, risky=best, safe=played):
        return f"{reason}; a stack that is over is yours to call"

    own_card = position.own_card
    their_card = position.their_card
    if own_card is None or their_card is None or position.view.opponent_stock == 1:
        return NO_REASON
    both_cards = own_card + their_card
    sets_them_up = position.is_within(played, own_card) and position.is_over(played, both_cards)
    was_safe = position.is_within(played, their_card)
    if sets_them_up and was_safe and position.is_within(best, both_cards):
        return (
            f"your next card is {_card(own_card)}, after which their next card, "
            f"{_card(their_card)}, takes stack {played} over, but would not take stack {best} over"
        )
    return NO_REASON


def _why_place_safely(position: _Position, played: int, best: int) -> str:
    """Why `best` is the better stack when the opponent may call it, so it should not go over."""
    view = position.view
    if _leaves_both_over(position, played, best):
        if view.heights[best] >= view.heights[played]:
            return NO_REASON
        return (
            f"both stacks are over after your card, and stack {best} has fewer cards for you "
            "to pick up"
        )
    if reason := _why_one_goes_over(position, risky=played, safe=best):
        return f"{reason}; a stack that is over is theirs to call"

    bases_unknown = position.total(played) is None and position.total(best) is None
    if bases_unknown and _likelier_over(position, view.totals[played], view.totals[best]):
        return (
            f"stack {played} shows {view.totals[played]} and stack {best} only "
            f"{view.totals[best]}, so stack {played} is likelier to be over after your card"
        )
    return NO_REASON


def _leaves_both_over(position: _Position, first: int, second: int) -> bool:
    """Whether the player's card would certainly leave either stack over the limit."""
    least_points = position.own_card or 0
    return position.is_over(first, least_points) and position.is_over(second, least_points)


def _why_one_goes_over(position: _Position, risky: int, safe: int) -> str:
    """A fact that makes `risky` likelier than `safe` to be over after the player's card."""
    card = position.own_card
    if card is not None:
        if position.is_over(risky, card) and position.is_within(safe, card):
            return (
                f"your next card is {_card(card)}, which leaves stack {risky} over the limit "
                f"and stack {safe} within it"
            )
        return NO_REASON

    risky_total = position.total(risky)
    safe_total = position.total(safe)
    if risky_total is None or safe_total is None:
        return NO_REASON
    if position.cards_over(risky_total) <= position.cards_over(safe_total):
        return NO_REASON
    if position.is_over(risky):
        return f"stack {risky} is already over the limit, and stack {safe} is not"
    return (
        f"{position.cards_over_in_words(risky_total)} take stack {risky} over, "
        f"against {position.cards_over(safe_total)} for stack {safe}"
    )


def _likelier_over(position: _Position, high: int, low: int) -> bool:
    """Whether an unknown base and the player's card take `high` points over more often than `low`.

    That is so if some base and card take the one over and leave the other within the limit.
    """
    values = [card for card, count in enumerate(position.pool) if count]
    if position.own_card is not None:
        sums = [base + position.own_card for base in values]
    else:
        sums = [
            base + card
            for base in values
            for card in values
            if base != card or position.pool[card] > 1
        ]
    return any(low + points <= position.limit < high + points for points in sums)


def _top_card(stock: tuple[int, ...]) -> int | None:
    return stock[0] if stock and stock[0] != UNSEEN else None


def _card(points: int | None) -> str:
    """A known card by its points, with an article. All the court cards are "a 10"."""
    special_names: dict[int | None, str] = {0: "a joker", 1: "an ace", 8: "an 8"}
    return special_names.get(points, f"a {points}")
