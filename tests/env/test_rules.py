import pickle

import numpy as np
import pytest

from splunk_env import InputError, Rules
from splunk_env.rules import as_rules


def test_the_presets():
    assert Rules.preset("open") == Rules()
    assert Rules.preset("hidden", jokers=True) == Rules(
        bases="down", caller="opponent", jokers=True
    )
    assert len(Rules(jokers=True).pack) == 54
    assert str(Rules.preset("hidden", limit=15)) == "hidden with limit=15"


def test_equal_rules_are_one_key():
    spelled_otherwise = Rules(deck="a23456789tjqk" * 4, limit=np.int64(21))
    assert {Rules(): 1}[pickle.loads(pickle.dumps(spelled_otherwise))] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bases": "sideways"}, "bases must be 'up' or 'down'"),
        ({"caller": None}, "caller must be"),
        ({"after_call": "keep"}, "after_call must be"),
        ({"draws": "hat"}, "draws must be"),
        ({"jokers": 1}, "jokers must be"),
        ({"stacks": 3}, "2, 4, 6 or 8, not 3, because each .* lays the bases of half"),
        ({"stacks": 0}, "2, 4, 6 or 8, not 0, because each .* lays the bases of half"),
        ({"stacks": 10}, "2, 4, 6 or 8, not 10, because .* room for 8"),
        ({"stacks": 4.0}, "stacks must be an integer"),
        ({"limit": 0}, "from 1 to 100"),
        ({"limit": 101}, "from 1 to 100"),
        ({"limit": True}, "limit must be an integer"),
        ({"max_turns": 1_000_001}, "to 1,000,000"),
        ({"deck": "A23X"}, "'X', which is no rank"),
        ({"deck": 223344}, "string of ranks"),
        ({"deck": "A234567"}, "dealt equally to two players; .* even number"),
        ({"deck": "A234"}, "none to place once the bases are laid; .* from 6 to 128"),
        (
            {"deck": "A" * 128, "jokers": True},
            "130 cards, which is more than the engine has room for",
        ),
        ({"limt": 9}, 'did you mean "limit"'),
    ],
)
def test_impossible_rules_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Rules.preset("open", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_changes_the_defaults(tmp_path, encoding):
    file = tmp_path / "house rules.toml"
    file.write_bytes('limit = 15\r\n\r\nbases = "down"\r\n'.encode(encoding))
    assert Rules.from_toml(file) == as_rules(str(file)) == Rules(limit=15, bases="down")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limt = 9", 'rules.toml.*unknown option "limt"; did you mean "limit"?'),
        ("limit 9", "line 1"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Rules.from_toml(tmp_path / "rules.toml")


def test_arguments_of_the_wrong_kind_are_refused():
    with pytest.raises(InputError, match="must be a dict"):
        Rules().changed("limit=9")
    with pytest.raises(InputError, match="not a path"):
        Rules.from_toml({"limit": 9})
