"""An output destroys nothing, and leaves nothing behind."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from splunk_env import InputError, read_records, write_records
from splunk_env.records import PERSON, add_record
from splunk_env.support import ram
from splunk_env.support.atomic import remove_leftovers, replacing, write_derived, write_text
from support import GOLDEN

BOTS = list(islice(read_records(GOLDEN), 3))
MINE = replace(BOTS[0], players=("honest", PERSON))
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and signals")


@pytest.mark.parametrize("name", ["games.jsonl", "games.jsonl.gz"])
def test_a_persons_game_is_replaced_only_by_force_or_by_itself(tmp_path, name):
    write_records(path := tmp_path / name, [*BOTS, MINE])
    with pytest.raises(InputError, match="line 4: a person played this game"):
        write_records(path, BOTS)
    assert list(read_records(path)) == [*BOTS, MINE]
    write_records(path, [MINE])
    write_records(path, BOTS, force=True)
    assert list(read_records(path)) == BOTS


def test_a_game_saved_during_a_long_write_is_kept(tmp_path):
    def records():
        add_record(path, MINE)
        yield from BOTS

    with pytest.raises(InputError, match="a person played"):
        write_records(path := tmp_path / "games.jsonl", records())
    assert list(read_records(path)) == [MINE]


def test_games_added_at_once_are_all_kept(tmp_path):
    path, games = tmp_path / "games.jsonl", [replace(MINE, actions="0" * n) for n in range(12)]
    with ThreadPoolExecutor(6) as pool:
        lines = list(pool.map(lambda game: add_record(path, game), games))
    saved = list(read_records(path))
    assert [saved[line - 1] for line in lines] == games
    assert list(tmp_path.iterdir()) == [path]


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_file_keeps_its_permissions_and_its_link(tmp_path, mode):
    (file := tmp_path / "file").write_text("old")
    (link := tmp_path / "link").symlink_to(file)
    file.chmod(mode)
    write_text(link, "new", force=mode == 0o444)
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)
    assert link.is_symlink()


@posix
def test_a_killed_writers_file_is_removed_and_a_live_ones_is_not(tmp_path):
    die = (
        "import os, sys; from splunk_env.support.atomic import replacing\n"
        "with replacing(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    with replacing(tmp_path / "live") as live:
        subprocess.run([sys.executable, "-c", die, tmp_path / "dead"], check=False)
        assert len(list(tmp_path.glob(".*.part"))) == 2
        remove_leftovers(tmp_path)
        assert list(tmp_path.iterdir()) == [live]


def test_a_derived_file_that_is_in_use_only_warns(tmp_path, monkeypatch):
    def in_use(scratch, target):
        raise PermissionError(13, "Access is denied", os.fspath(scratch))

    (log := tmp_path / "log.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", in_use)
    with pytest.warns(UserWarning, match="log.csv: Access is denied; .*close any program"):
        write_derived(log, "new")
    assert (list(tmp_path.iterdir()), log.read_text()) == ([log], "old")


@pytest.mark.parametrize(
    ("own", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/job/step",
            "memory/job",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_free_memory_is_what_a_container_has_left(tmp_path, monkeypatch, own, folder, names):
    (group := tmp_path / folder).mkdir(parents=True)
    (tmp_path / "cgroup").write_text(f"{own}\n")
    (group / names[0]).write_text("9000000\n")
    (group / names[1]).write_text("7000000\n")
    (group / "memory.stat").write_text(f"anon 5\n{names[2]} 1000000\n")
    monkeypatch.setattr(ram, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(ram, "_GROUPS", tmp_path)
    assert ram.free_memory() == 3_000_000
