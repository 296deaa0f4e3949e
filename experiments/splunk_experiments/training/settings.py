"""The settings that every training method has. A method's own settings extend `TrainSettings`.

Each field is at once a keyword of `train`, a key of the `--config` file and a flag of
`splunk train`. The string under a field is that flag's help, and its entry in the manual.
"""

import ast
import inspect
import os
import textwrap
from dataclasses import asdict, dataclass, is_dataclass
from itertools import pairwise
from typing import Annotated, Any, ClassVar

from splunk_env.support.checks import integer, number
from splunk_env.support.errors import InputError, shown
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.settings import RunSettings, Seed

MAX_COUNT = 10**15


def _check_method_name(name: str, value: Any) -> str:
    """Accept any text. The registry, which knows the methods, refuses an unknown one."""
    if isinstance(value, str):
        return value.lower()
    raise InputError(f'{name} must be a name such as "ppo", not {shown(value)}')


def _check_agent_name(name: str, value: Any) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | os.PathLike):
        raise InputError(f'{name} must be a run or a name such as "td", not {shown(value)}')
    agent_name = os.fsdecode(value)
    check_can_be_stored(agent_name)
    return agent_name


def check_can_be_stored(bot_name: str) -> None:
    """Refuse a path whose bytes are not UTF-8, because `settings.toml` could not hold it."""
    try:
        bot_name.encode()
    except UnicodeEncodeError:
        raise InputError(
            f'settings are stored as UTF-8, and "{bot_name}" is not; rename it'
        ) from None


Count = Annotated[int, integer(1, MAX_COUNT)]
Fraction = Annotated[float, number(0, 1)]
GameCount = Annotated[int, lambda name, games: check_games(games, name)]
MethodName = Annotated[str, _check_method_name]


@dataclass(frozen=True, kw_only=True)
class TrainSettings(RunSettings):
    """What to train, for how long, and how often to score it."""

    FORMAT: ClassVar[int] = 3

    method: MethodName = "ppo"
    """The learning algorithm."""

    seed: Seed = 0
    """Fixes the deals, the initial weights and all other randomness. Change it to get an
    independent run."""

    init: Annotated[str | None, _check_agent_name] = None
    """A trained agent whose weights the run starts from: a run's folder, RUN@STEP, or the
    pretrained td, ppo or ppo-recall. It may have learned other rules. The run takes over its
    network's shape."""

    steps: Count = 400_000
    """How many steps to train for, rounded up to a whole update. Raise it for a stronger agent.
    When a run is resumed, the steps that it has already taken count too."""

    checkpoint_every: Count = 500_000
    """The number of steps between checkpoints. Each one is saved and scored, and early ones come
    more often. Lower it for a finer learning curve, or to lose less work when a run is stopped."""

    eval_games: GameCount = 100
    """How many games a checkpoint plays against each opponent to be scored: an even number. The
    final checkpoint plays ten times as many. Raise it for narrower intervals, or lower it to save
    time."""

    def to_toml(self) -> str:
        """Return the text of a TOML file from which every setting can be restored."""
        import tomli_w

        stored = {name: value for name, value in asdict(self).items() if value is not None}
        return tomli_w.dumps({"format": self.FORMAT, **stored})


def ineffective_at_update_size(settings: TrainSettings, steps_per_update: int) -> dict[str, str]:
    """Find the shared settings that cannot take effect in a method with updates of this size.

    The result suits `Method.ineffective_settings`, for a method that has a `final_learning_rate`.
    """
    reasons = {}
    if settings.checkpoint_every < steps_per_update:
        reasons["checkpoint_every"] = (
            f"checkpoints come only between updates, which are {steps_per_update:,} steps apart"
        )
    if settings.steps <= steps_per_update:
        reasons["final_learning_rate"] = "the run has only one update, which uses learning_rate"
    return reasons


def setting_descriptions(settings_class: type) -> dict[str, str]:
    """Return the string under each field of a settings class or of its bases, as one line.

    Python discards those strings, so they are read from the source. A field that a subclass
    declares again only to change its default keeps the description from the base class.
    """
    descriptions = {}
    for base in filter(is_dataclass, reversed(settings_class.__mro__)):
        module = ast.parse(textwrap.dedent(inspect.getsource(base)))
        (definition,) = module.body
        for statement, following in pairwise(ast.iter_child_nodes(definition)):
            match statement, following:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    descriptions[name] = " ".join(text.split())
    return descriptions
