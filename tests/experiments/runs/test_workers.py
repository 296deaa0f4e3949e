"""However the work is shared out or interrupted, the results are the same."""

import os
import pickle
import pickletools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

from splunk_agents import bot_from_functions
from splunk_agents.networks.tensors import load_tensors
from splunk_env import InputError
from splunk_experiments import match, read_tournament, tournament, train, train_seeds
from splunk_experiments.runs.workers import Workers, _packed, _run_packed
from support import CALL, assert_same_tables, wait_until, write_bot

GAMES = 40
TRAINING = {"steps": 128, "num_envs": 2, "checkpoint_every": 64, "eval_games": 2, "progress": False}


@pytest.fixture(scope="module")
def bots(tmp_path_factory):
    """One uses chance, seeded by its path. Whatever that is, it fails in about a fifth of games."""
    place = "import random\ndef place(view): return random.randrange(4) // (random.random() > 0.01)"
    file = write_bot(tmp_path_factory.mktemp("bots") / "bot.py", place, CALL)
    return [str(file), "random", "honest", "threshold:at=19"]


@pytest.fixture(scope="module")
def alone(bots):
    result = tournament(bots, games=GAMES)
    assert len(result.forfeits) == 1
    return result


@pytest.fixture(scope="module")
def cluster():
    options = {"processes": True, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def some_jobs_are_done(out):
    return len(list(out.glob("jobs/*.safetensors"))) >= 2


def test_two_workers_of_which_one_is_killed(bots, alone, tmp_path):
    with ThreadPoolExecutor() as thread:
        running = thread.submit(tournament, bots, games=GAMES, out=tmp_path, workers=2)
        wait_until(lambda: some_jobs_are_done(tmp_path))
        next(p for p in psutil.Process().children() if "LokyProcess" in str(p.cmdline())).kill()
        assert len(list(tmp_path.glob("jobs/*.safetensors"))) < 12
        assert_same_tables(running.result(), alone)


def test_a_killed_run_resumes(bots, alone, tmp_path):
    command = ["-m", "splunk_experiments", "tournament", *bots, "--games", str(GAMES), "--out"]
    with subprocess.Popen([sys.executable, *command, tmp_path], stderr=subprocess.DEVNULL) as run:
        wait_until(lambda: some_jobs_are_done(tmp_path))
        run.kill()
    with pytest.raises(InputError, match="missing; --resume"):
        read_tournament(tmp_path)
    assert_same_tables(tournament(out=tmp_path, resume=True), alone)


def test_a_cluster_that_loses_a_worker_and_cannot_see_the_files(bots, alone, tmp_path, cluster):
    file = os.fspath(bots[0])
    with ThreadPoolExecutor() as thread:
        options = {"out": tmp_path, "scheduler": cluster.scheduler_address}
        running = thread.submit(tournament, bots, games=GAMES, **options)
        wait_until((tmp_path / "tournament.json").exists)
        os.rename(file, f"{file}.away")  # noqa: PTH104
        try:
            wait_until(lambda: some_jobs_are_done(tmp_path))
            psutil.Process(cluster.workers[0].pid).kill()
            assert len(list(tmp_path.glob("jobs/*.safetensors"))) < 12
            assert_same_tables(running.result(), alone)
        finally:
            os.rename(f"{file}.away", file)  # noqa: PTH104


def test_a_sequential_match_is_the_same_on_a_cluster(cluster, tmp_path):
    mine = bot_from_functions(lambda view: 0, lambda view: view.totals[0] > 19)
    here = match(mine, "random", sprt=True, records=tmp_path / "here")
    there = match(
        mine, "random", sprt=True, records=tmp_path / "there", scheduler=cluster.scheduler_address
    )
    assert here == there
    assert (tmp_path / "here").read_text() == (tmp_path / "there").read_text()
    with pytest.raises(InputError, match="is a `return` missing"):
        match(
            bot_from_functions(print, print), "random", games=2, scheduler=cluster.scheduler_address
        )


def test_seeds_train_on_a_cluster_as_they_do_alone(cluster, tmp_path):
    result = train_seeds(tmp_path / "all", [1, 2], scheduler=cluster.scheduler_address, **TRAINING)
    train(tmp_path / "one", seed=2, **TRAINING)
    agents = [
        tmp_path / run / "checkpoints/128.safetensors"
        for run in ("one", "all/seed-2", "all/seed-1")
    ]
    checksums = [load_tensors(file, 1, "")[0]["0.weight"].tobytes() for file in agents]
    assert checksums[0] == checksums[1] != checksums[2]
    assert result.scores["random"] == sum(run.scores["random"] for run in result.runs) / 2
    assert all(low < high for low, high in result.intervals.values())

    more = train_seeds(tmp_path / "all", [1, 2, 3], steps=192, resume=True, progress=False)
    assert [run.steps for run in more.runs] == [192] * 3
    assert pd.read_csv(tmp_path / "all/log.csv")["steps"].tolist() == [0, 64, 128, 192]
    assert (tmp_path / "all/curve.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--seeds 1 1", "different seeds"),
        ("--seeds 1 2.5", "whole number"),
        ("--seeds 1 2 --seed 3", "not both"),
        ("--workers 2", "add --seeds"),
        ("--seeds 1 2 --workers 2 --scheduler x", "not both"),
    ],
)
def test_bad_seeds_are_refused(splunk, tmp_path, arguments, message):
    assert message in splunk("train", "--out", tmp_path / "run", *arguments.split()).error
    assert not list(tmp_path.iterdir())


def test_a_job_that_kills_every_worker_ends_the_run():
    with Workers(2) as pool, pytest.raises(InputError, match="keep dying"):
        list(pool.run(os._exit, [1]))


def test_what_cannot_travel_is_named():
    with Workers(2) as pool, pytest.raises(InputError, match="cannot be sent"):
        list(pool.run(str, [threading.Lock()]))


def test_a_path_travels_there_and_back_without_naming_its_platform():
    job = _packed(sorted, [Path("runs/b"), Path("runs/a")])
    result = _run_packed(job)
    assert pickle.loads(result) == [Path("runs/a"), Path("runs/b")]
    words = {word for packed in (job, result) for _, word, _ in pickletools.genops(packed)}
    assert "Path" in words
    assert not words & {"PosixPath", "WindowsPath"}
