"""A bot is the files that it imports or opens."""

import errno
import os
import py_compile
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import psutil
import pytest
from safetensors.numpy import save_file

from splunk_agents import bot_from_functions, load_bot
from splunk_agents.user.file_bot import bundle, watchdog
from splunk_agents.user.file_bot.places import MISSING
from splunk_agents.user.file_bot.source import read_source
from splunk_env import InputError, Rules
from splunk_env.bots.names import baseline
from splunk_experiments import check_bot, match
from splunk_experiments.matches import jobs
from splunk_experiments.matches.loop import Job, play_job
from support import CALL, PLACE, write_bot

SHORT = Rules(deck="A23456789TJQ" * 2, max_turns=20)

READS_EVERY_WAY = """
    import glob, importlib, os, sqlite3, sys, numpy
    from pathlib import Path
    from safetensors.numpy import load_file
    import helper, package.inner
    assert load_file("net.safetensors")["at"] == 19
    assert os.path.exists("a" + ".txt") and numpy.loadtxt("a" + ".txt") == 19
    assert Path(__file__).with_name("b" + ".txt").read_text() == "19"
    assert [open(file).read() for file in glob.glob("data/*")] == ["19"]
    assert importlib.import_module("comp" + "uted").AT == helper.AT == package.inner.AT == 19
    sys.path.append("lib")
    import deep
    print("started", file=open("log.txt", "a"))
    def place(view):
        assert view.turns_left > 10 or open("la" + "te").read() == "19"
        return 0
"""
DATA = ["a.txt", "b.txt", "data/c", "late"]
MODULES = ["helper.py", "package/__init__.py", "package/inner.py", "computed.py", "lib/deep.py"]


@pytest.fixture
def ann(tmp_path, monkeypatch):
    """A submission, seen from the teacher's folder."""
    monkeypatch.chdir(tmp_path)
    folder = Path("class/ann")
    for name in [*DATA, "unused.txt"]:
        write_bot(folder / name, "19")
    for name in [*MODULES, "unused.py"]:
        write_bot(folder / name, "AT = 19")
    save_file({"at": np.array(19)}, folder / "net.safetensors")
    return write_bot(folder / "bot.py", READS_EVERY_WAY, CALL)


def job(bot):
    return Job(SHORT, 0, range(4), (bot, baseline("honest")), ("a", "b"))


class FarAway:
    """Workers from which the submissions are hidden while they play."""

    shares_disk = in_process = False

    def run(self, function, jobs, **_):
        for one in jobs:
            Path("class").rename("away")
            try:
                leg = function(one)
            finally:
                Path("away").rename("class")
            yield one, leg


def test_a_bot_depends_on_what_it_reads_and_on_nothing_else(ann):
    bot = load_bot(ann)
    leg = play_job(job(bot))
    assert not leg.forfeit_cases
    assert Path("log.txt").read_text() == "started\n"
    for name in ("unused.txt", "unused.py", "new.txt", "../../log.txt"):
        (ann.parent / name).write_text("changed")
    assert not bot.source.changed(leg.files[0])
    for name in [*DATA, *MODULES, "net.safetensors"]:
        file = ann.parent / name
        before = file.read_bytes()
        file.write_bytes(before + b" ")
        assert bot.source.changed(leg.files[0]), name
        file.write_bytes(before)
    assert not bot.source.changed(leg.files[0])
    shutil.move("class", "moved")
    assert not load_bot("moved/ann/bot.py").source.changed(leg.files[0])


@pytest.mark.parametrize("name", ["a.txt", "computed.py"])
def test_a_file_that_was_missing_is_watched_too(ann, name):
    (ann.parent / name).rename("elsewhere")
    bot = load_bot(ann)
    leg = play_job(job(bot))
    assert leg.hopeless[0]
    assert MISSING in leg.files[0].values()
    assert not bot.source.changed(leg.files[0])
    Path("elsewhere").rename(ann.parent / name)
    assert bot.source.changed(leg.files[0])


