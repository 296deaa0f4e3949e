"""Growing a Swiss tournament's draw, one round at a time.

One rule covers a new tournament, more rounds, and late or changed entrants: *the earliest round
that lacks an opponent for some bot is completed next*, by the ratings from all the games so far.

- A new round lacks everyone, so the whole field is paired.
- A late entrant is lacking from every round. It catches up one round at a time, against *hosts*:
  bots that already have an opponent in that round, and play an extra pairing.
- A round maps each bot's name to its opponent's. A changed bot's own entries are removed, and it
  then catches up in the same way. The entries of other bots that name it stay, so it plays those
  bots again and they lose no pairing.

The draw is stored before its games are played, and each step depends only on the seed and on the
results before it. So a killed run resumes to the same result as an unbroken one.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from splunk_env.deals import derive_seed
from splunk_env.support.errors import InputError
from splunk_experiments.stats.bradley_terry import Numbers
from splunk_experiments.tournaments.entrants import Entrant
from splunk_experiments.tournaments.fingerprints import NO_FINGERPRINT
from splunk_experiments.tournaments.pairing_rules import (
    Graph,
    Opponents,
    jittered,
    max_rounds,
    pair_everyone,
    with_hosts,
)
from splunk_experiments.tournaments.schedule import Plan, Round, SwissDraw


def check_swiss(plan: Plan) -> None:
    """Refuse a number of rounds that the plan's field, or the rounds already paired, rule out."""
    wanted = plan.settings.swiss
    if wanted is None or plan.draw is None:
        return
    if plan.settings.gauntlet:
        raise InputError("a tournament is either Swiss or a gauntlet; drop --swiss or --gauntlet")
    paired = len(plan.draw.rounds)
    if wanted < paired:
        raise InputError(
            f"cannot resume: the tournament has {paired} rounds already, and they stand; "
            f"give --swiss {paired} or more"
        )
    bots = len(plan.field)
    most = max(max_rounds(bots), paired)
    if wanted > most:
        raise InputError(
            f"{bots} bots cannot play {wanted} rounds without a rematch; "
            f"give --swiss {most} or less"
        )


def check_fully_paired(plan: Plan, folder: Path) -> None:
    """Refuse a stored Swiss tournament that was stopped before all its rounds were paired."""
    if incomplete_rounds(with_changed_bots_unpaired(plan)):
        raise InputError(f"the tournament in {folder} is unfinished; --resume plays its games")


def pairings_to_come(plan: Plan) -> int:
    """How many pairings have yet to be drawn.

    This counts a pairing for each bot that is catching up, so it is too high if two of them meet.
    """
    bots = len(plan.field)
    return sum(bots // 2 if lacking == bots else lacking for lacking in _lacking_by_round(plan))


def with_changed_bots_unpaired(plan: Plan) -> Plan:
    """Take the opponents of each changed bot out of the draw. The trials must be over."""
    if plan.draw is None:
        return plan
    versions = plan.draw.versions | {entrant.name: _version_of(entrant) for entrant in plan.field}
    changed = {name for name, old in plan.draw.versions.items() if old != versions[name]}
    rounds = [
        {name: opponent for name, opponent in opponents.items() if name not in changed}
        for opponents in plan.draw.rounds
    ]
    return replace(plan, draw=SwissDraw(rounds, versions))


def incomplete_rounds(plan: Plan) -> list[int]:
    """The indices of the rounds that lack an opponent for some bot, including any new rounds."""
    return [index for index, lacking in enumerate(_lacking_by_round(plan)) if lacking]


def with_round_completed(plan: Plan, index: int, elo: Numbers) -> Plan:
    """Find an opponent for every bot that lacks one in a round. `elo` is in the field's order."""
    assert plan.draw is not None
    names = [entrant.name for entrant in plan.field]
    rounds = list(plan.draw.rounds)
    if index == len(rounds):
        rounds.append({})

    elo = jittered(elo, np.random.default_rng(derive_seed(plan.settings.seed, "swiss", index)))
    # Only the keys matter here. A bot's opponent may have left the field.
    settled: Opponents = {bot: None for bot, name in enumerate(names) if name in rounds[index]}
    if settled:
        opponents = with_hosts(settled, elo, _unmet(plan))
    else:
        byes = np.array([_byes_of(name, rounds) for name in names])
        opponents = pair_everyone(elo, _unmet(plan), byes)

    found = {
        names[bot]: None if opponent is None else names[opponent]
        for bot, opponent in sorted(opponents.items())
        if bot not in settled
    }
    rounds[index] = rounds[index] | found
    return replace(plan, draw=replace(plan.draw, rounds=rounds))


def _lacking_by_round(plan: Plan) -> list[int]:
    """How many bots lack an opponent in each round. It is empty unless the plan is Swiss."""
    if plan.draw is None or plan.settings.swiss is None:
        return []
    names = {entrant.name for entrant in plan.field}
    lacking = [len(names - opponents.keys()) for opponents in plan.draw.rounds]
    return lacking + [len(names)] * (plan.settings.swiss - len(lacking))


def _unmet(plan: Plan) -> Graph:
    index_of = {entrant.name: index for index, entrant in enumerate(plan.field)}
    unmet = ~np.eye(len(plan.field), dtype=np.bool_)
    for pairing in plan.pairings():
        first, second = (index_of[name] for name in pairing.names)
        unmet[first, second] = unmet[second, first] = False
    return unmet


def _byes_of(name: str, rounds: list[Round]) -> int:
    return sum(name in opponents and opponents[name] is None for opponents in rounds)


def _version_of(entrant: Entrant) -> str:
    """A string that changes when a bot's strength may have changed."""
    if entrant.fingerprint.startswith(NO_FINGERPRINT):
        return "unknown"  # It plays its games again every time, against the same opponents.
    if entrant.barred:
        return "barred"
    text = " ".join([entrant.fingerprint, *sorted(entrant.trial_files.values())])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
