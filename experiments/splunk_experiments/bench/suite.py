"""What `splunk bench` measures, and beside what."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from splunk_env.deals import check_seed
from splunk_env.errors import check_integer, check_number
from splunk_env.progress import Progress
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_experiments.bench import ours, peers
from splunk_experiments.bench.timing import CAN_PIN, Work, pinned, rate
from splunk_experiments.versions import versions

_PGX = "Pgx leduc_holdem"


@dataclass(frozen=True)
class Speed:
    """The best rate of one thing, and its `ratio` to the thing that it stands `beside`."""

    name: str
    per_second: float
    beside: str | None
    ratio: float | None


@dataclass(frozen=True)
class Benchmark:
    """One run. `notes` says what could not be measured, and why."""

    rules: Rules
    games: int
    speeds: list[Speed]
    notes: list[str]
    versions: dict[str, str]


@dataclass(frozen=True)
class _Case:
    name: str
    make: Callable[[], Work]
    beside: str | None = _PGX


def benchmark(
    rules: RulesLike = "open",
    games: int = 4096,
    seed: int = 0,
    *,
    rounds: int = 7,
    seconds: float = 0.25,
    progress: bool = True,
) -> Benchmark:
    """Measure steps per second on one core, as the best of `rounds` interleaved timings."""
    rules, seed, games = as_rules(rules), check_seed(seed), check_integer("games", games, 1)
    rounds, seconds = check_integer("rounds", rounds, 1), check_number("seconds", seconds, 0)
    engine = partial(ours.engine, rules, games, seed)
    cases = [
        _Case("BatchEngine, Numba", partial(engine, copy=False)),
        _Case("BatchEngine, Numba, copy=True", partial(engine, copy=True)),
        _Case("BatchEngine, NumPy", partial(engine, copy=False, backend="numpy")),
        _Case("BatchEngine, NumPy, copy=True", partial(engine, copy=True, backend="numpy")),
        _Case("Gymnasium vector environment", partial(ours.vector_env, rules, games, seed)),
        _Case("SB3 VecEnv", partial(ours.sb3_env, rules, games, seed)),
        _Case("Gymnasium single environment", partial(ours.single_env, rules, seed), None),
    ]
    notes = (
        [] if CAN_PIN else ["This system cannot pin a process, so a peer may use several cores."]
    )
    if find_spec("pgx"):
        cases.append(_Case(_PGX, partial(peers.pgx_leduc, games, seed), None))
    else:
        notes.append('Pgx is missing, so there are no ratios to it: pip install "pgx>=2.6"')

    works: dict[str, Work] = {}
    best = dict.fromkeys((case.name for case in cases), 0.0)
    with Progress("bench", (rounds + 1) * len(cases), "timings", progress) as bar, pinned(1):
        for done, case in enumerate(cases * (rounds + 1), start=1):
            if case.name in works:
                best[case.name] = max(best[case.name], rate(works[case.name], seconds))
            else:  # the first round compiles, and lets the games drift out of step
                works[case.name] = case.make()
                works[case.name]()
                rate(works[case.name], 2 * seconds)
            bar.update(done)

    def speed(case: _Case) -> Speed:
        if case.beside is None or case.beside not in best:
            return Speed(case.name, best[case.name], None, None)
        return Speed(case.name, best[case.name], case.beside, best[case.name] / best[case.beside])

    return Benchmark(rules, games, [speed(case) for case in cases], notes, versions())
