"""Every reason that a review gives must be true, which is checked here against `Game`.

Each sentence has a pattern, and a check that reads the real cards or plays the move on a copy.
"""

import copy
import re
from collections import Counter
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings

from splunk_env import Game, Rules
from splunk_env.cards import POINTS, points
from splunk_experiments.analysis.reviewing.reasons import reason_for
from support import any_rules, seeds

CARD = r"an? (joker|ace|\d+)"
POOL = r"(\d+) of the (\d+) (?:unknown cards|cards in the pack)"
STACK = r"(?:with its base of (\d+) )?this stack (shows|totals) (\d+), "
CALLER = "; a stack that is over is (yours|theirs) to call"
CHECKS = {}


def sentence(pattern):
    def register(check):
        CHECKS[re.compile(pattern)] = check
        return check

    return register


@dataclass
class Case:
    """A decision, with the real cards."""

    game: Game
    view_name: str
    played: int
    best: int

    def __post_init__(self):
        self.rules = self.game.rules
        self.me = self.game.player
        self.them = 1 - self.me
        self.call = self.rules.call_action
        self.pending = self.game.pending

    def after(self, *actions):
        game = copy.deepcopy(self.game)
        for action in actions:
            game.step(action)
        return game

    def is_over(self, stack, game=None):
        return points((game or self.game).stacks[stack]) > self.rules.limit

    def over_after_placing(self, stack):
        return self.is_over(stack, self.after(stack))

    def picks_up(self, seat):
        return len(self.after(self.call).stocks[seat]) - len(self.game.stocks[seat])

    def next_card(self, seat):
        assert self.view_name == "recall"
        return POINTS[self.game.stocks[seat][0]]

    def pool(self):
        if self.view_name == "table":
            return [POINTS[rank] for rank in self.rules.pack]
        unseen = self.game.view(view="recall").recall.unseen
        return [card for card, count in enumerate(unseen) for _ in range(count)]

    def check_pool(self, total, count, size):
        assert size == len(self.pool())
        assert count == sum(total + card > self.rules.limit for card in self.pool())

    def check_stack(self, base, verb, total):
        cards = self.game.stacks[self.pending]
        assert total == points(cards[1:] if verb == "shows" else cards)
        assert base in (None, POINTS[cards[0]])
        assert verb == "totals" or self.rules.bases == "down"


@sentence("they have placed their last card, so a pass loses the game")
def last_card(case):
    assert case.after(case.played).winner == case.them


@sentence(STACK + "so a call wins: your last card is the new base")
def call_wins(case, *stack):
    case.check_stack(*stack)
    assert case.after(case.best).winner == case.me


@sentence(STACK + r"so a call makes them pick up (\d+) cards?")
def missed_call(case, base, verb, total, cards):
    case.check_stack(base, verb, total)
    assert (case.best, case.picks_up(case.them)) == (case.call, cards)


@sentence(STACK + f"and as its base (only )?{POOL} would take it over")
def unknown_base(case, base, verb, total, only, count, size):
    case.check_stack(base, verb, total)
    case.check_pool(total, count, size)
    assert (case.best == case.call) == (2 * count > size) == (only is None)


@sentence(f"their next card is {CARD}, which takes this stack over")
def their_card_takes_it_over(case, card):
    assert card == case.next_card(case.them)
    assert not case.is_over(case.pending)
    passed = case.after(case.played)
    if not passed.done:  # The limit on turns may end the game.
        passed.step(case.pending)
        assert (passed.player, case.is_over(case.pending, passed)) == (case.them, True)


@sentence(
    rf"their next card is {CARD}, which takes stack (\d) over, "
    "and a false call makes them lay it as the new base instead"
)
def their_card_becomes_a_base(case, card, stack):
    assert card == case.next_card(case.them)
    assert 0 <= case.rules.limit - points(case.game.stacks[stack]) < card
    assert case.after(case.best).stacks[case.pending] == case.game.stocks[case.them][0]


@sentence(
    rf"your next card is {CARD}, which takes stack (\d) over, "
    "and after a false call you place again"
)
def you_place_again(case, card, stack):
    assert card == case.next_card(case.me)
    called = case.after(case.best)
    assert (called.player, called.winner) == (case.me, None)
    assert 0 <= case.rules.limit - points(called.stacks[stack]) < card


@sentence(r"stack (\d) is already over the limit, and after a false call you place again")
def another_stack_is_over(case, stack):
    called = case.after(case.best)
    assert (called.player, called.winner, case.is_over(stack, called)) == (case.me, None, True)


@sentence(rf"{POOL} take stack (\d) over, and after a false call you place again")
def another_stack_may_go_over(case, count, size, stack):
    called = case.after(case.best)
    assert (called.player, called.winner, case.is_over(stack, called)) == (case.me, None, False)
    case.check_pool(points(called.stacks[stack]), count, size)


@sentence(f"they place next, and {POOL} take this stack over")
def they_would_take_it_over(case, count, size):
    assert case.after(case.played).player == case.them
    assert not case.is_over(case.pending)
    case.check_pool(points(case.game.stacks[case.pending]), count, size)


@sentence(f"your next card is {CARD}, which fits on no stack unless a call clears one")
def fits_nowhere(case, card):
    assert card == case.next_card(case.me)
    assert case.after(case.played).player == case.me
    assert all(points(cards) + card > case.rules.limit for cards in case.game.stacks)


