"""The fingerprint of two functions follows all that decides their moves."""

import sys
from types import ModuleType

import pytest

from splunk_agents import bot_from_functions
from splunk_experiments import match

CODE = """
import dataclasses, functools, helper, random, numpy as np
from numpy import clip
GLOBAL, WEIGHTS, UNUSED = 101, np.array([102]), 999

@dataclasses.dataclass
class Settings:
    field: int = 0
    SHARED = 103
    @property
    def both(self): return self.field + self.SHARED + 104

@functools.cache
def cached(n): return cached(n - 1) if n else 105

def make(enclosed):
    def call(view, default=106):
        terms = [GLOBAL, WEIGHTS[0], SETTINGS.both, cached(2), enclosed, default, helper.at()]
        return sum(clip(term, 0, 107) for term in terms) < random.random()
    return call

SETTINGS, call, place = Settings(108), make(109), functools.partial(lambda n, view: n % 4, 110)
"""
HELPER = "AT: int = 111\ndef at(): return AT"


@pytest.fixture
def bot_of(monkeypatch):
    def made(code=CODE, helper=HELPER, **options):
        for name, text in [("helper", helper), ("mine", code)]:
            monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
            exec(text, vars(module))
        return bot_from_functions(module.place, module.call, **options)

    return made


def test_it_changes_with_any_value_that_the_functions_reach(bot_of):
    changed = [
        bot_of(CODE.replace(str(number), "77"), HELPER.replace(str(number), "77")).fingerprint
        for number in range(101, 112)
    ]
    fingerprints = {*changed, bot_of().fingerprint, bot_of(view="recall").fingerprint}
    assert len(fingerprints - {None}) == 13


def test_it_stays_while_the_moves_do(bot_of):
    first = (bot := bot_of()).fingerprint
    match(bot, "honest", games=2)
    assert first is not None
    assert bot.fingerprint == first
    assert bot_of("# a comment\n" + CODE.replace("999", "77")).fingerprint == first


@pytest.mark.parametrize(
    "call",
    [
        "def call(view): return open('at.txt').read()",
        "from numpy import loadtxt as at\ndef call(view): return at('at.txt')",
        "def call(view):\n    from helper import AT\n    return AT",
        "numbers = (n for n in [1])\ndef call(view): return next(numbers)",
    ],
)
def test_there_is_none_for_what_cannot_be_followed(bot_of, call):
    assert bot_of(CODE + call).fingerprint is None
