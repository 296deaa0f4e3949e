"""The solver of small packs, and the bot and the judge `perfect`."""

import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest
from perfect_brute_force import EVERY_WAY, WON_BY, BruteForce, tiny_rules

from splunk_agents import load_bot, win_chances
from splunk_agents.judges import PerfectJudge, SolverJudge, caution, load_judge
from splunk_agents.perfect import cache, minimax, size
from splunk_agents.perfect.keys import keys_of, view_of
from splunk_env import Game, InputError, Rules, View, read_records
from splunk_env.recall import UNSEEN, GameRecall
from splunk_experiments import advise, match, review, solve, timing
from support import random_actions

EIGHT_CARDS = {"deck": "AA223344", "stacks": 2, "limit": 6}
SIX_CARDS = Rules(deck="AA2233", stacks=2, limit=4)


@pytest.mark.parametrize(
    ("preset", "deck", "limit", "value"),
    [
        ("open", "AA2233", 4, 0.700000),
        ("hidden", "AA2233", 4, 0.400000),
        ("open", "AA223344", 6, 0.538690),
        ("hidden", "AA223344", 6, 0.635516),
        ("open", "AAA2223333", 5, 0.458690),
        ("hidden", "AAA2223333", 5, 0.470476),
        ("hidden", "AAAAAATTTTTT", 11, 0.489719),
    ],
)
def test_the_values_are_those_of_a_separate_solver(preset, deck, limit, value):
    rules = Rules.preset(preset, deck=deck, stacks=2, limit=limit)
    solved = solve(rules, view="recall")
    assert solved.first_player_value == pytest.approx(value, abs=5e-7)
    assert solved.win_share + solved.draw_share + solved.loss_share == pytest.approx(1)
    assert 0.5 < solved.states / size.estimate_positions(rules) < 1.5 or solved.states < 10**5


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("bases", "caller", "after_call"), EVERY_WAY)
def test_every_action_has_the_value_that_brute_force_finds(bases, caller, after_call, seed):
    rules = tiny_rules(bases, caller, after_call, seed)
    brute_force = BruteForce(rules)
    value, action_values = brute_force.solve()
    actors_values = action_values * (1 - 2 * brute_force.seats)[:, None]

    assert solve(rules, view="recall").first_player_value == pytest.approx((1 + value) / 2)
    chances = win_chances(brute_force.view, "perfect")
    np.testing.assert_allclose(chances, (1 + actors_values) / 2, atol=1e-12)


@pytest.mark.parametrize(("bases", "caller", "after_call"), EVERY_WAY)
def test_a_key_holds_the_whole_view_of_sixteen_cards(bases, caller, after_call):
    rules = Rules(bases, caller, after_call, True, stacks=8, limit=12, deck="A23456789TJQKA")
    rng = np.random.default_rng(0)
    views = []
    for number in range(4):
        game = Game(rules.changed({"max_turns": 30}), number=number)
        while not game.done:
            views.append(replace(game.view(view="recall"), turns_left=5000, rules=rules))
            game.step(random_actions(np.array(views[-1].action_mask), rng))
    assert list(view_of(keys_of(View.of(views)), rules)) == views


@pytest.mark.parametrize(("preset", "after_call"), [("open", "empty"), ("hidden", "new_base")])
def test_real_games_of_every_deal_end_as_computed(preset, after_call):
    """A bot that circled in a won position would draw games that the values count as won."""
    rules = Rules.preset(preset, deck="AAA22233", stacks=2, limit=4, after_call=after_call)
    rules = rules.changed({"max_turns": 120})  # Every game that ends is shorter.
    bot = load_bot("perfect", rules)
    games = [Game(rules, deal="".join(deal)) for deal in set(itertools.permutations(rules.pack))]
    openings = View.of([game.view(view="recall") for game in games])
    while playing := [game for game in games if not game.done]:
        view = View.of([game.view(view="recall") for game in playing])
        for game, action in zip(playing, bot.act(view, None), strict=True):
            game.step(action)

    solved = solve(rules, view="recall")
    winners = [game.winner for game in games]
    shares = [winners.count(winner) / len(games) for winner in (0, None, 1)]
    assert [solved.win_share, solved.draw_share, solved.loss_share] == shares
    assert solved.deals == len(games)
    opening_values = np.nanmax(win_chances(openings, "perfect"), axis=1)
    assert opening_values.mean() == pytest.approx(solved.first_player_value)


