import copy
import itertools
import pickle
from dataclasses import asdict

import numpy as np
import pyspiel
import pytest
from hypothesis import given, settings
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import expected_game_score, mcts
from open_spiel.python.policy import UniformRandomPolicy

from splunk_env import Game, InputError, Rules, observe, read_records
from splunk_env.cards import MOST_POINTS, RANKS
from splunk_env.envs.open_spiel import SpielBot, load_game
from splunk_env.records import action_letters
from support import GOLDEN, TINY, any_rules, random_actions, seeds

RETURNS = {0: [1, -1], 1: [-1, 1], None: [0, 0]}


def dealt_like(game, view="table"):
    state = load_game(game.rules, view).new_initial_state()
    for base in game.stacks if game.rules.bases == "up" else []:
        state.apply_action(RANKS.index(base))
    return state


def step_both(game, state, action):
    """Play `action`, and let chance show the card that an onlooker sees in `game`."""
    pending, before = game.pending, game.stacks
    game.step(action)
    state.apply_action(action)
    if state.is_chance_node():
        if action < game.rules.stacks:
            card = game.stacks[action][-1]
        else:
            card = (before if game.rules.bases == "down" else game.stacks)[pending][0]
        state.apply_action(RANKS.index(card))


@pytest.mark.parametrize(
    "name",
    [
        "splunk",
        "splunk(bases=down,caller=opponent)",
        "splunk(view=recall,draws=independent,after_call=empty,jokers=True,max_turns=3)",
        "splunk(show_seat=True,max_turns=9)",
        "splunk(deck=_22334455,stacks=2,limit=7)",
    ],
)
def test_open_spiel_s_own_test_passes(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=1, serialize=True, verbose=False)


def test_the_golden_games_have_the_same_winners():
    for record in read_records(GOLDEN):
        game = Game(record.rules, deal=record.deal)
        state = dealt_like(game)
        for letter in record.actions:
            step_both(game, state, action_letters(record.rules).index(letter))
        assert state.is_terminal()
        assert state.returns() == RETURNS[record.result.winner]
        assert state.record().replay().winner == record.result.winner


@settings(max_examples=40)
@given(any_rules(), seeds)
def test_chance_draws_each_card_when_it_is_first_seen(rules, seed):
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    state = dealt_like(game, "recall")
    while not game.done and len(game.actions) < 40:
        view = game.view(view="recall")
        assert (state.current_player(), state.view(view="recall")) == (game.player, view)
        assert state.legal_actions_mask() == list(view.action_mask)
        assert np.array_equal(state.observation_tensor(), observe(view))
        action = int(random_actions(np.array(view.action_mask), rng))
        child = state.child(action)
        step_both(game, state, action)
        unseen = np.array(view.recall.unseen)
        if rules.draws == "deck":
            assert child.is_chance_node() == (game.view(0, "recall").recall.unseen != tuple(unseen))
        if child.is_chance_node():
            faces, chances = zip(*child.chance_outcomes(), strict=True)
            by_points = np.bincount(np.minimum(faces, MOST_POINTS), chances, len(unseen))
            assert by_points == pytest.approx(unseen / unseen.sum())


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_open_spiel_s_value_of_random_play_is_the_mean_over_all_deals(preset):
    def value(game):
        if game.done:
            return RETURNS[game.winner][0]
        children = {a: copy.deepcopy(game) for a in np.flatnonzero(game.view().action_mask)}
        for action, child in children.items():
            child.step(action)
        return np.mean(list(map(value, children.values())))

    rules = Rules.preset(preset, deck="AAA255", stacks=2, limit=5, max_turns=3)
    deals = set(map("".join, itertools.permutations(rules.deck)))
    game = load_game(rules)
    uniform = UniformRandomPolicy(game)
    found = expected_game_score.policy_value(game.new_initial_state(), [uniform] * 2)
    assert found[0] == pytest.approx(np.mean([value(Game(rules, deal=deal)) for deal in deals]))
    assert found[0] > 0


def test_the_seat_can_end_the_observation():
    game = pickle.loads(pickle.dumps(load_game("hidden", show_seat=True)))
    state, plain = game.new_initial_state(), load_game("hidden").new_initial_state()
    assert game.observation_tensor_shape() == [19]
    for seat in (0, 1):
        assert state.observation_tensor(seat) == [*plain.observation_tensor(seat), seat]


def test_there_is_no_information_state_tensor_and_asking_says_so():
    game = load_game("hidden")
    for ask in (
        game.new_initial_state().information_state_tensor,
        game.information_state_tensor_size,
    ):
        with pytest.raises(InputError, match="use the observation tensor"):
            ask()
    with pytest.raises(AttributeError):
        game.view = "recall"


def searcher(game):
    rng = np.random.RandomState(0)
    return mcts.MCTSBot(game, 2, 10, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)


@pytest.mark.parametrize(("limit", "action"), [(9, 2), (20, 3)])
def test_mcts_calls_to_win_and_passes_not_to_lose(limit, action):
    game = Game(Rules(deck="A23478", stacks=2, limit=limit, max_turns=2), deal="A23874")
    state = dealt_like(game)
    for earlier in (0, 3, 1):
        step_both(game, state, earlier)
    # The stack is worth 15, and whoever wins it lays their last card.
    assert searcher(state.get_game()).step(state) == action


def test_our_bots_play_open_spiel_s():
    game = load_game(Rules(**TINY))
    state = game.new_initial_state()
    returns = pyspiel.evaluate_bots(state, [SpielBot("threshold:at=0"), searcher(game)], 0)
    assert returns == RETURNS[state.record().replay().winner]
    assert state.record().actions[1] == "c"


def test_the_reinforcement_learning_environment_plays_to_the_end():
    env = rl_environment.Environment("splunk", **TINY)
    step = env.reset()
    while not step.last():
        assert len(step.observations["info_state"][step.current_player()]) == 10
        step = env.step([step.observations["legal_actions"][step.current_player()][0]])
    assert step.rewards == env.get_state.returns()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_games_and_states_can_be_copied(clone):
    rules = Rules.preset("hidden", deck="22334455", stacks=2)
    game = pyspiel.load_game("splunk", asdict(rules))
    assert clone(game).rules == pyspiel.load_game(str(game)).rules == rules
    state = game.new_initial_state().child(0)
    twin = clone(state)
    twin.apply_action(5)
    assert str(twin) == (
        'stocks: ?? ???\nstacks: ?5 ?\nturn 1. Seat 1 to call "over 21" on stack 0, or pass'
    )
    assert state.is_chance_node()
    assert str(state.child(5)) == str(twin)


def test_what_cannot_happen_is_refused_and_changes_nothing():
    state = load_game("hidden").new_initial_state()
    with pytest.raises(InputError, match="place a card"):
        state.apply_action(4)
    state.apply_action(0)
    with pytest.raises(InputError, match="chance_outcomes"):
        state.apply_action(RANKS.index("*"))
    assert state.history() == [0]
    with pytest.raises(InputError, match="stacks must be"):
        pyspiel.load_game("splunk(stacks=3)")
