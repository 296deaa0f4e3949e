"""The folder for results that can be computed again, such as the solver's tables."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Return the folder that `SPLUNK_CACHE` names, or else the user's standard cache folder."""
    folder = os.environ.get("SPLUNK_CACHE") or user_cache_path("splunk-env", appauthor=False)
    return Path(folder).expanduser()
