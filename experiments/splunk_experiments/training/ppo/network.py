"""A torch network of ReLU layers, run forwards and backwards in NumPy.

At these sizes torch spends longer on its bookkeeping than on the sums. Every array here has one
step to a column, so that NumPy works along long rows.
"""

from collections.abc import Iterable
from typing import cast

import numpy as np
import torch

from splunk_env.observation import Floats


class Network:
    """The linear layers among `modules`, with a ReLU between each two. It shares their arrays."""

    def __init__(self, modules: Iterable[torch.nn.Module]) -> None:
        layers = [module for module in modules if isinstance(module, torch.nn.Linear)]
        self._layers = [(_array(each.weight), _array(each.bias)) for each in layers]
        self._gradients = [(_array(each.weight.grad), _array(each.bias.grad)) for each in layers]
        self._inputs: list[Floats] = []

    def forward(self, inputs: Floats) -> Floats:
        """The outputs `[A, B]` for `inputs` `[F, B]`."""
        values, self._inputs = inputs, []
        for weight, bias in self._layers:
            if self._inputs:
                np.maximum(values, 0, out=values)
            self._inputs.append(values)
            values = weight @ values
            values += bias[:, None]
        return values

    def backward(self, gradients: Floats) -> None:
        """Set each parameter's `grad`, from the loss's `gradients` at the outputs, `[A, B]`."""
        ones = np.ones(gradients.shape[1], np.float32)
        for index in reversed(range(len(self._layers))):
            inputs, (by_weight, by_bias) = self._inputs[index], self._gradients[index]
            by_weight[:], by_bias[:] = gradients @ inputs.T, gradients @ ones
            if index:
                weight, _ = self._layers[index]
                gradients = np.dot(weight.T, gradients)  # `@` is slow for one output
                gradients *= inputs > 0


def _array(tensor: torch.Tensor | None) -> Floats:
    return cast(torch.Tensor, tensor).detach().numpy()