def test_the_bot_takes_the_shortest_win_and_the_longest_loss():
    rules = Rules(deck="AAAAAAAAAA", stacks=2, limit=3)  # With equal cards there is no chance.
    brute_force = BruteForce(rules)

    # For seat 0, a win is worth 1,000 less the cards that are still to be placed.
    worth = dict.fromkeys(brute_force.states, 0) | {WON_BY[0]: 1000, WON_BY[1]: -1000}

    def worth_after(state, action):
        (child,) = brute_force.moves[state][action]
        return worth[child] - np.sign(worth[child]) * (action < rules.stacks)

    before = None
    while worth != before:
        before = worth.copy()
        for state, moves in brute_force.moves.items():
            best = max if state[0] == 0 else min
            worth[state] = best(worth_after(state, action) for action in moves)

    def count_slips(actions):
        played = zip(brute_force.states, actions.tolist(), strict=True)
        return sum(worth_after(state, action) != worth[state] for state, action in played)

    assert count_slips(load_bot("perfect", rules).act(brute_force.view, None)) == 0
    assert count_slips(np.nanargmax(win_chances(brute_force.view, "perfect"), axis=1)) > 0


def test_a_review_finds_no_loss_in_perfect_play_and_explains_the_whole_result(tmp_path):
    rules = Rules.preset("hidden", **EIGHT_CARDS)
    match("perfect", "random", rules, games=40, records=tmp_path / "games.jsonl")
    records = list(read_records(tmp_path / "games.jsonl"))
    found = review(records, judge="perfect")
    assert found.players["perfect"].loss_per_game == 0
    assert found.players["random"].loss_per_game > 0.1

    # From an opening worth a half, a score is changed only by the cards and by mistakes.
    points = [record.players[record.result.winner] == "perfect" for record in records]
    gains = found.players["perfect"].luck_per_game + found.players["random"].loss_per_game
    assert np.mean(points) == pytest.approx(0.5 + gains)


def test_in_the_timing_report_perfect_is_the_player_who_remembers_everything():
    rules = Rules(**EIGHT_CARDS, max_turns=50)
    found = timing(rules, games=100, thresholds=[5, 6], judge="perfect", progress=False)
    assert (found.answer[-1].remembers, found.answer[-1].bot) == ("everything", "perfect")
    assert found.counting.bot == "perfect"
    assert found.counting.honest_score.value < 0.5


def games_with_stocks(rules, cards, sizes):
    """Games with two aces as bases, and each order of `cards` shared out between the stocks."""
    for order in map("".join, set(itertools.permutations(cards))):
        game = Game(rules, deal=f"A{order[:2]}A{order[2:]}")
        game._stocks = [order[: sizes[0]], order[sizes[0] :]]
        game._unseen_on_top = list(sizes)
        yield game


def test_a_position_that_no_game_reaches_is_solved_when_it_is_met():
    """Nobody has seen a card of either stock, although one has more cards than it was dealt."""
    rules = Rules(deck="AAAA22", stacks=2, limit=2)
    advice = advise(["A", "A"], (3, 1), rules, judge="perfect")
    brute_force = BruteForce(rules, games=games_with_stocks(rules, "AA22", sizes=(3, 1)))
    assert advice.actions[0].value == pytest.approx((1 + brute_force.solve()[0]) / 2)
    assert solve(rules, view="recall").states == len(cache.perfect_solution(rules).keys)


def test_an_interrupted_extension_leaves_the_solution_whole(monkeypatch):
    rules = Rules(deck="AAA223", stacks=2, limit=2)
    position = Game(rules).view(view="recall")
    recall = GameRecall.of(rules, [UNSEEN] * 3, [UNSEEN], position.recall.stacks)
    position = replace(position, stock=3, opponent_stock=1, recall=recall)
    solve(rules, view="recall")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(minimax, "_iterate", interrupt)
        with pytest.raises(KeyboardInterrupt):
            win_chances(position, "perfect")
    after_interrupt = win_chances(position, "perfect")
    cache._memory_slot.cache_clear()
    np.testing.assert_array_equal(after_interrupt, win_chances(position, "perfect"))


def test_a_finished_game_has_its_result():
    game = Game(SIX_CARDS)
    while not game.done:
        game.step(game.view().action_mask.index(True))
    views = View.of([game.view(seat, "recall") for seat in (game.winner, 1 - game.winner)])
    assert win_chances(views, "perfect")[:, :2].tolist() == [[1, 1], [0, 0]]


