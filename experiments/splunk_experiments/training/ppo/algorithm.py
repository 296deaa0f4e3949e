"""`MaskablePPO` with a leaner rollout and update. The algorithm, and so the numbers, are SB3's."""

from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_env.observation import Floats
from splunk_experiments.training.ppo.adam import Adam
from splunk_experiments.training.ppo.network import Network
from splunk_experiments.training.ppo.settings import PpoSettings

_ILLEGAL = np.float32(-1e8)  # the logit that SB3 gives a masked action


def stock_ppo(env: SplunkVecEnv, settings: PpoSettings, seed: int) -> MaskablePPO:
    """`MaskablePPO` as SB3 has it: what tests and benchmarks hold `LeanPPO` to."""
    return MaskablePPO("MlpPolicy", env, seed=seed, **_options(settings))


def _options(settings: PpoSettings, **policy: Any) -> dict[str, Any]:
    network = {"net_arch": list(settings.layers), "activation_fn": torch.nn.ReLU}
    return {
        "learning_rate": settings.learning_rate,
        "n_steps": settings.rollout_steps,
        "batch_size": settings.batch_size,
        "n_epochs": settings.epochs,
        "gamma": settings.gamma,
        "gae_lambda": settings.gae_lambda,
        "ent_coef": settings.entropy,
        "policy_kwargs": network | policy,
        "device": "cpu",
    }


class LeanPPO(MaskablePPO):
    """`MaskablePPO` for the options that `PpoSettings` has, on an unwrapped `SplunkVecEnv`.

    It tells callbacks nothing of single steps, and `Learner` saves it in place of SB3's `save`.
    """

    def __init__(self, env: SplunkVecEnv, settings: PpoSettings, seed: int) -> None:
        super().__init__("MlpPolicy", env, seed=seed, **_options(settings, optimizer_class=Adam))
        policy, bodies = self.policy, self.policy.mlp_extractor
        self._actor = Network([*bodies.policy_net, policy.action_net])
        self._critic = Network([*bodies.value_net, policy.value_net])
        self._rng = np.random.default_rng(seed)

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Play a rollout, writing straight into the buffer's arrays."""
        buffer, games = rollout_buffer, np.arange(env.num_envs)
        inputs, dones = cast(Any, self._last_obs), cast(Any, self._last_episode_starts)
        for step in range(n_rollout_steps):
            masks = cast(SplunkVecEnv, env).action_masks()
            log_probs = self._log_probs(inputs, masks)
            actions = _sample(np.exp(log_probs), self._rng)
            buffer.observations[step], buffer.action_masks[step] = inputs, masks
            buffer.actions[step, :, 0] = actions
            buffer.log_probs[step] = log_probs[actions, games]
            buffer.values[step], buffer.episode_starts[step] = self._values(inputs), dones

            inputs, rewards, dones, infos = env.step(actions)
            for game in np.flatnonzero(dones):
                if infos[game].get("TimeLimit.truncated"):
                    last = infos[game]["terminal_observation"]
                    rewards[game] += self.gamma * self._values(last[None])[0]
            buffer.rewards[step] = rewards

        buffer.full = True
        buffer.compute_returns_and_advantage(torch.from_numpy(self._values(inputs)), dones)
        self._last_obs, self._last_episode_starts = inputs, dones
        self.num_timesteps += n_rollout_steps * env.num_envs
        return True

    def train(self) -> None:
        """Learn from the rollout, in the batches that SB3 would draw."""
        buffer, size = self.rollout_buffer, self.n_steps * self.n_envs
        self._update_learning_rate(self.policy.optimizer)
        columns = [
            buffer.observations.reshape(size, -1),
            buffer.action_masks.reshape(size, -1),
            buffer.actions.ravel().astype(np.intp),
            *(column.ravel() for column in (buffer.log_probs, buffer.advantages, buffer.returns)),
        ]
        batch_size, measures = self.batch_size or size, []
        cuts = range(batch_size, size, batch_size)
        for _ in range(self.n_epochs):
            games, steps = np.divmod(np.random.permutation(size), self.n_steps)  # noqa: NPY002
            rows = steps * self.n_envs + games
            for batch in np.split(rows, cuts):
                measures.append(self._set_gradients(*(c.take(batch, axis=0) for c in columns)))
                cast(Adam, self.policy.optimizer).step(self.max_grad_norm)
        self._n_updates += self.n_epochs

        entropy, value_loss, kl = np.array(measures).T
        self.logger.record("train/entropy_loss", -entropy.mean())
        self.logger.record("train/value_loss", value_loss.mean())
        self.logger.record("train/approx_kl", kl[-len(kl) // self.n_epochs :].mean())

    def _set_gradients(
        self,
        inputs: Floats,
        masks: Floats,
        actions: NDArray[np.intp],
        old_log_probs: Floats,
        advantages: Floats,
        returns: Floats,
    ) -> tuple[float, float, float]:
        """Differentiate PPO's loss on one batch. Returns its entropy, value loss and KL."""
        size, taken = len(actions), (actions, np.arange(len(actions)))
        log_probs = self._log_probs(inputs, masks)
        probs, log_ratios = np.exp(log_probs), log_probs[taken] - old_log_probs
        ratios, entropies = np.exp(log_ratios), -(probs * log_probs).sum(axis=0)
        advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)

        # A step has no gradient once its ratio has left the clip range on its advantage's side.
        clip_range = cast(Any, self.clip_range)(self._current_progress_remaining)
        surrogates = advantages * ratios * (np.sign(advantages) * (ratios - 1) <= clip_range)
        gradients = probs * (surrogates + self.ent_coef * (log_probs + entropies))
        gradients[taken] -= surrogates
        self._actor.backward(gradients / size)

        errors = self._values(inputs) - returns
        self._critic.backward(errors[None] * np.float32(2 * self.vf_coef / size))
        return entropies.mean(), np.square(errors).mean(), (ratios - 1 - log_ratios).mean()

    def _log_probs(self, inputs: Floats, masks: NDArray[Any]) -> Floats:
        """The policy `[A, B]`, for `inputs` `[B, F]` and `masks` `[B, A]`."""
        logits = self._actor.forward(inputs.T)
        logits += (masks.T == 0) * _ILLEGAL
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return logits

    def _values(self, inputs: Floats) -> Floats:
        return self._critic.forward(inputs.T).ravel()


def _sample(probs: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """One action from each column of `probs`, `[A, B]`, and never one whose chance is 0."""
    below = probs.cumsum(axis=0)
    actions: NDArray[np.intp] = (below <= rng.random(below.shape[1]) * below[-1]).sum(axis=0)
    return actions
