"""The short trial that spares a run from waiting on a hopeless file bot in every job."""

from dataclasses import replace

from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.names import baseline
from splunk_env.deals import derive_seed
from splunk_env.rules import Rules
from splunk_experiments.matches.loop import Job, Leg

_DEALS = 8
_RESTARTS = 3


def trial_job(bot: FileBot, rules: Rules, seed: int, backend: str = "numba") -> Job:
    """A few games against `honest`, on deals that nothing else uses."""
    bots = replace(bot, restarts=_RESTARTS), baseline("honest")
    names = bot.name, "honest"
    return Job(rules, derive_seed(seed, "trial"), range(_DEALS), bots, names, backend=backend)


def barring_fault(trial: Leg) -> Fault | None:
    """Why the bot of a `trial_job` is barred, if it is."""
    if not trial.hopeless[0]:
        return None
    last = trial.forfeit_cases[-1]
    case = next((case for case in reversed(trial.forfeit_cases) if case.position), last)
    return Fault(f"it failed its trial: {last.reason}", case.traceback, case.position)
