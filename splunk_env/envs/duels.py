"""Many games of a learner against a bot: what the Gymnasium and SB3 vector environments share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from splunk_env.engine.driver import Driver
from splunk_env.envs.options import EnvOptions, split_chance
from splunk_env.observation import Floats, observe
from splunk_env.render.modes import rendered
from splunk_env.render.scene import Scene
from splunk_env.support.arrays import Flags, Indices, bounded_array
from splunk_env.support.errors import InputError, check_integer
from splunk_env.view import View


class Duels:
    """B games, each either finished or waiting for the learner.

    Attributes:
        seats: The learner's seat in each game, `[B]`.
        finished: Which games wait to be restarted, `[B]`.
    """

    def __init__(self, options: EnvOptions, num_games: int, backend: str, threads: int) -> None:
        self.options = options
        self.num_games = check_integer("num_envs", num_games, 1)
        self._engine_options = {"view": options.view, "backend": backend, "threads": threads}
        self._engine = Driver(options.rules, num_games, 0, **self._engine_options)
        self.seats = np.zeros(num_games, np.int8)
        self.finished = np.ones(num_games, np.bool_)
        self.started = False

    def start(self, rng: np.random.Generator) -> None:
        """Start all games afresh, taking all chance from `rng`."""
        seed, self._opponent_rng = split_chance(rng)
        self._engine = Driver(self.options.rules, self.num_games, seed, **self._engine_options)
        self._engine.reset()
        self._rng, self.started = rng, True
        self.restart(np.arange(self.num_games))

    def restart(self, games: Indices) -> None:
        """Deal these games again, until each has reached the learner's first move."""
        self.finished[games] = False
        while len(games):
            self._engine.restart(games)
            self.seats[games] = self._rng.integers(2, size=len(games))
            self._let_opponent_play()
            games = games[~self._engine.playing(games)]

    def step(self, actions: ArrayLike) -> tuple[Floats, Flags, Flags, Flags]:
        """Play the learner's `actions`, `[B]`, and the replies. Finished games are left alone.

        Gives the rewards, and which games terminated, were truncated and had an illegal action.
        """
        if not self.started:
            raise InputError("no game is in play; call reset()")
        rules, engine, on_illegal = self.options.rules, self._engine, self.options.on_illegal
        chosen = bounded_array("actions", actions, rules.pass_action, self.num_games, np.int8)
        wrong = engine.illegal(chosen, refuse=on_illegal == "raise")
        if wrong.any():
            chosen = np.where(wrong, ~engine.placing() * np.int8(rules.pass_action), chosen)
            if on_illegal == "lose":
                engine.concede(np.flatnonzero(wrong), self.seats[wrong])
        engine.advance(None, chosen)
        self._let_opponent_play()

        ended, (won, drawn) = ~(self.finished | engine.playing()), engine.won_and_drawn(self.seats)
        won, drawn = won & ended, drawn & ended
        self.finished |= ended
        decided = ended ^ drawn
        return np.subtract(won, decided ^ won, dtype=np.float32), decided, drawn, wrong

    def view(self, games: Indices | None = None) -> View:
        """All games, or these, from the learner's side."""
        return self._engine.view(games, self.seats if games is None else self.seats[games])

    def observations(self) -> Floats:
        """A new array of the learner's observations, `[B, F]`."""
        if self.options.view == "recall":
            return observe(self.view())
        return self._engine.table_observations(self.seats)

    def action_masks(self) -> Flags:
        """A new array of the learner's legal actions, `[B, S + 2]`."""
        return self._engine.action_masks()

    def render(self) -> list[Any]:
        """Each game's table, in the render mode."""
        scenes = (Scene.of(view, self._engine.stacks(i)) for i, view in enumerate(self.view()))
        return [rendered(self.options.render_mode, scene) for scene in scenes]

    def _let_opponent_play(self) -> None:
        engine = self._engine
        while len(games := ((engine.players() != self.seats) & engine.playing()).nonzero()[0]):
            self.started = False  # if the opponent raises, only a reset can fix these games
            engine.advance(games, engine.ask(self.options.opponent, games, self._opponent_rng))
            self.started = True
