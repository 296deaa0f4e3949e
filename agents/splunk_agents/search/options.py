"""The options that both search bots take, `depth` and `nodes`."""

from typing import NamedTuple

from splunk_env.bots.names import bot_options
from splunk_env.support.errors import check_integer, located, whole_number

MAX_DEPTH = 13
"""The most turns that a search can look at.

A packed stock holds 16 cards. In d turns a player uses at most d + 1 of them. They use two in a
turn by placing and then laying a base, but then the opponent places next. They cannot use two again
until after a turn in which they use none, as in the sequence 2, 1, 1, 0, 2.

The formula of the bot `search` reads two cards more, which still fits. The network of `td` reads
eight more. So if the search takes more than eight cards from one stock, the last cards that the
network reads may lie beyond the 16, and are then read as worth 0.
"""

MAX_NODES = 10**9

MAX_DEFAULT_NODES = 10**6
"""The largest budget that a bot gets when only its depth is given."""


class Options(NamedTuple):
    """The options in a bot's name. One that is not given is `None`."""

    depth: int | None
    nodes: int | None


def parse_options(name: str) -> Options:
    """Read and check the options in a name such as `td:depth=3,nodes=5000`."""
    given = {key: whole_number(text) for key, text in bot_options(name, Options._fields).items()}
    with located(f'bot "{name}"'):
        check_options(depth=given.get("depth", 1), nodes=given.get("nodes", 1))
    return Options(given.get("depth"), given.get("nodes"))


def check_options(depth: int, nodes: int) -> None:
    """Raise `InputError` unless both options are integers within their ranges."""
    check_integer("depth", depth, 1, MAX_DEPTH)
    check_integer("nodes", nodes, 1, MAX_NODES)
