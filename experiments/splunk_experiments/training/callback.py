"""`SelfPlayCallback`: the league and the scoring of `splunk train`, for any SB3 algorithm."""

import copy
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from splunk_agents.names import BotLike, load_bot
from splunk_agents.user.policies import bot_from_policy
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.support.errors import InputError, shown
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.runs.locks import is_unused
from splunk_experiments.training.charts import draw_curve
from splunk_experiments.training.ppo.league import League
from splunk_experiments.training.ppo.method import ineffective_league_settings
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.ppo.training_env import TrainingEnv
from splunk_experiments.training.run_folder import write_log
from splunk_experiments.training.scoring import (
    LogRow,
    next_checkpoint,
    progress_line,
    score_against_fixed_opponents,
    scores_in,
)
from splunk_experiments.training.user_settings import as_path, warn_of_no_effect

_DEFAULTS = PpoSettings()

# How many steps each game takes against one opponent, before the next one is drawn.
_STEPS_PER_OPPONENT = _DEFAULTS.rollout_steps


class SelfPlayCallback(BaseCallback):
    """Trains a Stable-Baselines3 model by self-play, and scores it against the baselines.

    Pass it to `model.learn` for a model whose environment is a `TrainingEnv`. Every few steps it
    draws a new opponent from a league of the model's own snapshots. It scores the model at the
    start, at checkpoints and at the end, and sends each score to the model's logger as
    `score/NAME`. A model that has already been trained is logged from its own step count on.

    Args:
        out: A new folder for `log.csv` and `curve.png`. By default nothing is written.
        pool_bots: Fixed bots, or their names, that join the snapshots as opponents.
        pool_size: How many of the latest snapshots are kept as opponents.
        snapshot_every: The number of steps between snapshots.
        checkpoint_every: The number of steps between evaluations. Early ones come more often.
        eval_games: How many games an evaluation plays against each opponent. The final one plays
            ten times as many.
        progress: Print each evaluation's scores on stderr.

    Attributes:
        log: One dict for each evaluation, with the columns of `log.csv`.

    Raises:
        InputError: A setting is invalid, or `out` already holds files.
    """

    def __init__(
        self,
        out: PathLike | None = None,
        *,
        pool_bots: Sequence[BotLike] = (),
        pool_size: int = _DEFAULTS.pool_size,
        snapshot_every: int = _DEFAULTS.snapshot_every,
        checkpoint_every: int = _DEFAULTS.checkpoint_every,
        eval_games: int = _DEFAULTS.eval_games,
        progress: bool = True,
    ) -> None:
        super().__init__()
        if not isinstance(pool_bots, list | tuple):
            raise InputError(f'pool_bots must be a list such as ["honest"], not {shown(pool_bots)}')
        self._settings = _DEFAULTS.changed(
            {
                "pool_size": pool_size,
                "snapshot_every": snapshot_every,
                "checkpoint_every": checkpoint_every,
                "eval_games": eval_games,
            }
        )
        self._out = None if out is None else as_path("out", out)
        self._check_out_is_unused()
        self._pool_bots = pool_bots
        self._progress = progress
        # The log's step count. Unlike the model's own, it never goes back when `learn` resets that.
        self._steps = 0
        self._model_steps_last_seen = 0
        self.log: list[LogRow] = []

    def bot(self, name: str = "agent") -> Bot:
        """Return a copy of the current model as a bot. Further training does not change it.

        Args:
            name: The bot's name in results and records.

        Returns:
            A bot that plays greedily, from the features that the model was trained on.

        Raises:
            InputError: Training has not started.
        """
        if not self.log:
            raise InputError("there is no model yet; first call model.learn(..., callback=this)")
        return self._snapshot(name)

    def _on_training_start(self) -> None:
        self._env = self._checked_env()
        self._bar = Progress("train", None, "steps", self._progress)
        steps_taken_elsewhere = self.model.num_timesteps - self._model_steps_last_seen
        self._steps += max(steps_taken_elsewhere, 0)
        self._model_steps_last_seen = self.model.num_timesteps
        steps_to_go = self.locals["total_timesteps"] - self.model.num_timesteps
        self._settings = replace(
            self._settings,
            rules=self._env.rules,
            view=self._env.view,
            steps=self._steps + steps_to_go,
        )
        if not self.log:  # A later call of `learn` keeps the league and the log of the first.
            self._check_out_is_unused()
            self._warn_of_ineffective_settings()
            self._started = time.perf_counter()
            self._start_league()
        if not self.log or self.log[-1]["steps"] < self._steps:
            self._evaluate()
        self._draw_opponent()

    def _on_step(self) -> bool:
        steps_before = self._steps
        self._steps += self._env.num_envs
        self._model_steps_last_seen = self.model.num_timesteps
        if self.n_calls % _STEPS_PER_OPPONENT == 0:
            self._update_league()
            self._draw_opponent()
        due = next_checkpoint(steps_before, self._settings)
        is_last_step = self._steps >= self._settings.steps  # `_on_training_end` scores that one.
        if due <= self._steps and not is_last_step:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        if self.log[-1]["steps"] < self._steps:
            self._evaluate(final=True)

    def _check_out_is_unused(self) -> None:
        if self._out and not is_unused(self._out):
            raise InputError(
                f"{self._out} already exists; give SelfPlayCallback a new folder, "
                "even if the model's training continues"
            )

    def _checked_env(self) -> TrainingEnv:
        env = self.training_env.unwrapped
        if not isinstance(env, TrainingEnv):
            raise InputError(f"the model must learn in a TrainingEnv, not a {type(env).__name__}")
        if self.log and (env.rules, env.view) != (self._settings.rules, self._settings.view):
            warnings.warn(
                "this callback's snapshots and log are for other rules or another view; "
                "make a new SelfPlayCallback for this environment",
                stacklevel=2,
            )
        if self._pool_bots and not env.wants_league:
            raise InputError("an opponent takes the place of the pool; give it or pool_bots")
        return env

    def _warn_of_ineffective_settings(self) -> None:
        num_envs = self._env.num_envs
        reasons = ineffective_league_settings(
            self._settings,
            has_opponent=not self._env.wants_league,
            steps_per_opponent=_STEPS_PER_OPPONENT * num_envs,
        )
        if self._settings.checkpoint_every < num_envs:
            reasons["checkpoint_every"] = f"the environment takes {num_envs:,} steps at a time"
        for name, reason in reasons.items():
            value = getattr(self._settings, name)
            if value != getattr(_DEFAULTS, name):
                warn_of_no_effect(name, value, reason)

    def _snapshot(self, name: str = "agent") -> Bot:
        return copy.deepcopy(bot_from_policy(self.model, self._env.rules, name=name))

    def _start_league(self) -> None:
        self._rng = np.random.default_rng(derive_seed(str(self.model.seed), "pool"))
        bots = [load_bot(bot, self._env.rules) for bot in self._pool_bots]
        self._league = League[Bot](bots, self._settings.pool_size)
        self._league.add(self._snapshot())

    def _update_league(self) -> None:
        """Record how the current opponent has done, and add a snapshot if one is due."""
        steps_played = _STEPS_PER_OPPONENT * self._env.num_envs
        self._league.record(self._opponent_index, edge=-self._env.gained / steps_played)
        interval = self._settings.snapshot_every
        if self._steps // interval > self._opponent_drawn_at // interval:
            self._league.add(self._snapshot())

    def _draw_opponent(self) -> None:
        self._opponent_index, opponent = self._league.draw(self._rng)
        self._opponent_drawn_at = self._steps
        self._env.gained = 0
        if self._env.wants_league:
            self._env._set_league_opponent(opponent)

    def _evaluate(self, final: bool = False) -> None:
        """Score the model, and report the scores everywhere."""
        seed = derive_seed(str(self.model.seed), "evaluation", self._steps)
        scores = score_against_fixed_opponents(self._snapshot(), self._settings, seed, final=final)
        seconds = round(time.perf_counter() - self._started, 2)
        row = {"steps": self._steps, "seconds": seconds, **scores}
        self.log.append(row)
        self._send_to_logger(row)
        self._bar.say(progress_line(row))
        if self._out:
            write_log(self._out / "log.csv", self.log)
            title = f"{self._settings.rules}, by {type(self.model).__name__}"
            draw_curve(self._out / "curve.png", self.log, title)

    def _send_to_logger(self, row: LogRow) -> None:
        for name, score in scores_in(row).items():
            self.logger.record(f"score/{name}", score)
        self.logger.record("time/total_timesteps", self.model.num_timesteps, exclude="tensorboard")
        # Write the scores at once, as SB3's `EvalCallback` does. The model's own next dump would
        # give them a later step, and after the last evaluation it makes no dump at all.
        self.logger.dump(row["steps"])
