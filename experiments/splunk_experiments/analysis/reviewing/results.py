"""What a review returns."""

from dataclasses import dataclass, field

from splunk_env.view import GameView


@dataclass(frozen=True)
class Mistake:
    """One decision that lost win chance.

    Attributes:
        line: The game's line in the file, or its place in the list, counted from 1.
        turn: The turn, counted from 1. A call or a pass belongs to the turn of its card.
        seat: The seat that made the decision.
        fault: The kind of mistake: `"placing"`, `"early_calls"` or `"late_calls"`.
        played: The action that was played, in words.
        best: The action that the judge would have played, in words.
        value: The win chance after the action that was played.
        loss: How much higher the win chance would have been after the best action.
        view: The position before the decision, from the side of the player who made it.
        reason: A fact about `view` that speaks for the best action, such as `"their next card is
            a 7, which takes this stack over"`. It is `""` if no simple fact does.
    """

    line: int
    turn: int
    seat: int
    fault: str
    played: str
    best: str
    value: float
    loss: float
    view: GameView
    reason: str = ""


@dataclass(frozen=True)
class PlayerReview:
    """The win chance that one player lost, in total and by the kind of mistake.

    Compare players by `loss_per_100_decisions`, because the loss per game favours those who lose
    quickly. A loss per game can be above 1, since lucky cards and the opponent's mistakes keep
    giving back win chance that can then be lost again.

    The figures per game, and `interval`, leave out unfinished games, which would pull them down.
    A forfeited game has a result, so it is finished. The counts of decisions and mistakes, `worst`
    and `loss_per_100_decisions` cover every game.

    Attributes:
        games: How many games the figures per game are averaged over. A game with this name in both
            seats counts twice.
        decisions: How many decisions the player made.
        mistakes: How many of those decisions lost win chance.
        loss_per_game: The sum of `placing`, `early_calls`, `late_calls` and `forfeiting`.
        interval: A 95% interval for `loss_per_game`, or `None` if there was only one deal.
        placing: The loss per game from placing a card on the wrong stack.
        early_calls: The loss per game from calls that should have been passes.
        late_calls: The loss per game from passes that should have been calls.
        luck_per_game: The win chance that newly shown cards brought, above what was expected.
        worst: The costliest mistakes, worst first.
        forfeits: How many games the player forfeited.
        forfeiting: The loss per game from forfeits. A forfeit loses all the remaining win chance.
        loss_per_100_decisions: The loss per 100 decisions, where a forfeit counts as one decision.
            It is `None` if the player neither decided nor forfeited.
        unfinished: How many of the player's records stop before the game has a result.
        partial: True if the player finished no game. The figures per game are then for the
            unfinished games as far as they go, and cannot be compared with those of whole games.
        interval_per_100_decisions: A 95% interval for `loss_per_100_decisions`, or `None` if there
            was only one deal or no decision.
    """

    games: int
    decisions: int
    mistakes: int
    loss_per_game: float
    interval: tuple[float, float] | None
    placing: float
    early_calls: float
    late_calls: float
    luck_per_game: float
    worst: tuple[Mistake, ...]
    forfeits: int = 0
    forfeiting: float = 0.0
    loss_per_100_decisions: float | None = None
    unfinished: int = 0
    partial: bool = False
    interval_per_100_decisions: tuple[float, float] | None = None


@dataclass(frozen=True)
class Review:
    """The review of every player in some recorded games.

    Attributes:
        caution: A warning if the judge ignores cards that the players could remember, or `""`.
        games: How many records were reviewed.
        players: Each player's review, by name.
        judge: A description of the judge, with what its win chances assume.
        unfinished: How many of those records stop before the game has a result.
        only: `"calls"` or `"placements"` if no other decisions were counted, or else `None`.
    """

    caution: str = field(default="", kw_only=True)
    games: int
    players: dict[str, PlayerReview]
    judge: str
    unfinished: int = 0
    only: str | None = None
