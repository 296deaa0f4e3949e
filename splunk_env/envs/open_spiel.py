"""Splunk as an OpenSpiel game. Importing this module registers it as `"splunk"`.

Both players always know the same things. So if each card is a chance node at the moment when it is
first seen, the game has perfect information. A chance outcome is a card's face, which is its index
in `*A23456789TJQK`.

A state holds a `Game` in which the unseen cards are only placeholders. When a player chooses an
action that would show one of them, the action is held back and the state becomes a chance node.
The card that chance picks is swapped into the placeholder's position, and then the action is
played.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NoReturn

import numpy as np

from splunk_env.bots.names import as_bot
from splunk_env.bots.notes import OneGame, keeps_notes
from splunk_env.bots.protocol import Bot, act_in_one, view_of_bot
from splunk_env.cards import RANKS, UNKNOWN
from splunk_env.game import Game, why_illegal
from splunk_env.observation import observation_size, observe
from splunk_env.recall import UNSEEN
from splunk_env.records import Record
from splunk_env.render.text import render_text
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, check_choice, shown
from splunk_env.view import PLACING, GameView, check_view

try:
    import pyspiel
except ImportError as error:
    raise ImportError('this needs OpenSpiel: pip install "open_spiel>=2"') from error

__all__ = ["SpielBot", "SplunkGame", "SplunkState", "load_game"]

# The chance nodes allow for the first group of options, and `Game` deals with the second alone.
_DEALING_OPTIONS = ("bases", "after_call", "jokers", "stacks", "deck", "draws")
_MODELLED_OPTIONS = (*_DEALING_OPTIONS, "caller", "limit", "max_turns")

# OpenSpiel would read a deck of digits alone as an integer, so such a deck gets this prefix.
_DECK_PREFIX = "_"

_GAME_TYPE = pyspiel.GameType(
    short_name="splunk",
    long_name='Splunk ("over 21")',
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=asdict(Rules()) | {"view": "table", "show_seat": False},
)


def _no_information_state_tensor(*arguments: Any, **keywords: Any) -> NoReturn:
    """Refuse the call, because an information state is a history, which has no tensor here.

    OpenSpiel would otherwise return an empty tensor. Use the observation tensor instead.

    Args:
        *arguments: Whatever OpenSpiel's own method takes.
        **keywords: Likewise.

    Raises:
        InputError: Always.
    """
    raise InputError(
        "an information state is a history, which has no tensor here; use the observation tensor, "
        'which holds all known cards with view="recall"'
    )


class SplunkGame(pyspiel.Game):  # type: ignore[misc]
    """Splunk as a `pyspiel.Game`. Get one from `load_game`, or `pyspiel.load_game("splunk")`.

    Args:
        params: Any options of `Rules`, and `view` and `show_seat` as `load_game` takes them.
    """

    information_state_tensor_shape = _no_information_state_tensor
    information_state_tensor_size = _no_information_state_tensor

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        options = dict(params or {})
        view = options.pop("view", "table")
        show_seat = options.pop("show_seat", False)
        options["deck"] = str(options.get("deck", Rules.deck)).removeprefix(_DECK_PREFIX)
        rules = Rules().changed(options)
        self._rules = rules
        self._parameters = _game_parameters(rules, view, show_seat)

        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=len(RANKS),
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            # OpenSpiel uses this as the bound on chance nodes too, and each base may be one.
            max_game_length=2 * rules.max_turns + rules.stacks,
        )
        deck = _DECK_PREFIX + rules.deck if rules.deck.isdigit() else rules.deck
        super().__init__(_GAME_TYPE, info, self._parameters | {"deck": deck})

    @property
    def rules(self) -> Rules:
        """The rules being played."""
        return self._rules

    @property
    def view(self) -> str:
        """The view that observations hold: `"table"` or `"recall"`."""
        return str(self._parameters["view"])

    @property
    def show_seat(self) -> bool:
        """Whether an observation ends with the seat of the player who observes."""
        return bool(self._parameters["show_seat"])

    def new_initial_state(self) -> "SplunkState":
        """Start a game.

        Returns:
            The first state. If bases lie face up, it is the chance node for the first base.
        """
        return SplunkState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        """Make the object through which OpenSpiel reads observations and information states.

        Args:
            iig_obs_type: A `pyspiel.IIGObservationType`. By default it is an observation.
            params: Must be empty. The game's own `view` chooses what is observed.

        Returns:
            The observer.
        """
        # When OpenSpiel wants the default observer, it passes the parameters first.
        if isinstance(iig_obs_type, dict):
            params = iig_obs_type
            iig_obs_type = None
        if params:
            raise InputError('observers take no parameters; give the game a "view"')
        return _Observer(self, iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.rules, self.view, self.show_seat)


class SplunkState(pyspiel.State):  # type: ignore[misc]
    """A position, as a `pyspiel.State`. At a chance node, the chosen action is yet to be played.

    Args:
        game: The game to start.
    """

    information_state_tensor = _no_information_state_tensor

    def __init__(self, game: SplunkGame) -> None:
        super().__init__(game)
        rules = game.rules
        self._game = Game(rules)
        # The places in the deal that still hold placeholders. Independent draws need no list.
        self._unseen = list(range(len(rules.pack))) if rules.draws == "deck" else []
        # The places whose cards chance must pick before the game goes on.
        self._due = list(self._game.base_places) if rules.bases == "up" else []
        # The action that is held back until then.
        self._chosen: int | None = None

    def current_player(self) -> Any:
        """Say who acts next.

        Returns:
            A seat, `pyspiel.PlayerId.CHANCE` or `pyspiel.PlayerId.TERMINAL`.
        """
        if self._due:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._game.done else self._game.player

    def is_terminal(self) -> bool:
        """Say whether the game is over.

        Returns:
            True after a win or a draw.
        """
        return self._game.done

    def returns(self) -> list[float]:
        """Return each seat's reward.

        Returns:
            +1 for the winner and -1 for the loser, or 0 for both if nobody has won.
        """
        winner = self._game.winner
        if winner is None:
            return [0.0, 0.0]
        return [1.0, -1.0] if winner == 0 else [-1.0, 1.0]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """List the cards that can be shown next.

        Returns:
            Each card's index in `*A23456789TJQK`, with its probability.
        """
        cards = self._drawable_cards()
        counts = Counter(cards)
        return sorted((RANKS.index(rank), count / len(cards)) for rank, count in counts.items())

    def view(self, seat: int | None = None, view: str = "table") -> GameView:
        """Return what a player may know, in the form that this project's bots and judges take.

        Args:
            seat: The player, 0 or 1. By default it is whoever acts next.
            view: `"table"` or `"recall"`.

        Returns:
            The view.

        Raises:
            InputError: If chance has yet to pick the first bases.
        """
        if self._laying_bases:
            raise InputError("the bases are not laid yet; apply chance outcomes first")
        return self._game.view(seat, view)

    def record(self, players: Sequence[str] = ("?", "?")) -> Record:
        """Record the game so far, for `splunk replay` and `splunk review`.

        Args:
            players: The names of seat 0's player and seat 1's.

        Returns:
            A record, in whose deal the cards that were never seen are in an arbitrary order.
        """
        return Record.of(self._game, players)

    def __str__(self) -> str:
        """Describe all that bears on the future. OpenSpiel's tabular methods use this as a key."""
        game = self._game
        if self._laying_bases:
            laid_bases = game.stacks[: -len(self._due)]
            return "bases: " + " ".join(laid_bases)
        stocks, stacks = self._known_piles()
        chosen = "" if self._chosen is None else f": {_action_name(self._chosen, game.rules)}"
        return (
            f"stocks: {' '.join(cards or '-' for cards in stocks)}\n"
            f"stacks: {' '.join(cards or '-' for cards in stacks)}\n"
            f"turn {game.turns}. {game.scene().caption}{chosen}"
        )

    # OpenSpiel calls the next three methods, and requires their names.

    def _legal_actions(self, player: int) -> list[int]:
        rules = self._game.rules
        if self._game.pending == PLACING:
            return list(range(rules.stacks))
        return [rules.call_action, rules.pass_action]

    def _apply_action(self, action: int) -> None:
        game = self._game
        if self._due:
            self._apply_chance_outcome(face=action)
            return
        if game.done:
            raise InputError("the game is over; start a new one")
        if action not in self._legal_actions(game.player):
            raise InputError(why_illegal(action, game.pending, game.rules))

        place = game.shows(action)
        if place is None:
            game.step(action)
        else:
            self._due = [place]
            self._chosen = action

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"card {RANKS[action]}"
        return _action_name(action, self._game.rules)

    @property
    def _laying_bases(self) -> bool:
        """Whether chance is still picking the face-up bases with which the game starts."""
        return bool(self._due) and self._chosen is None

    def _drawable_cards(self) -> str:
        """Return the ranks from which chance picks: the unseen cards, or else the whole pack."""
        if not self._unseen:
            return self._game.rules.pack
        deal = self._game.deal
        return "".join([deal[place] for place in self._unseen])

    def _apply_chance_outcome(self, face: int) -> None:
        game = self._game
        cards = self._drawable_cards()
        if not (0 <= face < len(RANKS) and RANKS[face] in cards):
            raise InputError(f"no card of face {face} can come now; see chance_outcomes()")
        rank = RANKS[face]
        place = self._due.pop(0)
        assert place is not None

        if self._unseen:
            # Swapping two unseen cards keeps the deal a shuffle of the pack.
            other_place = self._unseen[cards.index(rank)]
            game.rewrite({other_place: game.deal[place], place: rank})
            self._unseen.remove(place)
        else:
            game.rewrite({place: rank})

        if self._chosen is not None:
            game.step(self._chosen)
            self._chosen = None

    def _known_piles(self) -> tuple[Sequence[str], Sequence[str]]:
        """Return the ranks of the stocks and of the stacks, with `?` for each unseen card."""
        game = self._game
        if game.rules.draws == "independent":
            return game.stocks, game.scene().stacks
        recall = game.view(0, "recall").recall
        assert recall is not None
        stocks = list(map(_hide_unseen, game.stocks, (recall.stock, recall.opponent_stock)))
        stacks = list(map(_hide_unseen, game.stacks, recall.stacks))
        return stocks, stacks