@pytest.mark.parametrize(
    ("text", "depends_on_it"),
    [
        ("os.path.exists(os.path.join(HERE, 'bob' + '.' + 'py'))", True),
        ("os.listdir(HERE)", True),
        (
            "sys.path.insert(0, HERE); import helper, importlib.metadata as m; m.entry_points()",
            False,
        ),
    ],
)
def test_a_new_classmate_matters_only_to_a_bot_that_looked(tmp_path, text, depends_on_it):
    write_bot(tmp_path / "helper.py", "AT = 19")
    start = "import os, sys; HERE = os.path.dirname(__file__)"
    bot = load_bot(write_bot(tmp_path / "ann.py", start, text, PLACE, CALL))
    leg = play_job(job(bot))
    assert not leg.forfeit_cases
    write_bot(tmp_path / "bob.py", PLACE, CALL)
    assert bool(bot.source.changed(leg.files[0])) == depends_on_it


def test_a_bot_that_chooses_its_working_folder_stays_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("at.txt", "ann/data/at.txt"):
        write_bot(Path(name), name)
    reads = "import os; os.chdir('data'); print(open('at.txt').read())"
    bot = load_bot(write_bot(Path("ann/bot.py"), reads, PLACE, CALL))
    leg = play_job(job(bot))
    assert leg.output[0] == "ann/data/at.txt\n"
    Path("ann/data/at.txt").write_text("changed")
    assert bot.source.changed(leg.files[0])


def test_a_worker_is_sent_the_files_that_a_bot_uses(ann):
    bot = load_bot(ann)
    ((_, leg),) = jobs.run_jobs([job(bot)], FarAway())
    assert not leg.forfeit_cases
    assert not bot.source.changed(leg.files[0])
    sent = {Path(path).relative_to(ann.parent.absolute()) for path in bot.source.bundle.contents}
    assert sent == set(map(Path, [*DATA, *MODULES, "net.safetensors"]))


def test_what_is_too_large_or_hidden_is_not_sent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bundle, "MAX_BUNDLE_BYTES", 10)
    write_bot(Path("class/big.txt"), "x" * 11), write_bot(Path(".private/key.txt"), "x")
    bot = load_bot(write_bot(Path("class/bot.py"), "open('.private/key.txt'), open('big.txt')"))
    with pytest.warns(UserWarning, match="big.txt cannot be sent"):
        ((_, leg),) = jobs.run_jobs([job(bot)], FarAway())
    assert "FileNotFoundError" in leg.forfeit_cases[0].reason
    assert not bot.source.bundle.contents


def test_the_working_folder_comes_before_the_bots_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("both.txt", "ann/both.txt", "ann/own.txt"):
        write_bot(Path(name), name)
    reads = "print(*(open(name).read() for name in ('own.txt', 'both.txt', 'ann/own.txt')))"
    leg = play_job(job(load_bot(write_bot(Path("ann/bot.py"), reads, PLACE, CALL))))
    assert leg.output[0] == "ann/own.txt both.txt ann/own.txt\n"


def test_check_finds_the_same_files_and_keeps_bots_apart(ann, monkeypatch):
    monkeypatch.setitem(sys.modules, "helper", theirs := ModuleType("helper"))
    before = Path.cwd(), sys.path.copy(), os.stat
    assert check_bot(ann, SHORT, 2).passed
    shutil.copytree("class/ann", "class/bob")
    write_bot(Path("class/bob/computed.py"), "AT = 20")
    check = check_bot("class/bob/bot.py", SHORT, 2)
    assert (check.fault.reason, check.match) == ("the file raised AssertionError", None)
    assert (Path.cwd(), sys.path, os.stat) == before
    assert sys.modules["helper"] is theirs


