"""Marks work that is done once and then kept, such as compiling code or solving a rule set.

Such work is done lazily, so it can fall in the middle of a bot's first decision. It says nothing
about the bot's speed, and whether it happens depends on what is in a cache. So whatever enforces a
time limit stops its clock while any work that is marked here is under way.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Observer = Callable[[bool], None]
"""Is told whether any setup work is under way, whenever a piece of it begins or ends."""

_lock = threading.RLock()
_pieces_under_way = 0
_observers: list[Observer] = []


@contextmanager
def setup_work() -> Iterator[None]:
    """Mark a `with` block, or a function as its decorator, as setup work. Blocks may be nested."""
    begin_setup_work()
    try:
        yield
    finally:
        end_setup_work()


def begin_setup_work() -> None:
    """Begin a piece of setup work, where a `with` block is not possible."""
    _add_pieces(1)


def end_setup_work() -> None:
    """End a piece that `begin_setup_work` began."""
    _add_pieces(-1)


def is_setting_up() -> bool:
    """Whether any thread of this process is doing setup work."""
    return _pieces_under_way > 0


@contextmanager
def observing_setup_work(observer: Observer) -> Iterator[None]:
    """Keep `observer` informed during a `with` block."""
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.remove(observer)


def _add_pieces(change: int) -> None:
    global _pieces_under_way
    with _lock:
        _pieces_under_way += change
        for observer in _observers:
            observer(is_setting_up())