def test_the_judge_is_like_any_other():
    judge = pickle.loads(pickle.dumps(load_judge("Perfect")))
    view = View.of([Game(SIX_CARDS).view(view="recall")])
    assert judge == PerfectJudge()
    assert judge.win_chances(view[:0]).shape == (0, 4)
    with pytest.raises(InputError, match='ask for view="recall"'):
        win_chances(Game(SIX_CARDS).view(), judge)
    assert "--judge perfect" in caution(SolverJudge(), Rules.preset("mini-hidden"))
    assert "--judge td" in caution(SolverJudge(), Rules())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stock": (12, UNSEEN)}, "recalled card|not from -1 to 10"),
        ({"stock": (1, 1)}, "more cards of one value"),
        ({"stock": (3, UNSEEN)}, "not the rest of the pack"),
        ({"stacks": ((UNSEEN,), (2,)), "unseen": (0, 2, 1, 2, *[0] * 7)}, "face up is not known"),
        ({"stacks": ((2,), (1,))}, "total is not that of its cards"),
    ],
)
def test_impossible_cards_are_refused(changes, message):
    view = Game(SIX_CARDS, deal="A232A3").view(view="recall")
    with pytest.raises(InputError, match=message):
        win_chances(replace(view, recall=replace(view.recall, **changes)), "perfect")


def test_the_table_is_kept_on_disk_and_a_damaged_one_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLUNK_CACHE", str(tmp_path))
    view = Game(SIX_CARDS).view(view="recall")
    solved = solve(SIX_CARDS, view="recall")
    chances = win_chances(view, "perfect")
    (file,) = tmp_path.glob("perfect-*.safetensors")

    cache._memory_slot.cache_clear()
    with monkeypatch.context() as patch:
        patch.delattr("splunk_agents.perfect.solved.PerfectSolution.solve")
        assert solve(SIX_CARDS.changed({"max_turns": 9}), view="recall").states == solved.states
        np.testing.assert_array_equal(win_chances(view, "perfect"), chances)

    cache._memory_slot.cache_clear()
    file.write_bytes(file.read_bytes()[:-1])
    assert solve(SIX_CARDS, view="recall") == solved


def test_the_command_prints_the_value_and_the_shares(splunk):
    found = splunk("solve", "--rules", "mini", "--view", "recall", "--json").json
    assert found["first_player_value"] == pytest.approx(0.458690, abs=5e-7)
    assert "0.458690" in splunk("solve", "--rules", "mini", "--view", "recall").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve --view recall", r"52 cards has about 10^48 positions"),
        ("solve --view recall", 'deck = "AAA'),
        ("solve --view moves", "view must be"),
        ("solve --rules mini --view recall --precision 3", "precision belongs"),
        ("solve --rules mini --view recall --convergence", "convergence belongs"),
        ("solve --rules mini --view recall --threads 2", "threads belongs"),
        ("timing --judge perfect --out report", 'judge "perfect": a pack of 52 cards'),
        ("match perfect honest", 'bot "perfect": a pack of 52 cards'),
        ("match perfect:depth=2 honest --rules mini", "depth"),
        ("match perfect:forget=0.5 honest --rules mini", "cannot forget"),
        ("advise --stack 2 --stack 3 --stack 4 --stack 5 --stocks 24 24 --judge perfect", "52"),
    ],
)
def test_what_cannot_be_solved_is_refused(splunk, command, message):
    assert message in splunk(*command.split()).error


def test_rules_beyond_the_memory_or_without_a_real_pack_are_refused(monkeypatch):
    with pytest.raises(InputError, match="no cards to remember"):
        solve(SIX_CARDS.changed({"draws": "independent"}), view="recall")
    with pytest.raises(InputError, match="limited to about 2,100,000,000"):
        solve(Rules(deck="AA22334455667788", stacks=2), view="recall")
    monkeypatch.setattr("splunk_env.support.ram.free_memory", lambda: 10**8)
    with pytest.raises(InputError, match=r"about 6,600,000 positions\) would need about 0.8 GB"):
        solve(Rules(deck="AAAA22223333", stacks=2), view="recall")


def test_a_search_that_outgrows_its_estimate_is_stopped(monkeypatch):
    monkeypatch.setattr("splunk_env.support.ram.free_memory", lambda: 10**8)
    monkeypatch.setattr(size, "estimate_positions", lambda rules: 1)
    monkeypatch.setattr(size, "_BYTES_PER_POSITION", 10**6)
    with pytest.raises(InputError, match="found so far would need"):
        solve(Rules(deck="AA223355", stacks=2), view="recall")
