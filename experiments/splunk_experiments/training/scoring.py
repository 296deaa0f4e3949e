"""When a run is scored, against whom, and how the scores appear in its log.

These games only measure the agent. Nothing is learned from them, and nothing is chosen by them.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from splunk_agents.names import built_in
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
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.scoring_games import play_opponents
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.threads import Threads

LogRow = dict[str, Any]
"""One checkpoint's row of the log, by column.

It has `steps` and `seconds`, then `score/NAME` for each opponent, with the ends of the 95% interval
in `low/NAME` and `high/NAME`, and then the learner's own statistics. It lacks the columns of
any opponent that the checkpoint did not play.
"""

HALF_TRAINED = "half-trained"
"""The log's name for one more opponent: the run's own checkpoint from half as many steps."""

DEPTH_COLUMN = "scored_at_depth"
"""The column that gives the agent's search depth in those games, if the agent searches."""

# Once an agent scores this much against every opponent, their games show little further progress.
_OUTGROWN_SCORE = 0.9
_FINAL_GAMES_FACTOR = 10
# A baseline that loses every game is no longer played, but only if the low end of the score's
# interval is above this. That takes 22 games, so a few lucky wins are not enough.
_MIN_PROVEN_SCORE = 0.74


def next_checkpoint(steps: int, settings: TrainSettings) -> int:
    """Return the step at which the first checkpoint after `steps` is due.

    Regular checkpoints come every `checkpoint_every` steps and at the end. An agent changes
    fastest at the start, so the first regular one is preceded by extra ones at a half of its step,
    a quarter, and so on.
    """
    interval = settings.checkpoint_every
    due = min((steps // interval + 1) * interval, settings.steps)
    earliest = method_of(settings).earliest_checkpoint(due)
    while due // 2 > steps and due // 2 >= earliest:
        due //= 2
    return due


def baselines(rules: Rules) -> list[str]:
    """Name the bots that every run is scored against.

    The last one calls three points earlier than `honest`, which is the best fixed threshold on
    both `open` and `hidden`.
    """
    early_threshold = max(honest_threshold(rules) - 3, 0)
    return ["random", "honest", f"threshold:at={early_threshold}"]


def opponents(settings: TrainSettings) -> list[str]:
    """Name the fixed bots that a run with these settings is scored against."""
    return baselines(settings.rules) + method_of(settings).extra_opponents(settings)


def opponents_worth_playing(settings: TrainSettings, log: Sequence[LogRow]) -> list[str]:
    """Leave out of `opponents` each baseline that has lost every game to a checkpoint in `log`.

    A run that has no stronger opponents keeps its baselines, since they are its whole curve.
    """
    extra_opponents = method_of(settings).extra_opponents(settings)
    if not extra_opponents:
        return opponents(settings)
    unbeaten = [
        name
        for name in baselines(settings.rules)
        if not any(_won_every_game(row, name) for row in log)
    ]
    return unbeaten + extra_opponents


def _won_every_game(row: LogRow, opponent: str) -> bool:
    return row.get(f"score/{opponent}") == 1 and row[f"low/{opponent}"] > _MIN_PROVEN_SCORE


def score_checkpoint(
    network: Network,
    steps: int,
    settings: TrainSettings,
    run: Path,
    log: Sequence[LogRow] = (),
    threads: Threads | None = None,
) -> LogRow:
    """Score the checkpoint of `run` after those in `log`, on deals that nothing else uses."""
    threads = threads or Threads(1)
    bot = greedy_bot(network)
    seed = derive_seed(settings.seed, "evaluation", steps)
    is_final = steps >= settings.steps
    names = opponents(settings) if is_final else opponents_worth_playing(settings, log)
    others = _built_ins(names, settings.rules)
    games = _games_per_opponent(settings, is_final)
    row = _score_against(bot, others, settings.rules, games, seed, threads)

    earlier_steps = [step for step in checkpoint_steps(run) if step < steps]
    if earlier_steps and min(scores_in(row).values()) > _OUTGROWN_SCORE:
        halfway = min(earlier_steps, key=lambda step: abs(step - steps / 2))
        half_trained = greedy_bot(load_network(checkpoint_path(run, halfway)), HALF_TRAINED)
        others = {HALF_TRAINED: half_trained}
        row |= _score_against(bot, others, settings.rules, settings.eval_games, seed, threads)
    return with_depth(row, settings)


def with_depth(row: LogRow, settings: TrainSettings) -> LogRow:
    """Add `DEPTH_COLUMN` to a row, if the run's method scores its agent at a reduced depth."""
    depth = method_of(settings).scoring_depth
    return row if depth is None else row | {DEPTH_COLUMN: depth}


def score_against_fixed_opponents(
    bot: Bot, settings: TrainSettings, seed: int, *, final: bool
) -> LogRow:
    """Play `bot` against `opponents(settings)`. A run's `final` score rests on more games."""
    others = _built_ins(opponents(settings), settings.rules)
    games = _games_per_opponent(settings, final)
    return _score_against(bot, others, settings.rules, games, seed, Threads(1))


def _games_per_opponent(settings: TrainSettings, is_final: bool) -> int:
    return settings.eval_games * (_FINAL_GAMES_FACTOR if is_final else 1)


def _built_ins(names: list[str], rules: Rules) -> dict[str, Bot]:
    return {name: built_in(name, rules) for name in names}


def _score_against(
    bot: Bot, others: Mapping[str, Bot], rules: Rules, games: int, seed: int, threads: Threads
) -> LogRow:
    row = {}
    for name, score in play_opponents(bot, others, rules, games, seed, threads).items():
        row[f"score/{name}"] = score.value
        row[f"low/{name}"], row[f"high/{name}"] = score.interval
    return row


def opponents_in(*rows: LogRow) -> list[str]:
    """Name the opponents against which any of these rows has a score."""
    columns = dict.fromkeys(column for row in rows for column in row)
    return [column.removeprefix("score/") for column in columns if column.startswith("score/")]


def scores_in(row: LogRow) -> dict[str, float]:
    """Return a row's score against each fixed opponent."""
    return {name: row[f"score/{name}"] for name in opponents_in(row) if name != HALF_TRAINED}


def intervals_in(row: LogRow) -> dict[str, tuple[float, float]]:
    """Return the 95% interval of each score that `scores_in` returns."""
    return {name: (row[f"low/{name}"], row[f"high/{name}"]) for name in scores_in(row)}


def describe_scores(row: LogRow) -> str:
    """Put a row's scores into words, as in "against random 0.990  honest 0.740"."""
    scores = "  ".join(f"{name} {row[f'score/{name}']:.3f}" for name in opponents_in(row))
    if DEPTH_COLUMN in row:
        return f"at depth {row[DEPTH_COLUMN]} against {scores}"
    return f"against {scores}"


def progress_line(row: LogRow) -> str:
    """Return the line that announces a checkpoint."""
    return f"{row['steps']:>11,} steps {row['seconds']:>5.0f} s   {describe_scores(row)}"
