"""Many games at once: shared state arrays, played by a NumPy or a Numba back end."""

from splunk_env.engine.batch import BatchEngine, Step

__all__ = ["BatchEngine", "Step"]
