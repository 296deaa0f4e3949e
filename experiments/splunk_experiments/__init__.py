"""What we ask: matches, tournaments, training and analysis. Each command is one call here."""

import os
import sys

import lazy_loader

# A program that is started from a notebook inherits its back end, and may be unable to load it.
if "inline" in os.environ.get("MPLBACKEND", "") and "IPython" not in sys.modules:
    del os.environ["MPLBACKEND"]

# The names in `__init__.pyi` are loaded on first use, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
