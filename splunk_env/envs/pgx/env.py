"""`Splunk` and its `State`, which wrap a `Position` in Pgx's conventions."""

from dataclasses import dataclass, field, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array

from splunk_env.envs.pgx import moves
from splunk_env.envs.pgx.observation import observe
from splunk_env.envs.pgx.position import Position, choose
from splunk_env.envs.pgx.svg import ColorTheme, draw_svg
from splunk_env.observation import observation_size, stacks_end_to_end
from splunk_env.recall import blank_recall, pack_counts
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.sampling import check_known_cards, checked_batch
from splunk_env.support.atomic import write_text
from splunk_env.support.errors import InputError
from splunk_env.support.text import PathLike
from splunk_env.view import GameView, View, check_view

ENV_ID = "splunk"


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class State(pgx.State):  # type: ignore[misc]
    """A `pgx.State` of one game. Under `jax.vmap`, every array gains a first axis for the games.

    It holds no card that the players have not seen, so it is safe to give to a search.

    Attributes:
        current_player: The seat that acts next, 0 or 1. A seat often acts twice in a row.
        observation: `[F]` float32. What that seat observes, as `splunk_env.observe` lays it out.
        rewards: `[2]` float32, by seat. They are +1 and -1 on the step that decides the game, and
            0 on every other.
        terminated: Whether the game is over, for any reason.
        truncated: Whether it ended as a draw, after `max_turns`.
        legal_action_mask: `[S + 2]`, a flag for each stack, the call and the pass. All are set
            once the game is over.
    """

    current_player: Array
    observation: Array
    rewards: Array
    terminated: Array
    truncated: Array
    legal_action_mask: Array
    _step_count: Array
    _position: Position
    _rules: Rules = field(metadata={"static": True})  # JAX treats this field as a constant.

    @property
    def env_id(self) -> str:
        """The environment's id, which is `"splunk"`."""
        return ENV_ID

    def to_svg(self, *, color_theme: ColorTheme | None = None, scale: float | None = None) -> str:
        """Draw the table, or a grid of tables if this is a batch.

        Args:
            color_theme: `"light"` or `"dark"`. By default it is Pgx's own setting.
            scale: What to multiply the picture's size by. By default it is Pgx's own setting.

        Returns:
            The text of an SVG file.
        """
        # `terminated` is not enough, because `auto_reset` leaves it set on the new game's state.
        # Only a game that is really over has every flag of its mask set.
        has_ended = self.terminated & self.legal_action_mask.all(axis=-1)
        return draw_svg(self._rules, self._position, has_ended, color_theme, scale)

    def save_svg(
        self,
        filename: PathLike,
        *,
        color_theme: ColorTheme | None = None,
        scale: float | None = None,
    ) -> None:
        """Write the picture of `to_svg` to a file.

        Args:
            filename: The file to create or replace.
            color_theme: As for `to_svg`.
            scale: As for `to_svg`.
        """
        write_text(filename, self.to_svg(color_theme=color_theme, scale=scale))


