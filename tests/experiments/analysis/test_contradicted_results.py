"""No reader of records accepts one whose actions contradict its stated result."""

from dataclasses import replace

import pytest

from splunk_env import Game, InputError, Record, Rules, write_records
from splunk_env.records import Forfeit
from splunk_experiments import dataset, replay, replay_page, review
from support import play

RULES = Rules(deck="A2345678", stacks=2, limit=9)
WON = Record.of(play(Game(RULES, deal="3A268457"), "0p1c0c"), ["ann", "bob"])
FORFEITED = Record.of(play(Game(RULES, deal="3A268457"), "0p"), ["ann", "bob"], Forfeit(0, "hung"))
CONTRADICTED = {
    "cut short": replace(WON, actions="0p1c"),
    "no actions": replace(WON, actions=""),
    "winner": replace(WON, result=replace(WON.result, winner=0)),
    "turns": replace(WON, result=replace(WON.result, turns=4)),
    "stacks": replace(WON, result=replace(WON.result, stacks=("5", "7"))),
    "who forfeited": replace(FORFEITED, forfeit=Forfeit(1, "hung")),
}


@pytest.mark.parametrize("record", CONTRADICTED.values(), ids=CONTRADICTED)
def test_every_reader_names_the_line_and_writes_nothing(record, splunk, tmp_path):
    file = tmp_path / "games.jsonl"
    write_records(file, [WON, record])
    message = 'line 2: its actions .* "result"'
    with pytest.raises(InputError, match=message):
        review(file, decisions=tmp_path / "all.csv")
    with pytest.raises(InputError, match=message):
        replay_page(file, tmp_path / "page.html", line=2)
    with pytest.raises(InputError, match=message):
        dataset(file, tmp_path / "games.npz", backend="numpy")
    assert "line 2" in splunk("replay", file, "--html", tmp_path / "page.html", "--line", 2).error
    assert list(tmp_path.iterdir()) == [file]

    assert [game.differs for game in replay(file)] == [False, True]
    assert splunk("replay", file).status == 1
