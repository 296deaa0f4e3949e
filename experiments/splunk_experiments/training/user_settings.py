"""How a run gets its settings: keywords win over the config file, which wins over the defaults.

The flags of `splunk train` arrive here as keywords. When a run is resumed, its stored settings
take the place of the defaults.
"""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from splunk_agents.names import BotLike, load_bot
from splunk_env.bots.protocol import name_of
from splunk_env.support.errors import InputError, shown
from splunk_env.support.text import PathLike
from splunk_experiments.runs.settings import SettingsFile
from splunk_experiments.training.method import Method
from splunk_experiments.training.registry import METHODS, method_named, method_of
from splunk_experiments.training.settings import TrainSettings


@dataclass(frozen=True)
class UserSettings:
    """The settings that a user gave, before they are checked and combined with any defaults.

    Attributes:
        keywords: The keywords or flags. A bot may be an object here, and need not be a name.
        file: The config file, if there is one.
    """

    keywords: Mapping[str, Any]
    file: SettingsFile | None = None

    @classmethod
    def read(cls, config: PathLike | None = None, **keywords: Any) -> Self:
        """Collect the arguments of `train`. This is the one place where `config` is read."""
        for name in ("rules", "opponent"):  # As arguments of `train`, these are None by default.
            if keywords.get(name) is None:
                keywords.pop(name, None)
        if config is None:
            return cls(keywords)
        return cls(keywords, SettingsFile.read(as_path("config", config), TrainSettings.FORMAT))

    @property
    def file_values(self) -> Mapping[str, Any]:
        """The settings in the config file, if there is one."""
        return self.file.values if self.file else {}

    def method(self) -> Method[Any] | None:
        """Return the method that the user named, if any."""
        in_file = self.file.checked_by(_method_in) if self.file else None
        return _method_in(self.keywords) or in_file

    def resolve(
        self, resumed: TrainSettings | None = None, inherited: Mapping[str, Any] | None = None
    ) -> TrainSettings:
        """Check these settings, and fill in the rest from the `resumed` run or the defaults.

        `inherited` holds the settings of the agent that `init` names, which replace the defaults.
        """
        inherited = inherited or {}
        method = self.method() or method_of(resumed or TrainSettings())
        if resumed and resumed.method != method.name:
            raise InputError(
                f"cannot resume: the run has method = {resumed.method}, not {method.name}; "
                "leave that out, or start a new run"
            )
        if self.file:
            self.file.checked_by(lambda values: _refuse_settings_of_others(values, method))
        _refuse_settings_of_others(self.keywords, method)

        keywords = dict(self.keywords)
        for name in keywords.keys() & method.bot_settings:
            keywords[name] = _with_bots_named(keywords[name])
        defaults: TrainSettings = method.defaults_for({**inherited, **self.file_values, **keywords})
        base = resumed or defaults.changed(inherited)
        return base.overridden(self.file, keywords)

    def chose(self, name: str, settings: TrainSettings) -> bool:
        """Whether the user chose the value that the setting `name` has in `settings`.

        A run's `settings.toml` can be a config file, and it lists every setting. So a value in the
        file counts as chosen only if it differs from the default.
        """
        if name in self.keywords:
            return True
        defaults = method_of(settings).defaults_for(vars(settings))
        return name in self.file_values and getattr(settings, name) != getattr(defaults, name)


def warn_of_no_effect(name: str, value: object, reason: str) -> None:
    """Tell the user that a setting is accepted, but that the run cannot follow it."""
    warnings.warn(f"{name} = {value} cannot take effect, because {reason}", stacklevel=3)


def as_path(name: str, value: object) -> Path:
    """Return the argument called `name` as a path, or refuse it."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    raise InputError(f"{name} must be a path, not {shown(value)}")


def _method_in(values: Mapping[str, Any]) -> Method[Any] | None:
    return method_named(values["method"]) if "method" in values else None


def _refuse_settings_of_others(values: Mapping[str, Any], method: Method[Any]) -> None:
    """Refuse a setting that only another method has, with better advice than "unknown setting"."""
    for name in values:
        if name in vars(method.defaults):
            continue
        for other in METHODS:
            if name in vars(other.defaults):
                raise InputError(
                    f"{name} is a setting of the method {other.name}, not of {method.name}; "
                    f"leave it out, or train with --method {other.name}"
                )


def _with_bots_named(value: Any) -> Any:
    """Replace a bot, or each bot in a list, with its name, which is what a run stores."""
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [_bot_name(bot) for bot in value]
    return _bot_name(value)


def _bot_name(bot: BotLike) -> str:
    if isinstance(bot, str | os.PathLike):
        return str(bot)
    return name_of(load_bot(bot))
