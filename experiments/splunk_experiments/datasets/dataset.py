"""`dataset`: from records to arrays, a file of them, or a data frame."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.batch import BACKENDS
from splunk_env.observation import Floats, observation_size, table_entries
from splunk_env.records import Record
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags
from splunk_env.support.atomic import replacing
from splunk_env.support.errors import InputError, check_choice, located
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.progress import Progress
from splunk_env.support.ram import check_fits
from splunk_env.support.text import PathLike
from splunk_env.view import PLACING, Ints, action_masks, check_view
from splunk_experiments.datasets.decisions import replay_all
from splunk_experiments.datasets.reading import read_all

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1

_is_dataset = starts_like(rb"PK\x03\x04.{26}splunk_format\.npy")  # the archive's first member


@dataclass(frozen=True, eq=False)
class Dataset:
    """The N decisions of G games, in the order played.

    Attributes:
        observation: `[N, F]` float32, from the side of whoever decides.
        action_mask: `[N, S + 2]` bool.
        action: `[N]` int64.
        player: `[N]` int8, the seat that decides.
        game: `[N]` int32, the game's index among the records, from 0.
        outcome: `[N]` int8: +1 if `player` won, -1 if they lost, and otherwise 0.
        finished: `[G]` bool, false for a record that stops before its game has a result.
        names: `[G, 2]` str, the players by seat.
        rules_index: `[G]` int32, each game's place in `rules`.
        rules: The rule sets that were played.
    """

    observation: Floats
    action_mask: Flags
    action: NDArray[np.int64]
    player: Bytes
    game: Ints
    outcome: Bytes
    finished: Flags
    names: NDArray[np.str_]
    rules_index: Ints
    rules: tuple[Rules, ...]

    def __len__(self) -> int:
        return len(self.action)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each decision, with its player's `name` and each field of the table.

        The stacks' fields are `totals_0`, `totals_1` and so on, and likewise `tops` and `heights`.
        """
        import pandas as pd

        stacks = self.rules[0].stacks
        check_fits("this data frame", len(self) * (64 * stacks + 100), "use fewer games")
        names, codes = np.unique(self.names, return_inverse=True)
        columns: dict[str, Any] = {"game": self.game, "player": self.player}
        columns["name"] = pd.Categorical.from_codes(codes[self.game, self.player], pd.Index(names))
        columns |= self._table()
        columns |= {"action": self.action, "outcome": self.outcome}
        return pd.DataFrame(columns | {"finished": self.finished[self.game]})

    def _table(self) -> dict[str, Any]:
        stacks, rules_index = self.rules[0].stacks, self.rules_index[self.game]
        entries = np.empty((len(self), observation_size(self.rules[0])), np.int32)
        for index, rules in enumerate(self.rules):
            rows = rules_index == index
            entries[rows] = table_entries(self.observation[rows, : entries.shape[1]], rules)
        fields = [f"{field}_{s}" for field in ("totals", "tops", "heights") for s in range(stacks)]
        awaits = entries[:, len(fields) : -2]
        # Each turn is a placement and then a call or a pass.
        turns = (np.arange(len(self)) - self.game.searchsorted(self.game) + 1) // 2
        max_turns = np.array([rules.max_turns for rules in self.rules])
        return dict(zip(fields, entries.T, strict=False)) | {
            "stock": entries[:, -2],
            "opponent_stock": entries[:, -1],
            "pending": np.where(awaits.any(axis=1), awaits.argmax(axis=1), PLACING),
            "turns_left": max_turns[rules_index] - turns,
        }


def dataset(
    records: PathLike | Iterable[Record],
    out: PathLike | None = None,
    view: str = "table",
    *,
    backend: str = "numba",
    force: bool = False,
    progress: bool = True,
) -> Dataset:
    """Replay `records`, a file or the records themselves, into a row for each decision.

    Observations show `view`. `out` is an `.npz` file to write, with an array for each field.
    """
    view, backend = check_view(view), check_choice("backend", backend, BACKENDS)
    source = records if isinstance(records, str | os.PathLike) else None
    if out is not None:
        if not os.fspath(out).lower().endswith(".npz"):
            raise InputError(f"{out}: a dataset is a NumPy archive; end its name with .npz")
        check_output(out, "a dataset", _is_dataset, force=force, source=source)
    places, games = read_all(records, view, progress)
    lengths = [len(record.actions) for record in games]
    with Progress("dataset", sum(lengths), "decisions", progress) as bar:
        played = replay_all(games, view, backend, bar.update)
    for bad in np.flatnonzero(played.bad):
        with located(places[bad]):
            games[bad].replay()  # which explains any action that cannot be played
            raise InputError('its actions lead to another "result"; fix or remove that key')

    game = np.arange(len(games), dtype=np.int32).repeat(lengths)
    rules = {rules: i for i, rules in enumerate(dict.fromkeys(record.rules for record in games))}
    stacks = games[0].rules.stacks
    data = Dataset(
        observation=played.observation,
        action_mask=action_masks(stacks).take((played.action < stacks) * np.int8(PLACING), axis=0),
        action=played.action.astype(np.int64),
        player=played.player,
        game=game,
        outcome=played.outcomes[game, played.player],
        finished=played.finished,
        names=np.array([record.players for record in games]),
        rules_index=np.array([rules[record.rules] for record in games], np.int32),
        rules=tuple(rules),
    )
    if out is not None:
        _write(data, out, force)
    return data


def _write(data: Dataset, out: PathLike, force: bool) -> None:
    arrays = vars(data).copy()
    arrays["rules"] = [json.dumps(vars(rules)) for rules in data.rules]
    with replacing(out, force=force) as scratch, scratch.open("wb") as file:
        np.savez(file, splunk_format=FORMAT, **arrays)
