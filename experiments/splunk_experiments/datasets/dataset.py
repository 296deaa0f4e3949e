"""`dataset`: from records to arrays, to a file of those arrays, or to a data frame."""

import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.batch import BACKENDS
from splunk_env.observation import Floats, observation_size, table_entries
from splunk_env.records import Record
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags
from splunk_env.support.atomic import replacing
from splunk_env.support.errors import InputError, check_choice, located, shown
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.progress import Progress
from splunk_env.support.ram import check_fits
from splunk_env.support.text import PathLike
from splunk_env.view import PLACING, Ints, action_masks, check_view
from splunk_experiments.datasets.batch_replay import ReplayedGames, replay_all
from splunk_experiments.datasets.reading import read_all

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1

# A dataset is a zip archive whose first member is the format number.
_is_dataset = starts_like(rb"PK\x03\x04.{26}splunk_format\.npy")


@dataclass(frozen=True, eq=False)
class Dataset:
    """The N decisions of G games, in the order in which they were played.

    Attributes:
        observation: What the deciding player saw, `[N, F]` float32.
        action_mask: Which actions were legal, `[N, S + 2]` bool.
        action: The action that was played, `[N]` int64.
        player: The seat that decided, `[N]` int8.
        game: The index of the decision's game among the records, from 0, `[N]` int32.
        outcome: +1 if `player` won that game, -1 if they lost it, and 0 for a draw or an
            unfinished game, `[N]` int8.
        finished: Whether each record goes on until its game has a result, `[G]` bool.
        names: The players of each game, by seat, `[G, 2]` str.
        rules_index: The index of each game's rules in `rules`, `[G]` int32.
        rules: The different rule sets that were played.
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
        """The number of decisions."""
        return len(self.action)

    def to_frame(self) -> "pd.DataFrame":
        """The dataset as a pandas data frame, with the table in plain numbers.

        Returns:
            A row for each decision. The columns are `game`, `player`, that player's `name`, the
            fields of a table view, `action`, `outcome` and `finished`. A field of the stacks has a
            column for each stack, such as `totals_0` and `totals_1`.

        Raises:
            InputError: If the data frame would not fit in memory.
        """
        import pandas as pd

        bytes_per_row = 64 * self.rules[0].stacks + 100
        check_fits("this data frame", len(self) * bytes_per_row, "use fewer games")
        names, name_codes = np.unique(self.names, return_inverse=True)
        deciders = pd.Categorical.from_codes(name_codes[self.game, self.player], pd.Index(names))
        return pd.DataFrame(
            {
                "game": self.game,
                "player": self.player,
                "name": deciders,
                **self._table_columns(),
                "turns_left": self._turns_left(),
                "action": self.action,
                "outcome": self.outcome,
                "finished": self.finished[self.game],
            }
        )

    def _table_columns(self) -> dict[str, NDArray[Any]]:
        """The fields of the table, decoded from the observations."""
        stacks = self.rules[0].stacks
        # The entries are S totals, S tops, S heights, a one-hot of the pending stack, and 2 stocks.
        totals, tops, heights, is_pending, stocks = np.split(
            self._table_entries(), stacks * np.arange(1, 5), axis=1
        )
        columns = {}
        for field, values in {"totals": totals, "tops": tops, "heights": heights}.items():
            for stack in range(stacks):
                columns[f"{field}_{stack}"] = values[:, stack]
        columns["stock"] = stocks[:, 0]
        columns["opponent_stock"] = stocks[:, 1]
        columns["pending"] = np.where(is_pending.any(axis=1), is_pending.argmax(axis=1), PLACING)
        return columns

    def _table_entries(self) -> Ints:
        """The table's part of each observation as integers. Each rule set has its own scales."""
        size = observation_size(self.rules[0])
        entries = np.empty((len(self), size), np.int32)
        rules_of_row = self.rules_index[self.game]
        for index, rules in enumerate(self.rules):
            rows = rules_of_row == index
            entries[rows] = table_entries(self.observation[rows, :size], rules)
        return entries

    def _turns_left(self) -> NDArray[Any]:
        """No observation holds this, but it follows from a decision's position in its game."""
        decisions_before = np.arange(len(self)) - self.game.searchsorted(self.game)
        # Each turn is a placement and then a call or a pass.
        cards_placed = (decisions_before + 1) // 2
        max_turns = np.array([rules.max_turns for rules in self.rules])
        turns_left: NDArray[Any] = max_turns[self.rules_index[self.game]] - cards_placed
        return turns_left


