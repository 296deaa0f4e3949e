"""Perfect play on a small pack as a judge."""

from dataclasses import dataclass

from splunk_agents.judges.checked import check_has_recall
from splunk_agents.judges.protocol import Chances
from splunk_agents.perfect.bot import Perfect
from splunk_agents.perfect.cache import check_solvable, perfect_solution
from splunk_env.rules import Rules
from splunk_env.support.errors import located
from splunk_env.view import View


@dataclass
class PerfectJudge:
    """The exact solution of a small pack as a `Judge`. It solves a rule set when it first meets it.

    Attributes:
        progress: Whether it shows progress while it solves.
    """

    progress: bool = True

    name = "perfect"
    view = "recall"
    caveat = "The judge plays perfectly and remembers every card, so its figures are exact."
    description = (
        "The judge is perfect, which remembers every card and has solved this pack. So every loss "
        "is exact, although a move that loses against perfect play can be the best way to beat a "
        "weaker player."
    )

    def win_chances(self, view: View) -> Chances:
        check_has_recall(self, view)
        with located(f'judge "{self.name}"'):
            return perfect_solution(view.rules, self.progress).win_chances(view, self.progress)

    def assumptions(self, rules: Rules) -> str:
        with located(f'judge "{self.name}"'):
            check_solvable(rules)
        return (
            "Win chances are exact, for two perfect players who forget no card from here on, with "
            "no turn cap. Endless play counts as a half."
        )

    def bot(self) -> Perfect:
        """The bot that always plays one of this judge's best actions."""
        return Perfect()
