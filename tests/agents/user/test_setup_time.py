"""Loading and compiling are not charged to a file bot, and its own work still is."""

from dataclasses import replace

import pytest

from splunk_agents import load_bot
from splunk_agents.user.file_bot import watchdog
from splunk_agents.user.file_bot.limits import Limits
from splunk_env import Rules
from splunk_env.bots.names import baseline
from splunk_experiments.matches.in_process import play_in_process
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.watchdog import Watchdog
from support import CALL, write_bot

SHORT = Rules(deck="A23456789TJQ" * 2, max_turns=6)

WRAPPER = """
    from splunk_agents import load_bot
    view = "recall"
    def act(view, rng):
        return load_bot({name!r}, view.rules).act(view, rng)
"""

# Numba calls an overload while it compiles, so this one makes compiling take a known time.
SLOW_TO_COMPILE = """
    import itertools, time
    decisions = itertools.count()
    def place(view):
        if next(decisions) == 0:
            import numba.extending
            def zero(): pass
            @numba.extending.overload(zero)
            def compile_zero():
                time.sleep({compiling})
                return lambda: 0
            numba.njit(lambda: zero())()
            time.sleep({thinking})
        return 0
"""


def forfeits(path, rules=SHORT, move_time=0.2):
    bot = replace(load_bot(path), limits=Limits(move_time=move_time))
    leg = play_job(Job(rules, 0, range(1), (bot, baseline("honest")), ("a", "b")))
    return [case.reason for case in leg.forfeit_cases]


@pytest.mark.parametrize("name", ["td:depth=1", "search:depth=1"])
def test_a_bot_can_wrap_a_compiled_bot(tmp_path, name):
    path = write_bot(tmp_path / "bot.py", WRAPPER.format(name=name))
    assert forfeits(path, Rules(max_turns=6), move_time=0.3) == []


@pytest.mark.parametrize(
    ("compiling", "thinking", "expected"),
    [(0.5, 0, []), (0, 99, ["it took more than 0.2 s over one decision"])],
)
def test_the_clock_stops_only_while_numba_compiles(tmp_path, compiling, thinking, expected):
    text = SLOW_TO_COMPILE.format(compiling=compiling, thinking=thinking)
    assert forfeits(write_bot(tmp_path / "bot.py", text, CALL)) == expected


def test_a_bot_can_wrap_the_solver_before_its_rules_are_solved(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLUNK_CACHE", str(tmp_path / "cache"))
    slow_to_solve = """
        import time
        from splunk_agents.solver import iteration
        iterate = iteration.iterate
        iteration.iterate = lambda *arguments: time.sleep(0.5) or iterate(*arguments)
    """
    path = write_bot(tmp_path / "bot.py", WRAPPER.format(name="solver"), slow_to_solve)
    assert forfeits(path, Rules(deck="A234" * 2, stacks=2, limit=5, max_turns=6)) == []
    assert any((tmp_path / "cache").glob("*.safetensors"))


def test_check_does_not_count_compiling_either(tmp_path):
    text = SLOW_TO_COMPILE.format(compiling=2.5, thinking=0)
    bot = load_bot(write_bot(tmp_path / "bot.py", text, CALL))
    watchdog_here = Watchdog(Limits(move_time=0.1), when_stuck=print)
    assert play_in_process(bot, SHORT, 0, watchdog_here) is None


def test_setup_work_has_a_limit_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "_MAX_SETUP_SECONDS", 0.5)
    text = SLOW_TO_COMPILE.format(compiling=99, thinking=0)
    path = write_bot(tmp_path / "bot.py", text, CALL)
    assert forfeits(path) == ["it took more than 0.5 s to load its libraries"]
