"""Reading and writing a tournament's folder.

- `tournament.json` holds the plan: what is played, and by whom.
- `jobs/` has a safetensors file for each finished fixture, named by the fixture's key.
- `logs/` has what each file bot printed.

The report is derived from the first two. Each of their files is written whole or not at all, so a
kill at any moment loses only the jobs that were running.
"""

import hashlib
import json
import os
import re
import warnings
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.tensors import load_tensors, save_tensors
from splunk_env.support.atomic import write_json
from splunk_env.support.errors import InputError, located
from splunk_env.support.formats import check_format
from splunk_env.support.text import open_text
from splunk_experiments.matches.forfeits import ForfeitGroup
from splunk_experiments.matches.loop import Leg
from splunk_experiments.runs.versions import note_versions
from splunk_experiments.tournaments.entrants import Entrant, Entry
from splunk_experiments.tournaments.schedule import Fixture, Plan, SwissDraw
from splunk_experiments.tournaments.settings import Settings

PLAN_FORMAT = 3
FORMAT_WITHOUT_DRAW = 2
"""Format 3 only adds the draw of a Swiss tournament. Older versions can read other plans."""
JOB_FORMAT = 1
MAX_LOG_BYTES = 200_000

# The fields of a `Leg`, and of each of its forfeit cases, that a job's file keeps.
_LEG_ARRAYS = ("half_points", "turns", "calls", "forfeited")
_CASE_FIELDS = ("seat", "reason", "deal", "position", "traceback")


