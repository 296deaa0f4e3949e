"""`Relay`, which lets the league change its opponent in mid-game when the snapshots keep notes.

A bot's *notes* are what it remembers between its decisions. A bot with notes must see a game from
the deal, so an environment does not let it take over the games that are under way. The league draws
a new opponent every few steps, so a snapshot with notes would hardly play in its own rollout, and
the league would credit it with what others did.

But a snapshot's notes are only its latest frames, which do not depend on its weights. So one bot
can stay in the opponent's seat, keep the frames, and let each drawn opponent choose its moves.
"""

import numpy as np

from splunk_agents.networks.policy import Agent
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import Actions, Bot, name_of, view_for, view_of_bot
from splunk_env.events import Events
from splunk_env.observation import Floats
from splunk_env.view import View


class Relay:
    """One bot that plays for each of a league's opponents in turn.

    Args:
        note_taker: Any copy of the learner. It decides which features the frames hold, and how
            many frames are kept.
    """

    def __init__(self, note_taker: Agent) -> None:
        self.new_notes = note_taker.new_notes
        self._note_taker = note_taker
        self._player: Bot = note_taker

    @property
    def name(self) -> str:
        return name_of(self._player)

    @property
    def view(self) -> str:
        return "recall" if self._note_taker.view == "recall" else view_of_bot(self._player)

    def hand_over(self, opponent: Bot) -> Bot:
        """Return the bot to give the environment, so that `opponent` plays from here on.

        That is `opponent` itself if the learner keeps no notes, or if `opponent` keeps notes of
        another kind.
        """
        if self.new_notes is None or (keeps_notes(opponent) and not self._shares_notes(opponent)):
            return opponent
        self._player = opponent
        return self

    def act(
        self,
        view: View,
        rng: np.random.Generator,
        notes: Floats | None = None,
        events: Events | None = None,
    ) -> Actions:
        """Add this step to `notes`, and return the current opponent's actions, `[B]`."""
        assert notes is not None  # A relay is used only if the learner keeps notes.
        player = self._player
        if isinstance(player, Agent) and self._shares_notes(player):
            return player.act(view, rng, notes, events)
        self._note_taker.take_notes(view, notes, events)
        return player.act(view_for(player, view), rng)

    def _shares_notes(self, bot: Bot) -> bool:
        ours = self._note_taker
        if not isinstance(bot, Agent):
            return False
        return (bot.layout, bot.frames) == (ours.layout, ours.frames)
