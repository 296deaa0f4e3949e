"""A tournament's folder.

`tournament.json` says what is played and by whom, and `jobs/` has one file for each finished job.
Everything else is derived from those. Each file is written whole or not at all, so a kill at any
moment loses only the jobs that were running.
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

from splunk_agents.networks.tensors import load_tensors, save_tensors
from splunk_env.support.atomic import write_json
from splunk_env.support.errors import InputError, located
from splunk_env.support.formats import check_format
from splunk_env.support.text import open_text
from splunk_experiments.matches.forfeits import ForfeitGroup
from splunk_experiments.matches.loop import Leg
from splunk_experiments.runs.versions import note_versions
from splunk_experiments.tournaments.entrants import Entrant, Entry
from splunk_experiments.tournaments.schedule import Fixture, Plan
from splunk_experiments.tournaments.settings import Settings

FORMAT = 2
JOB_FORMAT = 1
LONGEST_LOG = 200_000

_ARRAYS = ("half_points", "turns", "calls", "forfeited")
_CASE_KEYS = ("seat", "reason", "deal", "position", "traceback")


class TournamentFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.plan_file = path, path / "tournament.json"

    def read_plan(self) -> Plan:
        if not self.plan_file.exists():
            raise InputError(f"{self.path} holds no tournament; check the path, or start a new one")
        with open_text(self.plan_file) as file, located(self.plan_file):
            try:
                stored = json.load(file)
                check_format(stored["format"], FORMAT)
                return self._plan(stored)
            except InputError:
                raise
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise InputError("the file is damaged; restore it, or start afresh") from None

    def write_plan(self, plan: Plan) -> None:
        """Write what is played. Paths are kept relative to the folder, so that both can move."""
        settings = {key: value for key, value in vars(plan.settings).items() if value is not None}
        settings["memory"] = f"{plan.settings.memory}GB"
        settings["rules"] = asdict(plan.settings.rules)
        for key in ("bots", "gauntlet"):
            settings[key] = [self._stored(entry) for entry in settings[key]]
        field = [vars(bot) | {"entry": self._stored(bot.entry)} for bot in plan.field]
        written = {"format": FORMAT, **vars(plan), "settings": settings, "field": field}
        write_json(self.plan_file, written)
        note_versions(self.path)

    def clear(self) -> None:
        """Remove a tournament's raw files. The plan goes last, since it says whose the jobs are."""
        digit = "[0-9a-f]"
        for pattern in f"jobs/{digit * 32}.safetensors", f"logs/*-{digit * 6}.log":
            for file in self.path.glob(pattern):
                file.unlink()
        if self.plan_file.exists():
            (self.path / "versions.json").unlink(missing_ok=True)
            self.plan_file.unlink()

    def has(self, fixture: Fixture) -> bool:
        """Whether a job has been played."""
        return self._job_file(fixture).exists()

    def discard(self, fixture: Fixture) -> None:
        self._job_file(fixture).unlink()

    def save(self, fixture: Fixture, leg: Leg) -> None:
        """Write a job's results and, if it has records, their actions."""
        tensors = {name: getattr(leg, name) for name in _ARRAYS}
        if leg.records:
            text = "\n".join(record.actions for record in leg.records)
            tensors["actions"] = np.frombuffer(zlib.compress(text.encode(), 1), np.uint8)
        cases = [{key: vars(case)[key] for key in _CASE_KEYS} for case in leg.forfeit_cases]
        about = {"bots": fixture.names, "first_deal": fixture.deals.start, "failures": cases}
        save_tensors(self._job_file(fixture), tensors, about | {"files": leg.files}, JOB_FORMAT)

    def load(self, fixture: Fixture) -> Leg:
        (tensors, about), names = self._load(fixture), fixture.names
        cases = [
            ForfeitGroup(names[case["seat"]], games=1, opponent=names[1 - case["seat"]], **case)
            for case in about["failures"]
        ]
        half_points, turns, calls, forfeited = (tensors[name] for name in _ARRAYS)
        files = tuple(about.get("files", ({}, {})))
        return Leg(half_points, turns, calls, forfeited, cases, files=files)

    def actions(self, fixture: Fixture) -> list[str] | None:
        """The actions of each game of a job, if they were kept."""
        packed = self._load(fixture)[0].get("actions")
        return None if packed is None else zlib.decompress(packed.tobytes()).decode().split("\n")

    def log(self, name: str, heading: str, output: str) -> None:
        """Add to what a bot has printed, until its log is full."""
        if not output:
            return
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
        stem = re.sub(r"[^A-Za-z0-9]+", "-", name)[-60:].strip("-")
        file = self.path / "logs" / f"{stem}-{digest}.log"
        text = f"--- {name}, {heading} ---\n{output.rstrip()}\n".encode(errors="replace")
        try:
            file.parent.mkdir(exist_ok=True)
            with file.open("ab") as log:
                log.write(text[: max(LONGEST_LOG - log.tell(), 0)].decode(errors="ignore").encode())
        except OSError as error:
            warnings.warn(f"{file} lacks some output: {error.strerror}", stacklevel=2)

    def _load(self, fixture: Fixture) -> tuple[dict[str, Any], dict[str, Any]]:
        return load_tensors(self._job_file(fixture), JOB_FORMAT, "--resume plays its games")

    def _job_file(self, fixture: Fixture) -> Path:
        return self.path / "jobs" / f"{fixture.key}.safetensors"

    def _stored(self, entry: Entry) -> dict[str, str | None]:
        if entry.base is None:
            return {"name": entry.name, "base": None}
        base, here = entry.base.resolve(), self.path.resolve()
        path = Path(os.path.relpath(base, here)) if base.drive == here.drive else base
        return {"name": entry.name, "base": path.as_posix()}

    def _entry(self, stored: dict[str, Any]) -> Entry:
        base = None if stored["base"] is None else (self.path / stored["base"]).resolve()
        return Entry(str(stored["name"]), base, stored=True)

    def _plan(self, stored: dict[str, Any]) -> Plan:
        values = stored["settings"]
        bots, gauntlet = (tuple(map(self._entry, values.pop(key))) for key in ("bots", "gauntlet"))
        field = [Entrant(**bot | {"entry": self._entry(bot["entry"])}) for bot in stored["field"]]
        settings = replace(Settings().changed(values), bots=bots, gauntlet=gauntlet)
        if stored["format"] == 1:
            return Plan(settings, field, left_out={}, checkpoints=[], vouched={})
        left_out, checkpoints = dict(stored["left_out"]), list(stored["checkpoints"])
        vouched = None if stored["vouched"] is None else dict(stored["vouched"])
        return Plan(settings, field, left_out, checkpoints, vouched)
