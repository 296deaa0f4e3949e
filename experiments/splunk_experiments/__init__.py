"""What we ask: matches, tournaments, training and analysis. Each command is one call here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from splunk_experiments.analysis.advice import advise as advise
    from splunk_experiments.analysis.replay_page import replay_page as replay_page
    from splunk_experiments.analysis.replays import replay as replay
    from splunk_experiments.analysis.reviews import review as review
    from splunk_experiments.analysis.solving import solve as solve
    from splunk_experiments.analysis.timing.study import timing as timing
    from splunk_experiments.bench.suite import benchmark as benchmark
    from splunk_experiments.matches.check import check_bot as check_bot
    from splunk_experiments.matches.match import match as match
    from splunk_experiments.stats.sprt import Sprt as Sprt
    from splunk_experiments.terminal.play import play as play
    from splunk_experiments.tournaments.checkpoints import rate_checkpoints as rate_checkpoints
    from splunk_experiments.tournaments.exports import export_games as export_games
    from splunk_experiments.tournaments.run import read_tournament as read_tournament
    from splunk_experiments.tournaments.run import tournament as tournament
    from splunk_experiments.training.exploits import exploit as exploit
    from splunk_experiments.training.run import train as train
    from splunk_experiments.training.seeds import train_seeds as train_seeds

# Loaded on first use, so that the command line starts quickly.
_MODULES = {
    "Sprt": "stats.sprt",
    "advise": "analysis.advice",
    "benchmark": "bench.suite",
    "check_bot": "matches.check",
    "exploit": "training.exploits",
    "export_games": "tournaments.exports",
    "match": "matches.match",
    "play": "terminal.play",
    "rate_checkpoints": "tournaments.checkpoints",
    "read_tournament": "tournaments.run",
    "replay": "analysis.replays",
    "replay_page": "analysis.replay_page",
    "review": "analysis.reviews",
    "solve": "analysis.solving",
    "timing": "analysis.timing.study",
    "tournament": "tournaments.run",
    "train": "training.run",
    "train_seeds": "training.seeds",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
