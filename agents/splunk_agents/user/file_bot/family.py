"""Keeps track of the processes that a host has started."""

from contextlib import suppress

import psutil

from splunk_agents.user.file_bot.guard import kill_group


class Family:
    """A host and its descendants.

    Attributes:
        members: The host, and the descendants that it had at the last `refresh`.
    """

    def __init__(self, host_pid: int) -> None:
        """Begin with a host that has not yet run any of a bot's code."""
        self._host = psutil.Process(host_pid)
        self._known_pids = set(psutil.pids())
        self.members = [self._host]

    def refresh(self) -> None:
        """Bring `members` up to date."""
        pids = set(psutil.pids())
        member_pids = {member.pid for member in self.members}
        has_grown = any(_parent_of(pid) in member_pids for pid in pids - self._known_pids)
        has_shrunk = not member_pids <= pids
        # Listing descendants reads about every process on the machine, and most bots have none.
        if has_grown or has_shrunk:
            with suppress(psutil.Error):
                self.members = [self._host, *self._host.children(recursive=True)]
        self._known_pids = pids

    def kill(self) -> None:
        """Kill the host and every process that it has started."""
        # If the host died by itself, its descendants can only be found in the earlier list.
        earlier_members = self.members
        self.refresh()
        kill_group(self._host.pid, [*self.members, *earlier_members])


def _parent_of(pid: int) -> int | None:
    try:
        return psutil.Process(pid).ppid()
    except psutil.Error:
        return None
