import gc
import json
import os
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from splunk_agents import bot_from_functions, load_bot
from splunk_agents.user.file_bot.limits import gigabytes
from splunk_agents.user.file_bot.process import LONGEST_OUTPUT
from splunk_env import BatchEngine, Game, InputError, Rules, read_records
from splunk_env.bots.names import baseline
from splunk_experiments import check_bot, match, replay
from splunk_experiments.matches.loop import Job, play_job
from support import CALL, PLACE, ROOT, is_gone, wait_until, write_bot

SHORT = Rules(deck="A23456789TJQ" * 2, max_turns=60)


def leg(path, deals=30, restarts=10, **limits):
    bot = load_bot(path)
    bot = replace(bot, limits=replace(bot.limits, **limits), restarts=restarts)
    bots = bot, baseline("honest")
    return play_job(Job(SHORT, 0, range(deals), bots, ("a", "b"), recorded=True))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return leg(write_bot(tmp_path_factory.mktemp("bots") / "sound.py", PLACE, CALL))


@pytest.mark.parametrize(
    ("file", "same"), [("mybot", "honest"), ("batched_bot", "threshold:at=19")]
)
def test_the_examples_play_as_the_baselines_do(file, same):
    mine, built_in = (
        match(a, "threshold:at=20", games=60) for a in (ROOT / f"examples/{file}.py", same)
    )
    assert replace(mine, bots=built_in.bots) == built_in


@pytest.mark.parametrize(
    ("accident", "reason", "limits"),
    [
        ("return 1 / 0", "place() raised ZeroDivisionError: division by zero", {}),
        ("return", "is a `return` missing?", {}),
        ("return 4", "place() returned 4; return a stack's number, from 0 to 3", {}),
        ("return True", "place() returned True", {}),
        ("view.stock = 0", "raised FrozenInstanceError", {}),
        ("input()", "raised EOFError", {}),
        ("sys.exit(3)", "raised SystemExit: 3", {}),
        ("os._exit(3)", "its process exited with status 3", {}),
        ("os._exit(3) if os.fork() else (os.setsid(), time.sleep(5), os._exit(0))", "status 3", {}),
        ("sum(range(10**15))", "more than 1 s over one decision", {}),
        ("while True: print('x' * 999)", "more than 1 s over one decision", {}),
        ("x = b'x' * 10**9; time.sleep(99)", "0.3 GB of memory", {"memory": 0.3, "move_time": 60}),
    ],
)
def test_an_accident_forfeits_that_game_alone(tmp_path, sound, accident, reason, limits):
    totals = Game(SHORT, seed=0, number=7).view().totals
    place = f"""
        import os, sys, time
        def place(view):
            if view.turns_left == 60 and view.totals == {totals}:
                {accident}
            return view.totals.index(max(view.totals))
    """
    played = leg(write_bot(tmp_path / "bot.py", place, CALL), **limits)
    (failure,) = played.forfeit_cases
    assert reason in failure.reason
    assert (failure.seat, failure.deal) == (0, 7)
    assert f"stack 0: total {totals[0]:>2}" in failure.position
    assert ("bot.py" in failure.traceback) == ("raised" in reason)
    assert (played.records[7].forfeit.reason, played.half_points[7]) == (failure.reason, 0)
    assert played.records[7].replay() == played.records[7].result
    assert played.records[:7] + played.records[8:] == sound.records[:7] + sound.records[8:]
    assert len(played.output[0]) == (LONGEST_OUTPUT if "print" in accident else 0)


def test_what_is_harmless_changes_no_game(tmp_path, sound):
    noisy = """
        import os, numpy
        def call(view):
            print("null"), os.write(1, b"\\xff\\n"), breakpoint()
            right = view.totals[view.pending] > 21
            object.__setattr__(view, "pending", -1)
            object.__setattr__(view.rules, "stacks", 99)
            return numpy.bool_(right)
        if __name__ == "__main__":
            raise SystemExit
    """
    played = leg(write_bot(tmp_path / "bot.py", PLACE, noisy))
    assert played.records == sound.records
    assert played.output[0].startswith("null\n\ufffd\n")


def test_after_its_restarts_a_bot_forfeits_the_rest(tmp_path):
    starts = tmp_path / "starts"
    file = f"import os\nprint(file=open({str(starts)!r}, 'a'))\ndef call(view): os._exit(1)"
    assert load_bot(write_bot(tmp_path / "bot.py", PLACE, file)).restarts == 10
    played = leg(tmp_path / "bot.py", restarts=2)
    assert starts.read_text() == "\n" * 3
    assert played.forfeited.tolist() == [0] * 3 + [1] * 27
    assert played.forfeit_cases[1].reason.startswith("after 2 restarts")
    assert not played.half_points.any()


