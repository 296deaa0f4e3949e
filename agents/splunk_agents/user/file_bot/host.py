"""The host: the program that runs a file bot, and answers the parent's requests.

It imports the bot's file once, and then decides batch after batch until the parent ends it. It
catches whatever the bot raises, even `SystemExit`, and reports that as a failure in one game.
"""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from itertools import islice
from pathlib import Path
from typing import IO, cast

import numpy as np

from splunk_agents.user.faults import fault_of
from splunk_agents.user.file_bot.lazy_loading import loading_as_setup_work
from splunk_agents.user.file_bot.packing import unpack_games, unpack_news, unpack_view
from splunk_agents.user.file_bot.programs import Batched, News, OneByOne, Program
from splunk_agents.user.file_bot.protocol import (
    DONE,
    STATED_ROWS,
    Board,
    DecideRequest,
    Failed,
    FileUsed,
    LoadRequest,
    Phase,
    Reply,
    Stated,
    StateRequest,
    Warned,
    receive_request,
    send_reply,
)
from splunk_agents.user.file_bot.tracker import tracking
from splunk_agents.user.file_bot.usage import Access
from splunk_agents.user.seeding import seed_globals
from splunk_env.bots.probabilities import checked_probabilities
from splunk_env.rules import Rules
from splunk_env.support.setup_work import observing_setup_work, setup_work
from splunk_env.view import GameView, View

_STDIN = 0
_STDOUT = 1
_STDERR = 2

_MAX_TRACEBACKS = 20  # Tracebacks are slow to format, and later ones would repeat the first.
_SECONDS_TO_WAIT_FOR_GUARD = 10


def main(board_path: str) -> None:
    """Serve the requests on standard input until the parent closes it."""
    requests, replies = _take_over_pipes()
    board = Board(os.open(board_path, os.O_RDWR))
    # With the file removed now, a kill leaves nothing behind. Windows refuses while it is open.
    with suppress(OSError):
        Path(board_path).unlink()
    del sys.argv[1:]  # A bot may parse its command line.

    try:
        with observing_setup_work(board.write_setting_up), loading_as_setup_work():
            _Host(board, requests, replies).serve()
    except EOFError:
        # The parent has died. The guard finds the bot's child processes through this process, so
        # it must stay alive until the guard kills it.
        time.sleep(_SECONDS_TO_WAIT_FOR_GUARD)
        os._exit(0)


def _take_over_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes for requests and replies out of the way of the bot's `input` and `print`.

    Afterwards, standard input is empty, and standard output goes to standard error.
    """
    requests = os.fdopen(os.dup(_STDIN), "rb")
    replies = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    sys.stdout = sys.stderr  # It flushes every line, so a crash loses no output.

    # The parent learns that the host has died when the reply pipe closes. A process that the bot
    # forks must therefore not keep that pipe open.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: os.dup2(_STDIN, replies.fileno()))
    return requests, replies


class _Host:
    def __init__(self, board: Board, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._board = board
        self._requests = requests
        self._replies = replies
        self._failures = 0
        self._bot_folder = ""

    def serve(self) -> None:
        """Answer one `LoadRequest`, and then any number of other requests."""
        request = cast(LoadRequest, receive_request(self._requests))
        self._bot_folder = f"{Path(request.places.folder)}{os.sep}"

        with setup_work():
            request.source.warm_up(request.rules)

        with tracking(request.places, request.source.words, self._report_file):
            program = self._load(request)
            self._reply(DONE)
            if program is not None:
                self._answer_requests(program, request.rules)

    def _load(self, request: LoadRequest) -> Program | None:
        """Import the bot's file. If that fails, report why and return `None`."""
        seed_globals(request.seed)
        try:
            program = request.source.run(request.places, request.rules)
        except BaseException as error:
            self._report_failure(0, error, "the file")
            return None
        for warning in program.warnings:
            self._reply(Warned(warning))
        return program

    def _answer_requests(self, program: Program, true_rules: Rules) -> None:
        bots_rules = copy(true_rules)
        while True:
            request = receive_request(self._requests)
            if isinstance(request, DecideRequest):
                true_rules = request.new_rules or true_rules
                # They differ if the rules are new, or if the bot has changed its copy.
                if vars(bots_rules) != vars(true_rules):
                    bots_rules = copy(true_rules)
                self._decide(program, request, bots_rules)
            else:
                self._state_probabilities(program, cast(StateRequest, request))
            self._reply(DONE)

    def _decide(self, program: Program, request: DecideRequest, rules: Rules) -> None:
        news = None if request.news is None else unpack_news(request.news)
        seed_globals(request.seed)
        if isinstance(program, Batched):
            self._decide_batch(program, unpack_view(request.view, rules), news, request.seed)
        else:
            self._decide_each(program, unpack_games(request.view, rules), news, request.first_row)

    def _decide_each(
        self, program: OneByOne, games: Iterable[GameView], news: News | None, first_row: int
    ) -> None:
        board = self._board
        turns = program.turns(games, news)
        board.phase = Phase.DECIDING_ONE
        for row, turn in islice(enumerate(turns), first_row, None):
            try:
                board.write_action(row, program.decide(*turn))
            except BaseException as error:
                self._report_failure(row, error, program.running)
                board.write_failure(row)

    def _decide_batch(self, program: Batched, view: View, news: News | None, seed: int) -> None:
        self._board.phase = Phase.DECIDING_BATCH
        rng = np.random.default_rng(seed)
        try:
            actions = program.decide(view, rng, news)
        except BaseException as error:
            row = getattr(error, "row", 0)  # Only a `BadAnswer` knows which game is at fault.
            self._report_failure(row, error, program.running)
        else:
            self._board.write_batch(actions)

    def _state_probabilities(self, program: Program, request: StateRequest) -> None:
        """Send what the file's `action_probabilities` returns, or nothing if it has none."""
        if program.action_probabilities is None:
            return
        self._board.phase = Phase.DECIDING_BATCH
        try:
            answer = program.action_probabilities(View.of([request.view]))
            rows = checked_probabilities(answer, request.view).tolist()
        except BaseException as error:
            self._report_failure(0, error, "action_probabilities()")
            return
        for start in range(0, len(rows), STATED_ROWS):
            self._reply(Stated(rows[start : start + STATED_ROWS]))

    def _report_failure(self, row: int, error: BaseException, culprit: str) -> None:
        self._failures += 1
        fault = fault_of(error, culprit, traced=self._failures <= _MAX_TRACEBACKS)
        # Reports are passed around, so they should not show where the organizer keeps the bots.
        traceback = fault.traceback.replace(self._bot_folder, "")
        self._reply(Failed(row, fault.reason, traceback))

    def _report_file(self, key: str, access: Access) -> None:
        self._reply(FileUsed(key, access.value))

    def _reply(self, reply: Reply) -> None:
        send_reply(self._replies, reply)