class SpielBot(pyspiel.Bot):  # type: ignore[misc]
    """One of this project's bots, as a `pyspiel.Bot`. It can play either seat, or both.

    Args:
        bot: Any `Bot`, such as `splunk_agents.load_bot("td")`, or the name of a baseline.
        seed: Fixes the bot's randomness.
    """

    def __init__(self, bot: Bot | str, seed: int | None = None) -> None:
        super().__init__()
        self._bot = as_bot(bot)
        try:
            self._rng = np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise InputError(f"seed must be an integer of at least 0, not {shown(seed)}") from None
        self._follower: _Follower | None = None

    def step(self, state: SplunkState) -> int:
        """Choose an action for whoever acts next.

        Args:
            state: A position in which a player is to act.

        Returns:
            The action.
        """
        bot = self._bot
        view = state.view(view=view_of_bot(bot))
        if keeps_notes(bot):
            if self._follower is None or not self._follower.leads_to(state):
                self.restart()
                self._follower = _Follower(bot, state)
            bot = self._follower.catch_up(state)
        return act_in_one(bot, view, self._rng)

    def restart(self) -> None:
        """Forget the game so far, by discarding the bot's notes if it keeps any."""
        if self._follower:
            for seat in self._follower.seats:
                seat.end()
        self._follower = None

    def restart_at(self, state: SplunkState) -> None:
        """Forget the game so far, in order to go on from another position.

        Args:
            state: That position. A bot that keeps notes is shown its history at the next `step`.
        """
        self.restart()


