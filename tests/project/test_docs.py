"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import pytest

from splunk_experiments.cli import _app
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def each_page(language=None):
    pages = [page for page in PAGES if language is None or blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_page("python")
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "example"})


@each_page("console")
def test_the_commands_parse(page):
    for line in "".join(blocks(page, "console")).replace("\\\n", " ").splitlines():
        if line.startswith(("splunk ", "$ splunk ")):
            words = shlex.split(line.removeprefix("$ "), comments=True)[1:]
            _app().parse_args(words, print_error=False, exit_on_error=False)


@each_page()
def test_the_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
