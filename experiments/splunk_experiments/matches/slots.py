"""Where each job's games lie in an engine that plays several jobs."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from splunk_env.support.arrays import Indices


class Slots:
    """Gives each job a run of consecutive slots, in the order of the jobs.

    Attributes:
        count: How many slots there are in all.
        of_jobs: The slots of each job.
    """

    def __init__(self, job_sizes: Sequence[int]) -> None:
        edges = [0, *accumulate(job_sizes)]
        self.count = edges[-1]
        self.of_jobs = [range(start, stop) for start, stop in pairwise(edges)]
        self._edges = np.array(edges)

    def by_job(self, games: Indices) -> list[tuple[int, Indices]]:
        """Split ascending `games` into each job's index and games, leaving out jobs with none."""
        if len(self.of_jobs) == 1:
            return [(0, games)] if len(games) else []
        cuts = games.searchsorted(self._edges).tolist()
        return [
            (job, games[start:stop])
            for job, (start, stop) in enumerate(pairwise(cuts))
            if start < stop
        ]
