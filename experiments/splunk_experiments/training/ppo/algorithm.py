"""Proximal policy optimisation (PPO) with action masks, as sb3-contrib's `MaskablePPO` does it.

PPO alternates between two phases. It plays a rollout with the current policy, and estimates each
step's advantage by GAE. It then takes gradient steps on minibatches of that rollout, with the loss

    -mean(min(ratio * advantage, clip(ratio) * advantage))
    - ent_coef * mean(entropy) + vf_coef * mean((value - return) ** 2)

where `ratio` is the probability of the step's action now, divided by its probability when it was
played. `LeanPPO` does both phases in NumPy, with the gradient worked out by hand, which is faster
for small networks. A test checks that its numbers match the stock class's.

In the shapes below, B is the number of samples, F of features and A of actions.
"""

from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_env.observation import Floats
from splunk_experiments.training.ppo.adam import Adam
from splunk_experiments.training.ppo.network import NumpyMlp
from splunk_experiments.training.ppo.settings import PpoSettings

_MASKED_LOGIT = np.float32(-1e8)  # Stable-Baselines3 gives an illegal action this logit.


class _Samples(NamedTuple):
    """Steps of a rollout: all of them, or one minibatch."""

    observations: Floats  # [B, F]
    masks: Floats  # [B, A], which is 1 where an action is legal
    actions: NDArray[np.intp]  # [B]
    old_log_probs: Floats  # [B], of each action when it was played
    advantages: Floats  # [B]
    returns: Floats  # [B]

    def take(self, rows: NDArray[np.int64]) -> "_Samples":
        columns: list[Any] = [column.take(rows, axis=0) for column in self]
        return _Samples(*columns)


class _Statistics(NamedTuple):
    """Means over one minibatch, for the log."""

    entropy: float
    value_loss: float
    approx_kl: float


def stock_ppo(env: SplunkVecEnv, settings: PpoSettings, seed: int) -> MaskablePPO:
    """Make an unchanged `MaskablePPO`, with which tests and benchmarks compare `LeanPPO`."""
    return MaskablePPO("MlpPolicy", env, seed=seed, **_sb3_keywords(settings))


def _sb3_keywords(settings: PpoSettings, **policy_keywords: Any) -> dict[str, Any]:
    """Translate our settings into the keywords of `MaskablePPO`."""
    architecture = {"net_arch": list(settings.layers), "activation_fn": torch.nn.ReLU}
    return {
        "learning_rate": settings.learning_rate,
        "n_steps": settings.rollout_steps,
        "batch_size": settings.batch_size,
        "n_epochs": settings.epochs,
        "gamma": settings.gamma,
        "gae_lambda": settings.gae_lambda,
        "ent_coef": settings.entropy,
        "policy_kwargs": architecture | policy_keywords,
        "device": "cpu",
    }


