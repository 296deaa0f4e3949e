"""The parent's side of the conversation with one host."""

import os
import threading
from typing import NamedTuple

from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.launch import HostHandle
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.protocol import (
    Done,
    Failed,
    FileUsed,
    Phase,
    Request,
    Stated,
    Warned,
    receive_reply,
    send_request,
)
from splunk_agents.user.file_bot.usage import Access, Usage
from splunk_agents.user.file_bot.watchdog import Stop, Watchdog, describe_exit
from splunk_env.support.arrays import Bytes

LONGEST_OUTPUT = 32_000
"""How many bytes of what a bot prints are kept from one job."""


class Outcome(NamedTuple):
    """What went wrong during a request, if anything did.

    Attributes:
        faults: The failures that the host reported and survived, by row.
        stop: Why the host ended, or `None` if it is still running.
    """

    faults: dict[int, Fault]
    stop: Stop | None


class BotProcess:
    """A running host with its watchdog. It must be closed.

    The host runs none of the bot's code before the first request.

    Attributes:
        places: Where the bot's files are on this machine.
        warnings: The warnings that the host has sent.
        stated: The rows of action probabilities that the host sent during the last request.
    """

    def __init__(self, host: HostHandle, limits: Limits, output: bytearray, usage: Usage) -> None:
        """Take charge of a newly started host.

        Args:
            host: The host.
            limits: The limits to hold it to.
            output: What the bot prints is appended to this.
            usage: The files that the bot uses are added to this.
        """
        self._host = host
        self._watchdog = Watchdog(self._host, limits)
        self._output = output
        self._usage = usage
        self.places = self._host.places
        self.warnings: list[str] = []
        self.stated: list[list[float]] = []
        self._output_reader = threading.Thread(target=self._collect_output, daemon=True)
        self._output_reader.start()

    @property
    def batched(self) -> bool:
        """Whether the last request went to a batched `act`."""
        return self._host.board.phase == Phase.DECIDING_BATCH

    def request(self, request: Request, rows: range) -> Outcome:
        """Send a request about `rows` of a batch, and wait until the host finishes or ends."""
        self.stated = []
        if earlier_stop := self._watchdog.begin_request(rows):
            # The host ended between requests, so the first game of this one is forfeited.
            return Outcome({}, Stop(rows.start, earlier_stop.reason))

        faults: dict[int, Fault] = {}
        try:
            send_request(self._host.requests, request)
            self._read_replies(rows, faults)
        except (OSError, ValueError, TypeError):  # The pipe closed, or held nonsense.
            self._watchdog.kill(describe_exit(self._host.exit_status(wait=1)))
        self._watchdog.end_request()
        return Outcome(faults, self._watchdog.stop)

    def actions(self, rows: range) -> Bytes:
        """The actions that the host chose for `rows` in the last request, `[len(rows)]`."""
        return self._host.board.read_actions(rows)

    def close(self) -> None:
        """End the host, and every process that it has started."""
        self._watchdog.close()
        self._host.close()
        self._output_reader.join(timeout=1)

    def _read_replies(self, rows: range, faults: dict[int, Fault]) -> None:
        """Handle replies up to `Done`, adding any failures to `faults`."""
        while True:
            match receive_reply(self._host.replies):
                case Done():
                    return
                case FileUsed(key, access):
                    self._usage.add(self.places, key, Access(access))
                case Warned(text):
                    self.warnings.append(_printable(text))
                case Stated(probabilities):
                    self.stated += probabilities
                case Failed(row, reason, traceback):
                    blamed_row = row if row in rows else rows.start
                    faults[blamed_row] = Fault(_printable(reason), _printable(traceback))

    def _collect_output(self) -> None:
        """Keep the start of what the bot prints. The rest is read too, or the bot would block."""
        with self._host.printed as pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                room = LONGEST_OUTPUT - len(self._output)
                self._output += chunk[:room]


def _printable(text: object) -> str:
    """A bot's text, with any character that could upset a terminal or a file replaced."""
    return "".join(
        character if character.isprintable() or character == "\n" else "\N{REPLACEMENT CHARACTER}"
        for character in str(text)
    )
