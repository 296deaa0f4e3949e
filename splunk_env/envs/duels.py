"""Many games of a learner against a bot: the core of the Gymnasium and SB3 vector environments.

The engine treats both seats alike. `Duels` gives the learner one seat in each game and plays the
opponent's moves itself, so that between calls every game is either waiting for the learner or
finished. When a finished game restarts is left to the environment.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from splunk_env.deals import check_deal
from splunk_env.engine.driver import Driver
from splunk_env.envs.moves import MOVES, RecentMoves, why_not_watching
from splunk_env.envs.opponents import Opponents
from splunk_env.envs.options import EnvOptions, NotInPlay, split_randomness
from splunk_env.observation import Floats
from splunk_env.render.modes import rendered
from splunk_env.render.scene import Scene
from splunk_env.support.arrays import Bytes, Flags, Indices, bounded_array
from splunk_env.support.errors import InputError, located
from splunk_env.view import View

Deals = Mapping[int, str]
"""The cards that some of the games are to be dealt, by the game's index in the batch."""


class Outcome(NamedTuple):
    """What one step of the learner led to. Every array is `[B]`.

    Attributes:
        rewards: +1 where the learner has just won, -1 where it has just lost, and otherwise 0.
        terminated: Which games have just been won or lost.
        truncated: Which games have just been drawn, or reached `max_episode_steps`.
        illegal: Which of the learner's actions were illegal.
    """

    rewards: Floats
    terminated: Flags
    truncated: Flags
    illegal: Flags


