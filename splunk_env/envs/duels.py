"""Many games of a learner against a bot: what the Gymnasium and SB3 vector environments share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from splunk_env.deals import check_deal
from splunk_env.engine.driver import Driver
from splunk_env.envs.moves import MOVES, RecentMoves, why_not_watching
from splunk_env.envs.opponents import Opponents
from splunk_env.envs.options import EnvOptions, NotInPlay, split_chance
from splunk_env.observation import Floats
from splunk_env.render.modes import rendered
from splunk_env.render.scene import Scene
from splunk_env.support.arrays import Bytes, Flags, Indices, bounded_array
from splunk_env.support.errors import InputError, located
from splunk_env.view import View

Deals = Mapping[int, str]
"""The cards that some of the games are to be dealt, by slot."""


class Duels:
    """B games, each either finished or waiting for the learner.

    Attributes:
        seats: The learner's seat in each game, `[B]`.
        finished: Which games wait to be restarted, `[B]`.
    """

    _rng: np.random.Generator

    def __init__(self, options: EnvOptions) -> None:
        self.options, self.started = options, False
        self._engine, games = self._new_engine(seed=0), options.num_envs
        self.seats = np.zeros(games, np.int8)
        self.finished = np.ones(games, np.bool_)
        self._steps = np.zeros(games, np.int64)
        self._opponents = Opponents(options.rules, games)
        self._moves = RecentMoves(options.rules, games) if options.view == MOVES else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_engine_options" in state:  # an older pickle
            vars(state["options"]).update(state.pop("_engine_options"), num_envs=state["num_games"])
            Duels.__init__(self, state["options"])
        vars(self).update(state)

    def checked_deals(self, deals: Sequence[Any]) -> Deals:
        """A user's deal, or `None`, for each game."""
        checked = {}
        for game, deal in enumerate(deals):
            if deal is not None:
                with located(f"game {game}"):
                    checked[game] = check_deal(deal, self.options.rules)
        return checked

    def reset(self, rng: np.random.Generator, games: Indices, deals: Deals) -> None:
        """Restart these games. If `rng` is not the one in use, all chance comes from it now."""
        if self.started and rng is self._rng:
            self.restart(games, deals)
            return
        (seed, self._opponent_rng), self._rng = split_chance(rng), rng
        if self.started and len(games) < len(self.seats):
            # The games that go on still need the engine's seed, so `rng` deals the new ones.
            rules = self.options.rules
            pack, independent = list(rules.pack), rules.draws == "independent"
            drawn = {g: "".join(rng.choice(pack, len(pack), independent)) for g in games.tolist()}
            self.restart(games, {**drawn, **deals})
            return
        self._engine, self.started = self._new_engine(seed), True
        self._engine.reset()
        self.restart(np.arange(len(self.seats)), deals)

    def restart(self, games: Indices, deals: Deals | None = None) -> None:
        """Deal these games again, until each has reached the learner's first step."""
        self._opponents.bring_in(self.options.opponent)
        self.finished[games], self._steps[games] = False, 0
        while len(games):
            self._opponents.end(games)
            if self._moves:
                self._moves.clear(games)
            self._engine.restart(games)
            if deals and (given := [game for game in games.tolist() if game in deals]):
                where = np.isin(np.arange(len(self.seats)), given)
                self._engine.reset(where, deals=[deals[game] for game in given])
            self.seats[games] = self._rng.integers(2, size=len(games))
            self._let_opponent_play()
            games = games[~self._engine.playing(games)]

    def step(self, actions: ArrayLike) -> tuple[Floats, Flags, Flags, Flags]:
        """Play the learner's `actions`, `[B]`, and the replies. Finished games are left alone.

        Gives the rewards, and which games terminated, were truncated and had an illegal action.
        """
        if not self.started:
            raise NotInPlay
        options, engine = self.options, self._engine
        chosen, wrong = self._legal(actions)
        if options.on_illegal == "lose" and wrong.any():
            engine.concede(np.flatnonzero(wrong), self.seats[wrong])
        self._opponents.bring_in(options.opponent)
        if self._moves:
            self._moves.clear()
        if self._moves or self._opponents.keep_notes:
            games = np.flatnonzero((engine.players() == self.seats) & engine.playing())
            self._advance(games, chosen[games])
        else:
            engine.advance(None, chosen)
        self._let_opponent_play()
        return *self._endings(), wrong

    def view(self, games: Indices | None = None) -> View:
        """All games, or these, from the learner's side."""
        return self._engine.view(games, self.seats if games is None else self.seats[games])

    def observations(self, games: Indices | None = None) -> Floats:
        """A new array of the learner's observations, `[B, F]`, of all games or of these."""
        rows = slice(None) if games is None else games
        seen = self._engine.observations(self.seats[rows], games)
        if self._moves:
            return self._moves.observations(seen, self._opponent_to_move()[rows], rows)
        return seen

    def action_masks(self) -> Flags:
        """A new array of the learner's legal actions, `[B, S + 2]`."""
        masks, rules = self._engine.action_masks(), self.options.rules
        if self._moves:
            masks[self._opponent_to_move()] = np.arange(rules.num_actions) == rules.pass_action
        return masks

    def render(self) -> list[Any]:
        """Each game's table, in the render mode."""
        scenes = (Scene.of(view, self._engine.stacks(i)) for i, view in enumerate(self.view()))
        return [rendered(self.options.render_mode, scene) for scene in scenes]

    def close(self) -> None:
        """Give up the games under way, and with them the opponent's notes."""
        self._opponents.end(np.arange(len(self.seats)))
        self.started &= not self._opponents.keep_notes

    def _new_engine(self, seed: int) -> Driver:
        options = self.options
        view = "table" if options.view == MOVES else options.view
        how = {"view": view, "backend": options.backend, "threads": options.threads}
        return Driver(options.rules, options.num_envs, seed, **how)

    def _legal(self, actions: ArrayLike) -> tuple[Bytes, Flags]:
        """`actions` with substitutes for the illegal ones, and which those were."""
        rules, engine, refuse = self.options.rules, self._engine, self.options.on_illegal == "raise"
        chosen = bounded_array("actions", actions, rules.pass_action, len(self.seats), np.int8)
        if self._moves and (watching := self._opponent_to_move()).any():
            wrong = watching & (chosen != rules.pass_action)
            if refuse and wrong[game := wrong.argmax()]:
                raise InputError(f"game {game}: {why_not_watching(chosen[game], rules)}")
            wrong |= engine.illegal(np.where(watching, self._substitutes(), chosen), refuse=refuse)
        else:
            wrong = engine.illegal(chosen, refuse=refuse)
        return np.where(wrong, self._substitutes(), chosen) if wrong.any() else chosen, wrong

    def _substitutes(self) -> Bytes:
        return ~self._engine.placing() * np.int8(self.options.rules.pass_action)

    def _endings(self) -> tuple[Floats, Flags, Flags]:
        engine, limit = self._engine, self.options.max_episode_steps
        ended, (won, drawn) = ~(self.finished | engine.playing()), engine.won_and_drawn(self.seats)
        won, truncated = won & ended, drawn & ended
        terminated = ended ^ truncated
        self._steps += 1
        if limit and (late := ~self.finished & (self._steps >= limit)).any():
            engine.concede(np.flatnonzero(late), 0)  # only to stop them: nobody is rewarded
            truncated, ended = truncated | late, ended | late
        self.finished |= ended
        if self._opponents.keep_notes:
            self._opponents.end(np.flatnonzero(ended))
        return np.subtract(won, terminated ^ won, dtype=np.float32), terminated, truncated

    def _opponent_to_move(self) -> Flags:
        to_move: Flags = (self._engine.players() != self.seats) & self._engine.playing()
        return to_move

    def _let_opponent_play(self) -> None:
        while True:
            due = self._opponent_to_move()
            (games,) = (due & ~self._moves.full() if self._moves else due).nonzero()
            if not len(games):
                return
            self.started = False  # if the opponent raises, only a reset can fix these games
            self._advance(games, self._opponents.ask(self._engine, games, self._opponent_rng))
            self.started = True

    def _advance(self, games: Indices, actions: Bytes) -> None:
        if self._moves or self._opponents.keep_notes:
            events, seats = self._engine.events(games, actions), self.seats[games]
            self._opponents.see(games, events, 1 - seats)
            if self._moves:
                self._moves.add(games, events, seats)
        self._engine.advance(games, actions)
