"""A reliability diagram for the judge `td`: do its win chances come true?

The judge's network plays itself at depth 1. Positions are sampled from those games and grouped by
the win chance that the judge gives them. In each group, the mean win chance is compared with the
rate at which the player really won. To play the games, print the table and draw it, run:

    python -m splunk_experiments.analysis.reliability PICTURE
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from splunk_agents.judges import TdJudge
from splunk_agents.search.td_bot import TdBot
from splunk_env.rules import Rules
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.figure_scripts import FULL_PRESETS, picture_argument
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.transcripts import moves_of
from splunk_experiments.report.plots import new_plot, save_plot
from splunk_experiments.stats.losses import ratio_interval

_BINS = 5
_ACTIONS_BETWEEN_SAMPLES = 101  # Positions that lie closer together say nearly the same.


def reliability(judge: TdJudge, rules: Rules, games: int = 4000, seed: int = 1) -> pd.DataFrame:
    """Compare the judge's win chances with the results of its network's games against itself.

    Returns:
        A row for each fifth of the range from 0 to 1. `chance` is the judge's mean win chance,
        `rate` is the true win rate, and `low` and `high` are the ends of its 95% interval.
    """
    samples = _sample_positions(judge, rules, games, seed)
    bins = np.minimum(np.floor(samples["chance"] * _BINS), _BINS - 1)
    rows = []
    for _, group in samples.groupby(bins):
        # The positions of one game share its result, so the interval is over games.
        by_game = group.groupby("game")["score"]
        rate = ratio_interval(by_game.sum().to_numpy(float), np.asarray(by_game.count(), float))
        rows.append((group["chance"].mean(), rate.value, *rate.interval))
    return pd.DataFrame(rows, columns=["chance", "rate", "low", "high"])


def _sample_positions(judge: TdJudge, rules: Rules, games: int, seed: int) -> pd.DataFrame:
    """Each sample's `game`, and the win `chance` and final `score` of the player to act."""
    player = TdBot(judge.bot(rules).network, depth=1)
    leg = play_job(Job(rules, seed, range(games), (player, player), ("a", "b"), recorded=True))
    seat_0_scores = leg.half_points / 2
    samples = []
    for move, (engine, live_games, actions) in enumerate(moves_of(leg.records)):
        # Adding the game's index staggers the samples, so that every stage of a game has some.
        sampled = live_games[(live_games + move) % _ACTIONS_BETWEEN_SAMPLES == 0]
        chances = np.fmax.reduce(judge.win_chances(engine.view_of(sampled, "recall")), axis=1)
        is_seat_0 = engine.players(sampled) == 0
        scores = np.where(is_seat_0, seat_0_scores[sampled], 1 - seat_0_scores[sampled])
        samples.append(np.column_stack([sampled, chances, scores]))
        engine.advance(live_games, actions)
    return pd.DataFrame(np.vstack(samples), columns=["game", "chance", "score"])


def draw_reliability(
    path: PathLike, tables: Mapping[str, pd.DataFrame], *, force: bool = False
) -> None:
    """Plot how far the true win rate lies from the judge's win chance, for each named table."""
    axes = new_plot(
        "Do td's win chances come true?",
        "win chance by the judge",
        "true rate less that, with 95% interval",
        3.4,
    )
    for name, table in tables.items():
        gaps = table["rate"] - table["chance"]
        errors = [table["rate"] - table["low"], table["high"] - table["rate"]]
        axes.errorbar(table["chance"], gaps, errors, fmt=".-", capsize=2, label=name)
    axes.axhline(0, color="grey", linewidth=0.8, linestyle="--")
    axes.set(xlim=(0, 1), ylim=(-0.06, 0.06))
    axes.legend()
    save_plot(path, axes, force=force)


def _main() -> None:
    picture = picture_argument("reliability", default="reliability.png")
    tables = {preset: reliability(TdJudge(), Rules.preset(preset)) for preset in FULL_PRESETS}
    print(pd.concat(tables).round(3))
    draw_reliability(picture.path, tables, force=picture.force)


if __name__ == "__main__":
    _main()
