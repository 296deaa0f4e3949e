"""A host that is forked from the server must be as good as one that is started afresh."""

import os
from dataclasses import replace

import numpy as np
import psutil
import pytest

from splunk_agents import load_bot
from splunk_agents.user.file_bot import forking
from splunk_agents.user.file_bot.forking import forking_hosts
from splunk_agents.user.seeding import draw_seed, seeds_from
from splunk_env import BatchEngine, Rules
from splunk_experiments import match
from splunk_experiments.matches.loop import Job, play_job
from support import CALL, PLACE, is_gone, wait_until, write_bot

SHORT = Rules(max_turns=6)
needs_fork = pytest.mark.skipif(not forking.CAN_FORK, reason="hosts are forked only on Linux")


@pytest.fixture(autouse=True)
def no_earlier_users(monkeypatch):
    """Another test may have played a worker's part in this process, which keeps a server."""
    monkeypatch.setattr(forking, "_shared_server", forking._SharedServer())


def play(path):
    bots = load_bot(path), load_bot("honest")
    return play_job(Job(SHORT, 0, range(3), bots, ("a", "b"), recorded=True))


@needs_fork
def test_jobs_share_a_server_and_nothing_else(tmp_path):
    text = """
        import os, numpy, psutil
        print(os.getppid(), psutil.Process().parent().num_threads(), hasattr(numpy, "mark"))
        numpy.mark = True
    """
    file = write_bot(tmp_path / "bot.py", text, PLACE, CALL)
    with forking_hosts():
        first, second = (play(file).output[0] for _ in range(2))
        server_pid, threads, was_marked = second.split()
        server = psutil.Process(int(server_pid))
        assert server.ppid() == os.getpid()
        assert not server.children()
    assert (first, threads, was_marked) == (second, "1", "False")
    assert not server.is_running()


def test_a_host_has_the_folder_and_the_environment_of_its_own_job(tmp_path, monkeypatch):
    text = "import os\nprint(os.getcwd(), os.environ.get('OLD'), os.environ.get('NEW'))"
    file = write_bot(tmp_path / "bot.py", text, PLACE, CALL)
    monkeypatch.setenv("OLD", "1")
    with forking_hosts():
        play(file)
        monkeypatch.chdir(tmp_path)
        monkeypatch.delenv("OLD")
        monkeypatch.setenv("NEW", "2")
        assert play(file).output[0] == f"{tmp_path.resolve()} None 2\n"


def test_a_forked_host_and_a_new_program_look_the_same_to_a_bot(tmp_path, monkeypatch):
    text = """
        import os, random, sys, psutil
        sys.stdout.reconfigure(encoding="utf-8")
        print(sys.argv, sys.path, hash("a"), random.random(), sys.stdin.read())
        if os.name == "posix":
            print(psutil.Process().num_fds(), os.getsid(0) == os.getpid())
        def call(view): os._exit(3)
    """
    file = write_bot(tmp_path / "bot.py", PLACE, text)
    forked = play(file)
    monkeypatch.setattr(forking, "CAN_FORK", False)
    spawned = play(file)
    assert any("status 3" in case.reason for case in spawned.forfeit_cases)
    assert (forked.output, forked.records) == (spawned.output, spawned.records)


@needs_fork
def test_games_go_on_if_the_server_dies(tmp_path):
    file = write_bot(tmp_path / "bot.py", "import os\nprint(os.getppid())", PLACE, CALL)
    with forking_hosts():
        before = play(file)
        server = psutil.Process(int(before.output[0]))
        assert server.ppid() == os.getpid()
        server.kill()
        wait_until(lambda: is_gone(server))
        assert [play(file).records for _ in range(2)] == [before.records] * 2


def test_a_match_leaves_no_process_behind(tmp_path):
    text = f"""
        import subprocess, sys
        sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
        child = subprocess.Popen(sleep, start_new_session=True)
        print(child.pid, file=open({str(tmp_path / "pids")!r}, "a", buffering=1))
    """
    before = set(psutil.Process().children())
    match(write_bot(tmp_path / "bot.py", text, PLACE, CALL), "honest", SHORT, games=2)
    assert set(psutil.Process().children()) <= before
    pids = list(map(int, (tmp_path / "pids").read_text().split()))
    assert len(pids) == 3  # one for the trial, and one for each leg
    left = [process for process in psutil.process_iter() if process.pid in pids]
    wait_until(lambda: all(map(is_gone, left)), seconds=30)


def test_a_host_follows_a_change_of_rules(tmp_path):
    place = "def place(view): return view.rules.stacks - 1"
    bot = load_bot(write_bot(tmp_path / "bot.py", place, CALL))
    for stacks in (4, 2, 4):
        engine = BatchEngine(replace(SHORT, stacks=stacks), 2, backend="numpy")
        engine.reset()
        assert bot.act(engine.view(), np.random.default_rng(0)).tolist() == [stacks - 1] * 2


def test_seeds_that_are_drawn_ahead_are_the_same_seeds():
    rng = np.random.default_rng(1)
    seeds = seeds_from(np.random.default_rng(1), drawn_ahead=3)
    assert [next(seeds) for _ in range(8)] == [draw_seed(rng) for _ in range(8)]
