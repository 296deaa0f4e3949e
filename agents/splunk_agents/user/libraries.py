"""Tells installed code from a user's own files.

Only a user's own files count as part of a bot. A change to a library does not make a tournament
play that bot's games again, and a library is never sent to a worker.
"""

import importlib.util
import os
import sysconfig

OUR_PACKAGES = ("splunk_env", "splunk_agents", "splunk_experiments")

_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/")
_PACKAGE_FOLDERS = (f"{os.sep}site-packages", f"{os.sep}dist-packages")


def _library_folders() -> tuple[str, ...]:
    """The folders of the standard library and of this project, each ending in a separator."""
    folders = [sysconfig.get_path("stdlib")]
    for package in OUR_PACKAGES:  # An editable install lies outside site-packages.
        spec = importlib.util.find_spec(package)
        if spec and spec.submodule_search_locations:
            folders += spec.submodule_search_locations
    return tuple(folder + os.sep for folder in folders)


_LIBRARY_FOLDERS = _library_folders() + _SYSTEM_FOLDERS


def is_library(path: str) -> bool:
    """Whether an absolute path belongs to Python, an installed package or the operating system."""
    if (path + os.sep).startswith(_LIBRARY_FOLDERS):
        return True
    return any(folder in path for folder in _PACKAGE_FOLDERS)
