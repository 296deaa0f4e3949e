# %% [markdown]
# # When to call
#
# **With a real pack, when should I call "over 21"?**
#
# On the `open` rules every card lies face up, and the player who places may call.

# %%
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
from IPython.display import Image

from splunk_experiments import advise, timing

# %% tags=["parameters"]
RULES, JUDGE = "open", "td"
GAMES = 1000
THRESHOLDS = [17, 18, 19, 20, 22]
STACKS, STOCKS = ["K 5", "4", "7", "2"], (23, 24)
LOW, HIGH = "3", "9"

# %% [markdown]
# ## A guess
#
# From 22, surely. The total is in plain sight, and a call on anything less is certain to fail.
#
# ## Simulate
#
# `timing` plays bots that call from a fixed total against each other, and then bots that remember
# cards against the best of those. It also solves the game, which takes a minute or two the first
# time.

# %%
out = Path(mkdtemp())
result = timing(RULES, GAMES, out=out, thresholds=THRESHOLDS, judge=JUDGE, progress=False)
Image(out / "thresholds.png")

# %% [markdown]
# The guess is badly wrong: calling from 22 loses heavily to calling from 19. A false call costs you
# the stack. But a pass lets your opponent take it over, and hand it to you a card taller.
#
# ## Solve
#
# If each card is a fresh draw from the pack, as it nearly is for players who remember nothing,
# value iteration gives the win chance of every position. The taller the stack, the more a false
# call costs, so the surer you must be that it would come to you anyway:

# %%
Image(out / "calls.png")

# %% [markdown]
# ## Remember a card
#
# With a real pack, a stack that is picked up comes round again in order. Say that you have just put
# a five on a king, and that you know your opponent's next card.

# %%
for card in LOW, HIGH:
    advice = advise(STACKS, STOCKS, RULES, pending=0, their_next=card, judge=JUDGE, progress=False)
    print(card, {choice.name: round(choice.value, 3) for choice in advice.actions})

# %% [markdown]
# The total is the same, and that one card turns the decision. The strongest player here, `td`,
# draws the same line: it calls when the opponent's next card would take the stack over.

# %%
Image(out / "counting-theirs.png")

# %% [markdown]
# ## What is memory worth?

# %%
pd.read_csv(out / "answer.csv").drop(columns="advice").round(3)

# %% [markdown]
# ## The answer
#
# **If you remember nothing, call from 19, falsely on purpose. But remember one card if you can, and
# call when their next card would take a stack over: that wins nine games in ten against the best
# fixed total.** [Strategy](../docs/explanations/strategy.md) has the `hidden` rules and jokers.
