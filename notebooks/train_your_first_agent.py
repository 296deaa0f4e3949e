# %% [markdown]
# # Train your first agent
#
# **Can a network learn, from self-play alone, to beat honest play? And to beat a search?**
#
# In Splunk, two players take turns to add a card, unseen, to one of four stacks. After placing,
# you may call "over 21". If you are right your opponent picks the stack up; if not, you do. The
# first to run out of cards wins.

# %%
from pathlib import Path
from tempfile import mkdtemp

from IPython.display import Image

from splunk_env import Game
from splunk_env.render import render_text
from splunk_experiments import match, train

# %% tags=["parameters"]
STEPS = 400_000
TURNS = 5_000_000
GAMES = 4000

# %% [markdown]
# ## What the agent sees
#
# Actions 0 to 3 place a card on that stack, 4 calls and 5 passes. Here is a game after one card.

# %%
game = Game("open", seed=1)
game.step(0)
print(render_text(game.view()))

# %% [markdown]
# ## A guess
#
# The bot `honest` calls exactly when the stack is over 21. With every card face up it is never
# wrong, so it looks hard to beat. It certainly has no trouble with random play:

# %%
print(match("honest", "random", games=GAMES, progress=False).score)

# %% [markdown]
# ## Train
#
# The agent plays its own earlier snapshots, and meets the baselines only to be measured. A run
# needs a new folder; give it a name of your own to keep it.

# %%
folder = Path(mkdtemp()) / "first"
run = train(
    folder, "open", steps=STEPS, checkpoint_every=STEPS // 8, eval_games=GAMES // 10, progress=False
)
Image(run.folder / "curve.png")

# %% [markdown]
# ## Test it on fresh deals
#
# A run's folder is a bot's name. Each deal is played twice, with the seats swapped.

# %%
for opponent in ["random", "honest", "threshold:at=19"]:
    result = match(run.folder, opponent, "open", games=GAMES, seed=1, progress=False)
    low, high = result.interval
    print(f"against {opponent:16} {result.score:.3f}  (95% interval {low:.3f} to {high:.3f})")

# %% [markdown]
# It beats `honest` clearly, although `honest` never makes a wrong call.
# [When to call](when_to_call.ipynb) explains why. But picked-up cards come round again in order,
# and this agent sees only the table. `search` remembers every card and looks a few turns ahead:

# %%
print(match(run.folder, "search", games=GAMES // 20, progress=False).score)

# %% [markdown]
# ## Learn a value instead
#
# TD learning trains a network to value a position, remembered cards included. The agent then tries
# each way of playing its turn, and takes the one that leads to the best position.

# %%
td = train(Path(mkdtemp()) / "td", "open", method="td", steps=TURNS, progress=False)
Image(td.folder / "curve.png")

# %%
for bot in [f"{td.folder}:depth=1", td.folder]:
    result = match(bot, "search", "open", games=GAMES // 4, seed=1, progress=False)
    low, high = result.interval
    how = "its default search" if bot == td.folder else "one turn ahead"
    print(f"{how:18} {result.score:.3f}  (95% interval {low:.3f} to {high:.3f})")

# %% [markdown]
# ## The answer
#
# **Yes to both. PPO beats `honest` from the table alone, and TD learning beats `search` while it
# looks only one turn ahead.** [Training](../docs/reference/settings.md) lists the settings.
