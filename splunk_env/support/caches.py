"""Where results that can be worked out again are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """The folder that `SPLUNK_CACHE` names, or else the user's own."""
    folder = os.environ.get("SPLUNK_CACHE") or user_cache_path("splunk-env", appauthor=False)
    return Path(folder).expanduser()
