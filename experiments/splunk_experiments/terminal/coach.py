"""A game explained to the person who played it: luck, mistakes on the table, and memory."""

from dataclasses import dataclass

from splunk_agents.judges import Judge, caution, remembers, suitable_td
from splunk_env.records import PERSON, Record
from splunk_env.render.text import render_known
from splunk_experiments.analysis.accounts import Mistake, PlayerReview
from splunk_experiments.analysis.remembering import Share, split_loss


@dataclass(frozen=True)
class Explanation:
    """Where a person's win chance went.

    Attributes:
        luck: What the cards brought when they first showed, beyond what was to be expected.
        table: What was lost by mistakes that the table alone showed.
        remembering: What knowing the cards already seen would have gained. It is `None` if no
            judge that remembers was given, or suits the rules.
    """

    luck: float
    table: Share
    remembering: Share | None


def explain(record: Record, review: PlayerReview, judge: Judge) -> Explanation:
    """Take apart a person's `review` by `judge`. If that remembers nothing, `td` is also asked."""
    seat, rules = record.players.index(PERSON), record.rules
    if remembers(judge, rules):
        return Explanation(review.luck_per_game, *split_loss(record, seat, judge))
    td = suitable_td(rules)
    remembering = split_loss(record, seat, td)[1] if td else None
    return Explanation(review.luck_per_game, Share(review.loss_per_game, review.worst), remembering)


def review_in_words(
    record: Record, review: PlayerReview, parts: Explanation, judge: Judge
) -> list[str]:
    """A person's review of one game, as paragraphs."""
    first = caution(judge, record.rules).replace("`", "")
    if review.mistakes:
        summary = (
            f"Review: {review.mistakes} of your {review.decisions} moves gave away win chance, "
            f"{review.loss_per_game:.1%} in all, or {review.loss_per_100_decisions:.1%} in 100 "
            f"moves: {review.placing:.1%} in placing, {review.early_calls:.1%} in calls and "
            f"{review.late_calls:.1%} in passes."
        )
    else:
        summary = f"Review: the judge ({judge.name}) would not improve on any move of yours."
    lines = [first, ""] * bool(first)
    lines += [summary, "", f"Luck: the cards brought you {parts.luck:+.1%} of win chance."]
    lines += _share("Table: mistakes that the table alone showed cost {:.1%}.", parts.table)
    if parts.remembering:
        by = "" if remembers(judge, record.rules) else ", by td's figures"
        text = f"Memory: remembering the cards would have gained {{:.1%}} more{by}."
        lines += _share(text, parts.remembering)
    elif record.rules.draws == "deck":
        lines += ["Memory: not measured, as td was not trained for these rules."]
    return [*lines, "", judge.caveat.replace("`", "")]


def _share(text: str, share: Share) -> list[str]:
    return [text.format(share.loss) + " The most:" * bool(share.worst), *map(_mistake, share.worst)]


def _mistake(mistake: Mistake) -> str:
    view = mistake.view
    totals = (f">{t}<" if stack == view.pending else str(t) for stack, t in enumerate(view.totals))
    known = render_known(view, depth=3)
    return (
        f"  Turn {mistake.turn}, with totals {' '.join(totals)} and {view.stock} cards against "
        f'{view.opponent_stock}:\n    "{mistake.best}" was {mistake.loss:.2%} better than '
        f'"{mistake.played}".' + f"\n    Known cards: {known}." * bool(known)
    )
