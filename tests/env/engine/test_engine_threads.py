"""The Numba back end's threads change no result, however they are scheduled."""

import multiprocessing
import threading
from queue import SimpleQueue

import numba
import numpy as np
import pytest

from splunk_env import BatchEngine, InputError, Rules
from splunk_env.engine.numba_backend import stepping
from splunk_env.engine.numba_backend.threads import run_on_threads
from splunk_env.support.compiling import Direct
from support import random_actions


def play(threads, after_each_step=lambda: None):
    engine = BatchEngine(Rules(max_turns=5), 13_001, seed=2, threads=threads, copy=False)
    step, rng, seen = engine.reset(), np.random.default_rng(0), []
    for _ in range(14):
        step = engine.step(random_actions(step.action_mask, rng))
        seen.append([array.tobytes() for array in vars(step).values()])
        after_each_step()
    return seen


@pytest.mark.parametrize("threads", [2, 3, 16])
def test_any_number_of_threads_plays_the_same(threads):
    assert play(threads) == play(1)


def test_helpers_that_wake_after_the_step_are_not_waited_for_and_change_nothing(monkeypatch):
    jobs = SimpleQueue()
    monkeypatch.setattr(
        "splunk_env.engine.numba_backend.threads._helper_queue", lambda process, share: jobs
    )
    assert play(2, lambda: jobs.get_nowait()()) == play(1)


def test_no_more_threads_start_than_a_batch_can_use():
    before = threading.active_count()
    play(1024)
    assert threading.active_count() <= before + 2


def test_an_interrupt_waits_until_no_helper_is_writing():
    answers = [False, KeyboardInterrupt, False, True]

    def play_share(share):
        answer = share == 0 and answers.pop(0)
        if answer is KeyboardInterrupt:
            raise answer
        return answer

    with pytest.raises(KeyboardInterrupt):
        run_on_threads(play_share, 2)
    assert not answers


def play_and_count_helpers():
    return play(2), sum(thread.name == "splunk-engine" for thread in threading.enumerate())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_starts_its_own_helper():
    expected = play(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(play_and_count_helpers).get(120) == (expected, 1)


def test_numba_switched_off_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(InputError, match="NUMBA_DISABLE_JIT"):
        Direct(stepping.start)(None)
