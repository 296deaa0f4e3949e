"""PPO with a recurrent policy, which is the benchmark's learner with a memory of its own.

The network reads one frame at each step. A gated recurrent unit (GRU) carries a state from step to
step, and the state is cleared when a game starts. A minibatch is the whole rollout of some of the
games, which the network replays from the state that it had at the rollout's start. So gradients
flow back through at most `rollout_steps` steps, which is truncated backpropagation through time.

sb3-contrib's `RecurrentPPO` does the same job, but takes no action masks, which the benchmark's
other learners have.

In the shapes below, T is the number of steps, B of games, F of features, A of actions, and H is
the size of the state.
"""

from typing import NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from splunk_agents.user.policies import bot_from_policy
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.observation import Floats
from splunk_env.support.arrays import Flags
from splunk_experiments.training.ppo.arena import Arena
from splunk_experiments.training.ppo.settings import PpoSettings

# These are the defaults of Stable-Baselines3, which the feed-forward learners use too.
_CLIP_RANGE = 0.2
_VALUE_COEFFICIENT = 0.5
_MAX_GRADIENT_NORM = 0.5
_ADAM_EPSILON = 1e-5
_MASKED_LOGIT = -1e8


class RecurrentPolicy(nn.Module):
    """A layer that encodes a frame, a GRU, and one more layer for both the policy and the value.

    It has `observation_space` and `predict` as a model of Stable-Baselines3 does, so that
    `bot_from_policy` can make a bot of it.
    """

    def __init__(self, observation_space: spaces.Space[Floats], actions: int, size: int) -> None:
        super().__init__()
        self.observation_space = observation_space
        self.encoder = nn.Sequential(nn.Linear(spaces.flatdim(observation_space), size), nn.ReLU())
        self.gru = nn.GRUCell(size, size)
        self.trunk = nn.Sequential(nn.Linear(2 * size, size), nn.ReLU())
        self.actor = nn.Linear(size, actions)
        self.critic = nn.Linear(size, 1)

    def forward(
        self, frames: Tensor, masks: Tensor, starts: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Read T steps of B games.

        Args:
            frames: `[T, B, F]`.
            masks: Which actions are legal, `[T, B, A]`.
            starts: Which steps are the first of a game, `[T, B]`.
            state: The state before the first step, `[B, H]`.

        Returns:
            The policy's log-probabilities `[T, B, A]`, the values `[T, B]`, and the last state.
        """
        encoded = self.encoder(frames)
        states = []
        for step_input, step_starts in zip(encoded, starts, strict=True):
            state = self.gru(step_input, state.masked_fill(step_starts[:, None], 0))
            states.append(state)
        # A skip connection takes the frame past the GRU, so the state need hold only the past.
        hidden = self.trunk(torch.cat([encoded, torch.stack(states)], dim=2))
        logits = self.actor(hidden).masked_fill(~masks, _MASKED_LOGIT)
        return logits.log_softmax(dim=2), self.critic(hidden).squeeze(2), state

    def blank_state(self, games: int) -> Tensor:
        """Return the state of `games` new games, `[B, H]`."""
        return torch.zeros(games, self.gru.hidden_size)

    @torch.no_grad()
    def predict(
        self,
        frames: Floats,
        deterministic: bool,
        action_masks: Flags,
        state: tuple[Floats] | None = None,
        episode_start: Flags | None = None,
    ) -> tuple[NDArray[np.int64], tuple[Floats]]:
        """Return the most likely actions `[B]`, and the new state as one array `[1, B, H]`.

        A bot's state starts as zeros and it always plays greedily, so `episode_start` and
        `deterministic` add nothing.
        """
        games = len(frames)
        if state is None:
            before = self.blank_state(games)
        else:
            (hidden_by_layer,) = state  # `[1, B, H]`, since there is one recurrent layer.
            before = torch.from_numpy(hidden_by_layer[0])
        no_starts = torch.zeros(1, games, dtype=torch.bool)
        log_probs, _, after = self(
            torch.tensor(frames)[None], torch.tensor(action_masks)[None], no_starts, before
        )
        return log_probs[0].argmax(dim=1).numpy(), (after[None].numpy(),)


class _Steps(NamedTuple):
    """One step of B games, or T steps of them, in which case each shape starts with T."""

    frames: Tensor  # [B, F]
    masks: Tensor  # [B, A]
    starts: Tensor  # [B]
    actions: Tensor  # [B]
    log_probs: Tensor  # [B], of each action when it was played
    values: Tensor  # [B]
    rewards: Tensor  # [B]
    dones: Tensor  # [B]


class RecurrentLearner:
    """A recurrent policy that trains against one opponent. Use it inside `borrowed_globals()`.

    It follows the same `settings` as the feed-forward learner, and all its layers have the width
    of the first of `settings.layers`. A game that reaches the turn cap counts as a finished draw,
    whereas the feed-forward learner bootstraps from the value of its last position.
    """

    def __init__(self, settings: PpoSettings, opponent: Bot) -> None:
        self.steps = 0
        self._settings = settings
        self._arena = Arena(settings, layout=None)
        self._arena.set_opponent(opponent)
        self._arena.seed(derive_seed(settings.seed, "training", 0))

        torch.manual_seed(derive_seed(settings.seed, "model", 0) % 2**32)
        self._policy = RecurrentPolicy(
            self._arena.observation_space, settings.rules.num_actions, settings.layers[0]
        )
        self._optimizer = torch.optim.Adam(self._policy.parameters(), eps=_ADAM_EPSILON, fused=True)

        self._frames = torch.from_numpy(self._arena.reset())
        self._starts = torch.ones(settings.num_envs, dtype=torch.bool)
        self._state = self._policy.blank_state(settings.num_envs)

    def learn_until(self, steps: int) -> None:
        """Learn from whole rollouts until `steps` is reached."""
        while self.steps < steps:
            first_state = self._state
            rollout, last_values = self._play_rollout()
            self._update(rollout, self._advantages(rollout, last_values), first_state)
            self.steps += self._settings.rollout_size

    def network(self) -> Bot:
        """Return the policy as a bot that plays greedily. It shares the learner's weights."""
        return bot_from_policy(self._policy, self._settings.rules, name="recurrent")

    @torch.no_grad()
    def _play_rollout(self) -> tuple[_Steps, Tensor]:
        """Return T steps of every game, and the values of the positions after them, `[B]`."""
        steps = []
        for _ in range(self._settings.rollout_steps):
            masks, log_probs, values, self._state = self._evaluate_now()
            actions = torch.multinomial(log_probs.exp(), 1)  # [B, 1]
            frames, rewards, dones, _ = self._arena.step(actions.squeeze(1).numpy())
            step = _Steps(
                frames=self._frames,
                masks=masks,
                starts=self._starts,
                actions=actions.squeeze(1),
                log_probs=log_probs.gather(1, actions).squeeze(1),
                values=values,
                rewards=torch.from_numpy(rewards),
                dones=torch.from_numpy(dones),
            )
            steps.append(step)
            self._frames = torch.as_tensor(frames)
            self._starts = step.dones
        _, _, last_values, _ = self._evaluate_now()
        return _Steps._make(torch.stack(field) for field in zip(*steps, strict=True)), last_values

    def _evaluate_now(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the masks, log-probabilities, values and next state for the current frames."""
        masks = torch.from_numpy(self._arena.action_masks())
        log_probs, values, state = self._policy(
            self._frames[None], masks[None], self._starts[None], self._state
        )
        return masks, log_probs[0], values[0], state

    def _advantages(self, rollout: _Steps, last_values: Tensor) -> Tensor:
        """Return each step's advantage, `[T, B]`, by generalised advantage estimation."""
        discounts = self._settings.gamma * ~rollout.dones
        next_values = torch.cat([rollout.values[1:], last_values[None]])
        td_errors = rollout.rewards + discounts * next_values - rollout.values
        advantages = td_errors.clone()
        for t in reversed(range(len(advantages) - 1)):
            advantages[t] += self._settings.gae_lambda * discounts[t] * advantages[t + 1]
        return advantages

    def _update(self, rollout: _Steps, advantages: Tensor, first_state: Tensor) -> None:
        """Take a gradient step on each minibatch of games."""
        settings = self._settings
        self._optimizer.param_groups[0]["lr"] = settings.learning_rate_at(self.steps)
        games_per_batch = max(settings.batch_size // settings.rollout_steps, 1)
        for _ in range(settings.epochs):
            for games in torch.split(torch.randperm(settings.num_envs), games_per_batch):
                batch = _Steps._make(field[:, games] for field in rollout)
                self._optimizer.zero_grad()
                torch.autograd.backward(self._loss(batch, advantages[:, games], first_state[games]))
                nn.utils.clip_grad_norm_(self._policy.parameters(), _MAX_GRADIENT_NORM)
                self._optimizer.step()

    def _loss(self, batch: _Steps, advantages: Tensor, first_state: Tensor) -> Tensor:
        """Return PPO's loss: the clipped objective, the value's error and the entropy bonus."""
        log_probs, values, _ = self._policy(batch.frames, batch.masks, batch.starts, first_state)
        returns = batch.values + advantages
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        played_log_probs = log_probs.gather(2, batch.actions[..., None]).squeeze(2)
        ratios = (played_log_probs - batch.log_probs).exp()
        clipped_ratios = ratios.clamp(1 - _CLIP_RANGE, 1 + _CLIP_RANGE)
        objective = torch.minimum(ratios * advantages, clipped_ratios * advantages).mean()
        value_loss = (values - returns).square().mean()
        entropy = -(log_probs.exp() * log_probs).sum(dim=2).mean()
        loss: Tensor = (
            _VALUE_COEFFICIENT * value_loss - objective - self._settings.entropy * entropy
        )
        return loss