@pytest.fixture
def bytecode_is_cached(monkeypatch):
    """Python caches bytecode as it does by default, here and in a bot's process."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("PYTHONPYCACHEPREFIX", raising=False)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)


@pytest.mark.usefixtures("bytecode_is_cached")
def test_libraries_get_bytecode_and_the_bots_folder_gets_none(tmp_path, monkeypatch):
    libraries = [tmp_path / "site-packages/installed.py", tmp_path / "checkout/editable.py"]
    for path in [*libraries, tmp_path / "ann/helper.py"]:
        write_bot(path, "AT = 19")
    folders = os.pathsep.join(str(path.parent) for path in libraries)
    monkeypatch.setenv("PYTHONPATH", folders, prepend=os.pathsep)
    path = write_bot(tmp_path / "ann/bot.py", "import installed, editable, helper", PLACE, CALL)

    assert not play_job(job(load_bot(path))).forfeit_cases
    cached = {file.name.partition(".")[0] for file in tmp_path.rglob("*.pyc")}
    assert cached == {"installed", "editable"}
    assert not (tmp_path / "ann/__pycache__").exists()


@pytest.mark.usefixtures("bytecode_is_cached")
@pytest.mark.parametrize("helper", ["ann/helper.py", "shared/helper.py"])
def test_an_edit_that_bytecode_would_hide_is_played(tmp_path, helper):
    helper = write_bot(tmp_path / helper, "AT = 19")
    imports = f"import sys; sys.path.append({str(helper.parent)!r}); import helper"
    path = write_bot(tmp_path / "ann/bot.py", imports, "print(helper.AT)", PLACE, CALL)
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    bot = load_bot(path)
    first = play_job(job(bot))

    before = helper.stat()
    write_bot(helper, "AT = 20")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert bot.source.changed(first.files[0])
    assert (first.output[0], play_job(job(load_bot(path))).output[0]) == ("19\n", "20\n")


def test_the_fingerprint_follows_the_code_and_the_limits(ann):
    first = load_bot(ann)
    write_bot(ann.parent / "unused.py", "AT = 0")
    assert load_bot(ann.absolute()).fingerprint == first.fingerprint
    assert replace(first, limits=replace(first.limits, memory=1)).fingerprint != first.fingerprint
    write_bot(ann.parent / "package/inner.py", "AT = 0")
    assert load_bot(ann).fingerprint != first.fingerprint


@pytest.mark.parametrize(
    ("text", "is_bot", "modules"),
    [
        ("from strategy import *", True, ["strategy.py"]),
        ("import random, numpy, strategy", False, ["strategy.py"]),
        ("from splunk_env import Bot", False, []),
        ("if __name__ == '__main__':\n    act = None", False, []),
        ("def place(view:", False, []),
    ],
)
def test_a_file_is_outlined_without_running_it(tmp_path, text, is_bot, modules):
    for name in ("strategy.py", "random.py", "numpy.py"):
        write_bot(tmp_path / name, PLACE, CALL)
    source = read_source(write_bot(tmp_path / "bot.py", text))
    assert (source.is_bot, [path.name for path in source.modules]) == (is_bot, modules)


def test_reading_recall_without_asking_says_what_to_add(tmp_path):
    class Object:
        def act(self, view, rng):
            return view.recall.stock[:, 0]

    file = write_bot(tmp_path / "bot.py", PLACE, "def call(view): return view.recall.stock[0] > 5")
    assert 'add the line view = "recall"' in check_bot(file, SHORT, 2).fault.reason
    assert 'add the line view = "recall"' in play_job(job(load_bot(file))).forfeit_cases[0].reason
    with pytest.raises(InputError, match='pass view="recall"'):
        match(bot_from_functions(lambda view: len(view.recall), bool), "honest", games=2)
    with pytest.raises(AttributeError, match='add the line view = "recall"'):
        match(Object(), "honest", games=2)
    with pytest.raises(InputError) as caught:
        match(bot_from_functions(lambda view: len(None), bool), "honest", games=2)
    assert "recall" not in str(caught.value)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_temporary_disk_is_one_clear_line(tmp_path, monkeypatch, splunk):
    (tmp_path / "board").symlink_to("/dev/full")
    monkeypatch.setattr(tempfile, "NamedTemporaryFile", lambda **_: (tmp_path / "board").open("wb"))
    error = splunk("match", write_bot(tmp_path / "bot.py", PLACE, CALL), "honest").error
    assert os.strerror(errno.ENOSPC) in error
    assert "TMPDIR" in error
    assert not (tmp_path / "board").is_symlink()


def test_a_process_whose_details_are_denied_still_counts(monkeypatch):
    def denied(self):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "memory_full_info", denied)
    assert watchdog._share_of_memory(psutil.Process()) > 10**7
