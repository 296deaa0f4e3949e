"""What the tests of the solver and of its commands share."""

from splunk_env import Rules

SMALL = Rules(deck="AA2233445566", stacks=2, limit=9)
MEDIUM = Rules(deck="A23456789T" * 2, stacks=2, limit=15)
TOO_LARGE = Rules(stacks=8, limit=100)


def rules_file(folder, rules):
    path = folder / "rules.toml"
    lines = (f"{key} = {value!r}" for key, value in vars(rules).items() if key != "jokers")
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
