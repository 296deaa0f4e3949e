"""Many games at once: shared state arrays, played by a NumPy or a Numba back end."""

from splunk_env.engine.batch import BatchEngine, Step, warm_up
from splunk_env.engine.state import bytes_per_game

__all__ = ["BatchEngine", "Step", "bytes_per_game", "warm_up"]
