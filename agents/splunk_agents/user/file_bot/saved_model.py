"""A `.zip` file that Stable-Baselines3 (SB3) has saved, as a file bot.

The archive has two members that matter here. `policy.pth` holds the network's weights. `data` is
JSON with the model's attributes, in which anything that is not plain data is a pickle, with a
readable copy of its fields beside it.

Unpickling runs code, so the work is split. `read_model` runs in the user's process, and reads only
the plain JSON, to learn what the bot must be shown. `SavedModel.run` runs in the bot's own process,
and rebuilds the policy.

It does not call SB3's `load`, which sets up training too. That would allocate a replay buffer that
may be huge, and unpickle schedules and buffer classes that may be another Python's code.
"""

import importlib
import importlib.util
import io
import json
import sys
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any, NamedTuple

from splunk_agents.user.faults import BadAnswer
from splunk_agents.user.file_bot.places import BESIDE, Places
from splunk_agents.user.file_bot.programs import Batched, Program
from splunk_agents.user.file_bot.source import Source, located_bundle
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import digest
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located

_ATTRIBUTES_MEMBER = "data"
_WEIGHTS_MEMBER = "policy.pth"
_MAX_ATTRIBUTES_BYTES = 500 * 10**6
_WEIGHT_NAMES_BYTES = 2**20  # The weights' names are within this many bytes of the start.

_REQUIRED_ATTRIBUTES = ("observation_space", "action_space", "policy_class")
_ATTRIBUTES_FOR_PLAY = (
    *_REQUIRED_ATTRIBUTES,
    "policy_kwargs",
    # These show which wrappers the model had. The first two are saved only if the user asks.
    "env",
    "_vec_normalize_env",
    "_last_obs",
    "_last_original_obs",
)


@dataclass(frozen=True)
class SavedModel(Source):
    """A saved model, in the place of a bot's text.

    Attributes:
        state: The digest of the archive's bytes.
    """

    state: str = ""

    @property
    def fingerprint(self) -> str:
        """A hash of the archive."""
        return digest("model", self.state)

    def warm_up(self, rules: Rules) -> None:
        """Import the slow libraries before the bot's time limits apply."""
        importlib.import_module("stable_baselines3")
        importlib.import_module("torch._dynamo")  # The policy's optimizer would import this.

    def run(self, places: Places, rules: Rules) -> Program:
        """Load the model in this process, from its archive in `places.folder`.

        Raises:
            BadAnswer: If the archive alone is not enough to play the model as it was trained.
        """
        from splunk_agents.user.model_bot import bot_with_policy
        from splunk_agents.user.model_wrappers import warn_of_difference

        sys.path += [places.folder, places.cwd]  # A user's own policy class may be in either.
        name = PurePosixPath(self.path).name
        try:
            model = _load(Path(places.folder, name))
            with warnings.catch_warnings(record=True, action="default") as caught:
                if not hasattr(model, "policy_kwargs"):
                    warn_of_difference("it was saved without its policy_kwargs")
                bot = bot_with_policy(model.policy, model, rules, name)
        except InputError as error:
            raise BadAnswer(f"cannot play by itself, so write a .py bot for it: {error}") from None

        # `read_model` saw only the size of the inputs, which can fit more than one view.
        lacks_recall = bot.view == "recall" and self.view != "recall"
        lacks_notes = keeps_notes(bot) and not self.keeps_notes
        if lacks_recall or lacks_notes:
            raise BadAnswer("does not show which view it takes; write a .py bot for it")

        program = Batched(bot.act, bot.new_notes)
        program.warnings = [str(each.message) for each in caught if each.category is UserWarning]
        return program


