# %% [markdown]
# # Run a tournament
#
# **Is my bot any good?**
#
# One match gives a score against one opponent. A tournament plays every pairing on the same deals
# from both seats, and says which differences are more than luck.

# %%
from splunk_agents import bot_from_functions
from splunk_experiments import tournament

# %% tags=["parameters"]
RULES = "open"
GAMES = 2000

# %% [markdown]
# ## A guess
#
# A false call costs the whole stack, so it should be made more readily on a short one. This bot
# calls from 18 on two cards, and from 19 on more. It places on the highest stack if a ten would
# take that over, and otherwise on the lowest.


# %%
def place(view):
    highest = max(view.totals)
    return view.totals.index(highest if highest + 10 > view.rules.limit else min(view.totals))


def call(view):
    short = view.heights[view.pending] <= 2
    return view.totals[view.pending] >= view.rules.limit - (3 if short else 2)


mine = bot_from_functions(place, call, name="mine")

# %% [markdown]
# ## Play
#
# The first use of `solver` solves the game, which takes a minute or two. Add `out="runs/cup"` to
# keep the results and get an HTML report.

# %%
bots = [mine, "honest", "threshold:at=17", "threshold:at=19", "solver"]
result = tournament(bots, RULES, games=GAMES, seed=0, anchor="honest", progress=False)
result.standings[["bot", "elo", "low", "high", "score"]].round(2)

# %% [markdown]
# `low` and `high` are the ends of a 95% interval for the rating, with `honest` at 0. The
# cross-table has each row's score against each column.

# %%
result.cross_table.round(3)

# %% [markdown]
# ## Is the gap real?
#
# Two ratings can overlap although one bot is the better. The pairing's own interval tells: it has
# to leave out 0.5.

# %%
result.pairings.query("bot == 'mine'").round(3)

# %% [markdown]
# ## The answer
#
# **It is good: it beats `honest` and `threshold:at=17`, and loses only to `solver`.** Its edge over
# `threshold:at=19` is too small for 2,000 games to prove.
# [Tournaments](../docs/reference/tournaments.md) shows how to enter bots written as files, and how
# to use more cores.
