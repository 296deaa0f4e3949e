"""Finding the simple changes of rule that would have helped a bot most.

There is a fixed list of rules that a student could add in a line or two, such as "call whenever the
stack totals 19 or more". Each is tried on the bot's own decisions. Its *gain* is the judge's win
chance after the rule's action minus that after the bot's, summed over all the decisions that the
rule would change, including those that it would make worse. This is the advantage of one step of
policy improvement, with the judge's values in place of the bot's own.

The advice is the best rule of each kind whose gain is both large enough to matter and too steady
from deal to deal to be chance.

The gain assumes that the judge makes the later moves, and the bot will not. So before you add a
rule, have some weak bots follow it, and check that they really get stronger.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from splunk_agents.judges import Chances
from splunk_env.recall import UNSEEN, Cards
from splunk_env.support.arrays import Flags, Indices
from splunk_env.view import PLACING, Ints, View
from splunk_experiments.tournaments.feedback.decisions import Decisions

_CONFIDENCE = 0.99  # It is one-sided, and strict because the best of many rules is being tested.
_MIN_SHARE_OF_LOSS = 0.05
_MIN_DEALS = 3
_SMALL_GAIN = 0.05


@dataclass(frozen=True)
class Advice:
    """A bad habit, and the rule that would cure it.

    Attributes:
        habit: What the bot does wrong, as a short sentence.
        rule: What it should do, as a sentence.
        changed: How many of the reviewed decisions the rule would have changed.
        gain: The win chance that the rule would have gained, per 100 decisions.
        share: That gain as a share of the bot's whole loss.
    """

    habit: str
    rule: str
    changed: int
    gain: float
    share: float


class _Rule(NamedTuple):
    """A rule, as it would act in D decisions.

    Attributes:
        text: The rule, as an instruction to the bot's author.
        applies: The decisions that the rule covers, `[D]`. It leaves the others to the bot.
        actions: Its action in each decision, `[D]`, or one action for them all.
        counted: The decisions whose gains count for or against the rule, `[D]`, or all of them.
    """

    text: str
    applies: Flags
    actions: Indices | int
    counted: Flags | bool = True


def advice_for(decisions: Decisions) -> list[Advice]:
    """At most one piece of advice for each kind of habit, with the most valuable first."""
    facts = _Facts(decisions.judgement.view)
    placing = _best_advice("You choose the wrong stacks.", _rules_to_place(facts), decisions)
    places_well = placing is None
    late = _best_advice("You call too late.", _rules_to_call(facts, places_well), decisions)
    early = _best_advice("You call too early.", _rules_to_pass(facts, places_well), decisions)
    advice = [piece for piece in (late, early, placing) if piece is not None]

    # Passing on the last card loses the game at once, so a single case is evidence enough.
    last_card = _Rule(
        "Always call when your opponent has just placed their last card.",
        facts.on_last_card,
        facts.rules.call_action,
    )
    if _gains(last_card, decisions).sum() > 0:
        advice.append(_as_advice("You let their last card pass.", last_card, decisions))
    return sorted(advice, key=lambda piece: -piece.gain)


def known_totals(view: View) -> Ints:
    """Each stack's visible total, plus its face-down base if the view knows that, `[D, S]`."""
    if view.rules.bases == "up" or view.recall is None:
        return view.totals
    bases = view.recall.bases
    totals: Ints = view.totals + np.where(bases == UNSEEN, 0, bases)
    return totals


# Trying a rule.


def _actions_under(rule: _Rule, decisions: Decisions) -> Indices:
    return np.where(rule.applies, rule.actions, decisions.judgement.actions)


def _gains(rule: _Rule, decisions: Decisions) -> Chances:
    """The win chance that `rule` would gain in each decision, `[D]`. It can be negative."""
    judgement = decisions.judgement
    actions = _actions_under(rule, decisions)
    gains: Chances = judgement.chances[np.arange(len(actions)), actions] - judgement.played_chances
    return np.where(rule.counted, gains, 0.0)


