"""Telling installed code from a user's own."""

import importlib.util
import os
import sysconfig

_OURS = map(importlib.util.find_spec, ("splunk_env", "splunk_agents", "splunk_experiments"))
_FOLDERS = (
    *(f"{folder}{os.sep}" for s in _OURS if s for folder in s.submodule_search_locations or ()),
    f"{sysconfig.get_path('stdlib')}{os.sep}",
    *(f"/{folder}/" for folder in ("proc", "sys", "dev", "etc", "usr/lib", "usr/share")),
)


def is_library(path: str) -> bool:
    """Whether an absolute path is Python's, a package's or the system's, and so no bot's."""
    return f"{path}{os.sep}".startswith(_FOLDERS) or any(
        f"{os.sep}{kind}-packages" in path for kind in ("site", "dist")
    )
