"""The options of the game, and its two presets."""

import dataclasses
import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from splunk_env.cards import JOKER, check_cards
from splunk_env.support.checks import check_fields, integer
from splunk_env.support.errors import InputError, check_choice, check_names, shown
from splunk_env.support.text import PathLike
from splunk_env.support.toml import read_settings

FORMAT = 1
LARGEST_PACK = 128
PRESETS: dict[str, dict[str, Any]] = {
    "open": {},
    "hidden": {"bases": "down", "caller": "opponent"},
}


@dataclass(frozen=True)
class Rules:
    """One way to play Splunk. The defaults are the `open` preset, and every combination is legal.

    Attributes:
        bases: Whether the first card of each stack lies face up or face down.
        caller: Who may call "over 21" after a placement: the placer, or the placer's opponent.
        after_call: Whether the winner of a call lays a new base, or the stack stays empty.
        jokers: Whether two jokers join `deck`.
        stacks: How many stacks there are: 2, 4, 6 or 8.
        limit: A call is right if the stack's total is above this.
        deck: The cards as ranks, with `T` for a ten and `*` for a joker.
        draws: Whether cards come from a shuffled deck, or are drawn with replacement.
        max_turns: The game is a draw if nobody has won when this turn ends.
    """

    bases: Literal["up", "down"] = "up"
    caller: Literal["placer", "opponent"] = "placer"
    after_call: Literal["new_base", "empty"] = "new_base"
    jokers: bool = False
    stacks: Annotated[int, integer(2, 8)] = 4
    limit: Annotated[int, integer(1, 100)] = 21
    deck: Annotated[str, check_cards] = "A23456789TJQK" * 4
    draws: Literal["deck", "independent"] = "deck"
    max_turns: Annotated[int, integer(1, 10**6)] = 5000

    def __post_init__(self) -> None:
        check_fields(self, Rules)
        check_choice("stacks", self.stacks, (2, 4, 6, 8))
        size = len(self.pack)
        if size % 2 or not self.stacks < size <= LARGEST_PACK:
            raise InputError(
                f"the pack (deck and jokers) has {size} cards; with {self.stacks} stacks, "
                f"give it an even number from {self.stacks + 2} to {LARGEST_PACK}"
            )

    @property
    def pack(self) -> str:
        """Every card in play: `deck`, and the jokers if they are in."""
        return self.deck + JOKER * 2 * self.jokers

    @property
    def call_action(self) -> int:
        """The action that calls. Those below it place on a stack."""
        return self.stacks

    @property
    def pass_action(self) -> int:
        """The action that passes."""
        return self.stacks + 1

    @property
    def num_actions(self) -> int:
        """How many actions there are."""
        return self.stacks + 2

    @classmethod
    def preset(cls, name: str, **options: Any) -> Self:
        """The preset `"open"` or `"hidden"`, with any `options` changed."""
        name = str(name).lower()
        check_names("preset", [name], PRESETS)
        return cls(**PRESETS[name]).changed(options)

    @classmethod
    def from_toml(cls, path: PathLike) -> Self:
        """The rules in a TOML file, whose top-level keys are options over the defaults."""
        return read_settings(path, cls().changed, FORMAT)

    def changed(self, options: Mapping[str, Any]) -> Self:
        """These rules with `options` in place of their own."""
        check_names("option", options, asdict(self))
        return replace(self, **options)

    def check_modelled(self, by: str, fields: Collection[str]) -> None:
        """Refuse an option that is not at its default, unless it is among the modelled `fields`.

        Each fast or approximate copy of the rules calls this with its own name as `by`. It spells
        out its `fields`, so that it cannot silently ignore an option that is added later.
        """
        for option in dataclasses.fields(self):
            if (
                option.name not in fields
                and (value := getattr(self, option.name)) != option.default
            ):
                raise InputError(
                    f"{by} does not model {option.name}={shown(value)}; "
                    "leave that option at its default"
                )

    def __str__(self) -> str:
        """The nearest preset and what differs from it, as in `hidden with limit=15`."""
        name = "hidden" if (self.bases, self.caller) == ("down", "opponent") else "open"
        usual = asdict(Rules.preset(name))
        changes = [f"{key}={value}" for key, value in asdict(self).items() if value != usual[key]]
        return f"{name} with {', '.join(changes)}" if changes else name


RulesLike = Rules | PathLike | Mapping[str, Any]


def as_rules(rules: RulesLike) -> Rules:
    """The rules that a preset's name, a TOML file or a table of options stands for."""
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, Mapping):
        return Rules().changed(rules)
    if isinstance(rules, str) and rules.lower() in PRESETS:
        return Rules.preset(rules)
    # `Path.is_file` raises on a name that is too long.
    if isinstance(rules, Path) or (isinstance(rules, str) and os.path.isfile(rules)):  # noqa: PTH113
        return Rules.from_toml(rules)
    raise InputError(f'no rules are called {shown(rules)}; use "open", "hidden" or a TOML file')
