"""Writes the pages of the manual that are made from the code. Run it with `make reference`.

The pages are kept in the repository so that they can be read there. A test fails if they are stale.
"""

import dataclasses
import inspect
import typing
from importlib import import_module
from pathlib import Path

import splunk_env
from splunk_experiments.cli import _COMMANDS, _app

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
NOTICE = "<!-- `make reference` writes this page from the code. Do not edit it by hand. -->"

# Each page of the Python reference: its title, and its modules. A module's public names are those
# in its `__all__`, and any that are listed here.
API_PAGES = {
    "game": (
        "The game",
        {"splunk_env": [], "splunk_env.render": []},
    ),
    "environments": (
        "Environment classes",
        {
            "splunk_env.envs.gymnasium": ["SplunkEnv"],
            "splunk_env.envs.vector": ["SplunkVectorEnv"],
            "splunk_env.envs.sb3": [],
            "splunk_env.envs.pettingzoo": [],
            "splunk_env.envs.open_spiel": [],
            "splunk_env.envs.pgx": [],
        },
    ),
    "agents": (
        "Bots and judges",
        {"splunk_agents": [], "splunk_agents.solver": []},
    ),
    "experiments": (
        "Experiments",
        {
            "splunk_experiments": [],
            "splunk_experiments.analysis.memory": ["memory_curve", "draw_memory_curves"],
        },
    ),
}

COMMANDS_INTRO = """\
Every command is also [one Python call](api/experiments.md). `splunk COMMAND --help` prints the same
flags as this page.

A command prints its result on stdout and its progress on stderr. With `--json`, the result is one
JSON document. Bad input gets a message of one line, and the exit status 2. In Python, it raises
`splunk_env.InputError`, which is a `ValueError`."""

SETTINGS_INTRO = """\
These are the settings of `splunk train`. Each can be [a flag, a key in a file or a keyword in
Python](training.md#giving-settings). As a flag, it is written with hyphens, as in
`--learning-rate`.

The defaults suit both presets and most house rules. [Train an
agent](../guides/train-an-agent.md#when-to-change-the-td-settings) says when to change the settings
of TD learning."""

# These flags of `splunk train` say where and how to run it. They are not stored with the run.
NOT_SETTINGS = {
    "--out",
    "--config",
    "--resume",
    "--jokers",
    "--seeds",
    "--workers",
    "--scheduler",
    "--json",
}


def pages():
    """The text of each page, by its path."""
    texts = {REFERENCE / "commands.md": commands_page(), REFERENCE / "settings.md": settings_page()}
    for name, (title, modules) in API_PAGES.items():
        texts[REFERENCE / "api" / f"{name}.md"] = api_page(title, modules)
    return texts


def commands_page():
    rows = [
        (f"[`splunk {command}`](#splunk-{command})", summary)
        for command, summary in _COMMANDS.items()
    ]
    blocks = [COMMANDS_INTRO, table(["command", "what it does"], rows)]
    for command, summary in _COMMANDS.items():
        arguments = arguments_of(command)
        if command == "train":
            arguments = [each for each in arguments if each.names[0] in NOT_SETTINGS]
            summary += " Every [training setting](settings.md) is also a flag."
        rows = [(f"`{each.names[0]}`", default_of(each), help_of(each)) for each in arguments]
        blocks += [f"## splunk {command}", summary, table(["argument", "default", "meaning"], rows)]
    return page("Commands", blocks)


def settings_page():
    groups = {}
    for argument in arguments_of("train"):
        if argument.names[0] not in NOT_SETTINGS:
            key = argument.names[0].removeprefix("--").replace("-", "_")
            row = (f"`{key}`", default_of(argument), help_of(argument))
            groups.setdefault(argument.parameter.group[0].name, []).append(row)

    blocks = [SETTINGS_INTRO]
    for group, rows in groups.items():
        heading = "Settings of every method" if group == "Parameters" else group
        blocks += [f"## {heading}", table(["setting", "default", "meaning"], rows)]
    return page("Training settings", blocks)


def arguments_of(command):
    app = _app()
    arguments = app[command].assemble_argument_collection(
        default_parameter=app.default_parameter, parse_docstring=True
    )
    return [argument for argument in arguments if argument.show]


def default_of(argument):
    default = argument.field_info.default
    if argument.required:
        return "required"
    if callable(argument.parameter.show_default):
        return argument.parameter.show_default(default)
    if default is None or default is False or default in ((), inspect.Parameter.empty):
        return ""
    if isinstance(default, tuple):
        return f"`{' '.join(map(str, default))}`"
    return f"`{default}`"


def help_of(argument):
    """An argument's help as Markdown. It was written as plain text, for the terminal."""
    text = " ".join((argument.parameter.help or "").split())
    for symbol in "*|<":
        text = text.replace(symbol, "\\" + symbol)
    return text


def api_page(title, modules):
    blocks = []
    documented = []
    results = []
    for module_name, listed in modules.items():
        module = import_module(module_name)
        names = [*getattr(module, "__all__", []), *listed]
        things = {name: getattr(module, name) for name in names}
        rows = [(f"`{name}`", summary_of(thing)) for name, thing in things.items()]
        blocks += [f"## {module_name}", table([f"`from {module_name} import`", "what it is"], rows)]
        for thing in things.values():
            if thing not in documented:  # A class can be public under two names.
                documented.append(thing)
                blocks.append(directive(thing))
            if inspect.isfunction(thing):
                results += result_classes(inspect.signature(thing).return_annotation)

    results = [kind for kind in dict.fromkeys(results) if kind not in documented]
    if results:
        blocks += ["## Results", "The functions above return these objects."]
        blocks += [directive(kind) for kind in results]
    return page(title, blocks)


def result_classes(annotation):
    """The dataclasses in a return type and its fields, except those that `splunk_env` exports."""
    found = []
    for inner in typing.get_args(annotation):
        found += result_classes(inner)
    if dataclasses.is_dataclass(annotation) and annotation.__name__ not in splunk_env.__all__:
        found.append(annotation)
        for field in dataclasses.fields(annotation):
            found += result_classes(field.type)
    return found


def summary_of(thing):
    first_paragraph = inspect.getdoc(thing).split("\n\n")[0]
    return " ".join(first_paragraph.split())


def directive(thing):
    """The line that mkdocstrings replaces with the thing's signature and docstring."""
    return f"::: {thing.__module__}.{thing.__name__}"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def page(title, blocks):
    return "\n\n".join([f"# {title}", NOTICE, *blocks]) + "\n"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
