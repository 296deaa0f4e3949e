"""The *focused* schedule, which rates a run's checkpoints with few games.

A checkpoint's rating is its gap to `honest`. For a late checkpoint that gap is measured along a
chain: from `honest` to the early checkpoints, and from each checkpoint to a later one. This
schedule gives the links of that chain many games, and every other pairing only enough for a rough
score.

- Early checkpoints are far apart, so a single link between two of them may be too one-sided to
  measure. Their games are short, and each plays the two checkpoints before it.
- Later checkpoints are close, and their games are long. The chain visits every second one, which
  halves its links. A checkpoint that it skips plays only the next one.
- Each pairing plays deals of its own. On shared deals, a deal that `honest` wins by luck is lost by
  every checkpoint, and those errors add up instead of averaging out.

The numbers of games are fixed before any is played, so the results cannot bias them. A TD run's
longest games are played by `quick_duels.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_experiments.runs.workers import Workers
from splunk_experiments.stats.independent_ratings import rate_independent
from splunk_experiments.stats.ratings import not_below
from splunk_experiments.stats.scores import Counts, paired_score, pentanomial
from splunk_experiments.tournaments.countdown import Countdown
from splunk_experiments.tournaments.playing import Organiser
from splunk_experiments.tournaments.quick_duels import play_with_duels
from splunk_experiments.tournaments.results import Bound
from splunk_experiments.tournaments.schedule import NEIGHBOURS, Fixture, Plan
from splunk_experiments.tournaments.tournament_folder import TournamentFolder

ANCHOR = "honest"
SEARCH = "search"

# How many games a pairing plays.
_CHAIN_GAMES = 1000
_SIDE_GAMES = 300  # For a fixed opponent that is not part of the chain.
_ROUGH_GAMES = 100  # For `random`, and for a checkpoint that the chain skips.
_SEARCH_GAMES = 20  # One game against `search` takes as long as 40 against `honest`.

_EARLY_CHECKPOINTS = 5
_DEAL_RANGES = 2**40  # With so many to draw from, no two pairings get the same range of deals.

_BOUND_BY_ENDS_THAT_HOLD = {
    (True, True): Bound.NONE,
    (True, False): Bound.LOWER,
    (False, True): Bound.UPPER,
    (False, False): Bound.UNKNOWN,
}


@dataclass(frozen=True)
class Meeting:
    """A pairing of the focused schedule.

    Attributes:
        names: The two bots.
        deals: The numbers of its deals, each of which is played from both seats.
        weight: How much one of its games counts in the ratings.
    """

    names: tuple[str, str]
    deals: range
    weight: float


class RatedTables(NamedTuple):
    """What a schedule has measured, in the columns that a `TournamentResult` uses.

    Attributes:
        standings: `bot`, `elo`, `low`, `high` and `bound` for every bot, best first.
        pairings: `bot`, `opponent`, `score`, `low`, `high` and `games`, from each side.
    """

    standings: pd.DataFrame
    pairings: pd.DataFrame


def play_focused(
    plan: Plan,
    bots: dict[str, Bot],
    pool: Workers,
    folder: TournamentFolder,
    progress: bool,
    *,
    checkpoints_search: bool,
) -> RatedTables:
    """Play whatever `folder` lacks of the schedule. The caller must have claimed the folder."""
    # The plan's file only says whose games these are, and under which rules and seed. An existing
    # one is kept, so that an ordinary tournament in the same folder stays readable.
    if not folder.plan_file.exists():
        folder.write_plan(plan)
    organiser = Organiser(plan.settings, dict(bots), pool, folder, progress, play_with_duels)
    plan = organiser.hold_trials(plan)

    opponents = [entrant.name for entrant in plan.field if entrant.challenger]
    runs = list(plan.checkpoints_by_run().values())
    meetings = focused_schedule(runs, opponents, checkpoints_search=checkpoints_search)
    return rated_tables(meetings, _play(meetings, plan, organiser))


def focused_schedule(
    runs: list[list[str]], opponents: list[str], *, checkpoints_search: bool
) -> list[Meeting]:
    """Decide who meets whom, on which deals.

    Args:
        runs: The names of each run's checkpoints, in order.
        opponents: The fixed bots, which meet every checkpoint.
        checkpoints_search: Whether the checkpoints play by search, which makes their games slow.
    """
    meetings = []
    for run, checkpoints in enumerate(runs):
        for earlier, later, games in _links(len(checkpoints)):
            names = checkpoints[earlier], checkpoints[later]
            meetings.append(Meeting(names, _own_deals(games, run, earlier, later), weight=1.0))
        for opponent in opponents:
            games = _games_against(opponent, checkpoints_search)
            weight = _weight_of(opponent, games, len(checkpoints))
            for index, checkpoint in enumerate(checkpoints):
                deals = _own_deals(games, run, index, "against", opponent)
                meetings.append(Meeting((checkpoint, opponent), deals, weight))
    return meetings


def rated_tables(meetings: list[Meeting], counts: Counts) -> RatedTables:
    """Rate the bots, given the pentanomial of each meeting's first bot, `[meetings, 5]`."""
    names = sorted({name for meeting in meetings for name in meeting.names})
    pairs = np.array([[names.index(name) for name in meeting.names] for meeting in meetings])
    weights = np.array([meeting.weight for meeting in meetings])
    anchor = names.index(ANCHOR)
    elo, (low, high) = rate_independent(pairs, counts, anchor, weights)

    is_not_below = not_below(pairs, counts)
    # For each bot: whether real games limit its rating from below, and whether they do from above.
    ends_that_hold = zip(is_not_below[:, anchor], is_not_below[anchor], strict=True)
    bounds = [_BOUND_BY_ENDS_THAT_HOLD[ends].value for ends in ends_that_hold]
    standings = pd.DataFrame({"bot": names, "elo": elo, "low": low, "high": high, "bound": bounds})
    best_first = standings.sort_values("elo", ascending=False, ignore_index=True)
    return RatedTables(best_first.round(6), _pairings_table(meetings, counts))