@pytest.mark.parametrize(
    ("accident", "reason"),
    [
        ("raise KeyError('k')", "act() raised KeyError: 'k'"),
        ("return actions / 1", "return an integer array"),
        ("view.pending[:] = 0; return actions * 0 + 5", "action 5 is illegal now"),
        ("os._exit(0)", "exited with status 0"),
        ("time.sleep(99)", "over one batch"),
    ],
)
def test_a_batched_failure_forfeits_the_unfinished_games(tmp_path, sound, accident, reason):
    act = f"""
        import os, time, numpy as np
        def act(view, rng):
            over = view.totals[np.arange(len(view)), view.pending] > 21
            actions = np.where(view.pending < 0, view.totals.argmax(axis=1), 5 - over)
            if view.turns_left.min() < 25 and view.pending[0] < 0:
                {accident}
            view.totals[:] = 0
            return actions
    """
    played = leg(write_bot(tmp_path / "bot.py", act), move_time=0.1)
    (failure,) = played.forfeit_cases
    assert reason in failure.reason
    finished = played.forfeited < 0
    assert 0 < finished.sum() < 30
    assert not played.half_points[~finished].any()
    assert all(played.records[n] == sound.records[n] for n in np.flatnonzero(finished))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("def place(view:", "the file raised SyntaxError"),
        (PLACE, "has no call()"),
        (f"view = 'recal'\n{PLACE}{CALL}", 'write view = "recall"'),
        ("import time\ntime.sleep(99)", "more than 4 s to start"),
        (f"import os\n{CALL}def place(view): os._exit(1)", "after 3 restarts"),
    ],
)
def test_a_bot_that_fails_its_trial_forfeits_everything(tmp_path, text, reason):
    file, records = write_bot(tmp_path / "bot.py", text), tmp_path / "games.jsonl"
    start_time = 4 if "sleep" in text else 60
    result = match("random", file, SHORT, 20, records=records, start_time=start_time)
    (case,) = result.forfeits
    assert (result.wins, case.bot, case.games) == (20, str(file), 20)
    assert "failed its trial" in case.reason
    assert reason in case.reason
    assert [record.forfeit.seat for record in read_records(records)] == [1, 0] * 10
    assert not any(game.differs for game in replay(records))


def test_no_process_sees_a_deal_twice(tmp_path):
    seen = f"""
        import os
        def place(view):
            if view.turns_left >= 59:
                print(os.getpid(), file=open({str(tmp_path / "seen")!r}, "a"))
            return 0
    """
    file = write_bot(tmp_path / "bot.py", seen, "def call(view): return False")
    match(file, file, SHORT, games=6)
    _, firsts = np.unique(np.loadtxt(tmp_path / "seen"), return_counts=True)
    assert sorted(firsts) == [3, 3, 3, 3, 8, 8]  # two seats in each of two legs, and two trials


def test_chance_is_seeded_the_same_in_a_file_and_in_functions(tmp_path):
    text = """
        import random, numpy
        def place(view): return random.randrange(4)
        def call(view): return numpy.random.rand() < 0.3
    """
    file, functions, before = write_bot(tmp_path / "bot.py", text), {}, random.getstate()
    exec(file.read_text(), functions)
    here = bot_from_functions(functions["place"], functions["call"], name=str(file))
    assert match(file, "random", SHORT, 40) == match(here, "random", SHORT, 40)
    assert random.getstate() == before


def test_a_file_gets_recall_only_if_it_asks(tmp_path):
    asks = "view = 'recall'\ndef call(view): return len(view.recall.stock) != view.stock"
    other = "def call(view): return view.recall is not None"
    files = write_bot(tmp_path / "a.py", PLACE, asks), write_bot(tmp_path / "b.py", PLACE, other)
    result = match(*files, SHORT, 4, records=tmp_path / "games.jsonl")
    assert not result.forfeits
    assert all("c" not in record.actions for record in read_records(tmp_path / "games.jsonl"))


