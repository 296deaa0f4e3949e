"""Adam over one flat array.

torch's own optimisers take seconds to import, and longer over a step than these networks take
over a batch.
"""

from collections.abc import Iterable

import numpy as np
import torch

from splunk_agents.networks.tensors import Tensors

_DECAYS = (0.9, 0.999)
_EPSILON = 1e-5  # as SB3 sets it


class Adam:
    """Makes each parameter and its `grad` a view of one array, and steps them all at once."""

    def __init__(self, parameters: Iterable[torch.nn.Parameter], lr: float) -> None:
        self.param_groups = [{"lr": lr}]  # where SB3 sets the learning rate
        listed = list(parameters)
        self._values = torch.nn.utils.parameters_to_vector(listed).detach().numpy()
        self._gradient, self._mean, self._square = np.zeros((3, len(self._values)), np.float32)
        self._steps = np.zeros((), np.float32)
        self.state: dict[torch.nn.Parameter, Tensors] = {}
        """Each parameter's share of the live arrays, under torch's names."""
        start = 0
        for parameter in listed:
            values, gradient, mean, square = (
                whole[start : start + parameter.numel()].reshape(parameter.shape)
                for whole in (self._values, self._gradient, self._mean, self._square)
            )
            parameter.data, parameter.grad = torch.from_numpy(values), torch.from_numpy(gradient)
            self.state[parameter] = {"step": self._steps, "exp_avg": mean, "exp_avg_sq": square}
            start += parameter.numel()

    def step(self, max_norm: float) -> None:
        """Take a step, with the gradient clipped to a norm of at most `max_norm`."""
        length = float(np.linalg.norm(self._gradient))
        gradient = self._gradient * min(max_norm / (length + 1e-6), 1)
        self._steps += 1
        self._mean += (1 - _DECAYS[0]) * (gradient - self._mean)
        self._square += (1 - _DECAYS[1]) * (gradient * gradient - self._square)
        first, second = (1 - decay ** float(self._steps) for decay in _DECAYS)
        spread = np.sqrt(self._square / second) + _EPSILON
        self._values -= self.param_groups[0]["lr"] / first * self._mean / spread