@sentence(STACK + "so the call is wrong and loses the game: their last card is the new base")
def call_loses(case, *stack):
    case.check_stack(*stack)
    assert case.after(case.played).winner == case.them


@sentence(
    STACK + r"so the call is wrong and you pick up (\d+) cards?"
    f"(?:, although their next card, {CARD}, does not take it over)?"
)
def wrong_call(case, base, verb, total, cards, card):
    case.check_stack(base, verb, total)
    assert (case.played, case.picks_up(case.me)) == (case.call, cards)
    if card is not None:
        assert card == case.next_card(case.them)
        assert total + card <= case.rules.limit


@sentence(
    r"both stacks are over after your card, and stack (\d) has (more|fewer) cards for (them|you) "
    "to pick up"
)
def both_over(case, stack, amount, loser):
    assert case.over_after_placing(case.played)
    assert case.over_after_placing(case.best)
    extra = len(case.game.stacks[stack]) - len(case.game.stacks[case.played])
    expected = ("more", "them", 1) if case.rules.caller == "placer" else ("fewer", "you", -1)
    assert (amount, loser, np.sign(extra)) == expected


def check_speaks_for_best(case, risky, safe, caller):
    """A placer who calls wants a stack to go over, and any other placer does not."""
    assert (caller == "yours") == (case.rules.caller == "placer")
    wanted = (risky, safe) if caller == "yours" else (safe, risky)
    assert (case.best, case.played) == wanted


@sentence(
    rf"your next card is {CARD}, which leaves stack (\d) over the limit and stack (\d) within it"
    + CALLER
)
def own_card_decides(case, card, risky, safe, caller):
    assert card == case.next_card(case.me)
    assert (case.over_after_placing(risky), case.over_after_placing(safe)) == (True, False)
    check_speaks_for_best(case, risky, safe, caller)


@sentence(r"stack (\d) is already over the limit, and stack (\d) is not" + CALLER)
def already_over(case, risky, safe, caller):
    assert (case.is_over(risky), case.is_over(safe)) == (True, False)
    check_speaks_for_best(case, risky, safe, caller)


@sentence(rf"{POOL} take stack (\d) over, against (\d+) for stack (\d)" + CALLER)
def more_cards_take_it_over(case, count, size, risky, safe_count, safe, caller):
    case.check_pool(points(case.game.stacks[risky]), count, size)
    case.check_pool(points(case.game.stacks[safe]), safe_count, size)
    assert count > safe_count
    check_speaks_for_best(case, risky, safe, caller)


@sentence(
    rf"your next card is {CARD}, after which their next card, {CARD}, takes stack (\d) over, "
    r"but would not take stack (\d) over"
)
def sets_them_up(case, own_card, their_card, played, best):
    assert (own_card, their_card) == (case.next_card(case.me), case.next_card(case.them))
    assert (played, best) == (case.played, case.best)
    rooms = [case.rules.limit - points(case.after(each).stacks[each]) for each in (played, best)]
    assert 0 <= rooms[0] < their_card <= rooms[1]


@sentence(
    r"stack (\d) shows (\d+) and stack (\d) only (\d+), so stack \1 is likelier to be over "
    "after your card"
)
def likelier_over(case, risky, high, safe, low):
    assert (high, low) == (points(case.game.stacks[risky][1:]), points(case.game.stacks[safe][1:]))
    check_speaks_for_best(case, risky, safe, "theirs")
    recall = case.game.view(view=case.view_name).recall
    cards = [card for card, count in Counter(case.pool()).items() for _ in range(min(count, 2))]
    knows_card = recall is not None and recall.stock[0] >= 0
    pairs = product(cards, recall.stock[:1]) if knows_card else permutations(cards, 2)
    assert any(low + sum(pair) <= case.rules.limit < high + sum(pair) for pair in pairs)


def as_value(text):
    if text is not None and text.isdigit():
        return int(text)
    return {"joker": 0, "ace": 1}.get(text, text)


def checks_passed(rules, seed, moves):
    """Play at random, and check the reason for every pair of legal actions in both views."""
    rng = np.random.default_rng(seed)
    game = Game(rules, seed)
    passed = set()
    while not game.done and len(game.actions) < moves:
        legal = np.flatnonzero(game.view().action_mask).tolist()
        for view_name in ("table", "recall"):
            view = game.view(view=view_name)
            for played, best in permutations(rng.permutation(legal)[:3].tolist(), 2):
                if reason := reason_for(view, played, best):
                    passed.add(checked(reason, Case(game, view_name, played, best)))
        game.step(int(rng.choice(legal)))
    return passed


def checked(reason, case):
    for pattern, check in CHECKS.items():
        if match := pattern.fullmatch(reason):
            check(case, *map(as_value, match.groups()))
            return check
    pytest.fail(f"no check knows this sentence: {reason}")


@settings(max_examples=120)
@given(any_rules(max_turns=300), seeds)
def test_every_reason_is_true_under_any_rules(rules, seed):
    checks_passed(rules, seed, moves=60)


def test_every_sentence_is_reached_and_true_in_small_games():
    passed = set()
    for bases, caller, seed in product(["up", "down"], ["placer", "opponent"], range(25)):
        rules = Rules(deck="AA223344556688", stacks=2, limit=11, bases=bases, caller=caller)
        passed |= checks_passed(rules, seed, moves=60)
    assert passed == set(CHECKS.values())
