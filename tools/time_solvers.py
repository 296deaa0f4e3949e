"""Compare the time and memory of the solver for small packs with those of `splunk solve`.

    python tools/time_solvers.py

Each command runs in a new process with an empty cache of tables, so its time includes starting
Python and saving the table. Both solvers are first run on a tiny pack, which compiles them. This
needs Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    """What one command took, and what it found."""

    seconds: float
    cpu_seconds: float
    gigabytes: float
    first_player_value: float


def measure(rules: str, view: str) -> Cost:
    """Run `splunk solve` once, with nothing cached."""
    command = [sys.executable, "-m", "splunk_experiments", "solve", "--json"]
    command += ["--rules", rules, "--view", view]
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        variables = os.environ | {"SPLUNK_CACHE": cache}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as process:
            assert process.stdout is not None
            result = json.load(process.stdout)
            _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    gigabytes = usage.ru_maxrss * 1024 / 1e9
    return Cost(seconds, usage.ru_utime + usage.ru_stime, gigabytes, result["first_player_value"])


def rules_file(folder: str, deck: str) -> str:
    """Write the rules of `mini` with another deck, and return the file's path."""
    path = Path(folder, f"{deck}.toml")
    path.write_text(f'deck = "{deck}"\nstacks = 2\nlimit = 5\n', encoding="utf-8")
    return str(path)


def main() -> None:
    """Print each solution's cost, and its share of the cost of solving `open`."""
    with tempfile.TemporaryDirectory() as folder:
        for view in ("table", "recall"):
            measure(rules_file(folder, "AA2233"), view)
        costs = {
            "open": measure("open", "table"),
            "AAAA22223333": measure(rules_file(folder, "AAAA22223333"), "recall"),
            "mini": measure("mini", "recall"),
            "mini-hidden": measure("mini-hidden", "recall"),
        }
    baseline = costs["open"]
    for name, cost in costs.items():
        print(
            f"{name}: value {cost.first_player_value:.6f}, "
            f"{cost.seconds:.1f} s ({cost.seconds / baseline.seconds:.1%}), "
            f"{cost.cpu_seconds:.1f} CPU s, "
            f"{cost.gigabytes:.2f} GB ({cost.gigabytes / baseline.gigabytes:.0%})"
        )


if __name__ == "__main__":
    main()
