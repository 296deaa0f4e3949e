"""A value network's weights, and its file. `search/` computes its features and its value.

The network is a sum of *towers*. Each adds up the rows of the active features into 128 ReLUs, which
feed 16 more, and both layers feed the value. A wider network has more towers, so that one compiled
kernel serves every width. Weights are integers, whose sums are the same on every processor.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located, shown

FORMAT = 1
LAYOUT = "value-1"

WIDTH, SECOND_WIDTH = 128, 16
FEATURES = 10_728
SECOND_BITS = 10
FIRST_SCALE, SECOND_SCALE = 512, 2**SECOND_BITS
"""How many integer steps make a weight of 1, in the first layer and in those above it."""


def _tower(narrow: DTypeLike, wide: DTypeLike) -> np.dtype[np.void]:
    fields = [
        ("first", narrow, (FEATURES, WIDTH)),
        ("second", narrow, (SECOND_WIDTH, WIDTH)),
        ("skip", narrow, (WIDTH,)),  # from the first layer straight to the value
        ("bias", wide, (SECOND_WIDTH,)),
        ("output", wide, (SECOND_WIDTH,)),
    ]
    return np.dtype(fields, align=True)


TOWER, FLOAT_TOWER = _tower("i2", "i4"), _tower("f4", "f4")
SCALES = {
    "first": FIRST_SCALE,
    "second": SECOND_SCALE,
    "skip": SECOND_SCALE,
    "bias": FIRST_SCALE * SECOND_SCALE,
    "output": SECOND_SCALE,
}


@dataclass(frozen=True, eq=False)
class ValueNetwork:
    """Values a position in cards, from minus the size of the pack for a loss to plus it for a win.

    Attributes:
        rules: The rules that it was trained under.
        towers: `[T]` of `TOWER`.
        burden_of: What holding a card of each value costs, `[16]`. The mean over the pack is 1.
    """

    rules: Rules
    towers: NDArray[Any]
    burden_of: NDArray[np.float64]

    def __post_init__(self) -> None:
        towers = aligned_zeros(len(self.towers), TOWER)
        towers[:] = self.towers
        object.__setattr__(self, "towers", towers)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.towers, self.burden_of)  # which aligns the copy

    def tensors(self) -> Tensors:
        """Its weights as they are stored. Features that no game has shown are left out."""
        used = np.asarray(self.towers["first"].any(axis=(0, 2)))
        layers = {name: self.towers[name] for name in SCALES}
        return layers | {"first": layers["first"][:, used], "used": used, "burdens": self.burden_of}

    def save(self, path: Path) -> None:
        about = {"layout": LAYOUT, "view": "recall", "rules": asdict(self.rules)}
        save_tensors(path, self.tensors(), about, FORMAT)

    @classmethod
    def load(cls, path: Path) -> Self:
        fix = "restore it, or play an earlier one with RUN@STEP"
        tensors, about = load_tensors(path, FORMAT, fix)
        if (layout := about.get("layout")) != LAYOUT:
            with located(path):
                raise InputError(f"its features are {shown(layout)}; give a run of `--method td`")
        towers = np.zeros(len(tensors["first"]), TOWER)
        for name in SCALES:
            towers[name][:, tensors["used"] if name == "first" else slice(None)] = tensors[name]
        return cls(Rules().changed(about["rules"]), towers, tensors["burdens"])


def aligned_zeros(count: int, dtype: np.dtype[np.void]) -> NDArray[Any]:
    """Records of zeros that start on a cache line, so that no row straddles more than it must."""
    size = count * dtype.itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype)
