"""A long game is judged in pieces, which changes no result."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from splunk_env import Game, Record, Rules
from splunk_env.cards import points
from splunk_experiments import replay_page, review
from splunk_experiments.analysis import recorded_games
from splunk_experiments.analysis.reviewing.memory_losses import split_loss


@dataclass
class TotalsJudge:
    """A quick judge. Its values are multiples of 1/16, so sums are exact and ties are common."""

    batch_sizes: list[int] = field(default_factory=list)
    name = description = caveat = "totals"
    view = "recall"

    def assumptions(self, rules):
        return ""

    def win_chances(self, view):
        self.batch_sizes.append(len(view))
        features = view.totals[:, :1] + view.recall.stock[:, :1]
        values = features * np.arange(view.rules.num_actions) % 16 / 16
        return np.where(view.action_mask, values, np.nan)


def drawn_game(turns):
    """A game that lasts, because a stack is called only if it goes to the smaller stock."""
    rules = Rules(max_turns=turns)
    game = Game(rules, seed=1)
    while not game.done:
        game.step(game.turns % rules.stacks)
        is_over = points(game.stacks[game.pending]) > rules.limit
        loser = 1 - game.player if is_over else game.player
        evens_out = len(game.stocks[loser]) <= len(game.stocks[1 - loser])
        game.step(rules.call_action if evens_out else rules.pass_action)
    assert game.turns == turns
    return game


@pytest.mark.parametrize("players", [("ann", "bob"), ("ann", "ann")])
def test_the_size_of_the_pieces_changes_no_result(players, tmp_path, monkeypatch):
    record = Record.of(drawn_game(60), players)

    def results():
        judge = TotalsJudge()
        reviewed = review([record] * 2, judge=judge, decisions=tmp_path / "all.csv")
        page = replay_page(record, tmp_path / "page.html", judge=judge).read_bytes()
        return reviewed, (tmp_path / "all.csv").read_bytes(), page, split_loss(record, 1, judge)

    whole = results()
    monkeypatch.setattr(recorded_games, "_MAX_PIECE_DECISIONS", 7)
    assert results() == whole


def test_a_long_game_is_never_judged_at_once(tmp_path):
    record, judge = Record.of(drawn_game(1100), ("ann", "bob")), TotalsJudge()
    players = review([record], judge=judge).players.values()
    replay_page(record, tmp_path / "page.html", judge=judge)
    assert sum(player.decisions for player in players) == 2200
    assert max(judge.batch_sizes) == 2048
