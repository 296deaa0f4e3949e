"""The solver as a judge."""

from dataclasses import dataclass

from splunk_agents.solver.bot import Solver
from splunk_agents.solver.cache import is_stored, solution
from splunk_agents.solver.model import DEFAULT_PRECISION, Chances, Precision, model_of
from splunk_env.rules import Rules
from splunk_env.view import View

_QUICK_STATES = 5_000_000  # a preset has a few less at precision 5, and takes about six seconds
_QUICK_EXACT_STATES = 200_000  # an exact solution takes many more sweeps


@dataclass
class SolverJudge:
    """The solver as a `Judge`. It solves a rule set when it first meets it."""

    precision: Precision | None = None
    progress: bool = True
    caveat: str = "The solver counts no cards."

    name = "solver"
    view = "table"
    description = (
        "The judge is the solver, which remembers no cards: it takes each one as a fresh draw from "
        "the pack, and knows no turn cap. So a move that is right for a player who counts cards, "
        "or who plays for a draw, can show as a loss."
    )

    def win_chances(self, view: View) -> Chances:
        return solution(view.rules, self.precision, progress=self.progress).win_chances(view)

    def assumptions(self, rules: Rules) -> str:
        model = model_of(rules, self.precision)
        how = "exactly" if model.exact else f"at precision {model.precision}"
        return f"Win chances are for independent draws and no turn cap, solved {how}."

    def has_solved(self, rules: Rules) -> bool:
        """Whether it can judge `rules` without a wait."""
        return is_stored(model_of(rules, self.precision))

    def bot(self) -> Solver:
        """The bot that it finds no fault with."""
        return Solver(precision=self.precision)


def quick_judge(rules: Rules) -> SolverJudge | None:
    """The finest solver that is stored or takes seconds, or `None` if the rules are too large."""
    usual = model_of(rules).precision
    rough = " Its figures are rough until you run `splunk solve` for these rules."
    for precision in (usual, *range(DEFAULT_PRECISION, 0, -1)):
        model = model_of(rules, precision)
        quick = model.states <= (_QUICK_EXACT_STATES if model.exact else _QUICK_STATES)
        if quick or is_stored(model):
            return SolverJudge(precision, caveat=SolverJudge.caveat + rough * (precision != usual))
    return None
