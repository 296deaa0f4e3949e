"""A quicker way to play the long games of a TD run's ratings.

Two TD checkpoints take about a thousand turns to finish a game, and the ordinary loop spends half
of that time on making views. `training/td/duels.py` plays such games wholly in compiled code.

A duel draws its cards in another way than the engine does, so its games cannot be played again from
a deal's number. An ordinary tournament must be able to do that. So only the focused schedule, which
uses nothing but the scores, plays its jobs here.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np

from splunk_agents.search.bot import Search
from splunk_agents.search.td_bot import TdBot
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.support.progress import Progress
from splunk_experiments.matches.forfeits import NO_FORFEIT
from splunk_experiments.matches.jobs import play_in_groups
from splunk_experiments.matches.loop import Job, Leg
from splunk_experiments.runs.workers import Workers


def play_with_duels(jobs: Sequence[Job], pool: Workers, bar: Progress) -> Iterator[tuple[Job, Leg]]:
    """As `play_in_groups`, but play each job that can be a duel as one."""
    done = 0

    def show_progress(finished_in_job: int = 0) -> None:
        bar.update(done + finished_in_job)

    for job, leg in play_in_groups([job for job in jobs if not _is_duel(job)], pool, bar):
        done += len(job.deals)
        yield job, leg

    play = partial(_play_duel, report=show_progress) if pool.in_process else _play_duel
    for job, leg in pool.run(play, filter(_is_duel, jobs), waiting=show_progress):
        done += len(job.deals)
        yield job, leg


def _is_duel(job: Job) -> bool:
    """Whether a job sets a value network at depth 1 against another, or against `search`.

    Deeper searches are left out, because Ctrl-C cannot stop a duel in the middle of a move.
    """
    networks = sum(map(_is_network_at_depth_1, job.bots))
    searches = sum(type(bot) is Search and bot == Search() for bot in job.bots)
    return not job.recorded and networks >= 1 and networks + searches == 2


def _is_network_at_depth_1(bot: Bot) -> bool:
    return type(bot) is TdBot and bot.depth == 1


def _play_duel(job: Job, report: Callable[[int], None] = lambda finished: None) -> Leg:
    """Play a job for which `_is_duel` holds. The result has no count of calls."""
    from splunk_experiments.training.td import duels  # This loads Numba.

    agents_seat = 0 if _is_network_at_depth_1(job.bots[0]) else 1
    agent = cast(TdBot, job.bots[agents_seat])
    opponent = cast(TdBot | Search, job.bots[1 - agents_seat])
    # The job with the seats swapped has the same deals, and so gets the same random states.
    random_states = duels.random_states_of(len(job.deals), derive_seed(job.seed, job.deals.start))
    results = duels.play_from_seat(agent, opponent, agents_seat, job.rules, random_states, report)
    return Leg(
        half_points=results.half_points if agents_seat == 0 else 2 - results.half_points,
        turns=results.turns,
        calls=np.zeros((2, 3), np.int64),
        forfeited=np.full(len(job.deals), NO_FORFEIT, np.int16),
        forfeit_cases=[],
    )
