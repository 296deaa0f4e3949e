"""`Rules`, which holds the options of the game, and the presets."""

import os
import warnings
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from splunk_env.cards import JOKER, check_cards
from splunk_env.support.checks import check_fields, integer
from splunk_env.support.errors import InputError, check_integer, check_names, shown
from splunk_env.support.text import PathLike
from splunk_env.support.toml import read_settings

FORMAT = 1
"""The format number of a rules file."""

LARGEST_PACK = 128
MOST_STACKS = 8

_HIDDEN = {"bases": "down", "caller": "opponent"}
_MINI = {"deck": "AAA2223333", "stacks": 2, "limit": 5, "max_turns": 500}

PRESETS: dict[str, dict[str, Any]] = {
    "open": {},
    "hidden": _HIDDEN,
    "mini": _MINI,
    "mini-hidden": _HIDDEN | _MINI,
}
"""The options in which each preset differs from the defaults."""

FULL_PRESETS = ("open", "hidden")
"""The presets that are played with a full pack. The pretrained agents were made for these."""

RESERVED_PRESETS = ("open", "hidden")
"""The presets of the first release, whose names always mean the preset.

Any later preset gives way to a user's rules file of the same name, so that adding one breaks
nothing.
"""


def _check_stacks(name: str, value: Any) -> int:
    stacks = check_integer(name, value, 0)
    if stacks > MOST_STACKS:
        reason = f"the engine and the table's drawings have room for {MOST_STACKS}"
    elif stacks % 2 or stacks == 0:
        reason = "each of the two players lays the bases of half of them"
    else:
        return stacks
    raise InputError(f"{name} must be 2, 4, 6 or 8, not {shown(stacks)}, because {reason}")


