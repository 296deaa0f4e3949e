"""One step of value iteration: the equations, applied to every board in turn."""

from concurrent.futures import Executor
from itertools import pairwise

import numpy as np

from splunk_agents.solver.boards import all_boards
from splunk_agents.solver.equations import back_up, lay_bases, turn_round
from splunk_agents.solver.model import Model, Values

_FEWEST_TO_A_THREAD = 256  # boards


class Sweep:
    """One step of the iteration, and the arrays that it works in."""

    def __init__(self, model: Model, threads: int) -> None:
        self.model, self.boards = model, all_boards(model)
        self.waiting = np.zeros((len(self.boards.cards), model.width), model.dtype)
        # A row of `lost` is read in whole vectors, from anywhere along it.
        self._lost = np.zeros((len(self.boards.rest_cards), model.width + 8), model.dtype)
        self._placer_calls = model.rules.caller == "placer"
        self._heights = model.kinds[:, 1].copy()
        self._owed = model.owed[model.kinds[:, 0]].astype(model.dtype)

        shown = np.flatnonzero(model.bases)
        self._bases = model.kind_of[1, np.minimum(shown, len(model.over) - 1)]
        self._base_chances = model.bases[shown]

        self._grown = np.zeros((len(model.kinds), len(model.cards)), np.int32)
        self._weights = np.zeros((*self._grown.shape, 3), model.dtype)
        for kind in range(len(model.kinds)):
            for outcome, ((grown, over), chance) in enumerate(model.outcomes(kind).items()):
                good = over if self._placer_calls else 1 - over
                self._grown[kind, outcome] = grown
                self._weights[kind, outcome] = chance, chance * good, chance * (1 - good)

        # Boards of one level never lead to one another, so threads can share them.
        edges = np.flatnonzero(np.diff(self.boards.levels, prepend=-1, append=-1)).tolist()
        self._levels = []
        for first, last in pairwise(edges):
            size = max(-(-(last - first) // threads), _FEWEST_TO_A_THREAD)
            self._levels.append(list(pairwise([*range(first, last, size), last])))

    def __call__(self, won: Values, pool: Executor) -> Values:
        """The values of a placer who has just won a call, `[rests, width]`, from a guess."""
        model, boards = self.model, self.boards
        pack, joined = len(model.rules.pack), boards.joined[-1]
        if model.rules.after_call == "new_base":
            turn_round(pack - boards.rest_cards, won, self._lost)
        else:
            self._lost[:, : model.width] = won  # the placer waits next, whoever won

        def fill(span: tuple[int, int]) -> None:
            back_up(
                *span,
                pack - int(boards.cards[span[0]]),
                self._placer_calls,
                boards.kinds,
                boards.rests,
                joined,
                self._heights,
                self._owed,
                self._grown,
                self._weights,
                won,
                self._lost,
                self.waiting,
                np.zeros((4, model.width), model.dtype),
            )

        for first, *others in self._levels:
            helped = [pool.submit(fill, span) for span in others]
            fill(first)
            for task in helped:
                task.result()
        if model.rules.after_call == "empty":
            return self.waiting[joined[:, 0]]
        better = np.empty_like(won)
        lay_bases(joined, self._bases, self._base_chances.astype(model.dtype), self.waiting, better)
        return better

    def opening(self) -> float:
        """The first player's win chance before the bases are laid."""
        sets, chances = np.zeros(1, np.intp), np.ones(1)
        for join in self.boards.joined:
            sets, merged = np.unique(join[sets][:, self._bases].ravel(), return_inverse=True)
            weights = np.outer(chances, self._base_chances).ravel()
            chances = np.bincount(merged, weights).astype(float)
        rules = self.model.rules
        second = (chances * self.waiting[sets, (len(rules.pack) - rules.stacks) // 2]).sum()
        return (1 - float(second)) / 2
