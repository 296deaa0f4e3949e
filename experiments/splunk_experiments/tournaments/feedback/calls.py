"""An entrant's calls beside the judge's, for each total of the stack."""

from dataclasses import dataclass

import numpy as np

from splunk_env.recall import UNSEEN
from splunk_env.view import PLACING
from splunk_experiments.tournaments.feedback.decisions import Decisions
from splunk_experiments.tournaments.feedback.habits import known_totals


@dataclass(frozen=True)
class CallsAtTotal:
    """The decisions to call or to pass on stacks of one total.

    Attributes:
        total: The stack's total. All the totals over the limit count as the limit plus one.
        decisions: How many such decisions there were.
        calls: In how many of them the entrant called.
        judge_calls: In how many of them the judge would have called.
        early: The win chance lost by the entrant's calls here, per 100 of all its decisions.
        late: The same for its passes.
    """

    total: int
    decisions: int
    calls: int
    judge_calls: int
    early: float
    late: float


def calls_by_total(decisions: Decisions) -> list[CallsAtTotal]:
    """A row for each total that occurred, from the lowest.

    The totals are as the judge saw them. If it remembers face-down bases they are true totals, and
    stacks whose base had never been seen are left out.
    """
    judgement = decisions.judgement
    view = judgement.view
    rules = view.rules
    rows = np.arange(len(view))
    totals = np.minimum(known_totals(view)[rows, view.pending], rules.limit + 1)
    counted = view.pending != PLACING
    if view.recall is not None and rules.bases == "down":
        counted &= view.recall.bases[rows, view.pending] != UNSEEN
    called = judgement.actions == rules.call_action
    judge_called = judgement.best == rules.call_action

    table = []
    for total in np.unique(totals[counted]).tolist():
        here = counted & (totals == total)
        row = CallsAtTotal(
            total=total,
            decisions=int(here.sum()),
            calls=int(called[here].sum()),
            judge_calls=int(judge_called[here].sum()),
            early=decisions.per_100(judgement.losses[here & called]),
            late=decisions.per_100(judgement.losses[here & ~called]),
        )
        table.append(row)
    return table
