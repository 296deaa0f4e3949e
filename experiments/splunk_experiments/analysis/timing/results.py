"""What `timing` returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from splunk_env.rules import Rules
from splunk_experiments.analysis.judged_matches import Losses
from splunk_experiments.stats.scores import Estimate


@dataclass(frozen=True)
class RuleOfThumb:
    """The best of the threshold bots, as a rule that a person can remember.

    Attributes:
        at: The visible total from which it calls. The bot is `threshold:at=N`.
        text: The rule in words.
        opponent: Whom it was measured against: the solver, or `honest` if the rules are too large
            to solve.
        score: Its score against `opponent` on the real deck, on other deals than those that were
            used to choose it.
        interval: A 95% interval for `score`.
        losses: What it loses against the solver with independent draws, if the rules are solved.
        level_with: The other thresholds that it was not shown to beat, with 95% confidence over
            all its comparisons together. Any of them may be as good, or better.
    """

    at: int
    text: str
    opponent: str
    score: float
    interval: tuple[float, float]
    losses: Losses | None
    level_with: tuple[int, ...] = ()


@dataclass(frozen=True)
class Way:
    """A way to play with a real pack, for someone who remembers a certain amount.

    Attributes:
        remembers: What the player must remember, such as `"your next card"`.
        advice: How to play, in words.
        bot: The name of the bot that plays this way.
        opponent: Whom it was measured against: the rule of thumb, or `honest` for that rule itself.
        score: The bot's score against `opponent` on the real deck, on other deals than those that
            were used to choose the rule of thumb.
        interval: A 95% interval for `score`.
    """

    remembers: str
    advice: str
    bot: str
    opponent: str
    score: float
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Counting:
    """When a bot that counts every card calls, in games against itself.

    Attributes:
        bot: The bot's name.
        games: How many games it played. Each was stopped after 1,000 turns at most.
        calls: A row for each true `total`, `height`, own next card (`mine`) and opponent's next
            card (`theirs`). `chances` counts the times that it could call there, and `calls` the
            times that it did. Positions in which any of the four is unknown are left out.
        false_calls: The share of its calls that it knew to be wrong, or `None` if it never called.
        honest_score: The score against it of a copy that never makes such a call. The copy's other
            moves still count on false calls, so a player who had learned without them could do
            better.
    """

    bot: str
    games: int
    calls: pd.DataFrame
    false_calls: Estimate | None
    honest_score: Estimate


@dataclass(frozen=True, eq=False)
class BotCalls:
    """A judge's opinion of the calls and passes that a bot made in games against itself.

    Attributes:
        bot: The bot's name.
        judge: The judge's name.
        caution: A warning if the judge ignores cards that the bot could remember, or `""`.
        games: How many games the bot played.
        totals: Which totals `calls` is indexed by: `"visible"`, or `"true"` for a bot that
            remembers. True totals include the base, so stacks with an unseen base are left out.
        calls: A row for each `total` and `height`. `chances` counts the times that the bot could
            call there, `calls` the times that it did, and `judge_calls` the times that the judge
            would have. `early` and `late` are the parts of the two losses below that arose there.
        early: The win chance that one player loses per game by calls that should be passes.
        late: The win chance that one player loses per game by passes that should be calls.
    """

    bot: str
    judge: str
    caution: str
    games: int
    totals: str
    calls: pd.DataFrame
    early: Estimate
    late: Estimate


@dataclass(frozen=True, eq=False)
class TimingResult:
    """When to call. In its tables, `low` and `high` are the ends of a 95% interval.

    Attributes:
        folder: The folder that holds the report, if one was written.
        rules: The rules that were studied.
        seed: The seed of the games.
        games: How many games each pairing played.
        solved: Whether the rules could be solved. If not, `call_from`, `calls` and `costs` are
            empty.
        note: What the solver's figures assume, or why there are none.
        call_from: For each height of a stack, the lowest visible total that is worth calling when
            the stocks are level, or `None` if none is.
        calls: A row for each `situation`, `height` and visible `total`. `gain` is the win chance
            that a call gains over a pass, and `share` is how often a call is the better move.
        costs: A row for `calling` as `call_from` says, one point earlier and one point later. Each
            has the losses per game with independent draws, and the `score` against the solver on
            the real deck.
        thresholds: The `score` on the real deck of the threshold `at` each total against each
            `opponent`.
        rule_of_thumb: The best of those thresholds.
        answer: The ways to play with a real pack, from the least memory to the most.
        counting: The calls of a player who remembers every card, if the judge is one, or if `td`
            suits the rules.
        bot: The calls of the bot that was given as `bot`, if there was one.
        caveat: Which parts of the rules for people in `answer` were not tuned for these rules.
    """

    folder: Path | None
    rules: Rules
    seed: int
    games: int
    solved: bool
    note: str
    call_from: dict[int, int | None]
    calls: pd.DataFrame
    costs: pd.DataFrame
    thresholds: pd.DataFrame
    rule_of_thumb: RuleOfThumb
    answer: tuple[Way, ...] = ()
    counting: Counting | None = None
    bot: BotCalls | None = None
    caveat: str = ""
