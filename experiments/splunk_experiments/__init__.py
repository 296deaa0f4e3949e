"""What we ask: matches, training and benchmarks. Each command of `splunk` is one call here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from splunk_experiments.bench.suite import benchmark
    from splunk_experiments.matches import match
    from splunk_experiments.replays import replay
    from splunk_experiments.training.run import train

__all__ = ["benchmark", "match", "replay", "train"]

# Loaded on first use, so that the command line starts quickly.
_MODULES = {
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
