"""When a run is scored, and against whom. These games only measure: they teach nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from splunk_agents.names import BotLike
from splunk_agents.networks.checkpoints import (
    Network,
    checkpoint_path,
    checkpoint_steps,
    load_network,
)
from splunk_agents.trained import greedy_bot
from splunk_env.bots.baselines import honest_threshold
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.rules import Rules
from splunk_experiments.matches.match import match
from splunk_experiments.training.methods import Settings, TdSettings

Row = dict[str, Any]
"""A line of the log, by column."""

HALF_TRAINED = "half-trained"
"""What the log calls the run's own checkpoint from half as many steps."""

_EARLIEST = 4096  # steps, of the first checkpoint after that at step 0
_OUTGROWN = 0.9  # a score past which an opponent shows little of any further progress


def next_checkpoint(steps: int, settings: Settings) -> int:
    """Where the checkpoint after `steps` is due.

    An agent changes fastest at the start, so up to `checkpoint_every` the gaps double.
    """
    every = settings.checkpoint_every
    due = min((steps // every + 1) * every, settings.steps)
    # PPO's first updates change little, and a short run would spend most of its time on scoring.
    earliest = _EARLIEST if isinstance(settings, TdSettings) else max(_EARLIEST, due // 16)
    while steps < due // 2 >= earliest:
        due //= 2
    return due


def baselines(rules: Rules) -> list[str]:
    """The bots that every run is scored against. On both presets the last is the best threshold."""
    return ["random", "honest", f"threshold:at={max(honest_threshold(rules) - 3, 0)}"]


def opponents(settings: Settings) -> list[str]:
    """The baselines, and for an agent that remembers cards, a search of about its strength."""
    if isinstance(settings, TdSettings):
        return [*baselines(settings.rules), "search"]
    return baselines(settings.rules) + ["search:depth=1"] * (settings.view == "recall")


def score_checkpoint(network: Network, steps: int, settings: Settings, run: Path) -> Row:
    """The log's scores for the checkpoint of `run` at `steps`, on deals that nothing else uses."""
    bot, seed = greedy_bot(network), derive_seed(settings.seed, "evaluation", steps)
    games, names = settings.eval_games, opponents(settings)
    final_games = games * (10 if steps >= settings.steps else 1)
    row = score_against(bot, {name: name for name in names}, settings.rules, final_games, seed)
    earlier = [each for each in checkpoint_steps(run) if each < steps]
    if earlier and min(row[f"score/{name}"] for name in names) > _OUTGROWN:
        half = min(earlier, key=lambda each: abs(each - steps / 2))
        itself = greedy_bot(load_network(checkpoint_path(run, half)), HALF_TRAINED)
        row |= score_against(bot, {HALF_TRAINED: itself}, settings.rules, games, seed)
    return row


def score_against(
    bot: Bot, others: Mapping[str, BotLike], rules: Rules, games: int, seed: int
) -> Row:
    """The columns `score/NAME`, `low/NAME` and `high/NAME`, for each of `others`."""
    row = {}
    for name, other in others.items():
        result = match(bot, other, rules, games, seed, progress=False)
        row[f"score/{name}"] = result.score
        row[f"low/{name}"], row[f"high/{name}"] = result.interval
    return row


def opponents_in(*rows: Row) -> list[str]:
    """Whom any of these rows has a score against."""
    scores = dict.fromkeys(key for row in rows for key in row if key.startswith("score/"))
    return [key.removeprefix("score/") for key in scores]


def scores_in(row: Row) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """The score against each fixed opponent in a row, and the interval of each."""
    scores = {name: row[f"score/{name}"] for name in opponents_in(row) if name != HALF_TRAINED}
    return scores, {name: (row[f"low/{name}"], row[f"high/{name}"]) for name in scores}


def standing(row: Row) -> str:
    """The scores in a row, as a line of progress shows them."""
    return "  ".join(f"{name} {row[f'score/{name}']:.3f}" for name in opponents_in(row))