def is_model(path: Path) -> bool:
    """Whether `path` is an archive with the members that SB3 saves."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {_ATTRIBUTES_MEMBER, _WEIGHTS_MEMBER} <= set(archive.namelist())
    except (OSError, ValueError, zipfile.BadZipFile):
        return False


def read_model(path: Path, rules: Rules) -> SavedModel:
    """Find which view a saved model takes and whether it keeps notes, without running its code.

    Raises:
        InputError: If the file is no saved model, or its inputs do not fit `rules`.
    """
    from splunk_agents.user.model_inputs import layout_of_unbounded, view_of_shape

    with located(str(path)):
        outline = _read_outline(path)
        layout = outline.layout
        if layout is None and outline.is_unbounded:
            layout = layout_of_unbounded(outline.input_shape, rules)
        view, frames = view_of_shape(outline.input_shape, rules, layout)
        if not importlib.util.find_spec("stable_baselines3"):
            raise InputError('this needs Stable-Baselines3: pip install "sb3-contrib>=2.7"')

    path, bundle = located_bundle(path)
    key = BESIDE + path.name
    bundle.add_small([key])
    return SavedModel(
        path=path.as_posix(),
        text="",
        view="recall" if view == "recall" else "table",
        keeps_notes=outline.is_recurrent or frames > 1 or view == "moves",
        named=(key,),
        bundle=bundle,
        state=bundle.places.state(key),
    )


class _Outline(NamedTuple):
    """What an archive shows without being unpickled.

    Attributes:
        input_shape: The shape of the observation space.
        layout: The layout of features that the space names, if it names one.
        is_unbounded: Whether the space has no lower bounds.
        is_recurrent: Whether the network has an LSTM.
    """

    input_shape: tuple[int, ...]
    layout: str | None
    is_unbounded: bool
    is_recurrent: bool


def _read_outline(path: Path) -> _Outline:
    try:
        attributes = _read_attributes(path)
        weight_names = _read_member(path, _WEIGHTS_MEMBER, _WEIGHT_NAMES_BYTES)
        _check_complete(attributes)
        space = attributes["observation_space"]
        # An array is stored as NumPy prints it, such as "[-inf -inf ... -inf]".
        lower_bounds = set(space.get("low", "").strip("[]").split()) - {"..."}
        return _Outline(
            input_shape=tuple(int(length) for length in space["_shape"] or ()),
            layout=space.get("layout"),
            is_unbounded=lower_bounds == {"-inf"},
            is_recurrent=b"lstm_actor." in weight_names,
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.strerror or error}; check the path") from None
    except Exception:  # Between them, zipfile, zlib and json raise many kinds.
        raise InputError(
            "it is damaged, or is no model that Stable-Baselines3 saved; "
            "if it holds a bot's files, unpack it"
        ) from None


def _check_complete(attributes: dict[str, Any]) -> None:
    for name in _REQUIRED_ATTRIBUTES:
        if name not in attributes:
            raise InputError(f"it was saved without its {name}; save it without excluding that")


def _read_attributes(path: Path) -> dict[str, Any]:
    """The model's attributes as plain JSON. Nothing is unpickled."""
    text = _read_member(path, _ATTRIBUTES_MEMBER, _MAX_ATTRIBUTES_BYTES)
    return dict(json.loads(text))


def _read_member(path: Path, name: str, max_bytes: int = -1) -> bytes:
    with zipfile.ZipFile(path) as archive, archive.open(name) as member:
        return member.read(max_bytes)


def _load(path: Path) -> SimpleNamespace:
    """Return a stand-in for the model, with its `policy` and the attributes that play needs."""
    from stable_baselines3.common.save_util import json_to_data

    stored = _read_attributes(path)
    needed = {name: stored[name] for name in _ATTRIBUTES_FOR_PLAY if name in stored}
    # SB3 warns of an attribute that it cannot unpickle, and leaves it out.
    with warnings.catch_warnings(action="ignore"):
        attributes = json_to_data(json.dumps(needed))
    for name in (*_REQUIRED_ATTRIBUTES, "policy_kwargs"):
        if name in needed and name not in attributes:
            raise InputError(f"its {name} cannot be loaded here; use the versions that saved it")

    model = SimpleNamespace(**attributes)
    with warnings.catch_warnings(action="ignore"):  # Any warnings are about training.
        model.policy = _new_policy(model)
    _load_weights(model.policy, path)
    return model


def _new_policy(model: SimpleNamespace) -> Any:
    """Construct the model's policy, with the arguments that its algorithm would pass."""
    options = dict(getattr(model, "policy_kwargs", {}))
    options.pop("device", None)
    spaces = (model.observation_space, model.action_space)
    base_names = {base.__name__ for base in model.policy_class.__mro__}

    if "ARSPolicy" in base_names:
        return model.policy_class(*spaces, **options)
    if "ActorCriticPolicy" in base_names:  # This covers PPO, A2C, TRPO and RecurrentPPO.
        return model.policy_class(*spaces, _no_learning, use_sde=False, **options)
    if base_names & {"MaskableActorCriticPolicy", "DQNPolicy", "QRDQNPolicy"}:
        return model.policy_class(*spaces, _no_learning, **options)
    raise InputError(
        f"its {model.policy_class.__name__} belongs to no algorithm of SB3 or sb3-contrib"
    )


def _no_learning(progress_remaining: float) -> float:
    """The learning-rate schedule of a policy that only plays."""
    return 0.0


def _load_weights(policy: Any, path: Path) -> None:
    torch = importlib.import_module("torch")
    member = io.BytesIO(_read_member(path, _WEIGHTS_MEMBER))
    weights = torch.load(member, map_location="cpu", weights_only=True)
    try:
        policy.load_state_dict(weights)
    except RuntimeError:
        raise InputError(
            "its weights do not fit the network that its policy_class and policy_kwargs describe"
        ) from None
