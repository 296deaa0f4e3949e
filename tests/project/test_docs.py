"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shlex

import pytest

import reference_pages
import splunk_agents
import splunk_env
import splunk_experiments
from splunk_experiments import check_bot
from splunk_experiments.cli import _app
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def bot_files(page):
    """The blocks that the reader is told to save as a bot, each with its file's name."""
    return blocks(page, r'python title="([\w/]+\.py)"')


def each_page(has=None):
    pages = [page for page in PAGES if has is None or has(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each_page(lambda page: blocks(page, "python"))
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "example"})


@each_page(bot_files)
def test_the_bot_files_play(page, tmp_path):
    for name, code in bot_files(page):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(code, encoding="utf-8")
        is_meant_to_fail = "# This is a bug" in code
        assert check_bot(file, games=2, progress=False).passed != is_meant_to_fail


@each_page(lambda page: blocks(page, "console"))
def test_the_commands_parse(page):
    for line in "".join(blocks(page, "console")).replace("\\\n", " ").splitlines():
        if line.startswith(("splunk ", "$ splunk ")):
            words = shlex.split(line.removeprefix("$ "), comments=True)[1:]
            _app().parse_args(words, print_error=False, exit_on_error=False)


@each_page()
def test_the_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_generated_pages_are_up_to_date():
    for path, text in reference_pages.pages().items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is stale: make reference"


def test_every_name_that_a_package_exports_is_in_the_reference():
    reference = "".join(reference_pages.pages().values())
    names = [*splunk_env.__all__, *splunk_agents.__all__, *splunk_experiments.__all__]
    assert [name for name in names if f"| `{name}` |" not in reference] == []
