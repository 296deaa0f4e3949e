"""Describes what programs may rely on: names, parameters, fields, flags and environment ids."""

import dataclasses
import inspect
import typing
from importlib import import_module

import gymnasium

from splunk_experiments.cli import _COMMANDS, _app

# Each module's `__all__` is public, and so are the names listed here.
MODULES = {
    "splunk_env": [],
    "splunk_env.envs.gymnasium": ["SplunkEnv"],
    "splunk_env.envs.open_spiel": [],
    "splunk_env.envs.pettingzoo": [],
    "splunk_env.envs.sb3": [],
    "splunk_env.envs.vector": ["SplunkVectorEnv"],
    "splunk_env.observation": ["observe"],
    "splunk_env.render": ["render_text"],
    "splunk_agents": [],
    "splunk_agents.solver": [],
    "splunk_experiments": [],
    "splunk_experiments.__main__": [],
    "splunk_experiments.analysis.memory": ["draw_memory_curves", "memory_curve"],
}


def surface():
    """Every public thing by name, with its parameters as (name, kind, default) if it has any."""
    found = {}
    for path, listed in MODULES.items():
        module, found[path] = import_module(path), []
        for name in [*getattr(module, "__all__", []), *listed]:
            found |= _describe(f"{path}.{name}", getattr(module, name))
    for command in _COMMANDS:
        found |= _flags(command)
    ids = [name for name in gymnasium.registry if name.startswith("Splunk")]
    return found | {f"gymnasium {name}": [] for name in ids}


def _describe(name, thing):
    found = {name: _parameters(thing)}
    if inspect.isclass(thing):
        for member, value in inspect.getmembers(thing):
            owner = next((kind for kind in thing.__mro__ if member in vars(kind)), object)
            if _is_ours(owner) and not member.startswith("_"):
                is_method = inspect.isroutine(value) and callable(value)
                found[f"{name}.{member}"] = _parameters(value) if is_method else []
    elif name.startswith("splunk_experiments."):
        found |= _fields(f"{name}()", inspect.signature(thing).return_annotation)
    return found


def _parameters(function):
    def default(parameter):
        return None if parameter.default is parameter.empty else str(parameter.default)

    if inspect.isclass(function) and issubclass(function, Exception):
        return []
    listed = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, default(each)] for each in listed]


def _fields(name, kind):
    """The fields of a result, and of the results within it."""
    found = {}
    for inner in typing.get_args(kind):
        found |= _fields(name, inner)
    if dataclasses.is_dataclass(kind) and not kind.__module__.startswith("splunk_env"):
        for field in dataclasses.fields(kind):
            found |= {f"{name}.{field.name}": []} | _fields(f"{name}.{field.name}", field.type)
    return found


def _flags(command):
    app = _app()
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    names = (name for argument in arguments if argument.show for name in argument.names)
    return {f"splunk {command} {name}": [] for name in names}


def _is_ours(kind):
    return kind.__module__.startswith("splunk_")
