"""Splunk, the card game: its rules, a batched engine and Gymnasium environments.

Importing this package registers `Splunk-v0` and `SplunkHidden-v0` with Gymnasium.

To learn the code, read these modules in order:

1. `rules`: the options of the game.
2. `game`: one game in plain Python, which is the authority on the rules.
3. `view` and `recall`: what a player may know, and `observation`: the same as an array of floats.
4. `engine`: many games at once.
5. `envs`: the adapters for Gymnasium, Stable-Baselines3, PettingZoo and OpenSpiel.

`bots` defines what a player is, `records` stores games, and `render` draws them.
"""

from splunk_env import envs as _envs
from splunk_env.bots.protocol import Bot
from splunk_env.engine import BatchEngine, Step, successors
from splunk_env.game import Game
from splunk_env.observation import observe
from splunk_env.recall import GameRecall, Recall
from splunk_env.records import Record, read_records, write_records
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.view import GameView, View

__all__ = [
    "BatchEngine",
    "Bot",
    "Game",
    "GameRecall",
    "GameView",
    "InputError",
    "Recall",
    "Record",
    "Rules",
    "Step",
    "View",
    "observe",
    "read_records",
    "successors",
    "write_records",
]

_envs.register()
