"""A cached result is computed once, and again only if its file cannot be used."""

from dataclasses import replace

import pytest

from splunk_agents.caching import CacheFile, FileContents
from splunk_env.support.progress import Progress


@pytest.fixture
def file(tmp_path):
    return CacheFile(
        path=tmp_path / "answer.safetensors",
        subject="the answer",
        encode=lambda answer: FileContents({}, {"answer": answer}),
        decode=lambda contents: contents.metadata["answer"],
        inputs={"question": 1},
    )


def fetch(file, computed):
    return file.load_or_compute(lambda: computed, Progress("test", 1, "step", shown=False))


@pytest.mark.parametrize("answer", [42, None])
def test_a_stored_result_is_used_even_if_it_is_none(file, answer):
    assert fetch(file, computed=answer) == answer
    assert fetch(file, computed="again") == answer


def test_a_file_for_other_inputs_is_replaced(file):
    fetch(replace(file, inputs={"question": 2}), computed=1)
    assert fetch(file, computed=2) == 2
    assert fetch(file, computed=3) == 2


def test_a_file_that_lacks_the_result_is_replaced(file):
    fetch(replace(file, encode=lambda answer: FileContents({}, {})), computed=1)
    assert fetch(file, computed=2) == 2
