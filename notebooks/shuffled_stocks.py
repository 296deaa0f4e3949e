"""Why does the solver lose to `threshold:at=12` on the real `hidden` deck?

Two things set the deck apart from independent draws: cards come round in order, and each player
keeps the cards that they pick up. This script takes them away one at a time, by shuffling the
stocks before every turn. That breaks the rules, so it uses the engine's internal `Driver`.

    python notebooks/shuffled_stocks.py [GAMES]
"""

import sys

import numpy as np

from splunk_agents import load_bot
from splunk_env import Rules
from splunk_env.engine.driver import Driver

SHUFFLES = {"none": [], "each stock": [[0], [1]], "both stocks together": [[0, 1]]}


def play(rules, names, games, groups):
    """The first bot's score in each game, and the mean points of the cards that each bot places."""
    bots, rng = [load_bot(name, rules) for name in names], np.random.default_rng(0)
    engine, live = Driver(rules, games, 0), np.arange(games)
    engine.reset(numbers=live)
    seats, placed = live % 2, np.zeros((2, 2))
    while len(live):
        for group in groups:
            engine.shuffle_stocks(live, group, rng)
        placers = engine.players(live) ^ seats[live]
        for placer in np.unique(placers):
            turn = live[placers == placer]
            engine.advance(turn, engine.ask(bots[placer], turn, rng))
            view = engine.view_of(turn)
            placed[placer] += view.tops[np.arange(len(turn)), view.pending].sum(), len(turn)
            engine.advance(turn, engine.ask(bots[1 - placer], turn, rng))
        live = live[engine.playing(live)]
    won, drawn = engine.won_and_drawn(seats)
    return won + drawn / 2, placed[:, 0] / placed[:, 1]


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    for name, groups in SHUFFLES.items():
        scores, points = play(Rules.preset("hidden"), ["solver", "threshold:at=12"], games, groups)
        print(
            f"{name}: solver scores {scores.mean():.3f} ± {1.96 * scores.std() / games**0.5:.3f}; "
            f"its mean card is {points[0]:.2f}, its opponent's {points[1]:.2f}",
            flush=True,
        )
