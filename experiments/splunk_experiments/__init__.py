"""What we ask: matches, tournaments, training and analysis. Each command is one call here."""

import lazy_loader

# The names in `__init__.pyi` are loaded on first use, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