def _links(checkpoints: int) -> Iterator[tuple[int, int, int]]:
    """Yield the indices of two checkpoints that meet, and their number of games."""
    for later in range(1, checkpoints):
        is_in_chain = (checkpoints - 1 - later) % 2 == 0  # The chain ends at the last checkpoint.
        if later < _EARLY_CHECKPOINTS:
            for earlier in range(max(later - NEIGHBOURS, 0), later):
                yield earlier, later, _CHAIN_GAMES
        elif is_in_chain:
            yield later - 2, later, _CHAIN_GAMES
            yield later - 1, later, _ROUGH_GAMES


def _games_against(opponent: str, checkpoints_search: bool) -> int:
    """How many games each checkpoint plays against a fixed opponent."""
    if opponent == SEARCH:
        return _SEARCH_GAMES
    if opponent == "random":
        return _ROUGH_GAMES
    # An agent that does not search stays near the baselines, so any of them can be a link.
    return _SIDE_GAMES if checkpoints_search and opponent != ANCHOR else _CHAIN_GAMES


def _weight_of(opponent: str, games: int, checkpoints: int) -> float:
    """How much one game against a fixed opponent counts, if a game in the chain counts 1.

    All of an opponent's pairings with a run together count as one link of the chain, however many
    games they have. `standings._weights` explains why. The games against `search` are too few to be
    scaled up that far.
    """
    scale = 1 if opponent == SEARCH else _CHAIN_GAMES / games
    return scale / checkpoints


def _own_deals(games: int, *pairing: int | str) -> range:
    """The deals of one pairing. They stay the same when the run is moved, or trained further."""
    start = derive_seed("focused", *pairing) % _DEAL_RANGES * _CHAIN_GAMES
    return range(start, start + games // 2)


def _play(meetings: list[Meeting], plan: Plan, organiser: Organiser) -> Counts:
    """Return the pentanomial of each meeting's first bot, `[meetings, 5]`."""
    entrants = {entrant.name: entrant for entrant in plan.field}
    fixtures = []
    # The slow games against `search` go first, so that no worker is left with them at the end.
    for meeting in sorted(meetings, key=lambda meeting: SEARCH not in meeting.names):
        first, second = (entrants[name] for name in meeting.names)
        fixtures.append(Fixture((first, second), meeting.deals))
        fixtures.append(Fixture((second, first), meeting.deals))

    games = sum(len(fixture.deals) for fixture in fixtures)
    with Countdown(games, organiser.progress) as bar:
        legs = {fixture.names: leg for fixture, leg in organiser.results_of(fixtures, bar)}

    counts = []
    for meeting in meetings:
        first_name, second_name = meeting.names
        in_seat_0 = legs[first_name, second_name].half_points_of(0)
        in_seat_1 = legs[second_name, first_name].half_points_of(1)
        counts.append(pentanomial(in_seat_0 + in_seat_1))
    return np.array(counts)


def _pairings_table(meetings: list[Meeting], counts: Counts) -> pd.DataFrame:
    rows = []
    for meeting, outcomes in zip(meetings, counts, strict=True):
        first, second = meeting.names
        for bot, opponent, own in [(first, second, outcomes), (second, first, outcomes[::-1])]:
            score = paired_score(own)
            rows.append((bot, opponent, score.value, *score.interval, 2 * len(meeting.deals)))
    return pd.DataFrame(sorted(rows), columns=["bot", "opponent", "score", "low", "high", "games"])
