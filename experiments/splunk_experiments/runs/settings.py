"""What the settings of a training run and of a tournament have in common."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from splunk_env.support.errors import check_names
from splunk_env.rules import PRESETS, Rules, as_rules

S = TypeVar("S", bound=Any)  # a dataclass with the field `rules`


def with_changes(
    settings: S, changes: Mapping[str, Any], base: Path | None, check: Callable[[str, Any], Any]
) -> S:
    """`settings` with what `check` makes of each change. A file of rules is found from `base`.

    `jokers` is short for that option of `rules`.
    """
    check_names("setting", changes, ["jokers", *(field.name for field in fields(settings))])
    values = {
        name: _rules(value, base) if name == "rules" else check(name, value)
        for name, value in changes.items()
        if name != "jokers"
    }
    if "jokers" in changes:
        values["rules"] = values.get("rules", settings.rules).changed({"jokers": changes["jokers"]})
    changed: S = replace(settings, **values)
    return changed


def _rules(value: Any, base: Path | None) -> Rules:
    is_file = isinstance(value, str) and value.lower() not in PRESETS
    return as_rules(str(base / value) if base and is_file else value)
