"""What the settings of every kind of run have in common. Each field declares its own check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from splunk_env.deals import check_seed
from splunk_env.rules import PRESETS, Rules, as_rules
from splunk_env.support.checks import checks_of
from splunk_env.support.errors import InputError, check_names, shown
from splunk_env.support.text import PathLike
from splunk_env.support.toml import read_settings


@dataclass(frozen=True)
class WithPaths:
    """In place of a check, for a setting that may name files. `read` also gets their folder."""

    read: Callable[[Any, Path], Any]


def _rules(value: Any, base: Path) -> Rules:
    is_file = isinstance(value, str) and value.lower() not in PRESETS
    return as_rules(str(base / value) if is_file and base != Path() else value)


def _bot_name(name: str, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise InputError(f'{name} must be a bot\'s name such as "honest", not {shown(value)}')


Seed = Annotated[int, lambda _, seed: check_seed(seed)]
BotName = Annotated[str | None, _bot_name]


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Settings that keywords and a TOML file change. `jokers` is short for that rule."""

    FORMAT: ClassVar[int] = 1

    rules: Annotated[Rules, WithPaths(_rules)] = Rules()  # noqa: RUF009 - frozen, so safe to share
    """The rules to play."""

    def changed(self, changes: Mapping[str, Any], base: Path = Path()) -> Self:
        """These settings with `changes`, checked, in which paths start from `base`."""
        kind: type = type(self)
        checks, values = checks_of(kind), {}
        check_names("setting", changes, ["jokers", *checks])
        for name, value in changes.items():
            if isinstance(check := checks.get(name), WithPaths):
                values[name] = check.read(value, base)
            elif check:
                values[name] = check(name, value)
        if "jokers" in changes:
            values["rules"] = values.get("rules", self.rules).changed({"jokers": changes["jokers"]})
        return replace(self, **values)

    def changed_by_file(self, path: PathLike) -> Self:
        """These settings with the changes in a TOML file."""
        return read_settings(path, lambda keys: self.changed(keys, Path(path).parent), self.FORMAT)

    def overridden(self, config: PathLike | None, changes: Mapping[str, Any]) -> Self:
        """These settings changed by the file `config`, if there is one, and then by `changes`."""
        settings = self if config is None else self.changed_by_file(config)
        if config is not None and "jokers" in read_settings(config, dict):  # under other rules too
            changes = {"jokers": settings.rules.jokers, **changes}
        return settings.changed(changes)
