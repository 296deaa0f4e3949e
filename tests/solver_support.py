"""What the tests of the solver and of its commands share."""

import pytest

from splunk_env import Rules

SMALL = Rules(deck="AA2233445566", stacks=2, limit=9)
MEDIUM = Rules(deck="A23456789T" * 2, stacks=2, limit=15)
TOO_LARGE = Rules(stacks=8, limit=100)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Keeps tables out of the user's own cache. Tests that import this share one folder."""
    folder = tmp_path_factory.getbasetemp() / "tables"
    monkeypatch.setenv("SPLUNK_CACHE", str(folder))
    return folder


def rules_file(folder, rules):
    path = folder / "rules.toml"
    lines = (f"{key} = {value!r}" for key, value in vars(rules).items() if key != "jokers")
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