def _best_advice(habit: str, rules: Iterable[_Rule], decisions: Decisions) -> Advice | None:
    """The rule that gains most, of those whose gain is large and steady. Ties go to the first."""
    loss = decisions.judgement.losses.sum()
    for rule in sorted(rules, key=lambda rule: -_gains(rule, decisions).sum()):
        gains = _gains(rule, decisions)
        if loss == 0 or gains.sum() < _MIN_SHARE_OF_LOSS * loss:
            break
        if _is_steady(gains, decisions):
            return _as_advice(habit, rule, decisions)
    return None


def _is_steady(gains: Chances, decisions: Decisions) -> bool:
    """Whether `gains`, `[D]`, are positive on the whole, by Student's t-test over the deals.

    Little is at stake in a one-sided game, so the few close games would swamp the others. Each
    deal's net gain is therefore divided by its gross gain (the sum of the gains' absolute values),
    which gives a number from -1 to 1.
    `_SMALL_GAIN` is added to the divisor, so that a deal with almost nothing at stake stays near 0.
    A deal in which the rule would have changed nothing is no evidence either way.
    """
    _, deal_of_game = np.unique(decisions.deals, return_inverse=True)
    net = np.bincount(deal_of_game, decisions.by_game(gains))
    gross = np.bincount(deal_of_game, decisions.by_game(np.abs(gains)))
    balances = net[gross > 0] / (gross[gross > 0] + _SMALL_GAIN)
    deals = len(balances)
    if deals < _MIN_DEALS:
        return False
    standard_error = balances.std(ddof=1) / np.sqrt(deals)
    return bool(balances.mean() > stdtrit(deals - 1, _CONFIDENCE) * standard_error)


def _as_advice(habit: str, rule: _Rule, decisions: Decisions) -> Advice:
    gain = decisions.per_100(_gains(rule, decisions))
    loss = decisions.per_100(decisions.judgement.losses)
    changed = _actions_under(rule, decisions) != decisions.judgement.actions
    return Advice(habit, rule.text, int(changed.sum()), gain, share=gain / max(loss, gain))


# The rules.


class _Facts:
    """What the rules ask about D positions with S stacks.

    Attributes:
        is_placing: Whether a card is to be placed, `[D]`.
        on_last_card: Whether the opponent's last card awaits a call, `[D]`.
        may_call: Whether any other card awaits a call, `[D]`.
        is_pending: Which stack awaits the call, `[D, S]`.
        totals: The known totals, `[D, S]`.
        pending_total: The known total of the stack that awaits the call, `[D]`.
        own_card: The points of the player's next card, or `UNSEEN`, `[D]`.
        their_card: The same for the opponent, `[D]`.
        verb: The word for a known total: a stack "totals" 19, or only "shows" 19.
        about_bases: A sentence to follow a rule about totals, or `""` if none is needed.
    """

    def __init__(self, view: View) -> None:
        self.rules = view.rules
        self.heights = view.heights
        self.is_placing = view.pending == PLACING
        self.on_last_card = ~self.is_placing & (view.opponent_stock == 0)
        self.may_call = ~self.is_placing & ~self.on_last_card
        self.is_pending = view.pending[:, None] == np.arange(view.rules.stacks)
        self.totals = known_totals(view)
        self.pending_total = self.totals[np.arange(len(view)), view.pending]

        unknown = np.full(len(view), UNSEEN, np.int8)
        self.own_card = unknown if view.recall is None else view.recall.stock[:, 0]
        self.their_card = unknown if view.recall is None else view.recall.opponent_stock[:, 0]

        bases_down = view.rules.bases == "down"
        self.verb = "shows" if bases_down and view.recall is None else "totals"
        self.about_bases = ""
        if bases_down and view.recall is not None:
            self.about_bases = " Count a face-down base if you know it, and as 0 if you do not."

    def over_with(self, card: Cards) -> Flags:
        """Which stacks would be over with `card` on them, `[D, S]`. None is, if it is unknown."""
        card_by_stack = card[:, None]
        over: Flags = (card_by_stack != UNSEEN) & (self.totals + card_by_stack > self.rules.limit)
        return over

    def telling_calls(self, places_well: bool) -> Flags | bool:
        """The decisions in which the judge's verdict on a call holds for this bot too, `[D]`.

        The judge often calls falsely in order to place again, on another stack that is higher. A
        bot that places badly would pick up the cards and then not use the turn. So for such a bot,
        only decisions about the highest stack, or about one that is over, are counted.
        """
        if places_well or self.rules.caller == "opponent":
            return True
        is_highest = self.pending_total == self.totals.max(axis=1)
        is_about_this_stack: Flags = is_highest | (self.pending_total > self.rules.limit)
        return is_about_this_stack


