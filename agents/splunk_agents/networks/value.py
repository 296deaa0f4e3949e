"""A value network's weights, and the file that stores them.

The network estimates the lead, in cards, of the player who is about to place. A win is worth the
size of the pack. Like NNUE in chess, it takes a sparse list of features, of which about 50 are
active in any position. A feature that is listed twice counts twice.

    hidden1 = relu(the sum of the rows of `first` for the active features)       [128]
    hidden2 = relu(second @ hidden1 + bias)                                      [16]
    correction = skip @ hidden1 + output @ hidden2
    value = the lead in material, counted with `card_weights`, + correction

A wider network is a sum of several such *subnetworks*, so that the same compiled code serves every
width. The weights are fixed-point integers, whose sums are the same on every processor.

`search/selective/features.py` defines the features, and `search/selective/forward.py` computes the
correction. The TD method in `splunk_experiments.training.td` learns the weights.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located, shown
from splunk_env.support.structs import Array, Struct, array_of, dtype_of, new_structs

FORMAT = 1
LAYOUT = "value-1"

FEATURES = 10_728
WIDTH = 128
"""The number of units in one subnetwork's first hidden layer."""
SECOND_WIDTH = 16

FIRST_SCALE = 512
"""The integer that stands for a weight of 1 in the first layer."""
UPPER_SCALE_BITS = 10
UPPER_SCALE = 2**UPPER_SCALE_BITS
"""The integer that stands for a weight of 1 in the layers above the first."""

SCALES = {
    "first": FIRST_SCALE,
    "second": UPPER_SCALE,
    "skip": UPPER_SCALE,
    "bias": FIRST_SCALE * UPPER_SCALE,
    "output": UPPER_SCALE,
}
"""The integer that stands for 1 in each field of a `Subnetwork`."""

CARD_WEIGHTS = 16
"""The number of card weights: one for each four-bit card code."""
_MAX_CARD_WEIGHT = 2**17  # Training stops before this, and sums of such weights stay finite.


class TensorType(NamedTuple):
    """The element type and the shape that a stored tensor must have."""

    dtype: DTypeLike
    shape: tuple[int, ...]


class Subnetwork(Struct):
    """The integer weights of one subnetwork. The field names are also the stored tensors' names."""

    first: Annotated[Array, array_of(np.int16, FEATURES, WIDTH)]  # The last row is the bias.
    second: Annotated[Array, array_of(np.int16, SECOND_WIDTH, WIDTH)]
    skip: Annotated[Array, array_of(np.int16, WIDTH)]  # From the first layer straight to the value.
    bias: Annotated[Array, array_of(np.int32, SECOND_WIDTH)]  # The second layer's bias.
    output: Annotated[Array, array_of(np.int32, SECOND_WIDTH)]


