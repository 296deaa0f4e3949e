"""What the memory benchmark compares: its tasks, its learners, and the settings that they share."""

from dataclasses import dataclass, replace

from splunk_env.rules import Rules
from splunk_experiments.training.ppo.settings import PpoSettings


@dataclass(frozen=True)
class Task:
    """A game, and the one bot to beat in it.

    Attributes:
        name: What the table and the files call it.
        rules: The rules.
        opponent: The bot's name.
        games: How many fresh games each trained agent plays against the bot.
        is_solvable: Whether the pack is small enough for an exact best response.
    """

    name: str
    rules: Rules
    opponent: str
    games: int
    is_solvable: bool


def _small_task(deck: str, limit: int, opponent: str) -> Task:
    rules = Rules.preset("hidden", deck=deck, limit=limit, stacks=2, max_turns=500)
    return Task(deck, rules, opponent, games=4000, is_solvable=True)


TASKS = (
    _small_task("AAAAAATTTTTT", limit=11, opponent="threshold:at=3"),
    _small_task("AAAA22223333", limit=4, opponent="threshold:at=2"),
    Task("hidden", Rules.preset("hidden"), "threshold:at=12", games=1000, is_solvable=False),
)


@dataclass(frozen=True)
class Memory:
    """How a learner remembers. This is the only way in which the learners differ.

    Attributes:
        name: What the files call it.
        label: What the table calls it.
        view: What it is shown at each step.
        frames: How many steps it is shown at once.
        is_recurrent: Whether its network carries a state from step to step.
    """

    name: str
    label: str
    view: str
    frames: int = 1
    is_recurrent: bool = False


MEMORIES = (
    Memory("table", "no memory", "table"),
    Memory("frames", "six frames of `moves`", "moves", frames=6),
    Memory("recurrent", "a recurrent policy on `moves`", "moves", is_recurrent=True),
    Memory("recall", "the recall view", "recall"),
)

SEEDS = (1, 2, 3)

SHARED_SETTINGS = PpoSettings(
    steps=2_000_000,
    num_envs=256,
    rollout_steps=16,
    batch_size=1024,
    learning_rate=6e-3,
    final_learning_rate=1e-4,
    gamma=0.98,
    gae_lambda=0.8,
    entropy=0.02,
    shaping=0.02,
    layers=(64, 64),
)


def settings_of(task: Task, memory: Memory, seed: int, steps: int) -> PpoSettings:
    """Return the settings of one training run."""
    return replace(
        SHARED_SETTINGS,
        rules=task.rules,
        opponent=task.opponent,
        view=memory.view,
        frames=memory.frames,
        seed=seed,
        steps=steps,
    )
