"""Chooses the fingerprint that a bot's games are stored under.

A resumed tournament reuses a bot's games only while this fingerprint stays the same. Normally it
is simply the bot's own `fingerprint`.

Tournaments of format 1 are the exception. Their games are stored under an older, weaker kind of
fingerprint, which the tournament computed itself. To keep those games, the first resume records
which of the bot's own fingerprints the old one corresponds to. The old one then stays in use until
the bot's own fingerprint changes.
"""

import hashlib
import uuid

from splunk_agents.networks.policy import Agent
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.protocol import Bot, fingerprint_of

Vouched = dict[str, str]
"""Maps `"NAME FORMAT_1_FINGERPRINT"` to the bot's own fingerprint when it was first resumed."""

NO_FINGERPRINT = "none-"
"""The start of the random fingerprint that is given to a bot without one of its own."""


def filed_as(name: str, bot: Bot, vouched: Vouched | None, *, is_object: bool) -> str:
    """The fingerprint to store and look up the games of `bot` under.

    Args:
        name: The bot's name in the tournament.
        bot: The bot. If it has no fingerprint, it gets a random one, which matches no stored game.
        vouched: `None`, unless the tournament was begun in format 1. It is updated in place.
        is_object: Whether the bot was entered as a Python object and not by name.
    """
    own_fingerprint = fingerprint_of(bot)
    if own_fingerprint is None:
        return NO_FINGERPRINT + uuid.uuid4().hex
    if vouched is None:
        return own_fingerprint

    old_fingerprint = _format_1_fingerprint(bot, is_object)
    if old_fingerprint is None:
        return own_fingerprint
    when_first_resumed = vouched.setdefault(f"{name} {old_fingerprint}", own_fingerprint)
    return old_fingerprint if own_fingerprint == when_first_resumed else own_fingerprint


def _format_1_fingerprint(bot: Bot, is_object: bool) -> str | None:
    """The fingerprint that format 1 gave `bot`, or `None` if it cannot be trusted.

    Format 1 covered neither a file bot's helper modules and data, nor the code of an object.
    """
    if isinstance(bot, Agent):
        content = b"".join(array.tobytes() for _, array in sorted(bot.weights.items()))
    elif isinstance(bot, FileBot):
        if bot.source.names_files:
            return None
        limits = bot.limits
        text = f"{limits.move_time} {limits.memory} {limits.start_time} {bot.source.text}"
        content = text.encode()
    elif is_object:
        return None
    else:
        content = b""  # A built-in bot's name says everything about it.
    return hashlib.sha256(content).hexdigest()[:32]
