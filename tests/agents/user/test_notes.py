"""Bots that keep notes: objects, and files."""

import copy
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given, settings

from splunk_agents import load_bot
from splunk_agents.fallible import Fallible
from splunk_agents.user.file_bot.constructor import constructor_of
from splunk_agents.user.file_bot.programs import News, OneByOne
from splunk_env import Game, GameRecall, InputError, Rules, View
from splunk_env.bots.names import baseline
from splunk_env.bots.notes import OneGame, keeps_notes
from splunk_env.bots.protocol import act_in_one
from splunk_experiments import check_bot, match
from splunk_experiments.matches.loop import Job, play_job
from support import BACKENDS, CALL, PLACE, ROOT, any_rules, seeds, write_bot

SHORT = Rules(deck="A23456789TJQ" * 2, max_turns=60)
EXAMPLE = ROOT / "examples/notes_bot.py"


class Rebuilder:
    """Works out the recall from the moves and the table, and compares it with the real one."""

    def __init__(self, rules):
        self.rules, self.stacks = rules, [[-1] for _ in range(rules.stacks)]
        self.stocks = [[-1] * ((len(rules.pack) - rules.stacks) // 2) for _ in range(2)]

    def see(self, move):
        stack = self.stacks[move.stack]
        if move.action < self.rules.stacks:
            stack.append(max(self.stocks[move.seat].pop(0), move.card))
        elif move.action == self.rules.call_action:
            self.stocks[move.loser] += [move.base, *stack[1:]]
            stack.clear()
            if self.rules.after_call == "new_base" and self.stocks[1 - move.loser]:
                stack.append(max(self.stocks[1 - move.loser].pop(0), move.new_base))

    def place(self, view):
        piles = [list(pile) for pile in (*self.stocks, *self.stacks)]
        if self.rules.bases == "up":  # the first bases were laid before any move
            for stack, total in zip(piles[2:], view.totals, strict=True):
                stack[:1] = [total - sum(stack[1:])] * bool(stack)
        if self.rules.draws == "independent":
            piles = [[-1] * len(pile) for pile in piles]
        assert GameRecall.of(self.rules, piles[0], piles[1], piles[2:]) == view.recall
        return (view.turns_left + sum(view.totals)) % self.rules.stacks

    def call(self, view):
        return (self.place(view) + view.stock) % 3 == 0


class Rebuilding:
    """`Rebuilder`, driven as a file's class is."""

    view = "recall"

    def __init__(self):
        self.decisions = 0

    def new_notes(self, games, rules):
        return [OneByOne(Rebuilder) for _ in range(games)]

    def act(self, view, rng, notes, events):
        self.decisions += len(view)
        slots = np.zeros(len(view), np.intp)
        turns = OneByOne(object).turns(view, News(slots, events, slots[:0]))
        return [program.decide(*turn) for program, turn in zip(notes, turns, strict=True)]


class Clock:
    """Counts the cards placed, and calls on every third."""

    def new_notes(self, games, rules):
        return np.zeros(games, int)

    def act(self, view, rng, notes, events):
        notes += ((events.action >= 0) & (events.action < 4)).sum(axis=1)
        assert (notes == view.rules.max_turns - view.turns_left).all()
        return np.where(view.pending < 0, notes % 4, 4 + (notes % 3 > 0))


CLASS_CLOCK = """
    class Bot:
        def __init__(self): self.cards = 0
        def see(self, move): self.cards += move.action < 4
        def place(self, view): return self.cards % 4
        def call(self, view): return self.cards % 3 == 0
"""
BATCHED_CLOCK = """
    import numpy as np
    def new_notes(games, rules): return np.zeros(games, int)
    def act(view, rng, notes, events):
        notes += ((events.action >= 0) & (events.action < 4)).sum(axis=1)
        return np.where(view.pending < 0, notes % 4, 4 + (notes % 3 > 0))
"""


def leg(bot, other="honest", deals=20):
    return play_job(Job(SHORT, 0, range(deals), (bot, baseline(other)), ("a", "b"), recorded=True))


def play_one(game, bots, rng, until=0):
    while not game.done and game.view().turns_left > until:
        bot = bots[game.player]
        event = game.step(act_in_one(bot, game.view(view=bot.view), rng))
        for watcher in bots:
            watcher.see(event)
    return game


@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=25)
@given(any_rules(max_turns=60), seeds)
def test_the_recall_follows_from_what_a_bot_is_shown(backend, rules, seed):
    bot = Rebuilding()
    noisy = Fallible(bot, "noisy", noise=0.5)  # so that the moves are not always its own choices
    play_job(Job(rules, seed, range(3), (bot, noisy), ("a", "b"), backend=backend))
    assert bot.decisions


@settings(max_examples=25)
@given(any_rules(max_turns=60), seeds)
def test_the_recall_follows_in_a_single_game_too(rules, seed):
    bot = Rebuilding()
    play_one(Game(rules, seed), [OneGame(bot, rules, seat) for seat in (0, 1)], None)
    assert bot.decisions


@pytest.mark.parametrize("text", [CLASS_CLOCK, BATCHED_CLOCK], ids=["class", "batched"])
def test_a_file_keeps_notes_as_an_object_does(tmp_path, text):
    bot, expected = load_bot(write_bot(tmp_path / "bot.py", text)), leg(Clock()).records
    assert keeps_notes(bot)
    assert leg(bot).records == expected
    assert check_bot(bot, SHORT, 2).passed
    for number in range(3):
        bots = [OneGame(bot, SHORT, 0), OneGame(baseline("honest"), SHORT, 1)]
        game = play_one(Game(SHORT, 0, number), bots, np.random.default_rng(0))
        assert game.stocks == expected[number].result.stocks
    with pytest.raises(InputError, match="keeps notes"):
        bot.act(View.of([Game(SHORT).view()]), None)


def test_a_game_can_be_copied_unless_the_notes_are_in_another_process(tmp_path):
    def copied_halfway(bot):
        bots, rng = [OneGame(bot, SHORT, seat) for seat in (0, 1)], np.random.default_rng(0)
        game = play_one(Game(SHORT), bots, rng, until=55)
        twin = copy.deepcopy((game, bots, rng))
        return play_one(game, bots, rng).actions, play_one(*twin).actions

    first, second = copied_halfway(Clock())
    assert first == second
    with pytest.raises(InputError, match=r"call reset\(\)"):
        copied_halfway(load_bot(write_bot(tmp_path / "bot.py", CLASS_CLOCK)))


def test_no_notes_outlive_their_game(tmp_path):
    class Note:
        pass

    class Counting:
        def __init__(self):
            self.alive, self.sizes = weakref.WeakSet(), []

        def new_notes(self, games, rules):
            self.alive.update(notes := [Note() for _ in range(games)])
            return notes

        def act(self, view, rng, notes, events):
            self.sizes.append(len(self.alive))
            return baseline("honest").act(view, rng)

    text = """
        import weakref
        alive = weakref.WeakSet()
        class Bot:
            def __init__(self): alive.add(self)
            def place(self, view): return honest(view)
            def call(self, view): print(len(alive)); return view.totals[view.pending] > 21
        def honest(view):
            totals = view.totals
            return totals.index(max(totals) if max(totals) > 11 else min(totals))
    """
    turns = leg(bot := Counting()).turns
    assert (bot.sizes[0], len(bot.alive)) == (20, 0)
    assert bot.sizes[-1] <= (turns >= turns.max() - 2).sum() < 20
    sizes = leg(load_bot(write_bot(tmp_path / "bot.py", text))).output[0].split()
    assert (int(sizes[0]), int(sizes[-1])) == (20, bot.sizes[-1])


@pytest.mark.parametrize(
    ("method", "culprit"),
    [("__init__(self)", "Bot()"), ("see(self, move)", "see()"), ("call(self, view)", "call()")],
)
def test_an_error_forfeits_that_game_alone(tmp_path, method, culprit):
    name, arguments = method.rstrip(")").split("(")
    faulty = f"""
        import itertools
        Sound, calls = Bot, itertools.count()
        class Bot(Sound):
            def {method}:
                assert next(calls) != 7
                return Sound.{name}({arguments})
    """
    played = leg(load_bot(write_bot(tmp_path / "bot.py", CLASS_CLOCK, faulty)))
    assert [case.reason for case in played.forfeit_cases] == [f"{culprit} raised AssertionError"]
    same = [a == b for a, b in zip(played.records, leg(Clock()).records, strict=True)]
    assert same == [game != 7 for game in range(20)]


def test_no_game_goes_on_once_the_notes_are_lost(tmp_path):
    dies = "import os\nBot.call = lambda self, view: self.cards > 4 and os._exit(3)"
    played = leg(load_bot(write_bot(tmp_path / "bot.py", CLASS_CLOCK, dies)))
    first, rest = played.forfeit_groups()
    assert (first.games, first.reason) == (1, "its process exited with status 3")
    assert (rest.games, "its notes were lost" in rest.reason) == (19, True)


def subclass(base, parameters, passed_on):
    scope = {"Base": base}
    text = f"class Bot(Base):\n def __init__(self, {parameters}): super().__init__({passed_on})"
    exec(text, scope)
    return scope["Bot"]


def base_class(parameters):
    scope = {"rules": "no rules"}
    exec(f"class Base:\n def __init__(self, {parameters}): self.rules = rules", scope)
    return scope["Base"]


@pytest.mark.parametrize(
    ("base_parameters", "parameters", "passed_on", "expected"),
    [
        ("rules", "*args, **kwargs", "*args, **kwargs", SHORT),
        ("rules", "**kwargs", "**kwargs", SHORT),
        ("rules", "*args", "*args", SHORT),
        ("rules", "depth=2, **options", "**options", SHORT),
        ("rules=None", "**kwargs", "**kwargs", SHORT),
        ("*, rules", "*args, **kwargs", "*args, **kwargs", SHORT),
        ("rules, /", "*args, **kwargs", "*args, **kwargs", SHORT),
        ("rules", "rules, /", "rules", SHORT),
        ("", "*args, **kwargs", "*args, **kwargs", "no rules"),
        ("depth=2, rules=None", "*args", "*args", None),
        ("rules", "", "'its own'", "its own"),
        ("rules", "**kwargs", "'its own', **kwargs", "its own"),
        ("rules", "**kwargs", "rules='its own', **kwargs", "its own"),
        ("rules", "*args", "'its own', *args", "its own"),
    ],
)
def test_the_rules_reach_a_base_that_takes_them(base_parameters, parameters, passed_on, expected):
    child = subclass(base_class(base_parameters), parameters, passed_on)
    grandchild = subclass(child, "*args, **kwargs", "*args, **kwargs")
    heir = type("Heir", (grandchild,), {})
    for bot_class in (child, grandchild, heir):
        assert constructor_of(bot_class)(SHORT).rules == expected


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_a_base_may_annotate_with_a_type_that_it_never_imports():
    bot_class = subclass(base_class("rules: Unimported"), "**kwargs: Unimported", "**kwargs")
    assert constructor_of(bot_class)(SHORT).rules == SHORT


def test_an_error_in_a_base_is_not_hidden_by_leaving_the_rules_out():
    class Base:
        def __init__(self, rules=None):
            self.limit = rules and len(rules.limit)

    with pytest.raises(TypeError, match="has no len"):
        constructor_of(subclass(Base, "**kwargs", "**kwargs"))(SHORT)


def test_a_file_can_pass_the_rules_on_to_a_base(tmp_path):
    forwards = """
        class Base(Bot):
            def __init__(self, rules): self.cards = rules.stacks - 4
        class Bot(Base):
            def __init__(self, **kwargs): super().__init__(**kwargs)
    """
    bot = load_bot(write_bot(tmp_path / "bot.py", CLASS_CLOCK, forwards))
    assert leg(bot).records == leg(Clock()).records


def test_a_file_with_functions_keeps_its_meaning(tmp_path):
    both = load_bot(write_bot(tmp_path / "b.py", CLASS_CLOCK, PLACE, CALL))
    assert (keeps_notes(both), both.view) == (False, "table")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("class Bot:\n    def place(self, view): pass", "class Bot with no call()"),
        (BATCHED_CLOCK + "    def new_notes(games, rules): pass", "a row for each game"),
    ],
)
def test_check_explains_what_is_wrong_with_notes(tmp_path, text, reason):
    assert reason in check_bot(write_bot(tmp_path / "bot.py", text), SHORT, 2).fault.reason


def test_forget_is_refused_where_it_would_do_nothing():
    with pytest.raises(InputError, match="own notes"):
        Fallible(Clock(), "clock", forget=0.5)


def test_the_example_gains_by_its_notes():
    result = match(EXAMPLE, "threshold:at=12", "hidden", games=100)
    assert not result.forfeits
    assert result.interval[0] > 0.5