@dataclass(frozen=True, eq=False)
class ValueNetwork:
    """The weights of a network that values positions in cards.

    Attributes:
        rules: The rules that it was trained under.
        subnetworks: `[T]` `Subnetwork`s, whose outputs are added. The constructor copies them.
        card_weights: What it costs to hold a card worth 0, 1, ... 10 points, padded with ones to
            `[16]`. The mean over the pack is 1.
    """

    rules: Rules
    subnetworks: Array
    card_weights: NDArray[np.float64]

    def __post_init__(self) -> None:
        _check_weights(np.asarray(self.subnetworks), np.asarray(self.card_weights))
        aligned = new_structs(Subnetwork, len(self.subnetworks))
        aligned[:] = self.subnetworks
        object.__setattr__(self, "subnetworks", aligned)

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickling goes through the constructor, so that the copy is aligned too.
        return type(self), (self.rules, self.subnetworks, self.card_weights)

    def tensors(self) -> Tensors:
        """Return the weights as they are stored, which `TdBot` also hashes for its fingerprint.

        Most features never occur in play, and their rows are zero. So `first` holds only the other
        rows, and the mask `used`, `[FEATURES]`, says which those are. The card weights are stored
        under the name `burdens`.
        """
        tensors = {name: self.subnetworks[name] for name in SCALES}
        used = used_features(self.subnetworks)
        tensors["first"] = tensors["first"][:, used]
        tensors["used"] = used
        tensors["burdens"] = self.card_weights
        return tensors

    def save(self, path: Path) -> None:
        """Write the network to a safetensors file."""
        about = {"layout": LAYOUT, "view": "recall", "rules": asdict(self.rules)}
        save_tensors(path, self.tensors(), about, FORMAT)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that `save` wrote.

        Raises:
            InputError: If the file is missing or damaged, or holds no valid value network.
        """
        fix = "restore it, or play an earlier one with RUN@STEP"
        tensors, about = load_tensors(path, FORMAT, fix)
        with located(path):
            if (layout := about.get("layout")) != LAYOUT:
                raise InputError(f"its features are {shown(layout)}; give a run of `--method td`")
            if not isinstance(about.get("rules"), dict):
                raise InputError(f"it does not say which rules it was trained under; {fix}")
            rules = Rules().changed(about["rules"])
            check_tensors(tensors, _expected_tensors(tensors), fix)

            subnetworks = np.zeros(len(tensors["first"]), dtype_of(Subnetwork))
            for name in SCALES:
                if name == "first":
                    subnetworks[name][:, tensors["used"]] = tensors[name]
                else:
                    subnetworks[name] = tensors[name]
            return cls(rules, subnetworks, tensors["burdens"])


def used_features(subnetworks: Array) -> NDArray[np.bool_]:
    """Return which features have a nonzero row in any of the subnetworks, `[FEATURES]`."""
    return np.asarray(subnetworks["first"].any(axis=(0, 2)))


def check_tensors(tensors: Tensors, expected: dict[str, TensorType], fix: str) -> None:
    """Raise `InputError`, ending with `fix`, unless `tensors` are finite and just as `expected`."""
    for name, (dtype, shape) in expected.items():
        if name not in tensors:
            raise InputError(f'the tensor "{name}" is missing; {fix}')
        tensor = tensors[name]
        if tensor.dtype != dtype or tensor.shape != shape:
            raise InputError(
                f'the tensor "{name}" should be {np.dtype(dtype)} {list(shape)}, '
                f"but is {tensor.dtype} {list(tensor.shape)}; {fix}"
            )
        if not np.isfinite(tensor).all():
            raise InputError(f'the tensor "{name}" holds NaN or infinity; {fix}')
    for name in tensors:
        if name not in expected:
            raise InputError(f"the tensor {shown(name)} is no part of a value network; {fix}")


def sparse_first_layer(tensors: Tensors, dtype: DTypeLike, count: int) -> dict[str, TensorType]:
    """Return what `used` and `first` must be in stored `tensors` of `count` subnetworks."""
    rows = int(np.count_nonzero(tensors.get("used", False)))
    return {
        "used": TensorType(np.bool_, (FEATURES,)),
        "first": TensorType(dtype, (count, rows, WIDTH)),
    }


def _expected_tensors(tensors: Tensors) -> dict[str, TensorType]:
    """Return what a network's file must hold. Its first layer says how many subnetworks it has."""
    first = tensors.get("first")
    count = len(first) if first is not None and first.ndim else 1
    expected = sparse_first_layer(tensors, np.int16, count)
    for name in SCALES:
        if name != "first":
            field = dtype_of(Subnetwork)[name]
            expected[name] = TensorType(field.base, (count, *field.shape))
    expected["burdens"] = TensorType(np.float64, (CARD_WEIGHTS,))
    return expected


def _check_weights(subnetworks: Array, card_weights: Array) -> None:
    """Refuse weights that the compiled search, which checks nothing, would misread."""
    fix = "use a network that `splunk train --method td` wrote"
    if subnetworks.dtype != dtype_of(Subnetwork) or subnetworks.ndim != 1 or not subnetworks.size:
        raise InputError(f"a value network needs one or more subnetworks of integers; {fix}")
    is_in_range = np.abs(card_weights) <= _MAX_CARD_WEIGHT  # NaN fails this test too.
    if card_weights.shape != (CARD_WEIGHTS,) or not is_in_range.all():
        raise InputError(
            f"a value network needs {CARD_WEIGHTS} card weights from {-_MAX_CARD_WEIGHT:,} to "
            f"{_MAX_CARD_WEIGHT:,}; {fix}"
        )
