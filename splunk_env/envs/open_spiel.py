"""Splunk as an OpenSpiel game. Importing this registers it as `"splunk"`.

Both players always know the same things, so with a chance node for each card at the moment it
is first seen, the game is one of perfect information. A chance outcome is a card's face: its
index in `*A23456789TJQK`. A state holds a `Game` whose unseen cards are placeholders, and swaps
each drawn card into the place that is about to be shown.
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
from splunk_env.support.errors import InputError, check_choice
from splunk_env.view import PLACING, GameView, check_view

try:
    import pyspiel
except ImportError as error:
    raise ImportError('this needs OpenSpiel: pip install "open_spiel>=2"') from error

__all__ = ["SpielBot", "SplunkGame", "SplunkState", "load_game"]

# The options that this adapter's chance nodes allow for, and those that `Game` alone deals with.
_DEALING = ("bases", "after_call", "jokers", "stacks", "deck", "draws")
_MODELLED = (*_DEALING, "caller", "limit", "max_turns")
_NOT_A_NUMBER = "_"
"""Goes before a deck of digits alone, which OpenSpiel would read back as an integer."""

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
    # For a game that is written in Python, OpenSpiel would give an empty one.
    raise InputError(
        "an information state is a history, which has no tensor here; use the observation tensor, "
        'which holds all known cards with view="recall"'
    )


class SplunkGame(pyspiel.Game):  # type: ignore[misc]
    """The parameters are the fields of `Rules`, and the `view` that observations hold.

    With `show_seat`, an observation ends with the seat from whose side it is. AlphaZero needs that,
    since its network gives the value for seat 0.
    """

    information_state_tensor_shape = information_state_tensor_size = _no_information_state_tensor

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        options = dict(params or {})
        view, show_seat = options.pop("view", "table"), options.pop("show_seat", False)
        options["deck"] = str(options.get("deck", Rules.deck)).removeprefix(_NOT_A_NUMBER)
        self._rules = rules = Rules().changed(options)
        self._parameters = parameters = _parameters(rules, view, show_seat)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=len(RANKS),
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=2 * rules.max_turns + rules.stacks,  # this bounds chance nodes too
        )
        deck = _NOT_A_NUMBER * rules.deck.isdigit() + rules.deck
        super().__init__(_GAME_TYPE, info, parameters | {"deck": deck})

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def view(self) -> str:
        return str(self._parameters["view"])

    @property
    def show_seat(self) -> bool:
        return bool(self._parameters["show_seat"])

    def new_initial_state(self) -> "SplunkState":
        return SplunkState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        # Asked for its default observer, OpenSpiel passes the parameters first.
        if isinstance(iig_obs_type, dict):
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise InputError('observers take no parameters; give the game a "view"')
        return _Observer(self, iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.rules, self.view, self.show_seat)


class SplunkState(pyspiel.State):  # type: ignore[misc]
    """A position. At a chance node, the action that shows the card is yet to be played."""

    information_state_tensor = _no_information_state_tensor

    def __init__(self, game: SplunkGame) -> None:
        super().__init__(game)
        rules = game.rules
        self._game = Game(rules)
        self._unseen = list(range(len(rules.pack))) if rules.draws == "deck" else []
        self._due = list(self._game.base_places) if rules.bases == "up" else []
        self._chosen: int | None = None

    def current_player(self) -> Any:
        if self._due:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._game.done else self._game.player

    def is_terminal(self) -> bool:
        return self._game.done

    def returns(self) -> list[float]:
        return {None: [0.0, 0.0], 0: [1.0, -1.0], 1: [-1.0, 1.0]}[self._game.winner]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        cards = self._drawable()
        return sorted((RANKS.index(rank), n / len(cards)) for rank, n in Counter(cards).items())

    def view(self, seat: int | None = None, view: str = "table") -> GameView:
        """As `Game.view`, for bots of this project."""
        if self._laying_bases:
            raise InputError("the bases are not laid yet; apply chance outcomes first")
        return self._game.view(seat, view)

    def record(self, players: Sequence[str] = ("?", "?")) -> Record:
        """The game so far. The cards that were never seen are in an arbitrary order."""
        return Record.of(self._game, players)

    def __str__(self) -> str:
        """All that bears on the future, since OpenSpiel's tabular methods use this as a key."""
        game = self._game
        if self._laying_bases:
            return "bases: " + " ".join(game.stacks[: -len(self._due)])
        stocks, stacks = list(game.stocks), list(game.scene().stacks)
        if game.rules.draws == "deck" and (recall := game.view(0, "recall").recall):
            stocks = list(map(_masked, stocks, (recall.stock, recall.opponent_stock)))
            stacks = list(map(_masked, game.stacks, recall.stacks))
        chosen = "" if self._chosen is None else f": {_name(self._chosen, game.rules)}"
        return (
            f"stocks: {' '.join(cards or '-' for cards in stocks)}\n"
            f"stacks: {' '.join(cards or '-' for cards in stacks)}\n"
            f"turn {game.turns}. {game.scene().caption}{chosen}"
        )

    @property
    def _laying_bases(self) -> bool:
        return bool(self._due) and self._chosen is None

    def _legal_actions(self, player: int) -> list[int]:
        rules = self._game.rules
        if self._game.pending == PLACING:
            return list(range(rules.stacks))
        return [rules.call_action, rules.pass_action]

    def _apply_action(self, action: int) -> None:
        game = self._game
        if self._due:
            self._show(action)
        elif game.done:
            raise InputError("the game is over; start a new one")
        elif action not in self._legal_actions(game.player):
            raise InputError(why_illegal(action, game.pending, game.rules))
        elif (place := game.shows(action)) is None:
            game.step(action)
        else:
            self._due, self._chosen = [place], action

    def _action_to_string(self, player: int, action: int) -> str:
        chance = player == pyspiel.PlayerId.CHANCE
        return f"card {RANKS[action]}" if chance else _name(action, self._game.rules)

    def _drawable(self) -> str:
        deal = self._game.deal
        return "".join([deal[place] for place in self._unseen]) or self._game.rules.pack

    def _show(self, face: int) -> None:
        game, cards = self._game, self._drawable()
        if not (0 <= face < len(RANKS) and RANKS[face] in cards):
            raise InputError(f"no card of face {face} can come now; see chance_outcomes()")
        place, rank = self._due.pop(0), RANKS[face]
        assert place is not None
        if self._unseen:
            game.rewrite({self._unseen[cards.index(rank)]: game.deal[place], place: rank})
            self._unseen.remove(place)
        else:
            game.rewrite({place: rank})
        if self._chosen is not None:
            game.step(self._chosen)
            self._chosen = None


