"""The solver as a judge."""

from dataclasses import dataclass

from splunk_agents.judges.protocol import Chances
from splunk_agents.solver.bot import Solver
from splunk_agents.solver.cache import is_stored, solution
from splunk_agents.solver.model import DEFAULT_PRECISION, Precision, model_of
from splunk_env.rules import Rules
from splunk_env.view import View

# These are the largest models for which a person is made to wait. A preset has slightly fewer
# states at precision 5, and takes about six seconds. An exact model needs many more sweeps.
_MAX_QUICK_STATES = 5_000_000
_MAX_QUICK_EXACT_STATES = 200_000


@dataclass
class SolverJudge:
    """The solver as a `Judge`. It solves a rule set when it first meets it.

    Attributes:
        precision: The precision of its tables, as for `solution`.
        progress: Whether it shows progress while it solves.
    """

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
        """Whether its table for `rules` is in the cache, so that it can judge without a wait."""
        return is_stored(model_of(rules, self.precision))

    def bot(self) -> Solver:
        """The bot that always plays this judge's best action."""
        return Solver(precision=self.precision)


def quick_judge(rules: Rules) -> SolverJudge | None:
    """Return the most precise solver whose table is stored or takes only seconds to solve.

    The result is `None` if the rules are too large at every precision.
    """
    usual_precision = model_of(rules).precision
    for precision in (usual_precision, *range(DEFAULT_PRECISION, 0, -1)):
        model = model_of(rules, precision)
        max_states = _MAX_QUICK_EXACT_STATES if model.exact else _MAX_QUICK_STATES
        if model.states <= max_states or is_stored(model):
            judge = SolverJudge(precision)
            if precision != usual_precision:
                judge.caveat += (
                    " Its figures are rough until you run `splunk solve` for these rules."
                )
            return judge
    return None
