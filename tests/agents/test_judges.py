"""What every judge must do, and that those who take a judge need nothing more of it."""

import pickle
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from splunk_agents import load_bot, win_chances
from splunk_agents.judges import SolverJudge, load_judge
from splunk_agents.search.td_bot import TdBot
from splunk_env import BatchEngine, Game, InputError, Record, Rules, View
from splunk_env.bots.names import baseline
from splunk_env.records import PERSON
from splunk_env.view import VIEWS, recall_of
from splunk_experiments import advise, replay_page, review
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.luck import luck_of
from splunk_experiments.terminal.coach import explain, review_in_words
from splunk_experiments.terminal.hints import hint
from support import random_actions

SMALL = {"deck": "AA2233445566", "stacks": 2, "limit": 9}
OPEN, HIDDEN = Rules(**SMALL), Rules.preset("hidden", **SMALL)


@dataclass
class Counter:
    """A judge that needs recall. Action i gets the unseen points / 100 + i / 10."""

    name = "counter"
    view = "recall"
    description = "The judge counts."
    caveat = "It only counts."

    def win_chances(self, view):
        unseen = recall_of(view, self.name).unseen @ np.arange(11)
        chances = unseen[:, None] / 100 + np.arange(view.rules.num_actions) / 10
        return np.where(view.action_mask, chances, np.nan)

    def assumptions(self, rules):
        return "It assumes nothing."


JUDGES = {
    "exact": SolverJudge(),
    "rough": SolverJudge(2),
    "recall": Counter(),
    "td": load_judge(TdBot(load_bot("td").network, depth=2)),
}


@pytest.fixture(params=JUDGES)
def judge(request):
    return JUDGES[request.param]


@pytest.fixture(params=[OPEN, HIDDEN], ids=["open", "hidden"])
def view(request, judge):
    engine, rng = BatchEngine(request.param, 64, view=judge.view), np.random.default_rng(0)
    step = engine.reset()
    for _ in range(15):
        step = engine.step(random_actions(step.action_mask, rng), where=rng.random(64) < 0.7)
    return engine.view()


def test_a_judge_gives_a_probability_for_just_the_legal_actions(judge, view):
    chances = judge.win_chances(view)
    assert np.array_equal(~np.isnan(chances), view.action_mask)
    assert 0 <= np.nanmin(chances) < np.nanmax(chances) <= 1


def test_a_games_chances_do_not_depend_on_its_batch(judge, view):
    alone = [judge.win_chances(View.of([game]))[0] for game in view]
    np.testing.assert_allclose(alone, judge.win_chances(view))
    assert judge.win_chances(view[:0]).shape == (0, view.rules.num_actions)


def test_a_judge_can_be_sent_to_a_worker(judge, view):
    twin = pickle.loads(pickle.dumps(judge))
    np.testing.assert_array_equal(twin.win_chances(view), judge.win_chances(view))


def test_a_judge_describes_itself(judge):
    assert judge.name
    assert judge.view in VIEWS
    assert all(t.endswith(".") for t in (judge.description, judge.caveat, judge.assumptions(OPEN)))


def answering(answer):
    """A user's judge that always gives this answer."""
    judge = Counter()
    judge.win_chances = lambda view: answer
    return judge


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([0.5] * 4, r"shape \(1, 4\).* not of shape \(4,\)"),
        ([[0.5] * 2], r"not of shape \(1, 2\)"),
        ("high", "not 'high'"),
        ([[0.5, np.nan, np.nan, np.nan]], "gave nan for action 1"),
        ([[-0.5, 0.5, np.nan, np.nan]], "gave -0.5 for action 0"),
        ([[50, 50, np.nan, np.nan]], "from 0 to 1"),
    ],
)
def test_a_wrong_answer_of_a_users_judge_is_refused(answer, message):
    with pytest.raises(InputError, match=f'judge "counter": .*{message}'):
        win_chances(Game(OPEN).view(view="recall"), answering(answer))


