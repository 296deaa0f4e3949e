# %% [markdown]
# # When to call
#
# **From what total should I call "over 21"?**
#
# On the `open` rules every card lies face up, and the player who places may call.

# %%
from pathlib import Path
from tempfile import mkdtemp

from IPython.display import Image

from splunk_experiments import advise, solve, timing

# %% tags=["parameters"]
RULES = "open"
GAMES = 2000
THRESHOLDS = [17, 18, 19, 20, 22]
STACKS, STOCKS = ["K 9", "4", "7", "2"], (23, 24)

# %% [markdown]
# ## A guess
#
# From 22, surely. The total is in plain sight, and a call on anything less is certain to fail.
#
# ## Simulate
#
# `timing` plays bots that call from a fixed total against each other on the real deck. It also
# solves the game, which takes a minute or two the first time.

# %%
result = timing(RULES, GAMES, out=Path(mkdtemp()), thresholds=THRESHOLDS, progress=False)
Image(result.folder / "thresholds.png")

# %% [markdown]
# The guess is badly wrong: calling from 22 loses heavily to calling early.
#
# ## Solve
#
# If each card is a fresh draw from the pack, as it is for players who remember nothing, value
# iteration gives the win chance of every position. Moving first is worth very little:

# %%
round(solve(RULES, progress=False).first_player_value, 3)

# %% [markdown]
# Say that you have just put a nine on a king. It is not over, and you may call or pass.

# %%
for choice in advise(STACKS, STOCKS, RULES, pending=0).actions:
    print(f"{choice.name}: {choice.value:.3f}")

# %% [markdown]
# A false call costs you these two cards. A pass lets your opponent take the stack over with nearly
# any card, and hand you three. The taller the stack, the more a false call costs, so the surer you
# must be that it would come to you anyway:

# %%
Image(result.folder / "calls.png")

# %%
print(result.call_from)  # by the number of cards in the stack

# %% [markdown]
# ## What does a point cost?
#
# `loss_per_game` is the win chance given away with independent draws, and `score` is against the
# solver on the real deck.

# %%
result.costs[["calling", "loss_per_game", "score", "low", "high"]].round(3)

# %%
rule = result.rule_of_thumb
print(rule.text)
print(f"It gives away {rule.losses.loss_per_game:.3f} a game with independent draws.")

# %% [markdown]
# ## The answer
#
# **Call from 19, on purpose falsely; from 18 on two cards, and from 20 on five.**
# [Strategy](../docs/strategy.md) has the `hidden` rules, jokers and empty stacks.