def test_outside_a_match_a_file_bot_acts_and_raises(tmp_path):
    before = set(psutil.Process().children())
    bot, engine = (
        load_bot(write_bot(tmp_path / "b.py", PLACE, "def call(view): pass")),
        BatchEngine(),
    )
    engine.reset()
    actions = bot.act(engine.view(), np.random.default_rng(0))
    assert actions.tolist() == engine.view().totals.argmax(axis=1).tolist()
    first = engine.view()
    engine.step(actions)
    with pytest.raises(InputError, match=r"call\(\) returned None(.|\n)*awaits"):
        bot.act(engine.view(), np.random.default_rng(0))
    bot.act(first, np.random.default_rng(0))
    del bot
    gc.collect()
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(("workers", "ending"), [(1, "kill"), (2, "kill"), (2, "interrupt")])
def test_no_process_outlives_the_run(tmp_path, workers, ending):
    stuck = f"""
        import subprocess, sys
        def place(view):
            sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
            subprocess.Popen(sleep, start_new_session=True)
            open({str(tmp_path / "stuck")!r}, "w")
            sum(range(10**15))
    """
    file = write_bot(tmp_path / "random.py", stuck, CALL)  # which must not replace the library
    arguments = ["match", file, "honest", "--move-time", 600, "--workers", workers]
    command = [sys.executable, "-m", "splunk_experiments", *map(str, arguments)]
    with psutil.Popen(
        command, cwd=tmp_path, stderr=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as run:
        try:
            wait_until((tmp_path / "stuck").exists)
        finally:
            family = run.children(recursive=True)
            run.kill() if ending == "kill" else run.send_signal(2)
        assert ending == "kill" or run.wait() == 130
    assert len(family) >= 3
    wait_until(lambda: all(map(is_gone, family)), seconds=30)
    assert not list(tmp_path.glob("splunk-bot-*"))


def test_functions_explain_their_failure():
    bot = bot_from_functions(lambda view: {}["oops"], lambda view: False, name="mine")
    with pytest.raises(
        InputError, match=r'"mine": place\(\) raised KeyError(.|\n)*stack 3'
    ) as caught:
        match(bot, "honest", games=2)
    assert isinstance(caught.value.__cause__, KeyError)


def test_check_prints_what_the_bot_prints_and_passes(splunk, tmp_path):
    file = write_bot(tmp_path / "bot.py", PLACE, CALL, "print('hello')")
    ran = splunk("check", file, "--games", 2)
    assert (ran.status, ran.out.splitlines()[0]) == (0, "hello")
    assert splunk("check", file, "--games", 2, "--json").json["passed"] is True


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("def call(view):\n    view.stock > 3", ["is a `return` missing?", "awaits"]),
        (
            "def call(view):\n    return view.total",
            ["AttributeError", "return view.total", "stack 0"],
        ),
        ("def act(view, rng):\n    return 0", ["act() returned 0", "stack 0"]),
        ("import os\ndef call(view):\n    os._exit(0)", ["SystemExit", "os._exit(0)"]),
        ("import sys\nsys.stdout.close()\ndef call(view): pass", ["returned None"]),
        ("import nowhere", ["ModuleNotFoundError", "import nowhere"]),
        ("def call(view):\n    while True: pass", ["still running", "in call", "stack 0"]),
    ],
)
def test_check_explains_a_failure(splunk, tmp_path, text, wanted):
    ran = splunk("check", write_bot(tmp_path / "bot.py", PLACE, CALL, text), "--move-time", 0.5)
    assert ran.status == 1
    assert all(piece in ran.out for piece in ["failed in this process", *wanted]), ran.out


def test_check_then_tries_the_limits(tmp_path):
    slow = (
        "import time\ndef call(view):\n    time.sleep(0.3 * (view.turns_left == 59)); return True"
    )
    check = check_bot(write_bot(tmp_path / "bot.py", PLACE, slow), SHORT, 2, move_time=0.1)
    assert not check.passed
    assert "more than 0.1 s" in check.fault.reason


def test_check_stops_at_a_breakpoint(tmp_path):
    file = write_bot(tmp_path / "bot.py", CALL, "def place(view):\n    breakpoint()\n    return 0")
    command = [sys.executable, "-m", "splunk_experiments", "check", str(file)]
    ran = subprocess.run(command, input="p view.stock\nq\n", capture_output=True, text=True)
    assert (ran.returncode, "(Pdb) 24" in ran.stdout) == (130, True), ran


@pytest.mark.parametrize(
    "text",
    [
        "def call(view):\n  while True:\n    try: time.sleep(9)\n    except: pass",
        "threading.Thread(target=time.sleep, args=[600]).start()\ndef call(view): pass",
    ],
)
def test_check_ends_whatever_the_bot_does(tmp_path, text):
    write_bot(tmp_path / "random.py", "import threading, time", PLACE, text)
    command = [sys.executable, "-m", "splunk_experiments", "check", "random.py", "--json"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (ran.returncode, json.loads(ran.stdout)["passed"]) == (1, False), ran


def test_memory_is_read_as_people_write_it():
    assert [gigabytes(text) for text in (2, "2GB", "0.5", "500 mb", "500M")] == [
        2,
        2,
        0.5,
        0.5,
        0.5,
    ]
    for text in ("500", "2TB", "1MB", "-1", "", True, float("nan")):
        with pytest.raises(InputError, match="500MB"):
            gigabytes(text)
