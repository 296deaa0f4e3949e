"""Running the benchmark's cases side by side."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import check_integer, check_names, check_number
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.bench.cases import SIZES, TD_TRAINING, Case, cases_by_part, cases_by_size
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
    """The best rate of one thing, and its `ratio` to the thing that it stands `beside`."""

    name: str
    per_second: float
    unit: str
    beside: str | None
    ratio: float | None


@dataclass(frozen=True)
class Benchmark:
    """One run. `race` is the time to learn, if asked for, and `notes` says what was left out.

    Attributes:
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
    """Measure speeds on one core, each as the best of `rounds` interleaved timings.

    `parts` are any of `engine`, `environments`, `matches`, `tournaments`, `training` and
    `learning`, or `all`. `plot` is a PNG file in which to draw the engine's speed by batch size.
    """
    rules, seed, games = as_rules(rules), check_seed(seed), check_integer("games", games, 1)
    rounds, seconds = check_integer("rounds", rounds, 1), check_number("seconds", seconds, 0)
    known = cases_by_part(rules, games, check_games(match_games, "match_games"), seed)
    parts = [parts] if isinstance(parts, str) else parts
    check_names("part", parts, [*known, "learning", "all"])
    if plot is not None:
        check_plot(plot, force=force)
    wanted = {c.name: c for part in known if {part, "all"} & set(parts) for c in known[part]}
    cases = [case for case in wanted.values() if not _lacks(case)]
    lacking = {name: " ".join(_lacks(case)) for name, case in wanted.items()}
    notes = [f"{name} is left out: pip install {lacks}" for name, lacks in lacking.items() if lacks]
    if not CAN_PIN:
        notes.append("This system cannot pin a process, so a peer may use several cores.")

    with Progress("bench", (rounds + 1) * len(cases), "timings", progress) as bar:
        best = _measure(cases, rounds, seconds, bar.update)
    race = time_to_score(progress=progress) if {"learning", "all"} & set(parts) else None
    if plot is not None:
        save_plot(plot, _plot_sizes(rules, seed, rounds, seconds, progress), force=force)

    def speed(case: Case) -> Speed:
        own = best[case.name]
        if case.beside is None or case.beside not in best:
            return Speed(case.name, own, case.unit, None, None)
        return Speed(case.name, own, case.unit, case.beside, own / best[case.beside])

    memory = training_memory(rules, seed) if TD_TRAINING in best else None
    speeds = [speed(case) for case in cases]
    return Benchmark(rules, games, speeds, race, notes, versions(), memory)


def _lacks(case: Case) -> list[str]:
    return [library for library in case.needs if find_spec(library) is None]


def _measure(
    cases: Sequence[Case], rounds: int, seconds: float, report: Callable[[int], None]
) -> dict[str, float]:
    best = dict.fromkeys((case.name for case in cases), 0.0)
    for done, case in enumerate([*cases] * (rounds + 1)):
        with pinned(case.cores):
            if done < len(cases):
                next(case.work)
                if case.rounds is None:  # let the games drift out of step
                    rate(case.work, 2 * seconds)
            elif done // len(cases) <= (case.rounds or rounds):
                best[case.name] = max(best[case.name], rate(case.work, seconds))
        report(done + 1)
    for case in cases:
        case.work.close()  # which frees its games
    return best


def _plot_sizes(rules: Rules, seed: int, rounds: int, seconds: float, progress: bool) -> "Axes":
    rates: list[dict[str, float]] = []
    with Progress("plot", len(SIZES), "sizes", progress) as bar:
        for size in SIZES:
            cases = [case for case in cases_by_size(rules, size, seed) if not _lacks(case)]
            rates.append(_measure(cases, rounds, seconds, lambda _: bar.update(len(rates))))
    axes = new_plot(f"BatchEngine on {rules}, one core", "games at once", "steps per second")
    for name in rates[0]:
        axes.loglog(SIZES, [at_size[name] for at_size in rates], marker=".", label=name)
    axes.grid(color="#e8ebf0")
    axes.legend()
    return axes
