"""The project as users install it, away from this checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support import ROOT

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_works(tmp_path, route):
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, ROOT, cwd=tmp_path)
        (source,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")

    # The new environment borrows this one's libraries, but not its link to the checkout.
    home = tmp_path / "venv"
    venv.create(home)
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python, splunk = Path(paths["scripts"], "python"), Path(paths["scripts"], "splunk")
    run(python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, source, cwd=tmp_path)

    where = run(python, "-c", "import splunk_agents; print(splunk_agents.__file__)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(home)
    # This takes the packaged weights. Compiling the engine once more would only take time.
    quick = ["--games", "2", "--backend", "numpy", "--json"]
    assert json.loads(run(splunk, "match", "ppo", "random", *quick, cwd=tmp_path))["wins"] == 2
    assert list(Path(paths["purelib"]).glob("splunk_experiments/tournaments/report.html"))
    if route == "git":
        return
    small = ["--steps", "64", "--num-envs", "2", "--eval-games", "2", "--json"]
    assert json.loads(run(splunk, "train", "--out", "run", *small, cwd=tmp_path))["steps"] == 64