def test_a_users_judge_cannot_favour_an_illegal_action():
    found = win_chances(Game(OPEN).view(view="recall"), answering([[0.25, 0.5, 1, 1]]))
    np.testing.assert_array_equal(found, [[0.25, 0.5, np.nan, np.nan]])


def test_what_is_nearly_a_judge_is_told_what_it_lacks():
    with pytest.raises(InputError, match="give an instance"):
        load_judge(Counter)
    with pytest.raises(InputError, match="too: view, description, caveat, assumptions$"):
        load_judge(SimpleNamespace(name="mine", win_chances=print))
    peeking = Counter()
    peeking.view = "everything"
    with pytest.raises(InputError, match="view must be"):
        load_judge(peeking)


def test_every_judge_is_spared_a_view_that_no_game_has(judge):
    view = View.of([Game(OPEN).view(view="recall")])
    with pytest.raises(InputError, match="do not add up to 12 cards"):
        win_chances(replace(view, stock=view.stock - 1), judge)
    with pytest.raises(InputError, match="is not a view"):
        win_chances(list(view), judge)


@pytest.mark.parametrize("name", ["recall", "td"])
def test_a_judge_that_needs_the_recall_says_so(name):
    with pytest.raises(InputError, match='judge .* ask for view="recall"'):
        win_chances(Game(OPEN).view(), JUDGES[name])


class TestAnotherJudge:
    @pytest.fixture(autouse=True)
    def no_solver(self, monkeypatch):
        monkeypatch.delattr("splunk_agents.solver.solved.Solution.win_chances")

    @pytest.fixture
    def record(self):
        game = Game(OPEN, deal="A23456A23456")
        for action in (0, OPEN.pass_action, 1, OPEN.call_action):
            game.step(action)
        return Record.of(game, ("a", "b"))

    @pytest.mark.parametrize(
        ("rules", "stacks", "unseen"),
        [
            (OPEN, ["6 5", "A"], 30),
            (HIDDEN, ["? 5", "?"], 37),
            (OPEN.changed({"draws": "independent"}), ["6 6", "6"], 42),
        ],
    )
    def test_advises(self, rules, stacks, unseen):
        advice = advise(stacks, (4, 5), rules, judge=Counter())
        assert [choice.action for choice in advice.actions] == [1, 0]
        assert advice.actions[1].value == pytest.approx(unseen / 100)
        assert advice.note == "It assumes nothing."

    def test_reviews(self, record):
        found = review([record], judge=Counter())
        a, b = found.players["a"], found.players["b"]
        assert (a.placing, a.early_calls) == pytest.approx((0.1, 0))
        assert (b.placing, b.early_calls) == pytest.approx((0, 0.1))
        assert a.luck_per_game == luck_of([record], Counter())[0] != 0
        assert found.judge == "The judge counts. It assumes nothing."
        mine = replace(record, players=(PERSON, "b"))
        assert (
            review_in_words(mine, a, explain(mine, a, Counter()), Counter())[-1]
            == "It only counts."
        )

    def test_measures_luck_in_the_loop_as_in_records(self):
        bots = baseline("honest"), baseline("random")
        leg = play_job(Job(HIDDEN, 0, range(8), bots, ("a", "b"), True, luck_judge=Counter()))
        assert leg.luck.std() > 0
        assert leg.luck == pytest.approx(luck_of(leg.records, Counter()))

    def test_hints(self, record):
        text = hint(Game(OPEN, deal=record.deal), Counter())
        assert text == "Hint: place on stack 1. Win chances: [0] 40.0%  [1] 50.0%"

    def test_draws_the_page(self, record, tmp_path):
        page = replay_page(record, tmp_path / "game.html", judge=Counter()).read_text("utf-8")
        assert "It only counts." in page
        assert page.count("That cost 10.0% of win chance") == 2

    def test_has_no_precision(self, record):
        with pytest.raises(InputError, match="precision"):
            review([record], judge=Counter(), precision=3)
