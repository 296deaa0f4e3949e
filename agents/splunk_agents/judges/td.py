"""A value network and its search as a judge."""

from dataclasses import replace

import numpy as np

from splunk_agents.judges.calibration import as_chances, sharpness_of
from splunk_agents.names import BotLike, load_bot
from splunk_agents.pretrained import pretrained_td
from splunk_agents.search.td_bot import TdBot
from splunk_agents.solver.model import Chances
from splunk_env.rules import PRESETS, Rules
from splunk_env.view import PLACING, View


class TdJudge:
    """`td` or a TD run as a `Judge`. It loads and calibrates a network for each rule set."""

    view = "recall"

    def __init__(self, bot: BotLike = "td", progress: bool = True) -> None:
        self.name = bot.name if isinstance(bot, TdBot) else str(bot)
        self.caveat = "The judge remembers every card. It is not perfect, so tiny losses are noise."
        self.description = (
            f"The judge is {self.name}, which remembers every card and looks equally far ahead "
            "after each action. It is not perfect, so it cannot rank players stronger than itself."
        )
        self._source, self._progress = bot, progress
        self._bots: dict[Rules, TdBot] = {}
        self._sharpness: dict[Rules, float] = {}

    def win_chances(self, view: View) -> Chances:
        rules, bot = view.rules, self.bot(view.rules)
        values = bot.values(view)
        won = view.stock == 0
        over = (won | (view.opponent_stock == 0)) & (view.pending == PLACING)
        values[over, : rules.stacks] = np.where(won[over, None], 1, -1) * len(rules.pack)
        if rules not in self._sharpness:
            self._sharpness[rules] = sharpness_of(bot, rules, self._progress)
        return as_chances(values, rules, self._sharpness[rules])

    def assumptions(self, rules: Rules) -> str:
        self.bot(rules)
        return (
            "Win chances are between two players as strong as the judge's network at depth 1, who "
            "forget no card from here on, with no turn cap."
        )

    def bot(self, rules: Rules) -> TdBot:
        """The bot whose values it gives."""
        if rules not in self._bots:
            bot = load_bot(self._source, rules)
            assert isinstance(bot, TdBot)
            self._bots[rules] = bot
        return self._bots[rules]


def suitable_td(rules: Rules, progress: bool = True) -> TdJudge | None:
    """The pretrained judge, if `rules` are a preset's, with or without jokers."""
    plain = replace(rules, jokers=False, max_turns=Rules.max_turns)
    is_preset = any(plain == Rules.preset(preset) for preset in PRESETS)
    return TdJudge(pretrained_td("td", rules), progress) if is_preset else None
