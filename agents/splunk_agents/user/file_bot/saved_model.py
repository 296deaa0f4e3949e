"""A model that Stable-Baselines3 has saved, as a file bot.

Loading one unpickles it, and so runs its code. That is left to the bot's own process. What it
needs to be shown is read from the plain JSON that SB3 writes beside each pickle.
"""

import importlib
import importlib.util
import json
import sys
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from splunk_agents.user.faults import BadAnswer
from splunk_agents.user.file_bot.places import BESIDE, Places
from splunk_agents.user.file_bot.programs import Batched, Program
from splunk_agents.user.file_bot.source import Source, located_bundle
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import digest
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located

_LONGEST_DATA = 500 * 10**6

_LOADERS = {
    "RecurrentActorCriticPolicy": ("sb3_contrib", "RecurrentPPO"),
    "MaskableActorCriticPolicy": ("sb3_contrib", "MaskablePPO"),
    "QRDQNPolicy": ("sb3_contrib", "QRDQN"),
    "ARSPolicy": ("sb3_contrib", "ARS"),
    "DQNPolicy": ("stable_baselines3", "DQN"),
    "ActorCriticPolicy": ("stable_baselines3", "PPO"),
}
"""An archive names its policy and not its algorithm. These can load each kind of policy."""

_FOR_TRAINING: dict[str, Any] = {
    **dict.fromkeys(["learning_rate", "lr_schedule", "clip_range", "exploration_schedule"], 0.0),
    **dict.fromkeys(["clip_range_vf", "replay_buffer_class", "rollout_buffer_class"], None),
    **{key: {} for key in ("replay_buffer_kwargs", "rollout_buffer_kwargs")},
    "buffer_size": 1,
}
"""What is replaced unread: a schedule may be another Python's code, and a buffer may be huge."""


@dataclass(frozen=True)
class SavedModel(Source):
    """An archive in the place of a bot's text. `state` is the digest of its bytes."""

    state: str = ""

    @property
    def fingerprint(self) -> str:
        return digest("model", self.state)

    def warm_up(self, rules: Rules) -> None:
        importlib.import_module("stable_baselines3")
        importlib.import_module("torch._dynamo")  # which the first optimizer would import

    def run(self, places: Places, rules: Rules) -> Program:
        from splunk_agents.user.model_bot import model_bot

        sys.path += [places.folder, places.cwd]  # for the module of a user's own policy class
        name = PurePosixPath(self.path).name
        try:
            model = _load(Path(places.folder, name))
            with warnings.catch_warnings(record=True, action="default") as said:
                bot = model_bot(model, rules, name)
        except InputError as error:
            raise BadAnswer(f"cannot play by itself, so write a .py bot for it: {error}") from None
        if (bot.view, keeps_notes(bot)) != (self.view, self.keeps_notes):
            raise BadAnswer("does not show which view it takes; write a .py bot for it")
        program = Batched(bot.act, bot.new_notes)
        program.warnings = [str(w.message) for w in said if w.category is UserWarning]
        return program


def is_model(path: Path) -> bool:
    """Whether `path` is an archive with the members that SB3 saves."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {"data", "policy.pth"} <= set(archive.namelist())
    except (OSError, ValueError, zipfile.BadZipFile):
        return False


def read_model(path: Path, rules: Rules) -> SavedModel:
    """Read what a saved model needs, without running any of it."""
    from splunk_agents.user.model_inputs import view_of_shape

    with located(str(path)):
        shape, layout, recurrent = _outline(path)
        view, frames = view_of_shape(shape, rules, layout)
        if not importlib.util.find_spec("stable_baselines3"):
            raise InputError('this needs Stable-Baselines3: pip install "sb3-contrib>=2.7"')
    path, bundle = located_bundle(path)
    bundle.add_small([key := BESIDE + path.name])
    return SavedModel(
        path.as_posix(),
        "",
        "recall" if view == "recall" else "table",
        keeps_notes=recurrent or frames > 1 or view not in ("table", "recall"),
        named=(key,),
        bundle=bundle,
        state=bundle.places.state(key),
    )


def _outline(path: Path) -> tuple[tuple[int, ...], str | None, bool]:
    """The shape of a model's observations, their layout of features, and whether it has an LSTM."""
    try:
        data = json.loads(_data(path))
        space = data["observation_space"]
        shape = tuple(map(int, space["_shape"] or ()))
        # The weights' names come first in their file, and can be seen without unpickling it.
        return shape, space.get("layout"), b"lstm_actor." in _start_of(path, "policy.pth", 2**20)
    except OSError as error:
        raise InputError(f"{error.strerror or error}; check the path") from None
    except Exception:  # zipfile, zlib and json have many kinds between them
        raise InputError(
            "it is damaged, or is no model that Stable-Baselines3 saved; "
            "if it holds a bot's files, unpack it"
        ) from None


def _data(path: Path) -> str:
    return _start_of(path, "data", _LONGEST_DATA).decode()


def _start_of(path: Path, name: str, size: int) -> bytes:
    with zipfile.ZipFile(path) as archive, archive.open(name) as member:
        return member.read(size)


def _load(path: Path) -> Any:
    from stable_baselines3.common.save_util import json_to_data

    policy = json_to_data(_data(path), _FOR_TRAINING)["policy_class"]
    kind = next((base.__name__ for base in policy.__mro__ if base.__name__ in _LOADERS), None)
    if kind is None:
        raise InputError(f"its {policy.__name__} belongs to no algorithm of SB3 or sb3-contrib")
    library, algorithm = _LOADERS[kind]
    loader = getattr(importlib.import_module(library), algorithm)
    with warnings.catch_warnings(action="ignore"):  # they are about training
        return loader.load(path, device="cpu", custom_objects=_FOR_TRAINING)