class TournamentFolder:
    """The files of one tournament. The folder need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_file = path / "tournament.json"

    def read_plan(self) -> Plan:
        if not self.plan_file.exists():
            raise InputError(f"{self.path} holds no tournament; check the path, or start a new one")
        with open_text(self.plan_file) as file, located(self.plan_file):
            try:
                stored = json.load(file)
                check_format(stored["format"], PLAN_FORMAT)
                return self._plan_from_json(stored)
            except InputError:  # It is a `ValueError` too, but has a better message.
                raise
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise InputError("the file is damaged; restore it, or start afresh") from None

    def write_plan(self, plan: Plan) -> None:
        stored = {
            "format": FORMAT_WITHOUT_DRAW,
            "settings": self._settings_to_json(plan.settings),
            "field": [
                vars(entrant) | {"entry": self._entry_to_json(entrant.entry)}
                for entrant in plan.field
            ],
            "left_out": plan.left_out,
            "checkpoints": plan.checkpoints,
            "vouched": plan.vouched,
        }
        if plan.draw is not None:
            stored |= {"format": PLAN_FORMAT, "draw": vars(plan.draw)}
        write_json(self.plan_file, stored)
        note_versions(self.path)

    def clear(self) -> None:
        """Remove a tournament's plan, jobs and logs, and leave any other files alone."""
        hex_digit = "[0-9a-f]"
        for pattern in (f"jobs/{hex_digit * 32}.safetensors", f"logs/*-{hex_digit * 6}.log"):
            for file in self.path.glob(pattern):
                file.unlink()
        # The plan goes last. Without it, a new tournament could take leftover jobs for its own.
        if self.plan_file.exists():
            (self.path / "versions.json").unlink(missing_ok=True)
            self.plan_file.unlink()

    def has(self, fixture: Fixture) -> bool:
        """Whether `fixture` has been played."""
        return self._job_file(fixture).exists()

    def discard(self, fixture: Fixture) -> None:
        self._job_file(fixture).unlink()

    def save(self, fixture: Fixture, leg: Leg) -> None:
        """Store a fixture's results and, if it was recorded, the actions of its games."""
        tensors = {name: getattr(leg, name) for name in _LEG_ARRAYS}
        if leg.records:
            lines = "\n".join(record.actions for record in leg.records)
            tensors["actions"] = np.frombuffer(zlib.compress(lines.encode(), level=1), np.uint8)
        metadata = {
            "bots": fixture.names,
            "first_deal": fixture.deals.start,
            "failures": [
                {name: getattr(case, name) for name in _CASE_FIELDS} for case in leg.forfeit_cases
            ],
            "files": leg.files,
        }
        save_tensors(self._job_file(fixture), tensors, metadata, JOB_FORMAT)

    def load(self, fixture: Fixture) -> Leg:
        """A fixture's stored results, without records."""
        tensors, metadata = self._read_job(fixture)
        names = fixture.names
        cases = [
            ForfeitGroup(bot=names[case["seat"]], opponent=names[1 - case["seat"]], games=1, **case)
            for case in metadata["failures"]
        ]
        return Leg(
            half_points=tensors["half_points"],
            turns=tensors["turns"],
            calls=tensors["calls"],
            forfeited=tensors["forfeited"],
            forfeit_cases=cases,
            files=tuple(metadata.get("files", ({}, {}))),  # The first release did not store these.
            both_forfeit=fixture.both_forfeit,
        )

    def actions(self, fixture: Fixture) -> list[str] | None:
        """The actions of each of a fixture's games, as in a record, if they were kept."""
        tensors, _ = self._read_job(fixture)
        if "actions" not in tensors:
            return None
        return zlib.decompress(tensors["actions"].tobytes()).decode().split("\n")

    def log(self, name: str, heading: str, output: str) -> None:
        """Add what the bot called `name` has printed to its log, until that is full."""
        if not output:
            return
        file = self._log_file(name)
        text = f"--- {name}, {heading} ---\n{output.rstrip()}\n".encode(errors="replace")
        try:
            file.parent.mkdir(exist_ok=True)
            with file.open("ab") as log:
                room = max(MAX_LOG_BYTES - log.tell(), 0)
                whole_characters = text[:room].decode(errors="ignore")
                log.write(whole_characters.encode())
        except OSError as error:
            warnings.warn(f"{file} lacks some output: {error.strerror}", stacklevel=2)

    def _log_file(self, name: str) -> Path:
        """A readable file name that is safe on any system, made unique by a hash."""
        readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[-60:].strip("-")
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
        return self.path / "logs" / f"{readable}-{digest}.log"

    def _job_file(self, fixture: Fixture) -> Path:
        return self.path / "jobs" / f"{fixture.key}.safetensors"

    def _read_job(self, fixture: Fixture) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        return load_tensors(self._job_file(fixture), JOB_FORMAT, "--resume plays its games")

    def _settings_to_json(self, settings: Settings) -> dict[str, Any]:
        stored = {name: value for name, value in vars(settings).items() if value is not None}
        stored["memory"] = f"{settings.memory}GB"  # A bare 100 or more would be refused as a slip.
        stored["rules"] = asdict(settings.rules)
        stored["bots"] = [self._entry_to_json(entry) for entry in settings.bots]
        stored["gauntlet"] = [self._entry_to_json(entry) for entry in settings.gauntlet]
        return stored

    def _entry_to_json(self, entry: Entry) -> dict[str, str | None]:
        """Its base is stored relative to this folder, so that the two can be moved together."""
        if entry.base is None:
            return {"name": entry.name, "base": None}
        base = entry.base.resolve()
        here = self.path.resolve()
        if base.drive == here.drive:  # No relative path leads to another of Windows's drives.
            base = Path(os.path.relpath(base, here))
        return {"name": entry.name, "base": base.as_posix()}

    def _entry_from_json(self, stored: dict[str, Any]) -> Entry:
        base = None if stored["base"] is None else (self.path / stored["base"]).resolve()
        return Entry(str(stored["name"]), base, stored=True)

    def _settings_from_json(self, stored: dict[str, Any]) -> Settings:
        values = dict(stored)
        bots = tuple(map(self._entry_from_json, values.pop("bots")))
        gauntlet = tuple(map(self._entry_from_json, values.pop("gauntlet")))
        return replace(Settings().changed(values), bots=bots, gauntlet=gauntlet)

    def _plan_from_json(self, stored: dict[str, Any]) -> Plan:
        settings = self._settings_from_json(stored["settings"])
        field = [
            Entrant(**entrant | {"entry": self._entry_from_json(entrant["entry"])})
            for entrant in stored["field"]
        ]
        if stored["format"] == 1:  # It has none of the other three keys.
            return Plan(settings, field, left_out={}, checkpoints=[], vouched={})
        return Plan(
            settings,
            field,
            left_out=dict(stored["left_out"]),
            checkpoints=list(stored["checkpoints"]),
            vouched=None if stored["vouched"] is None else dict(stored["vouched"]),
            draw=None if settings.swiss is None else _draw_from_json(stored["draw"]),
        )


def _draw_from_json(stored: dict[str, Any]) -> SwissDraw:
    rounds = [
        {name: None if opponent is None else str(opponent) for name, opponent in opponents.items()}
        for opponents in stored["rounds"]
    ]
    return SwissDraw(rounds, versions=dict(stored["versions"]))
