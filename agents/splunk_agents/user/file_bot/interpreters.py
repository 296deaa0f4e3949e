"""How the Python processes that serve a file bot are started."""

import os
import sys

from splunk_env.support.processes import ONE_THREAD

PYTHON = (sys.executable, "-P")
"""-P keeps the working folder off `sys.path`, where a bot's `random.py` would hide a library."""

_HOST_VARIABLES = ONE_THREAD | {
    "PYTHONHASHSEED": "0",  # Sets of strings keep their order, so that games repeat.
    "PYTHONBREAKPOINT": "0",  # Nobody is there to answer a debugger.
    "PYTHONUTF8": "1",
}


def host_environment() -> dict[str, str]:
    """The environment variables of a host that starts at this moment."""
    return os.environ | _HOST_VARIABLES
