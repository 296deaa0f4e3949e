import json
import os
import shutil
import signal
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from splunk_experiments.cli import main
from splunk_experiments.matches.loop import play_group

# Tests run side by side, and BLAS threads would spin on each other's cores.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
threadpool_limits(1)

# A shell starts a background job with SIGINT ignored, as nohup does with SIGHUP, and every child
# process would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def cache(tmp_path_factory):
    """Keeps the solver's tables out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLUNK_CACHE", str(folder := tmp_path_factory.mktemp("tables")))
        yield folder


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line with which bad input is refused."""
        assert (self.status, self.out) == (2, ""), self.err
        assert len(self.err.splitlines()) == 1, self.err
        return self.err


@pytest.fixture
def splunk(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Ran(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def jobs(monkeypatch):
    """The names in each job that is played."""
    played = []

    def play(group, report=None):
        played.extend(job.names for job in group)
        return play_group(group, report)

    monkeypatch.setattr("splunk_experiments.matches.jobs.play_group", play)
    return played


@pytest.fixture
def quick_jax():
    """Makes JAX compile quickly, at the cost of slower code."""
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """A real headless Chromium. Without one its tests are skipped, unless CI is set."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not (program and (driver := shutil.which("chromedriver"))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    off = ["gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage"]
    flags = ["headless", "no-first-run", "window-size=1100,900", *(f"disable-{x}" for x in off)]
    flags.append(f"user-data-dir={tmp_path_factory.mktemp('browser')}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium does not start as root otherwise
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium
