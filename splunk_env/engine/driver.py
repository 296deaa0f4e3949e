"""`Driver`, the engine's interface for this project's own loops.

Matches, environments and datasets need more than `BatchEngine` offers, and cannot afford its
checks or a whole `Step` after every action. A `Driver` addresses games by index, so finished
games cost nothing, and it computes only what it is asked for. Code outside the engine asks a
`Driver` instead of reading the state's arrays.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from splunk_env.bots.baselines import Threshold
from splunk_env.bots.protocol import Bot, name_of, view_of_bot
from splunk_env.cards import FACE_POINTS, to_faces, to_ranks
from splunk_env.deals import draw
from splunk_env.engine.backend import CallCounts
from splunk_env.engine.batch import BatchEngine
from splunk_env.engine.loading import load_view
from splunk_env.engine.state import (
    ALL_GAMES,
    DRAWN,
    PLAYING,
    Games,
    PileArray,
    illegal_actions,
    independent_draws,
    read_piles,
)
from splunk_env.events import NONE, Events
from splunk_env.observation import Floats
from splunk_env.recall import Recall
from splunk_env.records import Result
from splunk_env.rules import Rules
from splunk_env.sampling import STOCK_PILES
from splunk_env.support.arrays import Bytes, Flags, Indices, integer_array
from splunk_env.support.errors import InputError
from splunk_env.view import PLACING, Ints, View, check_view


class _UnseenCards(NamedTuple):
    """Which of the cards that the next action could show have never been seen, in G games."""

    stock_tops: Flags  # `[G, 2]`: the top card of each seat's stock.
    pending_base: Flags  # `[G]`: the base of the stack that awaits a call.


class Driver(BatchEngine):
    """A `BatchEngine` that never auto-resets, with methods that trust their arguments.

    In every method, `games` holds the indices of G different slots. Arguments such as `actions`
    and `seats` are `[G]`, and so are the results unless the method says otherwise.
    """

    _unseen_counts: Ints | None = None
    """`[B, 11]`, the counts of unseen cards for `view_of` to report. Only `imagine` sets this."""

    def __init__(self, rules: Rules, num_games: int, seed: int, **options: Any) -> None:
        """`options` may be the `view`, `backend` and `threads` of `BatchEngine`."""
        super().__init__(rules, num_games, seed, auto_reset=False, copy=False, **options)

    @classmethod
    def showing(cls, view: View, backend: str) -> Self:
        """Make one game for each game of `view`, a `checked_batch`. Whoever acts is seat 0.

        The unseen cards are dealt from a fixed seed, so no result should depend on them.
        """
        driver = cls(view.rules, len(view), seed=0, backend=backend)
        load_view(driver._state, driver._backend, view, seed=0)
        driver._started = True
        return driver

    # Playing.

    def ask(self, bot: Bot, games: Indices, rng: np.random.Generator) -> Bytes:
        """Return the actions that `bot` chooses in `games`, without playing them.

        Raises:
            InputError: If the bot's answer is anything but one legal action for each game.
        """
        if type(bot) is Threshold:  # A subclass might play differently.
            threshold = bot.calls_from(self.rules)
            actions = self._backend.threshold_actions(self._state, games, threshold)
            if actions is not None:
                return actions

        view = self._view(games, self._state.player[games], view_of_bot(bot))
        answer = bot.act(view, rng)
        try:
            return self._check_legal(games, integer_array("actions", answer, len(games)))
        except InputError as error:
            raise InputError(f'bot "{name_of(bot)}": {error}') from None

    def advance(self, games: Indices | None, actions: Bytes) -> None:
        """Play actions that are known to be legal, in `games`, or in all games if it is `None`."""
        self._backend.step(self._state, games, actions)

    def play_on(
        self, bots: Sequence[Bot], games: Indices, calls: CallCounts | None
    ) -> Indices | None:
        """Play many turns in one compiled call, which is possible between two `Threshold` bots.

        Args:
            bots: The bot in each seat.
            games: The games to play, which must be unfinished.
            calls: If given, each seat's counts of calls are added to this array.

        Returns:
            The games that are still unfinished, which need another call. `None` means that these
            bots or this back end have no such shortcut, and that nothing was played.
        """
        thresholds = [bot.calls_from(self.rules) for bot in bots if type(bot) is Threshold]
        if len(thresholds) < 2:
            return None
        by_seat = np.array(thresholds, np.intp)
        return self._backend.play_thresholds(self._state, games, by_seat, calls)

    def restart(self, games: Indices) -> None:
        """Start the next game in these slots, dealt from the seed."""
        self._state.numbers[games] += self.num_games
        self._state.given_lengths[games] = 0
        self._backend.start(self._state, games)

    def concede(self, games: Indices, seats: int | Bytes) -> None:
        """End these games as losses for `seats`.

        This sets only the outcome, which `playing` and `won_and_drawn` read. It gives no rewards.
        """
        self._state.outcome[games] = 1 - seats

    def shuffle_stocks(self, games: Indices, seats: list[int], rng: np.random.Generator) -> None:
        """Shuffle the stocks of `seats` together. This breaks the rules, for an experiment."""
        from splunk_env.engine.numba_backend.shuffling import shuffle_piles

        shuffle_piles(self._state, games, self.rules.stacks + np.array(seats), rng)

    # Where the games stand.

    def playing(self, games: Games = ALL_GAMES) -> Flags:
        """Say which games are unfinished."""
        return np.equal(self._state.outcome[games], PLAYING)

    def players(self, games: Games = ALL_GAMES) -> Bytes:
        """Return the seat that acts next in each game."""
        return self._state.player[games]

    def placing(self, games: Games = ALL_GAMES) -> Flags:
        """Say which games await a card, rather than a call or a pass."""
        return np.equal(self._state.pending[games], PLACING)

    def turns(self) -> Ints:
        """Return how many cards have been placed in each game, `[B]`."""
        return self._state.turns

    def rewards(self, seat: int) -> Floats:
        """Return a new array of the reward that the last step gave to `seat`, `[B]`.

        Only `advance(None, ...)` clears old rewards. Advancing chosen games leaves them in place.
        """
        return self._state.rewards[:, seat].copy()

    def overdrawn(self) -> Flags:
        """Say which games have made more independent draws than their given deal lists, `[B]`."""
        return self._state.draw_counts > self._state.given_lengths

    def right_calls(self, games: Indices) -> int:
        """Count the games in which a call would be right. Each of `games` must await a call."""
        return self._backend.right_calls(self._state, games)

    def illegal(self, actions: Bytes, *, refuse: bool) -> Flags:
        """Say which of `actions`, `[B]`, are illegal. With `refuse`, raise for the first one."""
        illegal = illegal_actions(self._state, None, actions)
        if refuse and illegal.any():
            self._check_legal(None, actions)
        return illegal

    def won_and_drawn(self, seats: int | Bytes, games: Games = ALL_GAMES) -> tuple[Flags, Flags]:
        """Say which games `seats` have won, and which games have been drawn."""
        outcomes = self._state.outcome[games]
        return outcomes == seats, outcomes == DRAWN

    def result(self, game: int) -> Result:
        """Return the result of a finished game, as a record stores it."""
        outcome = int(self._state.outcome[game])
        winner = None if outcome == DRAWN else outcome
        piles = read_piles(self._state, self.rules, game)
        return Result(winner, int(self._state.turns[game]), piles.stocks, piles.stacks)

    def deal(self, game: int) -> str:
        """Return the deal of a game that was dealt from the seed, as `Game.deal` lists it."""
        state = self._state
        if self.rules.draws == "deck":
            return to_ranks(state.cards["face"][game])
        pack = to_faces(self.rules.pack)
        draw_numbers = np.arange(state.draw_counts[game])
        return to_ranks(pack[draw(state.keys[game, None], draw_numbers, len(pack))])

    # What the players see.

    def view_of(self, games: Indices, view: str = "table") -> View:
        """Return a view for whoever acts. It may be either view, whatever the driver's own is."""
        seen = self._view(games, self._state.player[games], check_view(view))
        if seen.recall is not None and self._unseen_counts is not None:
            seen.recall.unseen[:] = self._unseen_counts.take(games, axis=0)
        return seen

    def columns_of(self, games: Indices) -> Ints:
        """Return the table in `view_of(games)` as one array, that of `View.from_columns`."""
        return self._backend.view(self._state, games, self._state.player[games])

    def recall_of(self, games: Indices) -> Recall:
        """Return the recall in `view_of(games, "recall")`.

        Do not use it on the copies that `imagine` makes: only `view_of` corrects their counts.
        """
        return self._backend.recall(self._state, games, self._state.player[games])

    def action_masks(self) -> Flags:
        """Return a new array of the legal actions, `[B, S + 2]`."""
        return self._state.action_mask.copy()

    def observations(self, seats: Bytes, games: Indices | None = None) -> Floats:
        """Return a new array of what `seats` observe, `[G, F]`, in `games` or in all games."""
        if self._view_name == "table":
            return self._table_observations(seats, games)
        if games is None:
            games = np.arange(self.num_games)
        observations = np.empty((len(games), self._observation.shape[1]), np.float32)
        self._backend.observe_recall(self._state, games, seats, observations)
        return observations

    def _table_observations(self, seats: Bytes, games: Indices | None) -> Floats:
        if games is None:
            observations = self._state.observation.copy()
            players = self._state.player
        else:
            observations = self._state.observation.take(games, axis=0)
            players = self._state.player[games]

        # The stored observation is that of the seat that acts. The other seat's differs only in
        # the last two entries, the sizes of the stocks, which change places.
        (waiting,) = (players != seats).nonzero()
        if len(waiting):
            stock_entries = observations[:, -2:]
            stock_entries[waiting] = stock_entries[waiting, ::-1]
        return observations

    # What the next action will show.

    def events(self, games: Indices, actions: Bytes) -> Events:
        """Return what legal `actions` will show in unfinished games. Call it before `advance`."""
        rules = self.rules
        state = self._state
        actions = actions.astype(np.int8)
        seats = state.player[games]
        places = actions < rules.stacks
        calls = actions == rules.call_action
        bases_up = rules.bases == "up"

        # Every value is worked out for every game, and is dropped at the end where the action
        # does not show it.
        stack_indices = np.where(places, actions, state.pending[games])
        stacks = state.piles[games, stack_indices]
        bases = self._first_card_points(games, stacks, wanted=calls)
        true_totals = stacks["total"] if bases_up else stacks["total"] + bases
        losers = seats ^ (true_totals > rules.limit)  # The caller loses unless the call is right.

        # The placer turns a card over. So does the winner of a call, to lay the new base.
        stocks = state.piles[games, rules.stacks + np.where(places, seats, losers ^ 1)]
        has_cards = stocks["size"] > 0
        if rules.draws == "deck":
            turned = self._first_card_points(games, stocks, wanted=has_cards)
        else:
            turned = FACE_POINTS[independent_draws(state, rules, games, state.draw_counts[games])]

        shows_card = places & ((stacks["size"] > 0) | bases_up)
        shows_new_base = calls & has_cards & (bases_up and rules.after_call == "new_base")
        return Events(
            seat=seats,
            action=actions,
            stack=stack_indices,
            card=np.where(shows_card, turned, NONE),
            base=np.where(calls, bases, NONE),
            loser=np.where(calls, losers, NONE),
            new_base=np.where(shows_new_base, turned, NONE),
        )

    def new_cards(self, games: Indices, actions: Bytes) -> Indices:
        """Return the index of the card that each action shows for the first time, or `NONE`.

        This is the batched form of `Game.shows`. Here `games` may repeat an index.
        """
        new_cards = np.full(len(games), NONE, np.intp)
        (candidates,) = self._may_show_a_card(games, actions).nonzero()
        games = games[candidates]
        events = self.events(games, actions[candidates])
        unseen = self._unseen_cards(games)

        # A card that leaves a stock face up is the placer's, or else that of the call's winner.
        is_placed = events.card != NONE
        owners = np.where(is_placed, events.seat, events.loser ^ 1)
        top_is_unseen = np.where(owners == 0, unseen.stock_tops[:, 0], unseen.stock_tops[:, 1])
        shows_top = (is_placed | (events.new_base != NONE)) & top_is_unseen
        shows_base = (events.base != NONE) & unseen.pending_base

        (showing,) = (shows_top | shows_base).nonzero()
        piles = np.where(shows_top, self.rules.stacks + owners, events.stack)
        new_cards[candidates[showing]] = self._state.piles["first"][games[showing], piles[showing]]
        return new_cards

    def imagine(
        self, games: Indices, actions: Bytes, new_cards: Indices, points: Indices, unseen: Ints
    ) -> Self:
        """Play `actions` in copies of `games`, as if the cards that they show were worth `points`.

        A card is overwritten rather than swapped with another, so the cards that remain unseen in
        a copy are wrong. Therefore read the copies with `view_of`, and do not play on in them.

        Args:
            games: The games to copy, which must be unfinished. An index may be repeated.
            actions: A legal action for each copy.
            new_cards: What the method `new_cards` says of those actions.
            points: The value to give to each new card. It is ignored where there is none.
            unseen: `[G, 11]`, the counts of unseen cards before the actions. The copies take this
                array over, and update it.
        """
        # Given deals can be long, and the copies need room for just one draw.
        no_deals = np.zeros((self.num_games, 1), np.uint8)
        copies = self._with_games(self._state._replace(given_deals=no_deals), games)
        state = copies._state

        # The faces 0 to 10 are worth 0 to 10 points, so the points can serve as the card's face.
        (slots,) = (new_cards != NONE).nonzero()
        state.cards["face"][slots, new_cards[slots]] = points[slots]
        if self.rules.draws == "deck":
            unseen[slots, points[slots]] -= 1
        else:
            # A card gets its face as it leaves a stock, here from a given deal of one card.
            state.given_deals[:, 0] = points
            state.given_lengths[:] = 1
            state.draw_counts[:] = 0

        copies._unseen_counts = unseen
        copies.advance(None, actions)
        return copies

    def _may_show_a_card(self, games: Indices, actions: Bytes) -> Flags:
        """Say which actions might show a card for the first time. The others surely do not."""
        moves_cards: Flags = actions != self.rules.pass_action
        unseen = self._unseen_cards(games)
        return moves_cards & (unseen.stock_tops.any(axis=1) | unseen.pending_base)

    def _first_card_points(self, games: Indices, piles: PileArray, wanted: Flags) -> Bytes:
        """Return the points of the first card of one pile in each game, where it is `wanted`.

        The other results are meaningless. An empty pile must not be wanted, because its `first`
        may lie outside the pack.
        """
        cards = piles["first"] * wanted
        points: Bytes = FACE_POINTS[self._state.cards["face"][games, cards]]
        return points

    def _unseen_cards(self, games: Indices) -> _UnseenCards:
        known = self._state.piles["known"]
        sizes = self._state.piles["size"]
        pending = self._state.pending[games]

        pending_base = (pending != PLACING) & (self.rules.bases == "down")
        if self.rules.draws == "independent":
            return _UnseenCards(np.ones((len(games), 2), np.bool_), pending_base)
        pending_base &= known[games, pending] == 0
        stock_tops = known[games, STOCK_PILES] < sizes[games, STOCK_PILES]
        return _UnseenCards(stock_tops, pending_base)
