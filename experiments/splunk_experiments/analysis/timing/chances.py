"""Every chance to call in a bot's games against itself, on the real deck."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from splunk_agents.judges import Judge, best_actions, losses
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import Bot, name_of, view_of_bot
from splunk_env.recall import UNSEEN, VALUES
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_env.view import PLACING, View, as_table, recall_of
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.transcripts import moves_of

_MOST_GAMES = 1000
_COLUMNS = ["game", "visible", "total", "height", "mine", "theirs", "within", "called"]
_VERDICT = ["judge_calls", "loss"]


@dataclass(frozen=True)
class Sample:
    """How many `games` a bot plays against itself, and where."""

    rules: Rules
    games: int
    seed: int
    progress: bool

    @classmethod
    def beside(cls, rules: Rules, games: int, seed: int, progress: bool) -> "Sample":
        """The sample that goes with pairings of `games`. Each game has hundreds of chances."""
        return cls(rules, min(max(games // 10, 2), _MOST_GAMES), seed, progress)


def chances_to_call(bot: Bot, sample: Sample, judge: Judge | None = None) -> pd.DataFrame:
    """A row for each chance, with what a player who remembers knew. -1 stands for not known.

    `visible` and `total` are the stack's without and with a face-down base, `mine` and `theirs`
    the next cards, and `within` is whether the stack cannot be over. A `judge` adds whether it
    would call, and the `loss`.
    """
    name, tables = name_of(bot), [np.zeros((0, len(_COLUMNS + _VERDICT * bool(judge))))]
    job = Job(sample.rules, sample.seed, range(sample.games), (bot, bot), (name, name), True)
    with Progress(f"{name} plays itself", sample.games, "games", sample.progress) as bar:
        leg = play_job(job, bar.update)
    if forfeits := leg.forfeit_groups():
        raise InputError(
            f'bot "{name}" forfeits: {forfeits[0].reason}; `splunk check` helps to fix that'
        )
    total, done = sum(len(record.actions) for record in leg.records), 0
    with Progress("calls", total, "decisions", sample.progress) as bar:
        for engine, games, actions in moves_of(leg.records):
            if (asked := actions >= sample.rules.call_action).any():
                view = engine.view_of(games[asked], "recall")
                columns = [games[asked], *_known(view), actions[asked] == view.rules.call_action]
                if judge:
                    chances = judge.win_chances(view if judge.view == "recall" else as_table(view))
                    columns.append(best_actions(chances, view) == view.rules.call_action)
                    columns.append(losses(chances, actions[asked]))
                tables.append(np.column_stack(columns))
            engine.advance(games, actions)
            bar.update(done := done + len(games))
    table = pd.DataFrame(np.vstack(tables), columns=_COLUMNS + _VERDICT * bool(judge))
    return table.astype(dict.fromkeys(_COLUMNS, int))


def surely_within(view: View) -> Flags:
    """Whether a stack awaits a call that, to a player who remembers, cannot be right."""
    recall, stack = recall_of(view, "counting"), (np.arange(len(view)), view.pending)
    highest = np.where(recall.unseen > 0, np.arange(VALUES), 0).max(axis=1)
    base = np.where(recall.bases[stack] == UNSEEN, highest, recall.bases[stack])
    total = view.totals[stack] + base * (view.rules.bases == "down")
    within: Flags = (view.pending != PLACING) & (total <= view.rules.limit)
    return within


def knows_totals(bot: Bot) -> bool:
    """Whether `bot` can tell a stack's true total."""
    return view_of_bot(bot) == "recall" or keeps_notes(bot)


def _known(view: View) -> list[np.typing.ArrayLike]:
    recall, stack = recall_of(view, "counting"), (np.arange(len(view)), view.pending)
    visible, base = view.totals[stack], recall.bases[stack] * (view.rules.bases == "down")
    total = np.where(base == UNSEEN, UNSEEN, visible + base)
    cards = recall.stock[:, 0], recall.opponent_stock[:, 0]
    return [visible, total, view.heights[stack], *cards, surely_within(view)]
