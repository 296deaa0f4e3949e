"""The Adam optimiser in NumPy, over all of a model's parameters as one flat array.

torch's own optimisers take seconds to import, and they spend longer on one step than these small
networks spend on a whole batch.
"""

from collections.abc import Iterable

import numpy as np
import torch

from splunk_agents.networks.tensors import Tensors

_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = 1e-5  # This is Stable-Baselines3's value, not torch's default.
_NORM_EPSILON = 1e-6  # torch's `clip_grad_norm_` adds this to the norm.


class Adam:
    """Adam with gradient clipping, which Stable-Baselines3 can use as a policy's optimiser.

    It turns each torch parameter, and its `grad`, into a view of one flat NumPy array. So a few
    array operations update the whole model.

    Attributes:
        param_groups: Where Stable-Baselines3 sets the learning rate, as it does for torch's Adam.
        state: Each parameter's step count and moments, under torch's names. They are views of the
            live arrays, so writing to them restores the optimiser.
    """

    def __init__(self, parameters: Iterable[torch.nn.Parameter], lr: float) -> None:
        parameters = list(parameters)
        self.param_groups = [{"lr": lr}]
        self.state: dict[torch.nn.Parameter, Tensors] = {}
        self._weights = torch.nn.utils.parameters_to_vector(parameters).detach().numpy()
        self._gradient = np.zeros_like(self._weights)
        self._first_moment = np.zeros_like(self._weights)
        self._second_moment = np.zeros_like(self._weights)
        self._steps = np.zeros((), np.float32)

        start = 0
        for parameter in parameters:
            part = slice(start, start + parameter.numel())
            shape = parameter.shape
            parameter.data = torch.from_numpy(self._weights[part].reshape(shape))
            parameter.grad = torch.from_numpy(self._gradient[part].reshape(shape))
            self.state[parameter] = {
                "step": self._steps,
                "exp_avg": self._first_moment[part].reshape(shape),
                "exp_avg_sq": self._second_moment[part].reshape(shape),
            }
            start = part.stop

    def step(self, max_norm: float) -> None:
        """Update the weights, with the gradient clipped to a norm of at most `max_norm`."""
        norm = float(np.linalg.norm(self._gradient))
        gradient = self._gradient * min(max_norm / (norm + _NORM_EPSILON), 1)

        self._steps += 1
        self._first_moment += (1 - _BETA_1) * (gradient - self._first_moment)
        self._second_moment += (1 - _BETA_2) * (gradient * gradient - self._second_moment)
        first_bias_correction = 1 - _BETA_1 ** float(self._steps)
        second_bias_correction = 1 - _BETA_2 ** float(self._steps)

        step_size = self.param_groups[0]["lr"] / first_bias_correction
        denominator = np.sqrt(self._second_moment / second_bias_correction) + _EPSILON
        self._weights -= step_size * self._first_moment / denominator