class _Follower:
    """Replays a state's moves to a bot that keeps notes, since a state stores no events.

    Each seat has notes of its own, so that one `SpielBot` can play both sides of a game.
    """

    def __init__(self, bot: Bot, state: SplunkState) -> None:
        rules = state._game.rules
        deal = state._game.deal
        self._history: list[int] = []
        self._game = Game(rules)
        base_places = [place for place in self._game.base_places if place is not None]
        self._game.rewrite({place: deal[place] for place in base_places})
        self.seats = [OneGame(bot, rules, seat) for seat in (0, 1)]

    def leads_to(self, state: SplunkState) -> bool:
        """Return whether `state` comes later in the game that has been followed so far."""
        history = state.history()
        followed = len(self._history)
        same_rules = state._game.rules == self._game.rules
        return same_rules and len(history) > followed and history[:followed] == self._history

    def catch_up(self, state: SplunkState) -> Bot:
        """Show both seats the moves that lead on to `state`, and return the one that acts there."""
        game = self._game
        deal = state._game.deal
        for action in state._game.actions[len(game.actions) :]:
            place = game.shows(action)
            if place is not None:
                game.rewrite({place: deal[place]})
            event = game.step(action)
            for seat in self.seats:
                seat.see(event)
        self._history = state.history()
        return self.seats[game.player]


