"""The trial: a few games that a file bot must get through before it plays in earnest.

A bot that cannot be imported, or that keeps hanging, would use up its time limits in every job. If
that happens in its trial, the bot is *barred*: it forfeits every game without being started again.
A bot that merely raises an error in some games is not barred.

When two barred bots meet, both forfeit every game, and neither gets a point.
"""

from dataclasses import replace

from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.names import baseline
from splunk_env.deals import derive_seed
from splunk_env.rules import Rules
from splunk_experiments.matches.loop import Job, Leg

_TRIAL_DEALS = 8
_TRIAL_RESTARTS = 3


def trial_job(bot: FileBot, rules: Rules, seed: int, backend: str = "numba") -> Job:
    """A few games in seat 0 against `honest`, on deals that nothing else uses."""
    return Job(
        rules,
        seed=derive_seed(seed, "trial"),
        deals=range(_TRIAL_DEALS),
        bots=(replace(bot, restarts=_TRIAL_RESTARTS), baseline("honest")),
        names=(bot.name, "honest"),
        backend=backend,
    )


def barring_fault(trial: Leg) -> Fault | None:
    """Why the bot that played a `trial_job` is barred, or `None` if it passed."""
    if not trial.hopeless[0]:
        return None
    last_case = trial.forfeit_cases[-1]
    # The last case says why the bot gave up, but an earlier one may show the position.
    with_position = [case for case in trial.forfeit_cases if case.position]
    example = with_position[-1] if with_position else last_case
    return Fault(f"it failed its trial: {last_case.reason}", example.traceback, example.position)
