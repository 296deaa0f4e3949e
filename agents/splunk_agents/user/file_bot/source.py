"""A bot's file: reading it, and running it to get its functions."""

import ast
import linecache
import sys
import tokenize
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from splunk_agents.user.faults import BadAnswer, bad_answer
from splunk_agents.user.functions import Function
from splunk_env.bots.protocol import Actions
from splunk_env.game import why_illegal
from splunk_env.support.arrays import integer_array
from splunk_env.support.errors import InputError
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, open_text
from splunk_env.view import PLACING, View, check_view

Act = Callable[[View, np.random.Generator], Any]

_LONGEST = 50 * 10**6


@dataclass(frozen=True)
class Source:
    """The text of a bot's file, which travels to workers in the file's place.

    `unreadable` says why there is no text, if so. Running the file then fails for that reason.
    """

    path: str
    text: str
    view: str
    unreadable: str = ""

    def run(self) -> Act | tuple[Function, Function]:
        """Import the file in this process. Gives its `act`, or else its `place` and `call`."""
        if self.unreadable:
            raise BadAnswer(f"cannot be used: {self.unreadable}")
        module = sys.modules["splunk_bot"] = ModuleType("splunk_bot")
        module.__file__ = self.path
        linecache.cache[self.path] = len(self.text), None, self.text.splitlines(True), self.path
        # Last on the path, so that a classmate's `random.py` cannot replace a library.
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)
        exec(compile(self.text, self.path, "exec", dont_inherit=True), vars(module))

        if isinstance(asked := vars(module).get("view"), str) and asked.lower() != self.view:
            raise BadAnswer(f'sets view = "{asked[:20]}"; write view = "recall" as a plain line')
        act, place, call = (vars(module).get(name) for name in ("act", "place", "call"))
        if callable(act):
            return act  # type: ignore[no-any-return]
        if callable(place) and callable(call):
            return place, call
        missing = "call" if callable(place) else "place"
        raise BadAnswer(f"has no {missing}(); define place(view) and call(view), or act(view, rng)")


def read_source(path: Path) -> Source:
    """Read a bot's file, without running any of it."""
    with open_text(path) as file:
        text = file.read(_LONGEST + 1)
    if len(text) > _LONGEST:
        raise InputError(f"{path}: over 50 MB, too large for a bot; is it the right file?")
    if BAD_BYTE in text:
        text = _in_declared_encoding(path, text)
    return Source(str(path.absolute()), text, _declared_view(text))


def checked_actions(act: Act, view: View, rng: np.random.Generator) -> Actions:
    """What a batched `act` plays. Raises `BadAnswer` for anything but a move in every game."""
    pending, rules = view.pending.copy(), view.rules
    answer = act(view, rng)
    try:
        actions = integer_array("actions", answer, len(pending))
    except InputError:
        raise bad_answer(answer, "an integer array with one action for each game") from None
    if len(wrong := illegal_rows(actions, pending, rules.stacks)):
        why = why_illegal(int(actions[wrong[0]]), int(pending[wrong[0]]), rules)
        raise BadAnswer(f"chose badly: {why}", int(wrong[0]))
    return actions


def illegal_rows(actions: Actions, pending: Actions, stacks: int) -> Actions:
    """The games that cannot play their action."""
    wrong = (actions < 0) | (actions > stacks + 1) | ((actions < stacks) != (pending == PLACING))
    return np.flatnonzero(wrong)


def _in_declared_encoding(path: Path, text: str) -> str:
    """The text of a file that is not Unicode. Without a `coding` line, only comments may differ."""
    with suppress(SyntaxError, ValueError, LookupError), tokenize.open(path) as file:
        return file.read(_LONGEST)
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(StringIO(text).readline):
            if BAD_BYTE in token.string and token.type != tokenize.COMMENT:
                line = token.start[0] + token.string.partition(BAD_BYTE)[0].count("\n")
                raise InputError(f"{path}, line {line}: {NOT_UNICODE}")
    return text


def _declared_view(text: str) -> str:
    """The view in a top-level `view = "…"`. A broken file is found out when it is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            lines = ast.parse(text).body
        for line in reversed(lines):
            match line:
                case ast.Assign([ast.Name("view")], ast.Constant(str(view))) | ast.AnnAssign(
                    ast.Name("view"), _, ast.Constant(str(view))
                ):
                    return check_view(view.lower())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    return "table"