class LeanPPO(MaskablePPO):
    """A faster `MaskablePPO`, for the options in `PpoSettings` and an unwrapped `SplunkVecEnv`.

    It does not call callbacks at each step, and it is saved by `Learner.state`, not by `save`.
    """

    def __init__(self, env: SplunkVecEnv, settings: PpoSettings, seed: int) -> None:
        keywords = _sb3_keywords(settings, optimizer_class=Adam)
        super().__init__("MlpPolicy", env, seed=seed, **keywords)
        hidden_layers = self.policy.mlp_extractor
        self._actor = NumpyMlp([*hidden_layers.policy_net, self.policy.action_net])
        self._critic = NumpyMlp([*hidden_layers.value_net, self.policy.value_net])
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
        buffer = rollout_buffer
        games = np.arange(env.num_envs)
        observations = cast(Any, self._last_obs)
        dones = cast(Any, self._last_episode_starts)
        for step in range(n_rollout_steps):
            masks = cast(SplunkVecEnv, env).action_masks()
            log_probs = self._log_probs(observations, masks)
            actions = _sample_actions(np.exp(log_probs), self._rng)
            buffer.observations[step] = observations
            buffer.action_masks[step] = masks
            buffer.actions[step, :, 0] = actions
            buffer.log_probs[step] = log_probs[actions, games]
            buffer.values[step] = self._values(observations)
            buffer.episode_starts[step] = dones

            observations, rewards, dones, infos = env.step(actions)
            for game in np.flatnonzero(dones):
                if infos[game].get("TimeLimit.truncated"):
                    # The game was cut short, so bootstrap from the value of its last position.
                    last_observation = infos[game]["terminal_observation"]
                    rewards[game] += self.gamma * self._values(last_observation[None])[0]
            buffer.rewards[step] = rewards

        buffer.full = True
        buffer.compute_returns_and_advantage(torch.from_numpy(self._values(observations)), dones)
        self._last_obs = observations
        self._last_episode_starts = dones
        self.num_timesteps += n_rollout_steps * env.num_envs
        return True

    def train(self) -> None:
        """Learn from the rollout in the buffer."""
        self._update_learning_rate(self.policy.optimizer)
        optimizer = cast(Adam, self.policy.optimizer)
        rollout = self._flat_rollout()
        statistics = []
        for _ in range(self.n_epochs):
            for rows in self._shuffled_minibatches():
                statistics.append(self._set_gradients(rollout.take(rows)))
                optimizer.step(self.max_grad_norm)
        self._n_updates += self.n_epochs

        entropies, value_losses, approx_kls = np.array(statistics).T
        batches_per_epoch = len(statistics) // self.n_epochs
        self.logger.record("train/entropy_loss", -entropies.mean())
        self.logger.record("train/value_loss", value_losses.mean())
        self.logger.record("train/approx_kl", approx_kls[-batches_per_epoch:].mean())

    def _flat_rollout(self) -> _Samples:
        """View the buffer's `[steps, games, ...]` arrays with one row for each sample."""
        buffer = self.rollout_buffer
        size = self.n_steps * self.n_envs
        return _Samples(
            observations=buffer.observations.reshape(size, -1),
            masks=buffer.action_masks.reshape(size, -1),
            actions=buffer.actions.ravel().astype(np.intp),
            old_log_probs=buffer.log_probs.ravel(),
            advantages=buffer.advantages.ravel(),
            returns=buffer.returns.ravel(),
        )

    def _shuffled_minibatches(self) -> list[NDArray[np.int64]]:
        """Split the rows of `_flat_rollout` into the minibatches that the stock class would use."""
        size = self.n_steps * self.n_envs
        batch_size = self.batch_size or size
        # The stock class shuffles with the global generator, and numbers its samples game by game.
        games, steps = np.divmod(np.random.permutation(size), self.n_steps)  # noqa: NPY002
        rows = steps * self.n_envs + games
        return np.split(rows, range(batch_size, size, batch_size))

    def _set_gradients(self, batch: _Samples) -> _Statistics:
        """Set every parameter's `grad` to the gradient of PPO's loss on one minibatch."""
        entropy, approx_kl = self._set_actor_gradients(batch)
        value_loss = self._set_critic_gradients(batch)
        return _Statistics(entropy, value_loss, approx_kl)

    def _set_actor_gradients(self, batch: _Samples) -> tuple[float, float]:
        """Differentiate the clipped objective and the entropy bonus. Returns entropy and KL."""
        size = len(batch.actions)
        played = (batch.actions, np.arange(size))  # This indexes each sample's action in [A, B].
        log_probs = self._log_probs(batch.observations, batch.masks)
        probs = np.exp(log_probs)
        entropies = -(probs * log_probs).sum(axis=0)
        log_ratios = log_probs[played] - batch.old_log_probs
        ratios = np.exp(log_ratios)
        advantages = batch.advantages
        advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)

        # Clipping removes a sample's gradient once its ratio has moved too far in the direction
        # that its advantage rewards.
        clip_range = cast(Any, self.clip_range)(self._current_progress_remaining)
        is_unclipped = np.sign(advantages) * (ratios - 1) <= clip_range
        surrogates = advantages * ratios * is_unclipped

        # At the logits, the objective's loss has the gradient surrogate * (probs - one_hot), and
        # the negative entropy has the gradient probs * (log_probs + entropy).
        logit_gradients = probs * (surrogates + self.ent_coef * (log_probs + entropies))
        logit_gradients[played] -= surrogates
        self._actor.backward(logit_gradients / size)

        approx_kl = (ratios - 1 - log_ratios).mean()
        return entropies.mean(), approx_kl

    def _set_critic_gradients(self, batch: _Samples) -> float:
        """Differentiate the mean squared error of the values, and return that error."""
        errors = self._values(batch.observations) - batch.returns
        self._critic.backward(errors[None] * np.float32(2 * self.vf_coef / len(errors)))
        return cast(float, np.square(errors).mean())

    def _log_probs(self, observations: Floats, masks: NDArray[Any]) -> Floats:
        """Return the log-softmax policy `[A, B]` for `observations` `[B, F]`, `masks` `[B, A]`."""
        logits = self._actor.forward(observations.T)
        logits += (masks.T == 0) * _MASKED_LOGIT
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return logits

    def _values(self, observations: Floats) -> Floats:
        """Return the critic's values `[B]` for `observations` `[B, F]`."""
        return self._critic.forward(observations.T).ravel()


def _sample_actions(probs: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw one action from each column of `probs` `[A, B]`, and never one of probability 0."""
    cumulative = probs.cumsum(axis=0)
    # Rounding can leave a column's sum a little under 1, so each draw is scaled to that sum.
    draws = rng.random(cumulative.shape[1]) * cumulative[-1]
    actions: NDArray[np.intp] = (cumulative <= draws).sum(axis=0)
    return actions
