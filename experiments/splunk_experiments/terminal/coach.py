"""Explaining a game to the person who played it, as luck, mistakes on the table, and memory."""

from dataclasses import dataclass

from splunk_agents.judges import Judge, caution, remembers, suitable_td
from splunk_env.records import PERSON, Record
from splunk_env.render.text import render_known
from splunk_experiments.analysis.reviewing.memory_losses import Share, split_loss
from splunk_experiments.analysis.reviewing.results import Mistake, PlayerReview


@dataclass(frozen=True)
class Explanation:
    """Where a person's win chance went.

    Attributes:
        luck: The win chance that newly shown cards brought, above what was expected.
        table: What was lost by mistakes that could be seen from the table alone.
        remembering: What remembering the cards already seen would have gained. It is `None` if the
            judge does not remember cards and `td` does not suit the rules.
    """

    luck: float
    table: Share
    remembering: Share | None


def explain(record: Record, review: PlayerReview, judge: Judge) -> Explanation:
    """Split the person's `review` into its parts.

    A judge that remembers no cards sees only the table's part, so `td` is asked about memory.
    """
    seat = record.players.index(PERSON)
    if remembers(judge, record.rules):
        table, memory = split_loss(record, seat, judge)
        return Explanation(review.luck_per_game, table, memory)
    td = suitable_td(record.rules)
    return Explanation(
        luck=review.luck_per_game,
        table=Share(review.loss_per_game, review.worst),
        remembering=split_loss(record, seat, td).memory if td else None,
    )


def review_in_words(
    record: Record, review: PlayerReview, explanation: Explanation, judge: Judge
) -> list[str]:
    """A person's review of one game, as paragraphs."""
    paragraphs = []
    if warning := caution(judge, record.rules):
        paragraphs += [_without_markup(warning), ""]
    paragraphs += [_summary(review, judge), ""]
    paragraphs.append(f"Luck: the cards brought you {explanation.luck:+.1%} of win chance.")

    table = explanation.table
    heading = f"Table: mistakes that you could see from the table alone cost {table.loss:.1%}."
    paragraphs += _with_worst_moves(heading, table)

    if memory := explanation.remembering:
        source = "" if remembers(judge, record.rules) else ", according to td"
        heading = f"Memory: remembering the cards would have gained {memory.loss:.1%} more{source}."
        paragraphs += _with_worst_moves(heading, memory)
    elif record.rules.draws == "deck":
        paragraphs.append("Memory: not measured, because td was not trained for these rules.")
    return [*paragraphs, "", _without_markup(judge.caveat)]


def _summary(review: PlayerReview, judge: Judge) -> str:
    if not review.mistakes:
        return f"Review: the judge ({judge.name}) would not improve on any move of yours."
    return (
        f"Review: {review.mistakes} of your {review.decisions} moves lost win chance. Together "
        f"they lost {review.loss_per_game:.1%}: {review.placing:.1%} in placing, "
        f"{review.early_calls:.1%} in calls and {review.late_calls:.1%} in passes. That is "
        f"{review.loss_per_100_decisions:.1%} per 100 moves."
    )


def _with_worst_moves(heading: str, share: Share) -> list[str]:
    if not share.worst:
        return [heading]
    return [f"{heading} The costliest moves:", *map(_mistake_in_words, share.worst)]


def _mistake_in_words(mistake: Mistake) -> str:
    view = mistake.view
    totals = " ".join(
        f">{total}<" if stack == view.pending else str(total)
        for stack, total in enumerate(view.totals)
    )
    lines = [
        f"  Turn {mistake.turn}, with totals {totals} and {view.stock} cards against "
        f"{view.opponent_stock}:",
        f'    "{mistake.best}" was {mistake.loss:.2%} better than "{mistake.played}".',
    ]
    if mistake.reason:
        lines.append(f"    Why: {mistake.reason}.")
    if known := render_known(view, depth=3):
        lines.append(f"    Known cards: {known}.")
    return "\n".join(lines)


def _without_markup(text: str) -> str:
    """A judge marks commands with backticks, which only a web page turns into code."""
    return text.replace("`", "")
