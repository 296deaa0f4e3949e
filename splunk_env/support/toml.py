"""Reading TOML settings, with errors that name the line and the fix."""

import bisect
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from splunk_env.support.errors import InputError, shortened, shown
from splunk_env.support.formats import check_format
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, PathLike, open_text

T = TypeVar("T")


_LONGEST_SETTINGS, _DEEPEST_SETTINGS = 10**6, 16
_TOML_TOKEN = re.compile(
    r"""
      \"\"\"(?:[^"\\]|\\.|"(?!""))*+"{0,5} | '''(?:[^']|'(?!''))*+'{0,5}
    | "(?:[^"\\\n]|\\[^\n])*+"? | '[^'\n]*+'? | \#[^\n]*+ | \n\s*+ | [\[\]{}.,=]
    """,
    re.VERBOSE | re.DOTALL,
)
_TOML_FIXES = {
    "Cannot (overwrite|declare)|Duplicate": "give each key once",
    r"\\": "put a Windows path in 'single quotes', or write it with /",
    "[\u2018\u2019\u201c\u201d]": 'use straight quotes, as in "text"',
    "[\u00a0\u202f]": "replace the no-break space with a plain one",
    "= *(True|False|TRUE|FALSE)": "write true and false in lower case",
    "": 'write lines of key = value, with text in "quotes"',
}


def read_settings(
    path: PathLike, check: Callable[[dict[str, Any]], T], current_format: int | None = None
) -> T:
    """What `check` makes of a TOML file, whose keys it gets in lower case.

    Any `InputError` is raised again with the file and the line. The line is found by checking
    ever shorter beginnings of the file, so `check` must change nothing. Given `current_format`,
    the file may have a `format` key, which `check` does not see.
    """

    def checked(text: str) -> T:
        table = _plain(tomllib.loads(text))
        if current_format is not None:
            check_format(table.pop("format", current_format), current_format)
        return check(table)

    def fault(end: int) -> str | None:
        try:
            checked(text[:end])
        except ValueError as error:
            return str(error)
        return None

    with open_text(path) as file:
        text = file.read(_LONGEST_SETTINGS + 1)
    if len(text) > _LONGEST_SETTINGS:
        raise InputError(f"{path}: over 1 MB, too large for settings; is it the right file?")
    starts = [0, *_statement_ends(text, path)]
    try:
        return checked(text)
    except ValueError as error:
        cause, ends = str(error), [*starts[1:], len(text)]
        first = bisect.bisect_left(ends, True, hi=len(ends) - 1, key=lambda e: fault(e) == cause)
        line = text.count("\n", 0, starts[first]) + 1
        if not isinstance(error, InputError):
            line, cause = _syntax_fault(cause, text, line)
        raise InputError(f"{path}, line {line}: {cause}") from None


def lower_keys(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """A table of `pairs` with its keys in lower case. No key may come twice."""
    table: dict[str, T] = {}
    for key, value in pairs:
        if key.lower() in table:
            raise InputError(f'"{shortened(key.lower())}" is given twice; keep one')
        table[key.lower()] = value
    return table


def _statement_ends(text: str, path: PathLike) -> Iterator[int]:
    """Where each key's value, or table's header, ends. Refuses nesting that would stall a parse."""
    brackets = dots = 0
    for token in _TOML_TOKEN.finditer(text):
        mark = token[0][0]
        brackets += (mark in "[{") - (mark in "]}")
        dots = 0 if mark in "\n,=" else dots + (mark == ".")
        if max(brackets, dots) > _DEEPEST_SETTINGS:
            line = text.count("\n", 0, token.start()) + 1
            raise InputError(
                f"{path}, line {line}: nested over {_DEEPEST_SETTINGS} deep; "
                "write lines of key = value"
            )
        if mark == "\n" and not brackets:
            yield token.end()


def _syntax_fault(cause: str, text: str, line: int) -> tuple[int, str]:
    """The line that tomllib complains of, if it names one, and its complaint with a fix."""
    if at := re.search(r"\(at line (\d+), column \d+\)$", cause):
        line = int(at[1])
    cause = shortened(re.split(r" \(at (?:line|end)|: value has", cause)[0])
    evidence = cause + " " + text.split("\n")[line - 1][:1000]
    fix = next(fix for sign, fix in _TOML_FIXES.items() if re.search(sign, evidence))
    return line, f"not valid TOML ({cause}); {fix}"


def _plain(value: Any, key: str | None = None) -> Any:
    """`value` with keys and views in lower case. Refuses what is unlikely to be what was meant."""
    if isinstance(value, dict):
        table = lower_keys(value.items()) if key in (None, "rules") else value  # others hold names
        return {key: _plain(each, key) for key, each in table.items()}
    if isinstance(value, list):
        return [_plain(each, "") for each in value]
    if isinstance(value, int) and value.bit_length() > 128:
        raise InputError("this number is too large; use a smaller one")
    if isinstance(value, str) and BAD_BYTE in value:
        raise InputError(NOT_UNICODE)
    if isinstance(value, str) and re.search(r"[\0-\x1f]", value):
        raise InputError(
            f"{shown(value)} holds a control character; "
            "put a Windows path in 'single quotes', or write it with /"
        )
    return value.lower() if key == "view" and isinstance(value, str) else value
