"""Turning settings into a plan, and keeping what still holds from an earlier plan."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from splunk_agents.names import as_spelled, is_built_in
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.protocol import Bot, fingerprint_of
from splunk_env.support.errors import check_names
from splunk_experiments.tournaments.entrants import Entry
from splunk_experiments.tournaments.fingerprints import NO_FINGERPRINT
from splunk_experiments.tournaments.lineup import Lineup, load_lineup
from splunk_experiments.tournaments.schedule import Plan, SwissDraw
from splunk_experiments.tournaments.settings import Settings

_USERS_CALL = 4  # The `stacklevel` that points a warning at the user's call to `tournament`.


def make_plan(
    settings: Settings, earlier: Plan | None, checkpoints: Sequence[str]
) -> tuple[Plan, dict[str, Bot]]:
    """Load the bots and decide what they play. Nothing is written yet.

    Args:
        settings: What the user asked for.
        earlier: The plan in the tournament's folder, if it is being resumed.
        checkpoints: If a training run is being rated, the names of its checkpoints, in order.

    Returns:
        The plan, and its bots by name.
    """
    earlier_names = [entrant.name for entrant in earlier.field] if earlier else []
    bots = _respelled(settings.bots, earlier_names)
    gauntlet = _respelled(settings.gauntlet, earlier_names + [entry.name for entry in bots])
    settings = replace(settings, bots=bots, gauntlet=gauntlet)

    vouched = earlier.vouched if earlier else None
    lineup = load_lineup(settings, vouched)
    if settings.anchor is not None:
        anchor = as_spelled(settings.anchor, lineup.bots)
        check_names("anchor", [anchor], lineup.bots)
        settings = replace(settings, anchor=anchor)
    if earlier:
        _warn_of_unused_games(earlier, lineup)
        _keep_passed_trials(earlier, lineup)

    plan = Plan(
        settings,
        field=list(lineup.entrants.values()),
        left_out=lineup.left_out,
        checkpoints=[name for name in checkpoints if name in lineup.bots],
        vouched=vouched,
    )
    if settings.swiss is not None:
        plan = replace(plan, draw=earlier.draw if earlier else SwissDraw())
    return plan, lineup.bots


def changes_of_field(earlier: Plan, plan: Plan, bots: dict[str, Bot]) -> list[str]:
    """Sentences that name the bots that were added or changed since the `earlier` plan."""
    old_entrants = {entrant.name: entrant for entrant in earlier.field}
    added = []
    changed = []
    for entrant in plan.field:
        old = old_entrants.get(entrant.name)
        if old is None:
            added.append(entrant.name)
        elif entrant.fingerprint.startswith(NO_FINGERPRINT):
            continue  # `_warn_of_unused_games` has named it.
        elif entrant.fingerprint != old.fingerprint or files_changed(
            bots[entrant.name], old.trial_files
        ):
            changed.append(entrant.name)

    sentences = []
    if added:
        sentences.append(f"Added since the last run: {', '.join(added)}")
    if changed:
        sentences.append(f"Changed since the last run, and playing again: {', '.join(changed)}")
    return sentences


def files_changed(bot: Bot, files: dict[str, str]) -> bool:
    """Whether any of the `files` that `bot` read when it played has changed since."""
    return isinstance(bot, FileBot) and bool(bot.source.changed(files))


def _respelled(entries: tuple[Entry, ...], known: list[str]) -> tuple[Entry, ...]:
    """Spell built-in bots as `known` does, so that `Honest` finds the games of `honest`."""
    respelled = []
    for entry in entries:
        if entry.base is not None and is_built_in(entry.name, entry.base):
            entry = replace(entry, name=as_spelled(entry.name, known))
        respelled.append(entry)
    return tuple(respelled)


def _warn_of_unused_games(earlier: Plan, lineup: Lineup) -> None:
    earlier_names = [entrant.name for entrant in earlier.field]
    gone = [name for name in earlier_names if name not in lineup.bots]
    if gone:
        warnings.warn(
            f"left out this time, with their games kept: {', '.join(gone)}", stacklevel=_USERS_CALL
        )
    for name in earlier_names:
        if name in lineup.bots and fingerprint_of(lineup.bots[name]) is None:
            warnings.warn(
                f'"{name}" may have changed, so its games are played again; '
                "to keep them, give it a `fingerprint` string that changes when its moves do",
                stacklevel=_USERS_CALL,
            )


def _keep_passed_trials(earlier: Plan, lineup: Lineup) -> None:
    """Spare an unchanged bot the trial that it has passed.

    A failed trial is always held again, since a missing library may have been installed.
    """
    for old in earlier.field:
        new = lineup.entrants.get(old.name)
        if new is None or new.fingerprint != old.fingerprint:
            continue
        # `barred` is `None` for a bot that has yet to have its trial.
        if old.barred is False and not files_changed(lineup.bots[old.name], old.trial_files):
            lineup.entrants[old.name] = replace(new, barred=False, trial_files=old.trial_files)