class _Observer:
    """Gives OpenSpiel a state's observation, which is the game's `view`, or its information state.

    The information state is the history, and has no tensor. Nothing in this game is private, so an
    observer of private information alone sees nothing.
    """

    def __init__(self, game: SplunkGame, kind: Any) -> None:
        self._view = game.view
        self._show_seat = game.show_seat
        self._sees_public_info = kind.public_info
        self._wants_history = kind.perfect_recall
        self._view_size = observation_size(game.rules, game.view)

        # OpenSpiel reads these two attributes after each call of `set_from`.
        self.tensor = None
        self.dict = {}
        if self._sees_public_info and not self._wants_history:
            size = self._view_size + 1 if game.show_seat else self._view_size
            self.tensor = np.zeros(size, np.float32)
            self.dict["observation"] = self.tensor

    def set_from(self, state: SplunkState, player: int) -> None:
        if self.tensor is None:
            return
        if state._laying_bases:
            self.tensor[:] = 0
        else:
            self.tensor[: self._view_size] = observe(state.view(player, self._view))
        if self._show_seat:
            self.tensor[-1] = player

    def string_from(self, state: SplunkState, player: int) -> str:
        if not self._sees_public_info:
            return ""
        if self._wants_history:
            return str(state.history_str())
        if self._view == "recall" or state._laying_bases:
            text = str(state)
        else:
            text = render_text(state.view(player))
        return f"{text}\nseen by seat {player}" if self._show_seat else text


def load_game(
    rules: RulesLike = "open", view: str = "table", show_seat: bool = False
) -> SplunkGame:
    """Make the OpenSpiel game.

    Args:
        rules: A `Rules`, a preset's name or the path of a TOML file.
        view: What the observation tensor holds: `"table"`, or `"recall"` for all that is known.
        show_seat: Whether an observation ends with the seat of the player who observes. AlphaZero
            needs that, because its network gives the value for seat 0.

    Returns:
        The game.
    """
    parameters = _game_parameters(as_rules(rules), view, show_seat)
    game: SplunkGame = pyspiel.load_game("splunk", parameters)
    return game


def _game_parameters(rules: Rules, view: str, show_seat: bool) -> dict[str, Any]:
    rules.check_modelled("the OpenSpiel game", _MODELLED_OPTIONS)
    parameters = {name: getattr(rules, name) for name in _MODELLED_OPTIONS}
    parameters["view"] = check_view(view)
    parameters["show_seat"] = check_choice("show_seat", show_seat, (False, True))
    return parameters


def _action_name(action: int, rules: Rules) -> str:
    if action < rules.stacks:
        return f"place {action}"
    return "call" if action == rules.call_action else "pass"


def _hide_unseen(cards: str, known_points: Sequence[int]) -> str:
    """Return `cards` with a `?` wherever the recall's `known_points` has an unseen card."""
    pairs = zip(cards, known_points, strict=True)
    return "".join(UNKNOWN if points == UNSEEN else rank for rank, points in pairs)


pyspiel.register_game(_GAME_TYPE, SplunkGame)
