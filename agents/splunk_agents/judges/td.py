"""A value network and its search as a judge."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from splunk_agents.judges.calibration import as_chances, sharpness_of
from splunk_agents.judges.checked import check_has_recall
from splunk_agents.judges.protocol import Chances
from splunk_agents.names import BotLike, load_bot
from splunk_agents.pretrained import pretrained_td
from splunk_agents.search.td_bot import TdBot
from splunk_env.rules import FULL_PRESETS, Rules
from splunk_env.support.errors import InputError
from splunk_env.view import PLACING, View


class TdJudge:
    """`td` or a TD run as a `Judge`.

    The search values each action in cards, and `calibration.py` turns those values into win
    probabilities. The judge loads and calibrates a network when it first meets a rule set.

    Args:
        bot: `"td"` or a TD run, with any search options, or such a bot itself.
        progress: Whether to show progress while calibrating.
    """

    view = "recall"

    def __init__(self, bot: BotLike = "td", progress: bool = True) -> None:
        self.name = bot.name if isinstance(bot, TdBot) else str(bot)
        self.caveat = "The judge remembers every card. It is not perfect, so tiny losses are noise."
        self.description = (
            f"The judge is {self.name}, which remembers every card and searches every action to "
            "the same depth. It is not perfect, so it cannot rank players stronger than itself."
        )
        self._source = bot
        self._progress = progress
        self._bots: dict[Rules, TdBot] = {}
        self._sharpness: dict[Rules, float] = {}

    def win_chances(self, view: View) -> Chances:
        check_has_recall(self, view)
        rules = view.rules
        bot = self.bot(rules)
        values = bot.values(view)
        _set_final_results(values, view)
        if rules not in self._sharpness:
            self._sharpness[rules] = sharpness_of(bot, rules, self._progress)
        return as_chances(values, rules, self._sharpness[rules])

    def assumptions(self, rules: Rules) -> str:
        self.bot(rules)  # This refuses rules that the network cannot play.
        return (
            "Win chances assume that both players are as strong as the judge's network at depth 1, "
            "that they forget no card from here on, and that there is no turn cap."
        )

    def bot(self, rules: Rules) -> TdBot:
        """The bot whose values the judge gives under `rules`."""
        if rules not in self._bots:
            bot = load_bot(self._source, rules)
            if not isinstance(bot, TdBot):
                raise InputError(f'"{self.name}" cannot judge; give td or a TD run')
            self._bots[rules] = bot
        return self._bots[rules]


def suitable_td(rules: Rules, progress: bool = True) -> TdJudge | None:
    """Return the pretrained judge if `rules` are a full preset's, with or without jokers."""
    plain_rules = replace(rules, jokers=False, max_turns=Rules.max_turns)
    if any(plain_rules == Rules.preset(preset) for preset in FULL_PRESETS):
        return TdJudge(pretrained_td("td", rules), progress)
    return None


def _set_final_results(values: NDArray[np.float64], view: View) -> None:
    """In each game that has been won, give every placement in `values` the final result."""
    win = len(view.rules.pack)  # This is the value of a win, in cards.
    between_turns = view.pending == PLACING
    values[between_turns & (view.opponent_stock == 0), : view.rules.stacks] = -win
    values[between_turns & (view.stock == 0), : view.rules.stacks] = win
