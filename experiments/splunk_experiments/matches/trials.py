"""The short trial that spares a run from waiting on a hopeless file bot in every job."""

from dataclasses import dataclass, replace

from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.names import baseline
from splunk_env.deals import derive_seed
from splunk_env.rules import Rules
from splunk_experiments.matches.loop import Job, play

_DEALS = 8
_RESTARTS = 3


@dataclass(frozen=True)
class Trial:
    """What came of a trial: why the bot is `barred`, if it is, and what it printed."""

    barred: Fault | None
    output: str


def trial_job(bot: FileBot, rules: Rules, seed: int, backend: str = "numba") -> Job:
    """A few games against `honest`, on deals that nothing else uses."""
    bots = replace(bot, restarts=_RESTARTS), baseline("honest")
    names = bot.name, "honest"
    return Job(rules, derive_seed(seed, "trial"), range(_DEALS), bots, names, backend=backend)


def play_trial(job: Job) -> Trial:
    """Play a `trial_job`, and say what its games mean for its bot."""
    leg = play(job)
    if not leg.hopeless[0]:
        return Trial(None, leg.output[0])
    last = leg.failures[-1]
    case = next((failure for failure in reversed(leg.failures) if failure.position), last)
    return Trial(
        Fault(f"it failed its trial: {last.reason}", case.traceback, case.position), leg.output[0]
    )
