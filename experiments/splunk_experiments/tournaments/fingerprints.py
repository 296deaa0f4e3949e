"""What a bot's stored games are filed under, so that they are used only while it is unchanged."""

import hashlib
import uuid

from splunk_agents.networks.policy import Agent
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.protocol import Bot, fingerprint_of

Vouched = dict[str, str]
"""For a name and a fingerprint of format 1, the fingerprint that its bot first stated."""


def filed_as(name: str, bot: Bot, vouched: Vouched | None, *, is_object: bool) -> str:
    """The bot's own fingerprint, or one that matches nothing if it states none.

    A folder that was begun in format 1 has `vouched`, which this adds to. There a bot keeps its
    old fingerprint, and so its games, until the one that it states changes.
    """
    if (stated := fingerprint_of(bot)) is None:
        return uuid.uuid4().hex
    if vouched is None or (old := _in_format_1(bot, is_object)) is None:
        return stated
    return old if vouched.setdefault(f"{name} {old}", stated) == stated else stated


def _in_format_1(bot: Bot, is_object: bool) -> str | None:
    """`None` where that format did not cover all that decides the moves, such as a file's data."""
    if isinstance(bot, Agent):
        content = b"".join(array.tobytes() for _, array in sorted(bot.weights.items()))
    elif isinstance(bot, FileBot):
        if bot.source.names_files:
            return None
        limits, text = bot.limits, bot.source.text
        content = f"{limits.move_time} {limits.memory} {limits.start_time} {text}".encode()
    elif is_object:
        return None
    else:
        content = b""
    return hashlib.sha256(content).hexdigest()[:32]
