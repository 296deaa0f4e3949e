"""What `splunk bench` measures, and beside what."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from splunk_env.rules import Rules
from splunk_experiments.bench import datasets, ours, peers, td, training
from splunk_experiments.bench import games as whole
from splunk_experiments.bench.stopwatch import Work

PGX = "Pgx leduc_holdem"
TD_TRAINING = "TD training"
SIZES = [4**power for power in range(11)]


@dataclass(frozen=True)
class Case:
    """One thing to time.

    Attributes:
        needs: The libraries without which it is left out, as they are both imported and installed.
        rounds: For work that takes seconds and needs no warm-up, the most times to do it.
    """

    name: str
    work: Work
    beside: str | None = PGX
    unit: str = "steps"
    cores: int = 1
    needs: tuple[str, ...] = ()
    rounds: int | None = None


def cases_by_part(rules: Rules, games: int, match_games: int, seed: int) -> dict[str, list[Case]]:
    """Every case, for batches of `games` games and matches of `match_games`."""
    engine = partial(ours.engine, rules, seed=seed, copy=False)
    vector_env = partial(ours.vector_env, rules, games, seed)

    def played(name: str, make: Callable[..., Work], beside: str, rounds: int, size: int) -> Case:
        return Case(name, make(rules, size, seed), beside, "decisions", rounds=rounds)

    def tournament(name: str, workers: int, beside: str | None) -> Case:
        work = whole.long_tournament(rules, 2 * match_games, seed, workers)
        return Case(name, work, beside, "games", cores=workers, rounds=1)

    def sampled(name: str, copies: int) -> Case:
        return Case(name, ours.from_view(rules, games, seed, copies), unit="games")

    def replayed(view: str) -> list[Case]:
        fast, slow = (way(rules, games, seed, view) for way in (datasets.batched, datasets.looped))
        loop = Case(f"a loop over Game, {view}", slow, None, "decisions")
        return [Case(f"dataset, {view}", fast, loop.name, "decisions"), loop]

    pgx = Case(PGX, peers.pgx_leduc(games, seed), None, needs=("pgx",))
    numba = Case("BatchEngine, Numba", engine(games))
    one_thread = Case(f"Numba, {16 * games:,} games", engine(16 * games), numba.name)
    cartpole = Case("vector CartPole-v1", peers.cartpole(games, seed), None)
    blackjack = Case("Blackjack-v1", peers.blackjack(seed), None)
    short = played(
        "match between thresholds (their own fast path)", whole.baseline_match, PGX, 3, match_games
    )
    one_worker = tournament("tournament, one worker", 1, None)
    stock = Case("stock MaskablePPO", training.rollouts(rules, seed, stock=True), None, rounds=5)
    td_training = Case(TD_TRAINING, td.training(rules, seed), unit="turns")
    search = Case("search", td.decisions(rules, games, seed, "search"), None, "decisions")
    million, tenfold = max(games * 10**6 // 4096, 1), 10 * match_games
    few_games = 2 * max(match_games // 400, 1)  # theirs are several times as long
    pettingzoo = ("pettingzoo", "rlcard", "pygame")
    return {
        "engine": [
            numba,
            Case("BatchEngine, Numba, copy=True", engine(games, copy=True)),
            Case("BatchEngine, Numba, recall", engine(games, view="recall")),
            Case("BatchEngine, NumPy", engine(games, backend="numpy")),
            Case("BatchEngine, NumPy, copy=True", engine(games, backend="numpy", copy=True)),
            Case("merely writing the outputs", ours.outputs(rules, games), numba.name),
            one_thread,
            Case("the same, two threads", engine(16 * games, threads=2), one_thread.name, cores=2),
            Case(f"Numba, {million:,} games", engine(million), numba.name),
            sampled("BatchEngine.from_view", copies=1),
            sampled("BatchEngine.from_view, 64 copies of each", copies=64),
            *replayed("table"),
            *replayed("recall"),
            td_training,
            pgx,
            Case("OpenSpiel leduc_poker", peers.open_spiel_leduc(seed), needs=("open_spiel",)),
            Case("RLCard leduc-holdem", peers.rlcard_leduc(seed), needs=("rlcard",)),
            Case("PettingZoo leduc_holdem", peers.pettingzoo_leduc(seed), needs=pettingzoo),
        ],
        "environments": [
            Case("Gymnasium vector environment", vector_env(), cartpole.name),
            Case("Gymnasium vector environment, recall", vector_env("recall")),
            pgx,
            Case("SB3 VecEnv", ours.sb3_env(rules, games, seed), cartpole.name),
            cartpole,
            Case("Gymnasium single environment", ours.single_env(rules, seed), blackjack.name),
            blackjack,
        ],
        "matches": [
            pgx,
            short,
            played("match between networks, td:depth=1", td.network_match, PGX, 3, few_games),
            search,
            Case("td", td.decisions(rules, games, seed, "td"), search.name, "decisions"),
            Case(
                "td's network, in its search",
                td.evaluations(rules, games, seed),
                unit="evaluations",
            ),
        ],
        "tournaments": [
            pgx,
            short,
            played("the same, ten times the games", whole.baseline_match, short.name, 1, tenfold),
            played("match between plain file bots", whole.file_bot_match, PGX, 1, match_games),
            one_worker,
            tournament("tournament, two workers", 2, one_worker.name),
        ],
        "training": [
            pgx,
            td_training,
            Case("splunk train", training.rollouts(rules, seed, stock=False), stock.name, rounds=5),
            Case("a whole default run", training.whole_run(rules, seed), stock.name, rounds=1),
            stock,
        ],
    }


def cases_by_size(rules: Rules, size: int, seed: int) -> list[Case]:
    """The curves of the plot, at one batch size."""
    return [
        Case("Numba", ours.engine(rules, size, seed, copy=False)),
        Case("NumPy", ours.engine(rules, size, seed, copy=False, backend="numpy")),
        Case(PGX, peers.pgx_leduc(size, seed), needs=("pgx",)),
    ]
