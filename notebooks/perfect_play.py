# %% [markdown]
# # Perfect play
#
# **What does a perfect player do, and how far are our bots from it?**
#
# The preset `mini` is `open` with ten cards (three aces, three twos and four threes), two stacks
# and a limit of 5. That is small enough to solve exactly, for players who remember every card.
#
# - **A perfect player often calls on a stack that is not over**, above all when the opponent's next
#   card would take it over.
# - **False calls decide the game.** An otherwise perfect player who may not make them scores 0.276.
# - **TD learning comes close to perfect, and nothing else does.** Against its best response a TD
#   run still scores 0.47, and no other bot that can be measured reaches 0.33.
# - **Draws appear from ten cards on**, but their share does not grow steadily.

# %%
from io import BytesIO
from itertools import permutations
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
from IPython.display import Image
from matplotlib.figure import Figure

from splunk_agents import load_bot, win_chances
from splunk_env import Game, Rules, View, successors
from splunk_experiments import exploit_exactly, match, solve, train

# %% tags=["parameters"]
DECK, LIMIT = "AAA2223333", 5
BOTS = ["random", "honest", "threshold:at=5", "solver", "counter", "search", "perfect"]
RUNS = {"PPO": {}, "PPO with recall": {"view": "recall"}, "TD": {"method": "td"}}
GAMES = 4000
DECKS = ["AA2233", "AAA22233", "AAA2223333", "AAAA22223333"]

# %%
rules = Rules.preset("mini", deck=DECK, limit=LIMIT)
solved = solve(rules, view="recall", progress=False)
print(f"The first player's value is {solved.first_player_value:.6f}.")

# %% [markdown]
# ## When does a perfect player call?
#
# A guess: whenever the stack is over the limit, and seldom otherwise.
#
# Let the bot `perfect` play every distinct deal against itself, and ask the judge `perfect` what a
# call gains over a pass at each decision. A drawn game goes round in a circle, so we keep only the
# first 20 turns of each game.

# %%
perfect = load_bot("perfect", rules)
deals = sorted({"".join(cards) for cards in permutations(rules.pack)})
games = [Game(rules, deal=deal) for deal in deals]
openings = View.of([game.view(view="recall") for game in games])

seen = []
for _ in range(2 * 20):  # A turn is a placement, and then a call or a pass.
    games = [game for game in games if not game.done]
    if games:
        view = View.of([game.view(view="recall") for game in games])
        seen.append(view[view.pending >= 0])
        for game, action in zip(games, perfect.act(view, None), strict=True):
            game.step(action)

view = View.of(seen)
chances = win_chances(view, judge="perfect")
gain = chances[:, rules.call_action] - chances[:, rules.pass_action]
total = view.totals[np.arange(len(view)), view.pending]
their_next = view.recall.opponent_stock[:, 0]
situations = {
    "1. the stack is over": total > rules.limit,
    "2. they hold one card": view.opponent_stock == 1,
    "3. their next card is unknown": their_next < 0,
    "4. their next card would take it over": total + their_next > rules.limit,
    "5. their next card fits on it": total + their_next <= rules.limit,
}
decisions = pd.DataFrame(
    {
        "situation": np.select(list(situations.values()), list(situations), ""),
        "total": total,
        "better": np.select([gain > 1e-9, gain < -1e-9], ["call", "pass"], "equal"),
    }
)
shares = pd.crosstab(decisions.situation, decisions.better, normalize="index").round(2)
shares.assign(decisions=decisions.situation.value_counts())

# %% [markdown]
# Each row shows how often a call is better than a pass, equal to it, or worse. A decision is in the
# first row that fits it. While the opponent's next card is unknown, the stack's total is the guide:

# %%
unknown = decisions[decisions.situation.str.contains("unknown")]
pd.crosstab(unknown.total, unknown.better, normalize="index").round(2)

# %% [markdown]
# The first half of the guess is right: on a stack that is over, a pass is almost never better. The
# second half is wrong. If the opponent's next card would take the stack over, a false call is
# better in 38% of the decisions and worse in only 2%. If that card is unknown, call on a stack that
# stands at the limit, and pass on the lowest. Many decisions make no difference, because the game
# is already won or lost.
#
# ## What are false calls worth?
#
# Forbid one player to call on a stack that is not over, and let both players know that. This is a
# new game, so we solve it here. First, `successors` lists every position and its moves.

# %%
HASH_WEIGHTS = np.random.default_rng(0).integers(2**63, size=100)


def ids_of(view):
    """Name each position by a 64-bit hash of its cards, its piles' sizes and the pending stack."""
    recall = view.recall
    cards = [recall.stock, recall.opponent_stock, recall.stacks.reshape(len(view), -1)]
    numbers = np.column_stack([*cards, view.heights, view.stock, view.opponent_stock, view.pending])
    return numbers @ HASH_WEIGHTS[: numbers.shape[1]]


def list_moves(view):
    """Search breadth first from `view`. Return a row for each outcome of each move."""
    tables = []
    visited = np.array([], np.int64)
    while len(view):
        ids, first_copies = np.unique(ids_of(view), return_index=True)
        is_new = ~pd.Index(ids).isin(visited)
        if not is_new.any():
            break
        visited = np.concatenate([visited, ids[is_new]])
        view = view[first_copies[is_new]]
        children = successors(view)
        parents = children.parent
        is_over = view.totals[parents, view.pending[parents]] > rules.limit
        columns = {
            "position": ids[is_new][parents],
            "unseen": view.recall.unseen.sum(axis=1)[parents],
            "action": children.action,
            "is_false_call": (children.action == rules.call_action) & ~is_over,
            "probability": children.probability,
            "child": ids_of(children.view),
            "same_player": children.same_player,
            "reward": children.reward,
        }
        tables.append(pd.DataFrame(columns))
        view = children.view[~children.done]
    return pd.concat(tables)


