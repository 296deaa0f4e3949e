"""The flags of `splunk train` that are settings. They are generated from the methods' settings.

A setting that several methods have gets one flag, whose help shows each method's default. Any
other setting is listed under its own method.
"""

from dataclasses import field, fields, make_dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from cyclopts import Parameter

from splunk_experiments.training.registry import METHODS
from splunk_experiments.training.settings import TrainSettings, setting_descriptions


class _Declaration(NamedTuple):
    """One setting, as one method declares it."""

    method: str
    annotation: Any
    default: Any
    description: str


def make_setting_flags() -> type:
    """Make the dataclass from which cyclopts takes one flag for each setting of any method.

    Every field is `None` unless its flag is typed. A flag overrides a config file or a resumed run
    even when it is typed with the default value, so the two cases must be told apart.
    """
    flags = [
        (name, _flag_annotation(name, declarations), field(default=None))
        for name, declarations in _declarations_by_setting().items()
    ]
    flags_class = make_dataclass("SettingFlags", flags, frozen=True, kw_only=True)
    flags_class.__module__ = __name__  # cyclopts does not expand classes of the standard library.
    return Parameter(name="*")(flags_class)


def _declarations_by_setting() -> dict[str, list[_Declaration]]:
    by_setting: dict[str, list[_Declaration]] = {}
    for method in METHODS:
        descriptions = setting_descriptions(type(method.defaults))
        for setting in fields(method.defaults):
            default = getattr(method.defaults, setting.name)
            description = descriptions.get(setting.name, "")
            declaration = _Declaration(method.name, setting.type, default, description)
            by_setting.setdefault(setting.name, []).append(declaration)
    return by_setting


def _flag_annotation(name: str, declarations: list[_Declaration]) -> Any:
    """Return the type of a setting's flag, annotated with how cyclopts should show it."""
    value_type = str if name == "rules" else _value_type(declarations[0].annotation)
    descriptions = {each.method: each.description for each in declarations}
    defaults = {each.method: _as_typed(each.default) for each in declarations}
    help_text = _by_method(descriptions, separator=" ")
    default_text = _by_method(defaults, separator=", ")
    if name == "method":
        summaries = [f"{method.name} {method.summary}." for method in METHODS]
        help_text = " ".join([help_text, *summaries])
        default_text = TrainSettings.method

    parameter = Parameter(
        help=help_text,
        show_default=(lambda _: default_text) if default_text else False,
        group=f"Settings of {declarations[0].method}" if len(declarations) == 1 else "Settings",
        consume_multiple=get_origin(value_type) is tuple,
    )
    return Annotated[value_type | None, parameter]


def _value_type(annotation: Any) -> Any:
    """Strip a field's annotation of its check. The library checks the value, not cyclopts."""
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[0]
    if get_origin(annotation) is Literal:
        return type(get_args(annotation)[0])
    return annotation


def _by_method(texts: dict[str, str], separator: str) -> str:
    """Return the text on which all methods agree, or else each method's text after its name."""
    distinct_texts = set(texts.values())
    if len(distinct_texts) == 1:
        return distinct_texts.pop()
    return separator.join(f"{method}: {text}" for method, text in texts.items())


def _as_typed(default: Any) -> str:
    """Write a default as a user would type it. No value at all gives an empty string."""
    if default is None:
        return ""
    if isinstance(default, tuple):
        return " ".join(map(str, default))
    return str(default)