class Duels:
    """B games, each of which is either waiting for the learner or finished.

    Attributes:
        options: The environment's keywords, some of which may change between steps.
        started: Whether the games can be stepped. If not, they need a `reset`.
        seats: The learner's seat in each game, `[B]`.
        finished: Which games are waiting to be restarted, `[B]`.
    """

    _rng: np.random.Generator  # The environment's own generator, which draws the seats.
    _opponent_rng: np.random.Generator

    def __init__(self, options: EnvOptions) -> None:
        num_games = options.num_envs
        self.options = options
        self.started = False
        self._engine = self._new_engine(seed=0)
        self.seats = np.zeros(num_games, np.int8)
        self.finished = np.ones(num_games, np.bool_)
        self._steps = np.zeros(num_games, np.int64)
        self._opponents = Opponents(options.rules, num_games)
        self._moves = RecentMoves(options.rules, num_games) if options.view == MOVES else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_engine_options" in state:  # A pickle of the first release lacks some attributes.
            options = state["options"]
            vars(options).update(state.pop("_engine_options"), num_envs=state["num_games"])
            Duels.__init__(self, options)
        vars(self).update(state)

    def checked_deals(self, deals: Sequence[Any]) -> Deals:
        """Check a user's list, which has a deal or `None` for each game."""
        checked = {}
        for game, deal in enumerate(deals):
            if deal is not None:
                with located(f"game {game}"):
                    checked[game] = check_deal(deal, self.options.rules)
        return checked

    def reset(self, rng: np.random.Generator, games: Indices, deals: Deals) -> None:
        """Restart `games`, or all games if they have not started.

        If `rng` is not the generator in use, as after a new seed, all randomness comes from it
        from here on.
        """
        if self.started and rng is self._rng:
            self.restart(games, deals)
            return

        self._rng = rng
        deal_seed, self._opponent_rng = split_randomness(rng)
        if self.started and len(games) < len(self.seats):
            # The games that go on still need the engine's seed, so `rng` deals the new ones.
            random_deals = {game: self._random_deal() for game in games.tolist()}
            self.restart(games, {**random_deals, **deals})
            return

        self._engine = self._new_engine(deal_seed)
        self._engine.reset()
        self.started = True
        self.restart(np.arange(len(self.seats)), deals)

    def restart(self, games: Indices, deals: Deals | None = None) -> None:
        """Deal `games` again, draw the seats, and play up to the learner's first step."""
        self._opponents.bring_in(self.options.opponent)
        self.finished[games] = False
        self._steps[games] = 0
        while len(games):
            self._deal(games, deals or {})
            self.seats[games] = self._rng.integers(2, size=len(games))
            self._let_opponent_play()
            # With a tiny pack, a game can end before the learner has moved. It is dealt again.
            games = games[~self._engine.playing(games)]

    def step(self, actions: ArrayLike) -> Outcome:
        """Play the learner's `actions`, `[B]`, and the replies. Finished games are left alone."""
        if not self.started:
            raise NotInPlay
        engine = self._engine
        legal_actions, illegal = self._make_legal(actions)
        if self.options.on_illegal == "lose" and illegal.any():
            engine.concede(np.flatnonzero(illegal), self.seats[illegal])

        self._opponents.bring_in(self.options.opponent)
        if self._moves:
            self._moves.clear()
        if self._needs_events():
            games = np.flatnonzero((engine.players() == self.seats) & engine.playing())
            self._advance(games, legal_actions[games])
        else:
            engine.advance(None, legal_actions)  # Stepping all games at once is faster.
        self._let_opponent_play()

        rewards, terminated, truncated = self._finish_games()
        return Outcome(rewards, terminated, truncated, illegal)

    def view(self, games: Indices | None = None) -> View:
        """Return the view of `games`, or of all games, from the learner's side."""
        return self._engine.view(games, self.seats if games is None else self.seats[games])

    def observations(self, games: Indices | None = None) -> Floats:
        """Return a new array of the learner's observations, `[B, F]`, of `games` or of all."""
        rows = slice(None) if games is None else games
        observations = self._engine.observations(self.seats[rows], games)
        if self._moves:
            watching = self._opponent_to_move()[rows]
            return self._moves.observations(observations, watching, rows)
        return observations

    def action_masks(self) -> Flags:
        """Return a new array of the learner's legal actions, `[B, S + 2]`."""
        masks = self._engine.action_masks()
        if self._moves:
            rules = self.options.rules
            only_pass = np.arange(rules.num_actions) == rules.pass_action
            masks[self._opponent_to_move()] = only_pass
        return masks

    def render(self) -> list[Any]:
        """Render each game's table in the current render mode."""
        return [
            rendered(self.options.render_mode, Scene.of(view, self._engine.stacks(game)))
            for game, view in enumerate(self.view())
        ]

    def close(self) -> None:
        """Discard the opponent's notes. If it kept any, the games cannot go on without a reset."""
        self._opponents.end(np.arange(len(self.seats)))
        if self._opponents.keep_notes:
            self.started = False

    def _new_engine(self, seed: int) -> Driver:
        options = self.options
        return Driver(
            options.rules,
            options.num_envs,
            seed,
            view="table" if options.view == MOVES else options.view,
            backend=options.backend,
            threads=options.threads,
        )

    def _random_deal(self) -> str:
        rules = self.options.rules
        cards = list(rules.pack)
        return "".join(self._rng.choice(cards, len(cards), replace=rules.draws == "independent"))

    def _deal(self, games: Indices, deals: Deals) -> None:
        """Start new games in these slots, with the cards in `deals` for any that it lists."""
        self._opponents.end(games)
        if self._moves:
            self._moves.clear(games)
        self._engine.restart(games)
        with_deal = [game for game in games.tolist() if game in deals] if deals else []
        if with_deal:
            mask = np.isin(np.arange(len(self.seats)), with_deal)
            self._engine.reset(mask, deals=[deals[game] for game in with_deal])

    def _make_legal(self, actions: ArrayLike) -> tuple[Bytes, Flags]:
        """Return `actions` with a substitute for each illegal one, and which those were.

        Raises:
            InputError: If an action is out of range, or is illegal and `on_illegal` is `"raise"`.
        """
        rules = self.options.rules
        refuse = self.options.on_illegal == "raise"
        chosen = bounded_array("actions", actions, rules.pass_action, len(self.seats), np.int8)
        if self._moves and (watching := self._opponent_to_move()).any():
            illegal = watching & (chosen != rules.pass_action)
            if refuse and illegal.any():
                game = illegal.argmax()
                raise InputError(f"game {game}: {why_not_watching(chosen[game], rules)}")
            # The engine would judge a watcher's pass as the opponent's move, so it is not shown it.
            not_watching = np.where(watching, self._substitutes(), chosen)
            illegal |= self._engine.illegal(not_watching, refuse=refuse)
        else:
            illegal = self._engine.illegal(chosen, refuse=refuse)
        if illegal.any():
            chosen = np.where(illegal, self._substitutes(), chosen)
        return chosen, illegal

    def _substitutes(self) -> Bytes:
        """Return a legal action for each game: a pass if a call is pending, or else stack 0."""
        call_is_pending = ~self._engine.placing()
        return call_is_pending * np.int8(self.options.rules.pass_action)

    def _finish_games(self) -> tuple[Floats, Flags, Flags]:
        """Count a step, and mark the games that it ended as `finished`.

        Returns:
            The rewards, which games terminated, and which were truncated.
        """
        engine = self._engine
        ended = ~(self.finished | engine.playing())
        won, drawn = engine.won_and_drawn(self.seats)
        terminated = ended & ~drawn
        truncated = ended & drawn
        rewards = np.subtract(terminated & won, terminated & ~won, dtype=np.float32)

        self._steps += 1
        limit = self.options.max_episode_steps
        if limit and (out_of_steps := ~self.finished & (self._steps >= limit)).any():
            engine.concede(np.flatnonzero(out_of_steps), 0)  # This only stops them: no reward.
            truncated |= out_of_steps
            ended |= out_of_steps

        self.finished |= ended
        if self._opponents.keep_notes:
            self._opponents.end(np.flatnonzero(ended))
        return rewards, terminated, truncated

    def _opponent_to_move(self) -> Flags:
        """Return where the opponent is to move. Between steps, the learner only watches there."""
        to_move: Flags = (self._engine.players() != self.seats) & self._engine.playing()
        return to_move

    def _let_opponent_play(self) -> None:
        """Play the opponent's moves until every game is over or has a step for the learner."""
        while True:
            may_move = self._opponent_to_move()
            if self._moves:
                may_move &= ~self._moves.full()
            (games,) = may_move.nonzero()
            if len(games) == 0:
                return
            self.started = False  # If the opponent raises, only a reset can repair the games.
            self._advance(games, self._opponents.ask(self._engine, games, self._opponent_rng))
            self.started = True

    def _needs_events(self) -> bool:
        """Return whether the learner or an opponent must be told about each move."""
        return self._moves is not None or self._opponents.keep_notes

    def _advance(self, games: Indices, actions: Bytes) -> None:
        """Play one action in each of `games`, and tell whoever needs to know."""
        if self._needs_events():
            events = self._engine.events(games, actions)
            learner_seats = self.seats[games]
            self._opponents.see(games, events, 1 - learner_seats)
            if self._moves:
                self._moves.add(games, events, learner_seats)
        self._engine.advance(games, actions)