class Splunk(pgx.Env):  # type: ignore[misc]
    """Splunk as a `pgx.Env`, for use under `jax.jit`, `jax.vmap` and `jax.lax.scan`.

    ```python
    env = Splunk("open", view="recall")
    state = jax.vmap(env.init)(keys)
    state = jax.vmap(env.step)(state, actions, other_keys)
    ```

    Pgx's player ids are the seats, so player 0 always places first. The observations and the
    action numbers are those of the other environments.

    Args:
        rules: A `Rules`, a preset's name or the path of a TOML file.
        view: What the observations hold: `"table"` or `"recall"`.

    Raises:
        InputError: If the rules or the view are not valid.
    """

    def __init__(self, rules: RulesLike = "open", view: str = "table") -> None:
        super().__init__()
        self._rules = as_rules(rules)
        self._rules.check_modelled("the Pgx environment", moves.MODELLED_OPTIONS)
        self._view = check_view(view)

    @property
    def rules(self) -> Rules:
        """The rules being played."""
        return self._rules

    @property
    def view(self) -> str:
        """What the observations hold: `"table"` or `"recall"`."""
        return self._view

    @property
    def card_values(self) -> tuple[int, ...]:
        """The different points that the pack's cards have, in ascending order."""
        return tuple(value for value, count in enumerate(pack_counts(self.rules)) if count)

    @property
    def id(self) -> str:
        """The environment's id, which is `"splunk"` under any rules."""
        return ENV_ID

    @property
    def version(self) -> str:
        """The environment's version, which is `"v0"`."""
        return "v0"

    @property
    def num_players(self) -> int:
        """How many players there are, which is 2."""
        return 2

    @property
    def num_actions(self) -> int:
        """How many actions there are: one for each stack, a call and a pass."""
        return self.rules.num_actions

    @property
    def observation_shape(self) -> tuple[int]:
        """The shape of one game's observation."""
        return (observation_size(self.rules, self.view),)

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """Play one action for `state.current_player`.

        Args:
            state: The state of one game. If that game is over, only its rewards change, to 0.
            action: With S stacks, 0 to S - 1 places a card on that stack, S calls, and S + 1
                passes. An action that is illegal or out of range loses the game.
            key: A fresh random key. It decides the card that the action shows, if that card has
                not been seen before.

        Returns:
            The next state.

        Raises:
            InputError: If there is no key, the action is not one integer, or the state has other
                rules than this environment.
        """
        if key is None:
            raise InputError("a step may draw a card, so it needs a key: step(state, action, key)")
        action = self._checked_action(state, action)
        return self._step_showing(state, action, moves.draw_card(state._position, key))

    def outcomes(self, state: State, action: Array) -> tuple[State, Array]:
        """Return every state that `step` could give, for a search that averages over the cards.

        Args:
            state: The state of one game.
            action: As for `step`.

        Returns:
            A batch of K states, one for each of `card_values`, and their probabilities, `[K]`. If
            the card makes no difference, the first state has probability 1. A state with
            probability 0 is only padding, and may be one that no game could reach.

        Raises:
            InputError: If the action is not one integer, or the state has other rules than this
                environment.
        """
        action = self._checked_action(state, action)
        card_values = np.array(self.card_values, np.int32)
        states = jax.vmap(partial(self._step_showing, state, action))(card_values)

        counts = state._position.unseen[card_values]
        differences = [jnp.any(array != array[0]) for array in states._position]
        depends_on_card = jnp.stack(differences).any()
        counts = jnp.where(depends_on_card, counts, jnp.arange(len(counts)) == 0)
        return states, counts / counts.sum()

    def from_view(self, view: View | GameView) -> State:
        """Return the state that a view shows, so that a bot can search from it.

        This takes NumPy arrays and checks them, so call it outside `jax.jit`.

        Args:
            view: A recall view, even if this environment's observations are of the table. With
                independent draws, a table view is enough.

        Returns:
            One state for a `GameView`, or a batch of states for a `View`. The view's player is
            seat 0, and acts next.

        Raises:
            InputError: If the view has other rules, or if no game could show it.
        """
        batch = checked_batch(view)
        self._check_same_rules("view", batch.rules)
        check_known_cards(batch)
        recall = batch.recall or blank_recall(self.rules, len(batch))
        positions = Position(
            stocks=np.stack([recall.stock, recall.opponent_stock], axis=1),
            table=stacks_end_to_end(batch, recall),
            stock_sizes=np.stack([batch.stock, batch.opponent_stock], axis=1),
            heights=batch.heights,
            bases=recall.bases,
            totals=batch.totals,
            tops=batch.tops,
            unseen=recall.unseen,
            player=np.zeros(len(batch), np.int32),
            pending=batch.pending,
            turns_left=batch.turns_left,
        )
        # JAX could otherwise share memory with the view, which an engine may later overwrite.
        positions = jax.tree.map(np.array, positions)
        states: State = _states_at(self.rules, self.view, positions)
        if isinstance(view, GameView):
            states = jax.tree.map(lambda array: array[0], states)
        return states

    def _checked_action(self, state: State, action: Array) -> Array:
        action = jnp.asarray(action)
        if action.shape != () or not jnp.issubdtype(action.dtype, jnp.integer):
            raise InputError(
                f"an action must be one integer, not {action.dtype} of shape {action.shape}; "
                "to step a batch, use jax.vmap(env.step)"
            )
        self._check_same_rules("state", state._rules)

        # Pgx looks the action up in the mask, where JAX would wrap or clip an index that is out
        # of range. So such an action is replaced by an illegal one that is in range.
        is_in_range = (action >= 0) & (action < self.num_actions)
        illegal_action = jnp.argmin(state.legal_action_mask)
        return jnp.where(is_in_range, action, illegal_action).astype(jnp.int32)

    def _step_showing(self, state: State, action: Array, drawn: Array) -> State:
        """Play an action, given the points of the new card that it may show."""
        # Pgx expects a key as the third argument, but only hands it on to `_step`. So we can pass
        # the card in its place.
        next_state: State = super().step(state, action, drawn)
        return next_state

    # `pgx.Env` calls these three. It deals with finished games and the penalty for illegal actions.

    def _init(self, key: Array) -> State:
        return _state_at(self.rules, self.view, moves.deal(self.rules, key))

    def _step(self, state: State, action: Array, drawn: Array) -> State:
        # Pgx calls this for an illegal action too. The position then stays as it was.
        played = moves.play(self.rules, state._position, action, drawn)
        position = choose(state.legal_action_mask[action], played, state._position)

        has_won = moves.has_won(position).astype(jnp.float32)
        has_lost = has_won[::-1]
        next_state = _state_at(self.rules, self.view, position)
        return replace(next_state, rewards=has_won - has_lost, _step_count=state._step_count)

    def _observe(self, state: State, player_id: Array) -> Array:
        return observe(self.rules, self.view, state._position, player_id)

    def _check_same_rules(self, name: str, rules: Rules) -> None:
        if rules != self.rules:
            raise InputError(
                f"the {name} has the rules {rules}, but this environment plays {self.rules}; "
                "make a Splunk for each set of rules"
            )


def _state_at(rules: Rules, view: str, position: Position) -> State:
    """Return the state of a game that starts at `position`."""
    truncated = moves.is_drawn(position)
    # Pgx's own tools wait for `terminated`, so a draw sets both flags.
    terminated = moves.has_won(position).any() | truncated
    return State(
        current_player=position.player,
        observation=observe(rules, view, position, position.player),
        rewards=jnp.zeros(2, jnp.float32),
        terminated=terminated,
        truncated=truncated,
        legal_action_mask=moves.legal_actions(rules, position) | terminated,
        _step_count=jnp.int32(0),
        _position=position,
        _rules=rules,
    )


@partial(jax.jit, static_argnames=("rules", "view"))
def _states_at(rules: Rules, view: str, positions: Position) -> State:
    """`_state_at` for a batch. It is compiled once for each size of batch."""
    states: State = jax.vmap(partial(_state_at, rules, view))(positions)
    return states
