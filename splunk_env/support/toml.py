"""Reading TOML settings, with errors that name the line and the fix.

`tomllib` does all the parsing, but it leaves two gaps. It does not say which line a value came
from, and it takes minutes over a key with very many dots. So `_statement_ends` first scans the
file's punctuation, to refuse deep nesting and to find where each statement ends. When a value is
refused, the statement at fault is the last of the shortest beginning of the file that is refused
in the same way, and a binary search finds it.
"""

import bisect
import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from splunk_env.support.errors import InputError, shortened, shown
from splunk_env.support.formats import check_format
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, PathLike, open_text

T = TypeVar("T")

_MAX_CHARACTERS = 10**6
_MAX_NESTING = 16
_MAX_INTEGER_BITS = 128

# Strings and comments are matched whole, so that the punctuation inside them is passed over.
_TOKEN = re.compile(
    r"""
      \"\"\" (?: [^"\\] | \\. | "(?!"") )*+ "{0,5}    # a multi-line string
    | ''' (?: [^'] | '(?!'') )*+ '{0,5}               # a multi-line literal string
    | " (?: [^"\\\n] | \\[^\n] )*+ "?                 # a string
    | ' [^'\n]*+ '?                                   # a literal string
    | \# [^\n]*+                                      # a comment
    | \n \s*+                                         # a line break, and any blank lines after it
    | [\[\]{}.,=]                                     # punctuation
    """,
    re.VERBOSE | re.DOTALL,
)

_WINDOWS_PATH_FIX = "put a Windows path in 'single quotes', or write it with /"
_GENERAL_FIX = 'write lines of key = value, with text in "quotes"'

# Common mistakes. Each pattern is looked for in tomllib's complaint and in the line at fault.
_SYNTAX_FIXES = {
    "Cannot (overwrite|declare)|Duplicate": "give each key once",
    r"\\": _WINDOWS_PATH_FIX,
    "[\u2018\u2019\u201c\u201d]": 'use straight quotes, as in "text"',
    "[\u00a0\u202f]": "replace the no-break space with a plain one",
    "= *(True|False|TRUE|FALSE)": "write true and false in lower case",
}


def read_settings(
    path: PathLike, check: Callable[[dict[str, Any]], T], current_format: int | None = None
) -> T:
    """Read a TOML file, and return what `check` makes of its table.

    Args:
        path: The file.
        check: Turns the table, whose keys are in lower case, into settings, or raises
            `InputError`. It must have no side effects, because it is called again on parts of the
            file to find the line at fault.
        current_format: If given, the file may have a `format` key, which must not be newer than
            this. `check` does not see that key.

    Raises:
        InputError: If the file is not valid TOML or `check` refuses it. The message names the line.
    """

    def parse(text: str) -> T:
        table = _normalized(tomllib.loads(text))
        if current_format is not None:
            check_format(table.pop("format", current_format), current_format)
        return check(table)

    with open_text(path) as file:
        text = file.read(_MAX_CHARACTERS + 1)
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{path}: over 1 MB, too large for settings; is it the right file?")
    statement_ends = _statement_ends(text, path)
    try:
        return parse(text)
    except ValueError as error:  # tomllib's errors are ValueErrors, and so is InputError.
        message = str(error)
        line = _line_at_fault(text, statement_ends, parse, message)
        if not isinstance(error, InputError):
            line, message = _explain_syntax_error(message, text, line)
        raise InputError(f"{path}, line {line}: {message}") from None


def lower_keys(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Return a dict of `pairs` with its keys in lower case, refusing a key that comes twice."""
    table: dict[str, T] = {}
    for key, value in pairs:
        if key.lower() in table:
            raise InputError(f'"{shortened(key.lower())}" is given twice; keep one')
        table[key.lower()] = value
    return table


def _statement_ends(text: str, path: PathLike) -> list[int]:
    """Return the offsets at which `text` can be cut without splitting a value.

    Raises:
        InputError: If brackets or the dots of a key nest deeply enough to stall the parser.
    """
    ends = []
    open_brackets = 0
    dots_in_key = 0
    for token in _TOKEN.finditer(text):
        mark = token[0][0]
        if mark in "[{":
            open_brackets += 1
        elif mark in "]}":
            open_brackets -= 1
        elif mark == ".":
            dots_in_key += 1
        elif mark in "\n,=":
            dots_in_key = 0

        if max(open_brackets, dots_in_key) > _MAX_NESTING:
            raise InputError(
                f"{path}, line {_line_number(text, token.start())}: "
                f"nested over {_MAX_NESTING} deep; write lines of key = value"
            )
        if mark == "\n" and open_brackets == 0:
            ends.append(token.end())
    return ends


def _line_at_fault(
    text: str, statement_ends: list[int], parse: Callable[[str], object], message: str
) -> int:
    """Return the first line of the statement that makes `parse` fail with `message`."""

    def fails_alike(end: int) -> bool:
        try:
            parse(text[:end])
        except ValueError as error:
            return str(error) == message
        return False

    at_fault = bisect.bisect_left(statement_ends, True, key=fails_alike)
    statement_starts = [0, *statement_ends]
    return _line_number(text, statement_starts[at_fault])


def _line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _explain_syntax_error(complaint: str, text: str, line: int) -> tuple[int, str]:
    """Return the line at fault, and a message that adds a fix to tomllib's `complaint`.

    The line is the one that the complaint names, or `line` if it names none.
    """
    if position := re.search(r"\(at line (\d+), column \d+\)$", complaint):
        line = int(position[1])
    cause = shortened(re.split(r" \(at (?:line|end)|: value has", complaint)[0])
    evidence = cause + " " + text.split("\n")[line - 1][:1000]
    fixes = (fix for pattern, fix in _SYNTAX_FIXES.items() if re.search(pattern, evidence))
    return line, f"not valid TOML ({cause}); {next(fixes, _GENERAL_FIX)}"


def _normalized(value: Any, key: str | None = None) -> Any:
    """Return a parsed value with the names of settings, and of a view, in lower case.

    Args:
        value: A table, a list or a single value.
        key: The key under which `value` is stored, or `None` if it is the whole file.
    """
    if isinstance(value, dict):
        # The keys of any other table are names that the user chose, so they keep their case.
        has_settings_as_keys = key is None or key == "rules"
        table = lower_keys(value.items()) if has_settings_as_keys else value
        return {name: _normalized(entry, name) for name, entry in table.items()}
    if isinstance(value, list):
        return [_normalized(entry, key="") for entry in value]
    _refuse_likely_mistake(value)
    if key == "view" and isinstance(value, str):
        return value.lower()
    return value


def _refuse_likely_mistake(value: object) -> None:
    """Refuse a value that is valid TOML, but cannot be what the user meant."""
    if isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS:
        raise InputError("this number is too large; use a smaller one")
    if isinstance(value, str) and BAD_BYTE in value:
        raise InputError(NOT_UNICODE)
    if isinstance(value, str) and re.search(r"[\0-\x1f]", value):
        raise InputError(f"{shown(value)} holds a control character; {_WINDOWS_PATH_FIX}")
