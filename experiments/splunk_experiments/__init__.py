"""What we ask: matches, training and benchmarks. Each command of `splunk` is one call here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from splunk_experiments.analysis.advice import advise
    from splunk_experiments.analysis.reviews import review
    from splunk_experiments.analysis.solving import solve
    from splunk_experiments.analysis.timing import timing
    from splunk_experiments.bench.suite import benchmark
    from splunk_experiments.matches import match
    from splunk_experiments.replays import replay
    from splunk_experiments.training.run import train

__all__ = ["advise", "benchmark", "match", "replay", "review", "solve", "timing", "train"]

# Loaded on first use, so that the command line starts quickly.
_MODULES = {
    "advise": "analysis.advice",
    "review": "analysis.reviews",
    "solve": "analysis.solving",
    "timing": "analysis.timing",
    "benchmark": "bench.suite",
    "match": "matches",
    "replay": "replays",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