moves = list_moves(openings)
positions = pd.Index(moves.position.unique())
print(f"{len(positions):,} positions")

# %% [markdown]
# Each position has two values: one if the free player is to act, and one if the restricted player
# is. Value iteration finds both. It takes the positions with the fewest unseen cards first, because
# no move leads back to a position with more.


# %%
def restricted_score(forbidden):
    """The score of a perfect player who may not make the moves that are marked in `forbidden`."""
    free, restricted = np.zeros((2, len(positions)))  # From -1 to 1, for whoever acts.
    for _, layer in moves.assign(forbidden=forbidden).groupby("unseen"):
        parents = positions.get_indexer(layer.position)
        children = positions.get_indexer(layer.child)
        same_player, reward = layer.same_player.to_numpy(), layer.reward.to_numpy()
        probability = layer.probability.to_numpy()
        # The rows of one move are next to each other, and so are the moves of one position.
        # `first_rows` marks where each move starts, and `first_moves` where each position does.
        # `targets` lists those positions.
        move_numbers = parents * rules.num_actions + layer.action.to_numpy()
        first_rows = np.flatnonzero(np.diff(move_numbers, prepend=-1))
        first_moves = np.flatnonzero(np.diff(parents[first_rows], prepend=-1))
        penalty = np.where(layer.forbidden.to_numpy()[first_rows], np.inf, 0)
        targets = parents[first_rows][first_moves]

        has_changed = True
        while has_changed:
            has_changed = False
            for own, other, cost in [(free, restricted, 0), (restricted, free, penalty)]:
                later = np.where(same_player, own[children], -other[children])
                outcomes = probability * np.where(reward == 0, later, reward)
                move_values = np.add.reduceat(outcomes, first_rows) - cost
                best = np.maximum.reduceat(move_values, first_moves)
                has_changed |= not np.array_equal(best, own[targets])
                own[targets] = best

    starts = positions.get_indexer(ids_of(openings))
    as_first = (1 + restricted[starts].mean()) / 2
    as_second = (1 - free[starts].mean()) / 2
    return {"as first": as_first, "as second": as_second, "mean": (as_first + as_second) / 2}


scores = {
    "nothing is forbidden": restricted_score(False),
    "no false calls": restricted_score(moves.is_false_call),
}
pd.DataFrame(scores).T.round(6)

# %% [markdown]
# The first row checks this little solver, which finds the same first player's value as `solve` did.
# The second row is the answer: without false calls, a player's score falls from 0.5 to 0.276.
#
# ## How far is each bot from perfect?
#
# We train three agents on `mini` with the default settings, and measure them and the built-in bots
# in two ways. The score against `perfect` comes from real games. The score against the bot's exact
# best response is computed, and no opponent can hold the bot to less. A perfect player gets 0.5 in
# both.

# %%
runs = Path(mkdtemp())
bots = {name: name for name in BOTS}
for name, settings in RUNS.items():
    bots[name] = runs / name
    train(bots[name], rules, seed=1, eval_games=2, progress=False, **settings)

rows = {}
for name, bot in bots.items():
    played = match(bot, "perfect", rules, GAMES, progress=False)
    low, high = played.interval
    rows[name] = {"against perfect": played.score, "95% from": low, "to": high}
    if name != "search":  # It breaks ties at random, and does not state its probabilities.
        response = exploit_exactly(bot, rules, progress=False)
        rows[name]["against its best response"] = 1 - response.score
pd.DataFrame(rows).T.sort_values("against perfect").round(3)

# %% [markdown]
# Even `random` beats `perfect` in one game in ten, because some deals are won almost whatever you
# do. The TD run gives away less than 0.01 to `perfect`, but a best response finds four times as
# much. So a score against one strong opponent can hide most of a bot's weakness. Each agent is a
# single run, and another seed would give other figures.
#
# ## How often is perfect play a draw?
#
# In a draw, neither player can force a win, and the same cards go round for ever. We keep the two
# stacks and the limit, and let the pack grow.

# %%
figure = Figure(figsize=(6, 3.5), layout="constrained")
axes = figure.subplots()
for preset, label in [("mini", "played as open"), ("mini-hidden", "played as hidden")]:
    packs = [Rules.preset(preset, deck=deck, limit=LIMIT) for deck in DECKS]
    draws = [solve(pack, view="recall", progress=False).draw_share for pack in packs]
    print(f"{label}: {np.round(draws, 3)}")
    axes.plot([len(deck) for deck in DECKS], draws, marker="o", label=label)
axes.set(xlabel="cards in the pack", ylabel="share of the deals that are drawn")
axes.set_xticks([len(deck) for deck in DECKS])
axes.legend()
picture = BytesIO()
figure.savefig(picture)
Image(picture.getvalue())

# %% [markdown]
# With six or eight cards, no deal is drawn. With more, up to one in seven is, but there is no
# steady trend: from ten cards to twelve, the share rises for `open` and falls for `hidden`. So
# these packs do not tell us how often the full game is a draw.
