"""The built-in learner's league and evaluation, for any Stable-Baselines3 algorithm."""

import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from splunk_agents.names import BotLike, load_bot
from splunk_agents.user.policies import bot_from_policy
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.support.errors import InputError, shown
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.runs.locks import check_unused
from splunk_experiments.training.charts import draw_curve
from splunk_experiments.training.ppo.league import League
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.ppo.training_env import TrainingEnv
from splunk_experiments.training.run_folder import write_log
from splunk_experiments.training.scoring import (
    Row,
    next_checkpoint,
    opponents,
    score_against,
    standing,
)

_DEFAULTS = PpoSettings()


class SelfPlayCallback(BaseCallback):
    """Has a model in a `TrainingEnv` play its own snapshots, and scores it against the baselines.

    The keywords are the settings of `splunk train` of those names. The scores also reach the
    model's logger.

    Args:
        out: A new folder for `log.csv` and `curve.png`.

    Attributes:
        log: A dict for each evaluation, with the columns of `log.csv`.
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
        league = {"pool_size": pool_size, "snapshot_every": snapshot_every}
        scoring = {"checkpoint_every": checkpoint_every, "eval_games": eval_games}
        self._settings = _DEFAULTS.changed(league | scoring)
        self._out = None if out is None else Path(out)
        if self._out:
            check_unused(self._out)
        self._pool_bots, self._progress, self._steps = pool_bots, progress, 0
        self.log: list[Row] = []

    def bot(self, name: str = "agent") -> Bot:
        """The model as it stands, as a bot that plays behind the same features."""
        if not self.log:
            raise InputError("there is no model yet; first call model.learn(..., callback=this)")
        return self._snapshot(name)

    def _on_training_start(self) -> None:
        env, model = self.training_env.unwrapped, self.model
        if not isinstance(env, TrainingEnv):
            raise InputError(f"the model must learn in a TrainingEnv, not a {type(env).__name__}")
        if self._pool_bots and not env.wants_league:
            raise InputError("an opponent takes the place of the pool; give it or pool_bots")
        steps = self._steps + model._total_timesteps - model.num_timesteps
        self._env, self._bar = env, Progress("train", None, "steps", self._progress)
        self._settings = replace(self._settings, rules=env.rules, view=env.view, steps=steps)
        if not self.log:  # or else this is a later call of `learn`, which goes on from the last
            self._started = time.perf_counter()
            self._rng = np.random.default_rng(derive_seed(str(model.seed), "pool"))
            bots = [load_bot(bot, env.rules) for bot in self._pool_bots]
            self._league = League[Bot](bots, self._settings.pool_size)
            self._league.add(self._snapshot())
            self._evaluate()
        self._draw_opponent()

    def _on_step(self) -> bool:
        settings, env, before = self._settings, self._env, self._steps
        self._steps += env.num_envs
        if self.n_calls % settings.rollout_steps == 0:
            edge = -env.gained / (settings.rollout_steps * env.num_envs)
            self._league.record(self._place, edge)
            if self._steps // settings.snapshot_every > self._drawn_at // settings.snapshot_every:
                self._league.add(self._snapshot())
            self._draw_opponent()
        if before < next_checkpoint(before, settings) <= self._steps < settings.steps:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        if self.log[-1]["steps"] < self._steps:
            self._evaluate(final=True)

    def _snapshot(self, name: str = "agent") -> Bot:
        return copy.deepcopy(bot_from_policy(self.model, self._env.rules, name=name))

    def _draw_opponent(self) -> None:
        self._place, drawn = self._league.draw(self._rng)
        self._env.gained, self._drawn_at = 0, self._steps
        if self._env.wants_league:
            self._env.set_opponent(drawn)

    def _evaluate(self, final: bool = False) -> None:
        settings = self._settings
        seed = derive_seed(str(self.model.seed), "evaluation", self._steps)
        games, others = settings.eval_games * (10 if final else 1), opponents(settings)
        named = {name: name for name in others}
        scores = score_against(self._snapshot(), named, settings.rules, games, seed)
        seconds = round(time.perf_counter() - self._started, 2)
        self.log.append({"steps": self._steps, "seconds": seconds, **scores})
        for name in others:
            self.logger.record(f"score/{name}", scores[f"score/{name}"])
        self._bar.say(f"{self._steps:>11,} steps {seconds:>5.0f} s   against {standing(scores)}")
        if self._out:
            write_log(self._out / "log.csv", self.log)
            title = f"{settings.rules}, by {type(self.model).__name__}"
            draw_curve(self._out / "curve.png", self.log, title)
