"""The base class for the settings of a run, whether it is a training run or a tournament.

Settings are a frozen dataclass. Each field declares its own check, as in
`steps: Annotated[int, integer(1)]`, so a value is checked in the same way whether it comes from a
keyword, a flag or a TOML file.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from splunk_env.deals import check_seed
from splunk_env.rules import Rules, as_rules, is_preset
from splunk_env.support.checks import checks_of
from splunk_env.support.errors import InputError, check_names, shown
from splunk_env.support.text import PathLike
from splunk_env.support.toml import read_settings

Result = TypeVar("Result")


@dataclass(frozen=True)
class SettingsFile:
    """A TOML file of settings that has been parsed, but whose values are not yet checked.

    Attributes:
        path: Where the file is. Relative paths in the file start from its folder.
        values: The file's settings by name.
        newest_format: The highest `format` number that the file may state.
    """

    path: Path
    values: Mapping[str, Any]
    newest_format: int

    @classmethod
    def read(cls, path: PathLike, newest_format: int) -> Self:
        """Parse the file at `path`."""
        values = read_settings(path, dict, newest_format)
        return cls(Path(path), values, newest_format)

    def checked_by(self, check: Callable[[Mapping[str, Any]], Result]) -> Result:
        """Return `check(values)`. If that raises `InputError`, the error names the line."""
        try:
            return check(self.values)
        except InputError as error:
            if self.path.is_file():  # A pipe cannot be read a second time.
                # This raises the same error, after it has searched the text for the line.
                read_settings(self.path, check, self.newest_format)
            raise InputError(f"{self.path}: {error}") from None


@dataclass(frozen=True)
class WithPaths:
    """Takes the place of a check, for a setting whose value may name files.

    Attributes:
        read: Takes the user's value and the folder from which relative paths start, and returns
            the value to keep.
    """

    read: Callable[[Any, Path], Any]


def _read_rules(value: Any, base: Path) -> Rules:
    if not isinstance(value, str) or base == Path():
        return as_rules(value)
    if is_preset(value, base):
        return Rules.preset(value)
    return as_rules(str(base / value))


def _check_bot_name(name: str, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise InputError(f'{name} must be a bot\'s name such as "honest", not {shown(value)}')


Seed = Annotated[int, lambda _, seed: check_seed(seed)]
BotName = Annotated[str | None, _check_bot_name]


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Settings that keywords and a TOML file can change.

    Besides the fields, both accept `jokers`, which is short for changing that one rule.
    """

    FORMAT: ClassVar[int] = 1

    rules: Annotated[Rules, WithPaths(_read_rules)] = Rules()  # noqa: RUF009 - frozen, so shareable
    """The rules to play: a preset such as open or hidden, or a TOML file of rule options."""

    def changed(self, changes: Mapping[str, Any], base: Path = Path()) -> Self:
        """Check `changes` and apply them to a copy. Relative paths in them start from `base`."""
        settings_class: type = type(self)
        checks = checks_of(settings_class)
        check_names("setting", changes, ["jokers", *checks])

        checked = {}
        for name, value in changes.items():
            if name == "jokers":
                continue
            check = checks[name]
            if isinstance(check, WithPaths):
                checked[name] = check.read(value, base)
            else:
                checked[name] = check(name, value)
        if "jokers" in changes:
            rules = checked.get("rules", self.rules)
            checked["rules"] = rules.changed({"jokers": changes["jokers"]})
        return replace(self, **checked)

    def changed_by_file(self, path: PathLike) -> Self:
        """Apply the settings in the TOML file at `path` to a copy."""
        return self.overridden(path, {})

    def overridden(
        self, config: PathLike | SettingsFile | None, changes: Mapping[str, Any]
    ) -> Self:
        """Apply the file `config`, if there is one, and then `changes`, which win over it."""
        if config is None:
            return self.changed(changes)
        file = (
            config if isinstance(config, SettingsFile) else SettingsFile.read(config, self.FORMAT)
        )
        settings = file.checked_by(lambda values: self.changed(values, file.path.parent))
        if "jokers" in file.values:
            # The file's `jokers` is a setting of its own, so it outlasts a change of `rules`.
            changes = {"jokers": settings.rules.jokers, **changes}
        return settings.changed(changes)