@dataclass(frozen=True)
class Rules:
    """One way to play Splunk.

    The defaults are the `open` preset, and every combination of options is legal. Rules are
    immutable and hashable. Wherever a function takes rules, it also takes a preset's name or the
    path of a TOML file.

    ```python
    Rules(limit=15)
    Rules.preset("hidden", jokers=True)
    Rules.from_toml("house.toml")
    ```

    Attributes:
        bases: Whether the first card of each stack lies face `"up"`, or face `"down"` and unseen
            by both players until the stack is called.
        caller: Who may call "over 21" after a card is placed: the `"placer"`, or the placer's
            `"opponent"`.
        after_call: What happens to a stack that has been picked up. With `"new_base"`, the winner
            of the call lays a new base and the loser places next. With `"empty"`, the stack stays
            empty and the placer's opponent places next.
        jokers: Whether two jokers, worth 0 points, are added to `deck`.
        stacks: How many stacks there are: 2, 4, 6 or 8. Each player lays half of their bases.
        limit: A call is right if the stack's total is above this. It is from 1 to 100.
        deck: The cards as a string of ranks, with `T` for a ten and `*` for a joker. With the
            jokers, there must be an even number of them, more than `stacks` and at most 128.
        draws: Whether cards come from a shuffled `"deck"`, or are `"independent"` draws from the
            whole pack, with replacement. With independent draws there is nothing to remember.
        max_turns: The game is a draw if nobody has won when this turn ends. It is from 1 to
            1,000,000.

    Raises:
        InputError: If an option has a value that is not allowed.
    """

    bases: Literal["up", "down"] = "up"
    caller: Literal["placer", "opponent"] = "placer"
    after_call: Literal["new_base", "empty"] = "new_base"
    jokers: bool = False
    stacks: Annotated[int, _check_stacks] = 4
    limit: Annotated[int, integer(1, 100)] = 21
    deck: Annotated[str, check_cards] = "A23456789TJQK" * 4
    draws: Literal["deck", "independent"] = "deck"
    max_turns: Annotated[int, integer(1, 10**6)] = 5000

    def __post_init__(self) -> None:
        check_fields(self, Rules)
        self._check_pack_size()

    def _check_pack_size(self) -> None:
        size = len(self.pack)
        if size > LARGEST_PACK:
            fault = "which is more than the engine has room for"
        elif size <= self.stacks:
            fault = "which leaves the players none to place once the bases are laid"
        elif size % 2:
            fault = "which cannot be dealt equally to two players"
        else:
            return
        raise InputError(
            f"the pack (deck and jokers) has {size} cards, {fault}; with {self.stacks} stacks, "
            f"give it an even number from {self.stacks + 2} to {LARGEST_PACK}"
        )

    @property
    def pack(self) -> str:
        """Every card in play, as ranks: `deck`, followed by two jokers if `jokers` is set."""
        return self.deck + 2 * JOKER if self.jokers else self.deck

    @property
    def call_action(self) -> int:
        """The action that calls. Each lower action places a card on the stack of that number."""
        return self.stacks

    @property
    def pass_action(self) -> int:
        """The action that passes, which is the highest."""
        return self.stacks + 1

    @property
    def num_actions(self) -> int:
        """How many actions there are: one for each stack, a call and a pass."""
        return self.stacks + 2

    @classmethod
    def preset(cls, name: str, **options: Any) -> Self:
        """Return a preset, optionally with some of its options changed.

        Args:
            name: `"open"`, where bases lie face up and the placer may call, or `"hidden"`, where
                they lie face down and the opponent may call. `"mini"` and `"mini-hidden"` are the
                same two games with ten cards, which are small enough to be solved exactly.
            **options: Any attributes of `Rules`, to replace the preset's.

        Returns:
            The rules.

        Raises:
            InputError: If the preset or an option is unknown, or a value is not allowed.
        """
        name = str(name).lower()
        check_names("preset", [name], PRESETS)
        return cls(**PRESETS[name]).changed(options)

    @classmethod
    def from_toml(cls, path: PathLike) -> Self:
        """Read rules from a TOML file.

        Args:
            path: A file whose top-level keys are options, such as `limit = 15`.

        Returns:
            The rules, with the default for each option that the file leaves out.

        Raises:
            InputError: If the file cannot be read or has a mistake. The message names the line.
        """
        return read_settings(path, cls().changed, FORMAT)

    def changed(self, options: Mapping[str, Any]) -> Self:
        """Return a copy of these rules with some options changed.

        Args:
            options: The new values by name, such as `{"limit": 15}`.

        Returns:
            The new rules.

        Raises:
            InputError: If an option is unknown, or a value is not allowed.
        """
        if not isinstance(options, Mapping):
            raise InputError(
                f'options must be a dict such as {{"limit": 15}}, not {shown(options)}'
            )
        check_names("option", options, asdict(self))
        return replace(self, **options)

    def check_modelled(self, by: str, fields: Collection[str]) -> None:
        """Refuse these rules if they use an option that some copy of the rules does not model.

        The engine, the searches and the solver each have their own fast copy of the rules. Each
        lists the options that it models, so it cannot silently ignore one that is added later.

        Args:
            by: What the message calls that copy, such as `"the solver"`.
            fields: The names of the options that it models.

        Raises:
            InputError: If any other option is not at its default.
        """
        for name, default in _defaults(self).items():
            value = getattr(self, name)
            if name not in fields and value != default:
                raise InputError(
                    f"{by} does not model {name}={shown(value)}; leave that option at its default"
                )

    def __str__(self) -> str:
        """Name the preset, or a full preset and what differs, as in `hidden with limit=15`."""
        options = asdict(self)
        for name, preset_options in PRESETS.items():
            if options == _defaults(self) | preset_options:
                return name
        name = "hidden" if self.bases == "down" and self.caller == "opponent" else "open"
        preset = _defaults(self) | PRESETS[name]
        changes = [f"{key}={value}" for key, value in options.items() if value != preset[key]]
        return f"{name} with {', '.join(changes)}"


RulesLike = Rules | PathLike | Mapping[str, Any]
"""Rules, a preset's name, the path of a TOML file, or a dict of options."""


def as_rules(rules: RulesLike) -> Rules:
    """Return the `Rules` that a user's argument stands for."""
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, Mapping):
        return Rules().changed(rules)
    if isinstance(rules, str) and rules.lower() in PRESETS:
        if is_preset(rules):
            return Rules.preset(rules)
        warnings.warn(
            f'"{rules}" is taken to be your rules file of that name; write "./{rules}" to say so, '
            "or rename the file to play the preset",
            stacklevel=2,
        )
    # Unlike `Path.is_file`, `os.path.isfile` does not raise if the name is too long.
    names_a_file = isinstance(rules, str) and os.path.isfile(rules)  # noqa: PTH113
    if names_a_file or isinstance(rules, os.PathLike):
        return Rules.from_toml(rules)
    presets = ", ".join(f'"{name}"' for name in PRESETS)
    raise InputError(f"no rules are called {shown(rules)}; use {presets} or a TOML file")


def is_preset(name: str, base: Path = Path()) -> bool:
    """Whether `name` means a preset, and not a rules file in the folder `base`."""
    if name.lower() in RESERVED_PRESETS:
        return True
    return name.lower() in PRESETS and not (base / name).is_file()


def _defaults(rules: Rules) -> dict[str, Any]:
    return {field.name: field.default for field in fields(rules)}
