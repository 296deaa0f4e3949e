"""The forward pass and backpropagation of a torch multilayer perceptron, done in NumPy.

With networks this small, torch spends longer on its bookkeeping than on the arithmetic. Every
array here has one *column* for each of the B samples, so that NumPy works along long rows.
"""

from collections.abc import Iterable
from typing import NamedTuple, cast

import numpy as np
import torch

from splunk_env.observation import Floats


class _Layer(NamedTuple):
    """A linear layer's arrays, which share their memory with its torch parameters."""

    weight: Floats  # [outputs, inputs]
    bias: Floats  # [outputs]
    weight_gradient: Floats
    bias_gradient: Floats


class NumpyMlp:
    """Runs the linear layers among `modules`, with a ReLU after each but the last."""

    def __init__(self, modules: Iterable[torch.nn.Module]) -> None:
        self._layers = [
            _Layer(
                weight=_as_array(module.weight),
                bias=_as_array(module.bias),
                weight_gradient=_as_array(module.weight.grad),
                bias_gradient=_as_array(module.bias.grad),
            )
            for module in modules
            if isinstance(module, torch.nn.Linear)
        ]
        self._layer_inputs: list[Floats] = []

    def forward(self, inputs: Floats) -> Floats:
        """Return the outputs `[outputs, B]` for `inputs` `[features, B]`."""
        self._layer_inputs = []
        activations = inputs
        for index, layer in enumerate(self._layers):
            if index > 0:
                np.maximum(activations, 0, out=activations)
            self._layer_inputs.append(activations)
            activations = layer.weight @ activations
            activations += layer.bias[:, None]
        return activations

    def backward(self, output_gradients: Floats) -> None:
        """Set each parameter's `grad`, for the batch that `forward` saw last.

        Args:
            output_gradients: `[outputs, B]`, the gradient of the loss at the network's outputs.
        """
        gradients = output_gradients
        ones = np.ones(gradients.shape[1], np.float32)
        for index in reversed(range(len(self._layers))):
            layer = self._layers[index]
            inputs = self._layer_inputs[index]
            layer.weight_gradient[:] = gradients @ inputs.T
            layer.bias_gradient[:] = gradients @ ones  # This sums over the batch.
            if index > 0:
                gradients = np.dot(layer.weight.T, gradients)  # `@` is slow with a single output.
                gradients *= inputs > 0  # This is the derivative of the ReLU.


def _as_array(tensor: torch.Tensor | None) -> Floats:
    return cast(torch.Tensor, tensor).detach().numpy()