def dataset(
    records: PathLike | Iterable[Record],
    out: PathLike | None = None,
    view: str = "table",
    *,
    backend: str = "numba",
    force: bool = False,
    progress: bool = True,
) -> Dataset:
    """Replay recorded games into arrays that have a row for each decision.

    Args:
        records: The path of a file of records, or the records themselves.
        out: An `.npz` file to write. It gets an array for each field of the result.
        view: What the observations show: `"table"` or `"recall"`.
        backend: The engine that replays the games: `"numba"` or `"numpy"`. The result is the same.
        force: Replace `out` even if it is read-only or holds something else.
        progress: Whether to show progress on stderr.

    Returns:
        The observations, actions and outcomes.

    Raises:
        InputError: If a record cannot be played or states a wrong result, if the games'
            observations differ in shape, or if the arrays would not fit in memory.
    """
    view = check_view(view)
    backend = check_choice("backend", backend, BACKENDS)
    if out is not None:
        source = records if isinstance(records, str | os.PathLike) else None
        _check_out(out, source, force)
    elif force:
        message = "force has no effect: it lets the file out be replaced, and none was named"
        warnings.warn(message, stacklevel=2)

    locations, games = read_all(records, view, progress)
    decisions = sum(len(record.actions) for record in games)
    with Progress("dataset", decisions, "decisions", progress) as bar:
        replayed = replay_all(games, view, backend, bar.update)
    if replayed.invalid.any():
        first_invalid = replayed.invalid.argmax()
        with located(locations[first_invalid]):
            _explain_invalid(games[first_invalid])

    data = _assemble(games, replayed)
    if out is not None:
        _write(data, out, force)
    return data


def _check_out(out: PathLike, source: PathLike | None, force: bool) -> None:
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be a path, not {shown(out)}")
    if not os.fspath(out).lower().endswith(".npz"):
        raise InputError(f"{out}: a dataset is a NumPy archive; end its name with .npz")
    check_output(out, "a dataset", _is_dataset, force=force, source=source)


def _explain_invalid(record: Record) -> NoReturn:
    """Raise the error that says what is wrong with a record."""
    replace(record, result=None).play()  # This raises if an action cannot be played.
    raise InputError('its actions lead to another "result"; fix or remove that key')


def _assemble(records: list[Record], replayed: ReplayedGames) -> Dataset:
    lengths = [len(record.actions) for record in records]
    game = np.arange(len(records), dtype=np.int32).repeat(lengths)
    distinct_rules = tuple(dict.fromkeys(record.rules for record in records))
    index_of_rules = {rules: index for index, rules in enumerate(distinct_rules)}
    return Dataset(
        observation=replayed.observation,
        action_mask=_masks_of(replayed.action, records[0].rules.stacks),
        action=replayed.action.astype(np.int64),
        player=replayed.player,
        game=game,
        outcome=replayed.outcomes[game, replayed.player],
        finished=replayed.finished,
        names=np.array([record.players for record in records]),
        rules_index=np.array([index_of_rules[record.rules] for record in records], np.int32),
        rules=distinct_rules,
    )


def _masks_of(actions: Bytes, stacks: int) -> Flags:
    """The legal actions at each decision, which follow from the kind of action that was played."""
    any_stack = np.int8(0)  # The mask is the same whichever stack awaits the call.
    pending = np.where(actions < stacks, np.int8(PLACING), any_stack)
    return action_masks(stacks).take(pending, axis=0)


def _write(data: Dataset, out: PathLike, force: bool) -> None:
    arrays = vars(data).copy()
    arrays["rules"] = [json.dumps(vars(rules)) for rules in data.rules]
    with replacing(out, force=force) as scratch, scratch.open("wb") as file:
        np.savez(file, splunk_format=FORMAT, **arrays)
