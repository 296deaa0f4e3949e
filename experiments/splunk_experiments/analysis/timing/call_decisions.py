"""A table of every call and pass in some games, with what a player who remembers knew.

It is made in two steps, so that it can be made from any records: `self_play_records` plays a bot
against itself, and `call_decisions` replays the games in the batch engine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from splunk_agents.judges import Judge, best_actions, losses
from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.recall import UNSEEN, VALUES
from splunk_env.records import Record
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_env.view import PLACING, Ints, View, as_table, recall_of
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.transcripts import moves_of

_PAIRING_GAMES_PER_SAMPLE_GAME = 10
_MIN_SAMPLE_GAMES = 2  # An interval needs two.
_MAX_SAMPLE_GAMES = 1000
_POSITION_COLUMNS = ["visible", "total", "height", "mine", "theirs", "within"]
_INTEGER_COLUMNS = ["game", "seat", "called", *_POSITION_COLUMNS]
_JUDGE_COLUMNS = ["judge_calls", "loss"]


@dataclass(frozen=True)
class SelfPlay:
    """The settings of the games in which a bot is observed playing itself."""

    rules: Rules
    games: int
    seed: int
    progress: bool

    @classmethod
    def for_pairings_of(cls, games: int, rules: Rules, seed: int, progress: bool) -> Self:
        """A tenth of the `games` of a pairing. That is enough, as each has hundreds of turns."""
        tenth = games // _PAIRING_GAMES_PER_SAMPLE_GAME
        return cls(rules, min(max(tenth, _MIN_SAMPLE_GAMES), _MAX_SAMPLE_GAMES), seed, progress)


def self_play_records(bot: Bot, settings: SelfPlay) -> Sequence[Record]:
    """Play `bot` against itself. A bot that forfeits is refused."""
    name = name_of(bot)
    deals = range(settings.games)
    job = Job(settings.rules, settings.seed, deals, (bot, bot), (name, name), recorded=True)
    with Progress(f"{name} plays itself", settings.games, "games", settings.progress) as bar:
        leg = play_job(job, bar.update)
    if forfeits := leg.forfeit_groups():
        raise InputError(
            f'bot "{name}" forfeits: {forfeits[0].reason}; `splunk check` helps to fix that'
        )
    return leg.records


def call_decisions(
    records: Sequence[Record], judge: Judge | None = None, progress: bool = False
) -> pd.DataFrame:
    """Tabulate every call and pass of some valid records that share their rules.

    Returns:
        A row for each decision. A card or a total that was not known is -1. The columns are:

        - `game` and `seat`: the index of the record, and who decided.
        - `called`: 1 for a call and 0 for a pass.
        - `visible` and `total`: the stack's points without and with a face-down base.
        - `height`: how many cards the stack has.
        - `mine` and `theirs`: the points of the decider's next card and of the opponent's.
        - `within`: 1 if the stack is certainly not over the limit.
        - `judge_calls` and `loss`, with a `judge`: 1 if it would call, and the decision's loss.
    """
    rules = records[0].rules
    names = _INTEGER_COLUMNS if judge is None else _INTEGER_COLUMNS + _JUDGE_COLUMNS
    blocks = [np.zeros((0, len(names)))]
    total = sum(len(record.actions) for record in records)
    done = 0
    with Progress("calls", total, "decisions", progress) as bar:
        for engine, games, actions in moves_of(records):
            is_call_or_pass = actions >= rules.call_action
            if is_call_or_pass.any():
                deciding = games[is_call_or_pass]
                answers = actions[is_call_or_pass]
                view = engine.view_of(deciding, "recall")
                columns = _position_columns(view)
                columns["game"] = deciding
                columns["seat"] = engine.players(deciding)
                columns["called"] = answers == rules.call_action
                if judge is not None:
                    columns |= _judge_columns(view, answers, judge)
                blocks.append(np.column_stack([columns[name] for name in names]))
            engine.advance(games, actions)
            done += len(games)
            bar.update(done)
    table = pd.DataFrame(np.vstack(blocks), columns=names)
    return table.astype(dict.fromkeys(_INTEGER_COLUMNS, int))


def surely_within_limit(view: View) -> Flags:
    """Where a stack awaits a call that a player who remembers knows to be wrong, `[B]`."""
    unseen = recall_of(view, "counting").unseen
    highest_unseen = np.where(unseen > 0, np.arange(VALUES), 0).max(axis=1)
    base = _face_down_points(view)
    highest_base = np.where(base == UNSEEN, highest_unseen, base)
    highest_total = _of_pending_stack(view.totals, view) + highest_base
    within: Flags = (view.pending != PLACING) & (highest_total <= view.rules.limit)
    return within


def _position_columns(view: View) -> dict[str, ArrayLike]:
    recall = recall_of(view, "counting")
    visible = _of_pending_stack(view.totals, view)
    base = _face_down_points(view)
    return {
        "visible": visible,
        "total": np.where(base == UNSEEN, UNSEEN, visible + base),
        "height": _of_pending_stack(view.heights, view),
        "mine": recall.stock[:, 0],
        "theirs": recall.opponent_stock[:, 0],
        "within": surely_within_limit(view),
    }


def _judge_columns(view: View, actions: Actions, judge: Judge) -> dict[str, ArrayLike]:
    chances = judge.win_chances(view if judge.view == "recall" else as_table(view))
    return {
        "judge_calls": best_actions(chances, view) == view.rules.call_action,
        "loss": losses(chances, actions),
    }


def _face_down_points(view: View) -> Ints:
    """What the pending stack's base adds to its visible total, or -1 if it is unseen, `[B]`."""
    if view.rules.bases == "up":
        return np.zeros(len(view), np.int32)
    return _of_pending_stack(recall_of(view, "counting").bases.astype(np.int32), view)


def _of_pending_stack(by_stack: Ints, view: View) -> Ints:
    """From `[B, S]`, each game's entry for the stack that awaits a call."""
    return by_stack[np.arange(len(view)), view.pending]
