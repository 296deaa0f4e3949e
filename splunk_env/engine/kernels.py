"""Stored pickles of engines and environments look for `Options` under this module's name."""

from splunk_env.engine.numba_backend.types import Options

__all__ = ["Options"]
