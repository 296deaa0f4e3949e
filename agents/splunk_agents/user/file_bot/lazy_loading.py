"""Keeps the time that Numba and this project take to load from being charged to a bot.

A bot may use the engine, or wrap a built-in bot such as `td`. Their compiled code is loaded on
first use, which is in the middle of the bot's first decision. That takes about a second from
Numba's cache, and much longer without it. This module marks two things as `setup_work`:

- importing Numba or any module of this project;
- whatever Numba does while it holds its compiler lock, which covers both compiling a function and
  loading it from the cache. That includes the bot's own compiled functions.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from splunk_agents.user.libraries import OUR_PACKAGES
from splunk_env.support.setup_work import begin_setup_work, end_setup_work, setup_work

_PACKAGES = (*OUR_PACKAGES, "numba")


@contextmanager
def loading_as_setup_work() -> Iterator[None]:
    """During a `with` block, mark those imports and Numba's compiling as setup work."""
    with ExitStack() as cleanup:

        def listen_to_numba() -> None:
            cleanup.enter_context(_compiling_as_setup_work())

        # Importing Numba here would slow down every bot, and most never use it.
        if "numba" in sys.modules:
            listen_to_numba()
        finder = _Finder(after_numba=listen_to_numba)
        sys.meta_path.insert(0, finder)
        cleanup.callback(sys.meta_path.remove, finder)
        yield


@contextmanager
def _compiling_as_setup_work() -> Iterator[None]:
    from numba.core import event

    class CompilerListener(event.Listener):  # type: ignore[misc]
        def on_start(self, _event: object) -> None:
            begin_setup_work()

        def on_end(self, _event: object) -> None:
            end_setup_work()

    with event.install_listener("numba:compiler_lock", CompilerListener()):
        yield


class _Finder:
    """Finds the modules of `_PACKAGES` where Python would, but gives them a `_Loader`."""

    def __init__(self, after_numba: Callable[[], None]) -> None:
        self._after_numba = after_numba

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in _PACKAGES:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = _Loader(name, spec.loader.path, self._after_numba)
        return spec


class _Loader(SourceFileLoader):
    """Runs a module, with all that it imports in turn, as setup work."""

    def __init__(self, name: str, path: str, after_numba: Callable[[], None]) -> None:
        super().__init__(name, path)
        self._after_numba = after_numba

    def exec_module(self, module: ModuleType) -> None:
        with setup_work():
            super().exec_module(module)
        if self.name == "numba":
            self._after_numba()
