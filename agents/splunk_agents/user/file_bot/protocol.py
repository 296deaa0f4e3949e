"""Everything that passes between the parent and the host: requests, replies and the board.

Requests are pickled, because they hold rules and the bot's source. Replies are lines of JSON,
because a broken bot can write anything to the pipe, and the parent must not unpickle that. The host
ends its replies to each request with `Done`.

Actions do not go through the pipe. The host writes them to the `Board`, where they survive if the
host dies in the middle of a batch.
"""

import json
import mmap
import pickle
from enum import IntEnum
from typing import IO, NamedTuple

import numpy as np

from splunk_agents.user.file_bot.packing import PackedArrays, PackedView
from splunk_agents.user.file_bot.places import Places
from splunk_agents.user.file_bot.source import Source
from splunk_env.bots.protocol import Actions
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes
from splunk_env.view import View


class LoadRequest(NamedTuple):
    """The first request to a host: import the bot's file.

    Attributes:
        source: The file.
        places: Where the bot's other files are on this machine.
        rules: The rules of the games to come.
        seed: The seed of the global generators while the file is imported.
    """

    source: Source
    places: Places
    rules: Rules
    seed: int


class DecideRequest(NamedTuple):
    """The usual request: choose an action in each game of a batch.

    Attributes:
        view: The games. A game's index in the view is called its row.
        news: What has happened since the bot's last decisions, if the bot keeps notes.
        first_row: The row to start from. It is 0 unless an earlier host died in this batch.
        seed: The seed of the bot's generators for this batch.
        new_rules: The rules of the games, or `None` if they are those of the last request.
    """

    view: PackedView
    news: PackedArrays | None
    first_row: int
    seed: int
    new_rules: Rules | None


class StateRequest(NamedTuple):
    """State the probability of each action in each game of `view`, if the file can."""

    view: View


Request = LoadRequest | DecideRequest | StateRequest

_REQUEST_TYPES: dict[str, type[Request]] = {
    request_type.__name__: request_type
    for request_type in (LoadRequest, DecideRequest, StateRequest)
}


class Failed(NamedTuple):
    """The bot raised an exception or returned an illegal move. A failed import has row 0."""

    row: int
    reason: str
    traceback: str


class FileUsed(NamedTuple):
    """The bot is about to use a file. `access` is the value of a `usage.Access`."""

    key: str
    access: str


class Warned(NamedTuple):
    """A warning for the user, such as why a saved model may not play as it was trained."""

    text: str


class Stated(NamedTuple):
    """The action probabilities of the next few games of a `StateRequest`, at most `STATED_ROWS`."""

    rows: list[list[float]]


class Done(NamedTuple):
    """The host has finished the request."""


Reply = Failed | FileUsed | Warned | Stated | Done

_REPLY_TYPES: dict[str, type[Reply]] = {
    reply_type.__name__: reply_type for reply_type in (Failed, FileUsed, Warned, Stated, Done)
}
_MAX_REPLY_BYTES = 10**5

STATED_ROWS = 256
"""So many rows of probabilities always fit in one reply."""

DONE = Done()
_DONE_LINE = b'["Done"]\n'  # Most replies are this one, so it is not encoded or parsed each time.


def send_request(pipe: IO[bytes], request: Request) -> None:
    """Write a request as its type's name and its fields, since a class is slow to pickle."""
    pipe.write(pickle.dumps((type(request).__name__, *request), pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def receive_request(pipe: IO[bytes]) -> Request:
    """Wait for the next request. Raises `EOFError` if the pipe has been closed."""
    type_name, *fields = pickle.load(pipe)
    return _REQUEST_TYPES[type_name](*fields)


def send_reply(pipe: IO[bytes], reply: Reply) -> None:
    """Write a reply as one line, such as `["Warned", "some text"]`."""
    if reply is DONE:
        pipe.write(_DONE_LINE)
    else:
        pipe.write(json.dumps([type(reply).__name__, *reply]).encode() + b"\n")
    pipe.flush()


def receive_reply(pipe: IO[bytes]) -> Reply:
    """Wait for the next reply. Raises `ValueError` if the pipe is closed or holds nonsense."""
    line = pipe.readline(_MAX_REPLY_BYTES)
    if line == _DONE_LINE:
        return DONE
    try:
        type_name, *fields = json.loads(line.decode())
        return _REPLY_TYPES[type_name](*fields)
    except (KeyError, TypeError) as error:
        raise ValueError("the host wrote something that is not a reply") from error


class Phase(IntEnum):
    """What the host is doing. This decides which time limit applies."""

    STARTING = 0  # It is starting Python, importing the bot's file or reading a request.
    DECIDING_ONE = 1
    DECIDING_BATCH = 2


# An action is a small number, so these two values are free to mark rows that have none.
_FAILED = 126
_UNANSWERED = bytes([127])

_PHASE_INDEX = -1
_SETTING_UP_INDEX = -2
_STATUS_BYTES = 2


class Board:
    """Shared memory, with a byte for each row's action and two bytes for the host's status.

    The parent marks the rows as unanswered before each request, and the host fills them in order.
    So the first unanswered row is always the game that the bot is thinking about.
    """

    def __init__(self, file_descriptor: int) -> None:
        """Map a file that holds `Board.blank(...)`."""
        self._memory = mmap.mmap(file_descriptor, 0)

    @staticmethod
    def blank(max_games: int) -> bytes:
        """The contents of a new board for batches of up to `max_games`."""
        return bytes(max_games + _STATUS_BYTES)

    @property
    def phase(self) -> int:
        """The host's current `Phase`."""
        return self._memory[_PHASE_INDEX]

    @phase.setter
    def phase(self, phase: int) -> None:
        self._memory[_PHASE_INDEX] = phase

    @property
    def is_setting_up(self) -> bool:
        """Whether the host is doing `setup_work`, for which the bot is not charged."""
        return bool(self._memory[_SETTING_UP_INDEX])

    def write_setting_up(self, is_setting_up: bool) -> None:
        self._memory[_SETTING_UP_INDEX] = is_setting_up

    def clear(self, rows: range) -> None:
        """Prepare for a request about `rows`."""
        self._memory[rows.start : rows.stop] = _UNANSWERED * len(rows)
        self.phase = Phase.STARTING
        self.write_setting_up(False)

    def write_action(self, row: int, action: int) -> None:
        self._memory[row] = action

    def write_failure(self, row: int) -> None:
        self._memory[row] = _FAILED

    def write_batch(self, actions: Actions) -> None:
        self._memory[: len(actions)] = actions.astype(np.int8).tobytes()

    def read_actions(self, rows: range) -> Bytes:
        """The actions in `rows`, `[len(rows)]`. A failed or unanswered row has an illegal one."""
        return np.frombuffer(self._memory[rows.start : rows.stop], np.int8)

    def current_row(self, rows: range) -> int:
        """The first unanswered row among `rows`, or the last row if all are answered."""
        row = self._memory.find(_UNANSWERED, rows.start, rows.stop)
        return row if row >= 0 else max(rows.stop - 1, 0)

    def close(self) -> None:
        self._memory.close()
