"""The list of things that `splunk bench` times, in named parts.

A machine's speed drifts, so a rate means little alone. Each case therefore names another case, its
baseline, and the benchmark reports the ratio between the two from the same run.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from splunk_env.rules import Rules
from splunk_experiments.bench import datasets, ours, peers, scanned, td, training
from splunk_experiments.bench import games as whole_games
from splunk_experiments.bench.stopwatch import Work

PGX = "Pgx leduc_holdem"
TD_TRAINING = "TD training"
SIZES = [4**power for power in range(11)]
"""The batch sizes at which the plot measures the engine."""

_LEAGUE_BOTS = 12
_LEAGUE_GAMES = 20  # for each pairing


@dataclass(frozen=True)
class Case:
    """One thing to time.

    Attributes:
        name: Its row in the table. Cases with the same name are timed only once.
        work: The work to time.
        beside: The name of the case that it is compared with, if any.
        unit: What the work counts.
        cores: How many cores it may use.
        needs: The libraries without which it is left out. Each is imported and installed by the
            same name.
        rounds: The most times to do it, for work that takes seconds and needs no warm-up.
    """

    name: str
    work: Work
    beside: str | None = PGX
    unit: str = "steps"
    cores: int = 1
    needs: tuple[str, ...] = ()
    rounds: int | None = None


class Workload(NamedTuple):
    """How much work the cases are given.

    Attributes:
        rules: The rules that our simulators play.
        games: How many games a batch holds.
        match_games: How many games a timed match has.
        seed: The seed of the deals and the random actions.
    """

    rules: Rules
    games: int
    match_games: int
    seed: int


def cases_by_part(workload: Workload) -> dict[str, list[Case]]:
    """Every case, under the name of each part that includes it."""
    return {
        "engine": [
            *_engine_cases(workload),
            *_dataset_cases(workload, "table"),
            *_dataset_cases(workload, "recall"),
            _td_training(workload),
            _td_training_on_two_threads(workload),
            _pgx(workload),
            *_other_peers(workload.seed),
        ],
        "environments": _environment_cases(workload),
        "matches": _match_cases(workload),
        "tournaments": _tournament_cases(workload),
        "training": _training_cases(workload),
    }


def cases_by_size(rules: Rules, size: int, seed: int) -> list[Case]:
    """The curves of the plot, at one batch size."""
    return [
        Case("Numba", ours.engine(rules, size, seed, copy=False)),
        Case("NumPy", ours.engine(rules, size, seed, copy=False, backend="numpy")),
        Case(PGX, peers.pgx_leduc(size, seed), needs=("pgx",)),
    ]


def _engine_cases(workload: Workload) -> list[Case]:
    rules, games, _, seed = workload

    def engine(size: int, copy: bool = False, **options: str | int) -> Work:
        return ours.engine(rules, size, seed, copy=copy, **options)

    numba = Case("BatchEngine, Numba", engine(games))
    large = 16 * games
    one_thread = Case(f"Numba, {large:,} games", engine(large), beside=numba.name)
    huge = max(games * 10**6 // 4096, 1)  # a million games, for the default batch of 4,096
    return [
        numba,
        Case("BatchEngine, Numba, copy=True", engine(games, copy=True)),
        Case("BatchEngine, Numba, recall", engine(games, view="recall")),
        Case("BatchEngine, NumPy", engine(games, backend="numpy")),
        Case("BatchEngine, NumPy, copy=True", engine(games, backend="numpy", copy=True)),
        Case("merely writing the outputs", ours.outputs(rules, games), beside=numba.name),
        one_thread,
        Case("the same, two threads", engine(large, threads=2), beside=one_thread.name, cores=2),
        Case(f"Numba, {huge:,} games", engine(huge), beside=numba.name),
        Case("BatchEngine.from_view", ours.from_view(rules, games, seed, 1), unit="games"),
        Case(
            "BatchEngine.from_view, 64 copies of each",
            ours.from_view(rules, games, seed, 64),
            unit="games",
        ),
        Case("successors", ours.successor_rows(rules, games, seed), unit="rows"),
    ]


def _dataset_cases(workload: Workload, view: str) -> list[Case]:
    rules, games, _, seed = workload
    loop = Case(
        f"a loop over Game, {view}",
        datasets.looped(rules, games, seed, view),
        beside=None,
        unit="decisions",
    )
    batched = Case(
        f"dataset, {view}",
        datasets.batched(rules, games, seed, view),
        beside=loop.name,
        unit="decisions",
    )
    return [batched, loop]


def _other_peers(seed: int) -> list[Case]:
    return [
        Case("OpenSpiel leduc_poker", peers.open_spiel_leduc(seed), needs=("open_spiel",)),
        Case("RLCard leduc-holdem", peers.rlcard_leduc(seed), needs=("rlcard",)),
        Case(
            "PettingZoo leduc_holdem",
            peers.pettingzoo_leduc(seed),
            needs=("pettingzoo", "rlcard", "pygame"),
        ),
    ]


def _environment_cases(workload: Workload) -> list[Case]:
    rules, games, _, seed = workload
    cartpole = Case("vector CartPole-v1", peers.cartpole(games, seed), beside=None)
    blackjack = Case("Blackjack-v1", peers.blackjack(seed), beside=None)
    return [
        Case(
            "Gymnasium vector environment",
            ours.vector_env(rules, games, seed),
            beside=cartpole.name,
        ),
        Case("Gymnasium vector environment, recall", ours.vector_env(rules, games, seed, "recall")),
        _pgx(workload),
        Case("SB3 VecEnv", ours.sb3_env(rules, games, seed), beside=cartpole.name),
        cartpole,
        Case("Gymnasium single environment", ours.single_env(rules, seed), beside=blackjack.name),
        blackjack,
        *_scanned_cases(workload),
    ]


def _scanned_cases(workload: Workload) -> list[Case]:
    rules, games, _, seed = workload
    leduc = Case(f"{PGX}, under scan", scanned.leduc(games, seed), beside=None, needs=("pgx",))

    def splunk(view: str) -> Case:
        work = scanned.splunk(rules, view, games, seed)
        return Case(f"our Pgx environment, {view}", work, beside=leduc.name, needs=("pgx",))

    return [splunk("table"), splunk("recall"), leduc]


def _match_cases(workload: Workload) -> list[Case]:
    rules, games, match_games, seed = workload
    # A network's games are several times as long as a threshold's, and its moves cost far more.
    network_games = 2 * max(match_games // 400, 1)
    search = Case(
        "search", td.decisions(rules, games, seed, "search"), beside=None, unit="decisions"
    )
    return [
        _pgx(workload),
        _threshold_match(workload),
        Case(
            "match between networks, td:depth=1",
            td.network_match(rules, network_games, seed),
            unit="decisions",
            rounds=3,
        ),
        search,
        Case("td", td.decisions(rules, games, seed, "td"), beside=search.name, unit="decisions"),
        Case("td's network, in its search", td.evaluations(rules, games, seed), unit="evaluations"),
    ]


def _tournament_cases(workload: Workload) -> list[Case]:
    rules, _, match_games, seed = workload

    def tournament(name: str, workers: int, beside: str | None) -> Case:
        work = whole_games.long_tournament(rules, 2 * match_games, seed, workers)
        return Case(name, work, beside, unit="games", cores=workers, rounds=1)

    threshold_match = _threshold_match(workload)
    one_worker = tournament("tournament, one worker", workers=1, beside=None)
    return [
        _pgx(workload),
        threshold_match,
        Case(
            "the same, ten times the games",
            whole_games.baseline_match(rules, 10 * match_games, seed),
            beside=threshold_match.name,
            unit="decisions",
            rounds=1,
        ),
        Case(
            "match between plain file bots",
            whole_games.file_bot_match(rules, match_games, seed),
            unit="decisions",
            rounds=1,
        ),
        *_file_league_cases(workload),
        one_worker,
        tournament("tournament, two workers", workers=2, beside=one_worker.name),
    ]


def _file_league_cases(workload: Workload) -> list[Case]:
    """A class's league, beside as many games between just two of its bots.

    The league shrinks if it would have more games than the workload's matches.
    """
    rules, _, match_games, seed = workload
    games = min(_LEAGUE_GAMES, match_games)
    bots = _LEAGUE_BOTS
    while math.comb(bots, 2) * games > match_games:
        bots -= 1
    total_games = math.comb(bots, 2) * games

    one_pairing = Case(
        f"two bot files, {total_games:,} games",
        whole_games.file_league(rules, [rules.limit - 2, rules.limit], total_games, seed),
        beside=None,
        unit="games",
        rounds=1,
    )
    thresholds = [rules.limit + 2 - index for index in range(bots)]
    league = Case(
        f"league of {bots} bot files, {games} games a pairing",
        whole_games.file_league(rules, thresholds, games, seed),
        beside=one_pairing.name,
        unit="games",
        rounds=1,
    )
    return [one_pairing, league]


def _training_cases(workload: Workload) -> list[Case]:
    rules, _, _, seed = workload
    stock = Case(
        "stock MaskablePPO", training.rollouts(rules, seed, stock=True), beside=None, rounds=5
    )
    return [
        _pgx(workload),
        _td_training(workload),
        Case(
            "splunk train", training.rollouts(rules, seed, stock=False), beside=stock.name, rounds=5
        ),
        Case("a whole default run", training.whole_run(rules, seed), beside=stock.name, rounds=1),
        stock,
    ]


def _pgx(workload: Workload) -> Case:
    work = peers.pgx_leduc(workload.games, workload.seed)
    return Case(PGX, work, beside=None, needs=("pgx",))


def _td_training(workload: Workload) -> Case:
    return Case(TD_TRAINING, td.training(workload.rules, workload.seed), unit="turns")


def _td_training_on_two_threads(workload: Workload) -> Case:
    work = td.training(workload.rules, workload.seed, threads=2)
    return Case(f"{TD_TRAINING}, two threads", work, beside=TD_TRAINING, unit="turns", cores=2)


def _threshold_match(workload: Workload) -> Case:
    work = whole_games.baseline_match(workload.rules, workload.match_games, workload.seed)
    return Case("match between thresholds (their own fast path)", work, unit="decisions", rounds=3)
