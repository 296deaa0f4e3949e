"""`benchmark`: times the chosen cases side by side, and reports their ratios."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import check_integer, check_names, check_number
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.bench.cases import (
    SIZES,
    TD_TRAINING,
    Case,
    Workload,
    cases_by_part,
    cases_by_size,
)
from splunk_experiments.bench.stopwatch import CAN_PIN, pinned, rate
from splunk_experiments.bench.td import training_memory
from splunk_experiments.bench.training import Race, time_to_score
from splunk_experiments.matches.match import check_games
from splunk_experiments.report.plots import check_plot, new_plot, save_plot
from splunk_experiments.runs.versions import versions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUICK_PARTS = ("engine", "environments", "matches")


@dataclass(frozen=True)
class Speed:
    """One row of the benchmark.

    Attributes:
        name: What was timed.
        per_second: Its best rate over all the rounds.
        unit: What the rate counts, such as steps or decisions.
        beside: The name of the row that it is compared with, or `None`.
        ratio: Its rate divided by that row's, or `None`.
    """

    name: str
    per_second: float
    unit: str
    beside: str | None
    ratio: float | None


@dataclass(frozen=True)
class Benchmark:
    """The result of `benchmark`.

    Attributes:
        rules: The rules that were played.
        games: How many games a batch held.
        speeds: A row for each thing that was timed.
        race: How long our PPO and the stock one took to learn, if the part `learning` was run.
        notes: What was left out or may mislead, in sentences.
        versions: The versions of Python and the libraries.
        td_bytes: The most memory that a TD run held, if TD training was timed.
    """

    rules: Rules
    games: int
    speeds: list[Speed]
    race: Race | None
    notes: list[str]
    versions: dict[str, str]
    td_bytes: int | None = None


def benchmark(
    rules: RulesLike = "open",
    games: int = 4096,
    seed: int = 0,
    *,
    parts: Collection[str] = QUICK_PARTS,
    match_games: int = 100_000,
    rounds: int = 7,
    seconds: float = 0.25,
    plot: PathLike | None = None,
    force: bool = False,
    progress: bool = True,
) -> Benchmark:
    """Measure speeds on one core, beside Pgx and whichever other simulators are installed.

    Args:
        rules: A preset's name, a rules file or a `Rules`.
        games: How many games are played at once.
        seed: The seed of the deals and the random actions.
        parts: What to time: any of `engine`, `environments`, `matches`, `tournaments`, `training`
            and `learning`, or `all`.
        match_games: How many games a timed match has.
        rounds: How many times each thing is timed. The best time counts.
        seconds: The shortest length of one timing.
        plot: A PNG file in which to draw the engine's speed against its batch size.
        force: Whether `plot` may replace a file that is not a plot.
        progress: Whether to show progress on stderr.

    Returns:
        Each rate, with its ratio to a rate from the same run.
    """
    rules = as_rules(rules)
    seed = check_seed(seed)
    games = check_integer("games", games, 1)
    rounds = check_integer("rounds", rounds, 1)
    seconds = check_number("seconds", seconds, 0)
    match_games = check_games(match_games, "match_games")
    all_cases = cases_by_part(Workload(rules, games, match_games, seed))
    parts = _chosen_parts(parts, [*all_cases, "learning"])
    if plot is not None:
        check_plot(plot, force=force)

    # A case can belong to several parts, and is timed once.
    wanted = {case.name: case for part in all_cases if part in parts for case in all_cases[part]}
    cases = [case for case in wanted.values() if not _missing_libraries(case)]
    with Progress("bench", (rounds + 1) * len(cases), "timings", progress) as bar:
        best_rates = _best_rates(cases, rounds, seconds, bar.update)
    race = time_to_score(progress=progress) if "learning" in parts else None
    if plot is not None:
        save_plot(plot, _plot_sizes(rules, seed, rounds, seconds, progress), force=force)

    return Benchmark(
        rules=rules,
        games=games,
        speeds=[_speed(case, best_rates) for case in cases],
        race=race,
        notes=_notes(wanted.values()),
        versions=versions(),
        td_bytes=training_memory(rules, seed) if TD_TRAINING in best_rates else None,
    )


def _chosen_parts(parts: Collection[str], known: list[str]) -> Collection[str]:
    if isinstance(parts, str):
        parts = [parts]
    check_names("part", parts, [*known, "all"])
    return known if "all" in parts else parts


def _missing_libraries(case: Case) -> list[str]:
    return [library for library in case.needs if find_spec(library) is None]


def _notes(wanted: Collection[Case]) -> list[str]:
    notes = []
    for case in wanted:
        if missing := _missing_libraries(case):
            notes.append(f"{case.name} is left out: pip install {' '.join(missing)}")
    if not CAN_PIN:
        notes.append("This system cannot pin a process, so a peer may use several cores.")
    return notes


def _speed(case: Case, best_rates: dict[str, float]) -> Speed:
    per_second = best_rates[case.name]
    if case.beside is None or case.beside not in best_rates:
        return Speed(case.name, per_second, case.unit, beside=None, ratio=None)
    ratio = per_second / best_rates[case.beside]
    return Speed(case.name, per_second, case.unit, case.beside, ratio)


def _best_rates(
    cases: Sequence[Case], rounds: int, seconds: float, report: Callable[[int], None]
) -> dict[str, float]:
    """Each case's best rate, by its name.

    The cases take turns within each round, so that a slow spell of the machine affects them alike.
    `report` is told how many warm-ups and timings are done.
    """
    done = 0
    for case in cases:
        _warm_up(case, seconds)
        done += 1
        report(done)

    best_rates = {case.name: 0.0 for case in cases}
    for round_number in range(rounds):
        for case in cases:
            if case.rounds is None or round_number < case.rounds:
                with pinned(case.cores):
                    per_second = rate(case.work, seconds)
                best_rates[case.name] = max(best_rates[case.name], per_second)
            done += 1
            report(done)

    for case in cases:
        case.work.close()  # This frees the memory of its games.
    return best_rates


def _warm_up(case: Case, seconds: float) -> None:
    with pinned(case.cores):
        next(case.work)
        if case.rounds is None:
            # All games start at their first move. Let them drift apart, as they do in real use.
            rate(case.work, 2 * seconds)


def _plot_sizes(rules: Rules, seed: int, rounds: int, seconds: float, progress: bool) -> "Axes":
    rates: list[dict[str, float]] = []
    with Progress("plot", len(SIZES), "sizes", progress) as bar:
        for size in SIZES:
            cases = cases_by_size(rules, size, seed)
            cases = [case for case in cases if not _missing_libraries(case)]
            rates.append(_best_rates(cases, rounds, seconds, lambda _: bar.update(len(rates))))
    axes = new_plot(f"BatchEngine on {rules}, one core", "games at once", "steps per second")
    for name in rates[0]:
        axes.loglog(SIZES, [at_size[name] for at_size in rates], marker=".", label=name)
    axes.grid(color="#e8ebf0")
    axes.legend()
    return axes
