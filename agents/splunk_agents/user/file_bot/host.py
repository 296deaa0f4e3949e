"""The program that a file bot runs in.

It reads pickled requests: first the source, then batches of views. It writes each action to a
shared *board* as soon as it is known, so that its parent can tell which game it hung or died in.
It replies in lines of JSON: a list for each fault, an object for each file that the bot uses, a
string for each warning that its user must see, and `null` when a request is done.
"""

import json
import mmap
import os
import pickle
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from splunk_agents.user.faults import fault_of
from splunk_agents.user.file_bot.places import Places
from splunk_agents.user.file_bot.programs import Batched, News, OneByOne
from splunk_agents.user.file_bot.source import Source
from splunk_agents.user.file_bot.tracker import tracking
from splunk_agents.user.seeding import seed_globals
from splunk_env.rules import Rules
from splunk_env.view import View

MODE = -1
"""The board has a byte for each game of a batch, and after those the `MODE` byte."""

PREPARING, WARMING_UP, PLAIN, BATCHED = range(4)
FAILED, UNANSWERED = 126, 127

_TRACEBACKS = 20  # they are slow to format, and the rest would say the same


class _Host:
    def __init__(self, board: mmap.mmap, replies: BinaryIO, requests: BinaryIO) -> None:
        self._board, self._replies, self._requests, self._faults = board, replies, requests, 0
        self._folder = ""  # left out of tracebacks, since reports are passed around

    def serve(self, source: Source, places: Places, rules: Rules, seed: int) -> None:
        self._folder = f"{Path(places.folder)}{os.sep}"
        self._board[MODE] = WARMING_UP
        source.warm_up(rules)
        self._board[MODE] = PREPARING
        with tracking(places, source.words, lambda key, how: self._reply({key: how})):
            seed_globals(seed)
            try:
                program = source.run(places, rules)
                for warning in program.warnings:
                    self._reply(warning)
            except BaseException as error:
                self._fail(0, error, "the file")
                return
            finally:
                self._reply(None)
            while True:
                view, news, first, seed = pickle.load(self._requests)
                seed_globals(seed)
                if isinstance(program, Batched):
                    self._play_all(program, view, news, seed)
                else:
                    self._play_each(program, view, news, first)
                self._reply(None)

    def _play_each(self, program: OneByOne, view: View, news: News | None, first: int) -> None:
        board, turns = self._board, islice(enumerate(program.turns(view, news)), first, None)
        board[MODE] = PLAIN
        for row, turn in turns:
            try:
                board[row] = program.decide(*turn)
            except BaseException as error:
                self._fail(row, error, program.running)
                board[row] = FAILED

    def _play_all(self, program: Batched, view: View, news: News | None, seed: int) -> None:
        self._board[MODE] = BATCHED
        try:
            actions = program.decide(view, np.random.default_rng(seed), news)
        except BaseException as error:
            self._fail(getattr(error, "row", 0), error, program.running)
        else:
            self._board[: len(actions)] = actions.astype(np.int8).tobytes()

    def _fail(self, row: int, error: BaseException, culprit: str) -> None:
        self._faults += 1
        fault = fault_of(error, culprit, traced=self._faults <= _TRACEBACKS)
        self._reply([row, fault.reason, fault.traceback.replace(self._folder, "")])

    def _reply(self, message: object) -> None:
        self._replies.write(json.dumps(message).encode() + b"\n")
        self._replies.flush()


def main(board_path: str) -> None:
    """Serve until the parent hangs up."""
    # The bot's `input` and `print` must not reach the pipes that the two processes talk over.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which flushes every line
    board = mmap.mmap(os.open(board_path, os.O_RDWR), 0)
    with suppress(OSError):  # so that a kill leaves nothing behind; Windows must wait
        Path(board_path).unlink()
    del sys.argv[1:]
    if hasattr(os, "register_at_fork"):  # or the parent would not see the pipe close if we die
        os.register_at_fork(after_in_child=lambda: os.dup2(0, replies.fileno()))
    try:
        _Host(board, replies, requests).serve(*pickle.load(requests))
    except EOFError:
        time.sleep(10)  # the guard ends us, once it has found any processes that the bot started
        os._exit(0)
