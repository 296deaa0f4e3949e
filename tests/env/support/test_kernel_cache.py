"""Compiled code is never stale, and a damaged cache costs one compilation."""

import os
import subprocess
import sys

import pytest

FILES = {
    "__init__": "",
    "scale": "SCALE = 10",
    "unrelated": "",
    "helper": """
from splunk_env.support.compiling import inlined
from splunk_demo.scale import SCALE
@inlined
def scaled(x): return SCALE * x
""",
    "outer": """
from splunk_demo import helper
from splunk_env.support.compiling import kernel
@kernel
def answer(x): return helper.scaled(x)
""",
}
PROGRAM = "from splunk_demo.outer import answer as f; print(f(2), len(f.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "splunk_demo").mkdir()
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def answer_and_hits(package):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", PROGRAM]
    printed = subprocess.check_output(command, cwd=package.parent, env=environment, text=True)
    return tuple(map(int, printed.split()))


def test_a_kernel_is_compiled_again_only_if_something_that_it_imports_has_changed(package):
    assert answer_and_hits(package) == (20, 0)
    (package / "unrelated.py").write_text("SCALE = 30")
    assert answer_and_hits(package) == (20, 1)
    (package / "scale.py").write_text("SCALE = 20")
    assert answer_and_hits(package) == (40, 0)


def test_a_damaged_file_costs_one_compilation(package):
    def flip_a_bit(data):
        return data[:999] + bytes([data[999] ^ 1]) + data[1000:]

    answer_and_hits(package)
    for pattern, damage in [("*.nbi", lambda data: b""), ("*.nbc", flip_a_bit)]:
        (file,) = package.parent.rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert [answer_and_hits(package), answer_and_hits(package)] == [(20, 0), (20, 1)]