def _rules_to_call(facts: _Facts, places_well: bool) -> Iterator[_Rule]:
    """Rules that turn passes into calls.

    The highest threshold comes first, so that a tie goes to the rule that changes least.
    """
    rules = facts.rules

    def call(condition: str, holds: Flags) -> _Rule:
        text = f"Call whenever {condition}.{facts.about_bases}"
        return _Rule(
            text, facts.may_call & holds, rules.call_action, facts.telling_calls(places_well)
        )

    for total in range(rules.limit + 1, 0, -1):
        yield call(f"the stack {facts.verb} {total} or more", facts.pending_total >= total)

    is_over = facts.pending_total > rules.limit
    over_with_yours = facts.over_with(facts.own_card)
    over_with_theirs = facts.over_with(facts.their_card)
    if rules.caller == "opponent":
        yield call(
            "the stack is over, or you know that your next card fits on no stack",
            is_over | over_with_yours.all(axis=1),
        )
        return
    yield call(
        "the stack is over, or you know that their next card would take it over",
        is_over | (over_with_theirs & facts.is_pending).any(axis=1),
    )
    if not places_well:
        # The remaining rules call because of another stack. A bot that never places on that stack
        # would go on calling falsely until it held the whole pack.
        return
    yield call(
        "the stack is over, or you know that their next card would take any stack over",
        is_over | over_with_theirs.any(axis=1),
    )
    yield call(
        "the stack is over, or you know that your next card would take another stack over",
        is_over | (over_with_yours & ~facts.is_pending).any(axis=1),
    )


def _rules_to_pass(facts: _Facts, places_well: bool) -> Iterator[_Rule]:
    """Rules that turn calls into passes.

    The lowest threshold comes first, so that a tie goes to the rule that changes least.
    """
    rules = facts.rules
    exception = ", unless they have placed their last card" if rules.caller == "opponent" else ""

    def pass_(condition: str, holds: Flags) -> _Rule:
        text = f"Pass whenever {condition}{exception}.{facts.about_bases}"
        return _Rule(
            text, facts.may_call & holds, rules.pass_action, facts.telling_calls(places_well)
        )

    for total in range(1, rules.limit + 2):
        yield pass_(f"the stack {facts.verb} less than {total}", facts.pending_total < total)

    if rules.caller == "placer":
        is_harmless = (facts.their_card != UNSEEN) & ~facts.over_with(facts.their_card).any(axis=1)
        yield pass_("you know that their next card fits on every stack", is_harmless)


def _rules_to_place(facts: _Facts) -> Iterator[_Rule]:
    """Rules for choosing a stack, the simplest first. Ties go to the first stack."""
    rules = facts.rules
    lowest = facts.totals.argmin(axis=1)
    highest = facts.totals.argmax(axis=1)

    def place(text: str, stacks: Indices, holds: Flags | bool = True) -> _Rule:
        return _Rule(text + facts.about_bases, facts.is_placing & holds, stacks)

    yield place(f"Always place on the stack that {facts.verb} least.", lowest)
    yield place(f"Always place on the stack that {facts.verb} most.", highest)
    shortest = facts.heights.argmin(axis=1)
    yield _Rule("Always place on the stack with the fewest cards.", facts.is_placing, shortest)
    for total in range(1, rules.limit + 2):
        yield place(
            f"Place on the highest stack if it {facts.verb} {total} or more, and otherwise on "
            "the lowest.",
            np.where(facts.totals.max(axis=1) >= total, highest, lowest),
        )

    over_with_yours = facts.over_with(facts.own_card)
    if rules.caller == "placer":
        yield place(
            "When you know that your next card would take a stack over, place it on the tallest "
            "such stack.",
            np.where(over_with_yours, facts.heights, -1).argmax(axis=1),
            holds=np.any(over_with_yours, axis=1),
        )
    else:
        yield place(
            "When you know your next card, place it on the highest stack on which it fits.",
            np.where(over_with_yours, -1, facts.totals).argmax(axis=1),
            holds=(facts.own_card != UNSEEN) & ~over_with_yours.all(axis=1),
        )