class SpielBot(pyspiel.Bot):  # type: ignore[misc]
    """A bot of this project, or a baseline's name, as a bot of OpenSpiel. It takes either seat."""

    def __init__(self, bot: Bot | str, seed: int | None = None) -> None:
        super().__init__()
        self._bot, self._rng = as_bot(bot), np.random.default_rng(seed)
        self._follower: _Follower | None = None

    def step(self, state: SplunkState) -> int:
        bot, view = self._bot, state.view(view=view_of_bot(self._bot))
        if keeps_notes(bot):
            if not (self._follower and self._follower.leads_to(state)):
                self.restart()
                self._follower = _Follower(bot, state)
            bot = self._follower.caught_up(state)
        return act_in_one(bot, view, self._rng)

    def restart(self) -> None:
        if self._follower:
            for seat in self._follower.seats:
                seat.end()
        self._follower = None

    def restart_at(self, state: SplunkState) -> None:
        self.restart()


class _Follower:
    """Plays a state's moves again for a bot that keeps notes, since a state keeps no events.

    Each seat has notes of its own, so one `SpielBot` can play both sides of a game.
    """

    def __init__(self, bot: Bot, state: SplunkState) -> None:
        self._history: list[int] = []
        self._game = game = Game(state._game.rules)
        game.rewrite({p: state._game.deal[p] for p in game.base_places if p is not None})
        self.seats = [OneGame(bot, game.rules, seat) for seat in (0, 1)]

    def leads_to(self, state: SplunkState) -> bool:
        """Whether `state` comes later in the game that has been followed."""
        history, seen = state.history(), len(self._history)
        same_rules = state._game.rules == self._game.rules
        return same_rules and len(history) > seen and history[:seen] == self._history

    def caught_up(self, state: SplunkState) -> Bot:
        """The bot that acts in `state`, having seen every move that led there."""
        game, deal = self._game, state._game.deal
        for action in state._game.actions[len(game.actions) :]:
            if (place := game.shows(action)) is not None:
                game.rewrite({place: deal[place]})
            event = game.step(action)
            for seat in self.seats:
                seat.see(event)
        self._history = state.history()
        return self.seats[game.player]


class _Observer:
    """An information state is the history. An observation is the game's `view`."""

    def __init__(self, game: SplunkGame, kind: Any) -> None:
        self._view, self._public, self._history = game.view, kind.public_info, kind.perfect_recall
        self._show_seat, self._size = game.show_seat, observation_size(game.rules, game.view)
        size = self._size + game.show_seat if self._public and not self._history else 0
        self.tensor = np.zeros(size, np.float32) if size else None
        self.dict = {"observation": self.tensor} if size else {}

    def set_from(self, state: SplunkState, player: int) -> None:
        if self.tensor is not None:
            seen = 0 if state._laying_bases else observe(state.view(player, self._view))
            self.tensor[: self._size], self.tensor[self._size :] = seen, player

    def string_from(self, state: SplunkState, player: int) -> str:
        if not self._public:
            return ""
        if self._history:
            return str(state.history_str())
        whole = self._view == "recall" or state._laying_bases
        text = str(state) if whole else render_text(state.view(player))
        return f"{text}\nseen by seat {player}" if self._show_seat else text


def load_game(
    rules: RulesLike = "open", view: str = "table", show_seat: bool = False
) -> SplunkGame:
    """The game under `rules`: a `Rules`, a preset's name or a TOML file."""
    game: SplunkGame = pyspiel.load_game("splunk", _parameters(as_rules(rules), view, show_seat))
    return game


def _parameters(rules: Rules, view: str, show_seat: bool) -> dict[str, Any]:
    rules.check_modelled("the OpenSpiel game", _MODELLED)
    own = {
        "view": check_view(view),
        "show_seat": check_choice("show_seat", show_seat, (False, True)),
    }
    return {name: getattr(rules, name) for name in _MODELLED} | own


def _name(action: int, rules: Rules) -> str:
    return f"place {action}" if action < rules.stacks else ("call", "pass")[action - rules.stacks]


def _masked(cards: str, known: Sequence[int]) -> str:
    return "".join(UNKNOWN if k == UNSEEN else card for card, k in zip(cards, known, strict=True))


pyspiel.register_game(_GAME_TYPE, SplunkGame)
