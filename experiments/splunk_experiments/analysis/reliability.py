"""Whether a judge's win chances come true in the games of `td:depth=1` against itself.

`python -m splunk_experiments.analysis.reliability PICTURE` plays the games, prints and draws them.
"""

import sys
from collections.abc import Mapping

import numpy as np
import pandas as pd

from splunk_agents.judges import TdJudge
from splunk_agents.search.td_bot import TdBot
from splunk_env.rules import PRESETS, Rules
from splunk_env.support.text import PathLike
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.matches.transcripts import moves_of
from splunk_experiments.report.plots import check_plot, new_plot, save_plot
from splunk_experiments.stats.losses import ratio_interval

_BINS = 5
_EVERY = 101  # actions; positions that lie closer say nearly the same


def reliability(judge: TdJudge, rules: Rules, games: int = 4000, seed: int = 1) -> pd.DataFrame:
    """For each fifth of the range: the mean `chance`, and the true `rate` from `low` to `high`."""
    player = TdBot(judge.bot(rules).network, depth=1)
    leg = play_job(Job(rules, seed, range(games), (player, player), ("a", "b"), recorded=True))
    seen = []
    for move, (engine, live, actions) in enumerate(moves_of(leg.records)):
        asked = live[(live + move) % _EVERY == 0]
        chances = np.fmax.reduce(judge.win_chances(engine.view_of(asked, "recall")), axis=1)
        scores = np.abs(engine.players(asked) - leg.half_points[asked] / 2)
        seen.append(np.column_stack([asked, chances, scores]))
        engine.advance(live, actions)
    table, rows = pd.DataFrame(np.vstack(seen), columns=["game", "chance", "score"]), []
    for _, fifth in table.groupby(np.minimum(table["chance"] * _BINS // 1, _BINS - 1)):
        by_game = fifth.groupby("game")["score"].agg(["sum", "count"]).to_numpy(float)
        rate = ratio_interval(*by_game.T)
        rows.append((fifth["chance"].mean(), rate.value, *rate.interval))
    return pd.DataFrame(rows, columns=["chance", "rate", "low", "high"])


def draw_reliability(path: PathLike, tables: Mapping[str, pd.DataFrame]) -> None:
    """Plot how far each true rate lies from the judge's chance."""
    across, up = "win chance by the judge", "true rate less that, with 95% interval"
    axes = new_plot("Do td's win chances come true?", across, up, 3.4)
    for name, t in tables.items():
        errors = [t["rate"] - t["low"], t["high"] - t["rate"]]
        axes.errorbar(t["chance"], t["rate"] - t["chance"], errors, fmt=".-", capsize=2, label=name)
    axes.axhline(0, color="grey", linewidth=0.8, linestyle="--")
    axes.set(xlim=(0, 1), ylim=(-0.06, 0.06))
    axes.legend()
    save_plot(path, axes)


def _main(picture: str = "reliability.png") -> None:
    check_plot(picture)
    tables = {preset: reliability(TdJudge(), Rules.preset(preset)) for preset in PRESETS}
    print(pd.concat(tables).round(3))
    draw_reliability(picture, tables)


if __name__ == "__main__":
    _main(*sys.argv[1:])
