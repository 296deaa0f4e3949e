from dataclasses import replace

import pytest
from selenium.webdriver import ActionChains, Keys

from splunk_agents.solver import win_chances
from splunk_env import Game, Record, Rules, View, write_records
from splunk_env.records import Forfeit
from splunk_experiments import replay_page
from support import play

RULES = Rules.preset("hidden", deck="A2345678", stacks=2, limit=9)
NAMES = ("</script><b>Zoë</b>", "<img src=x onerror=alert(1)>")
RECORD = Record.of(play(Game(RULES, deal="3A268457"), "0p1c0c1p0p1p1p"), NAMES)


def texts(browser, selector):
    return [element.text for element in browser.find_elements("css selector", selector)]


def click(browser, name):
    browser.find_element("id", name).click()


def test_the_page_steps_through_a_game(browser, splunk, tmp_path):
    file, page = tmp_path / "games.jsonl", tmp_path / "a gäme.html"
    write_records(file, [Record.of(Game(RULES)), RECORD])
    assert splunk("replay", file, "--html", page, "--line", 2, "--json").json["page"] == str(page)
    browser.get(page.as_uri())
    assert texts(browser, "h1") == [" against ".join(NAMES)]
    assert texts(browser, "b, img") == []

    game = Game(RULES, deal=RECORD.deal)
    for letter in RECORD.actions:
        best = max(chance for chance in win_chances(View.of([game.view()]))[0] if chance >= 0)
        shown = float(texts(browser, "#value")[0].rstrip("%")) / 100
        assert shown == pytest.approx(1 - best if game.player else best, abs=0.001)
        assert texts(browser, ".stack .card") == [c for s in game.stacks for c in "?" + s[1:]]
        assert [int(size.split()[0]) for size in texts(browser, ".size")] == [
            *map(len, game.stocks)
        ]
        play(game, letter)
        ActionChains(browser).send_keys(Keys.RIGHT).perform()
    assert texts(browser, "#caption, #value") == [f"{NAMES[1]} won", "0.0%"]
    assert not browser.find_element("id", "next").is_enabled()

    click(browser, "first")
    click(browser, "call")
    assert "The base was an 8. It held 8+4 = 12: right!" in texts(browser, "#story")[0]
    click(browser, "first")
    click(browser, "mistake")
    assert "was better" in texts(browser, "#remark")[0]
    click(browser, "graph")
    assert browser.find_element("id", "slider").get_property("value") == "7"
    assert browser.execute_script("return curve.points.length") == len(RECORD.actions) + 1
    assert browser.get_log("browser") == []


def test_rules_too_large_to_solve_show_the_race(browser, tmp_path):
    game = play(Game(Rules(stacks=8, limit=100)), "7c")
    record = Record.of(game, ["a", "a"], Forfeit(1, "<b>hung</b>"))
    browser.get(replay_page(record, tmp_path / "page.html").as_uri())
    click(browser, "last")
    assert texts(browser, "#caption") == ["a (seat 1) forfeits: <b>hung</b>"]
    assert texts(browser, "strong") == ["Share of both stocks that a (seat 1) holds: 47.7%"]
    assert browser.get_log("browser") == []


def test_a_game_with_no_moves_has_a_page(browser, tmp_path):
    record = replace(RECORD, actions="", result=None)
    browser.get(replay_page(record, tmp_path / "page.html").as_uri())
    assert texts(browser, "#caption") == ["The record ends here, unfinished"]
    assert browser.get_log("browser") == []


def test_a_page_that_cannot_be_made_is_refused(splunk, tmp_path):
    file, page = tmp_path / "games.jsonl", tmp_path / "page.html"
    write_records(file, [RECORD])
    assert "another file" in splunk("replay", file, "--html", file).error
    assert "no record on line 2" in splunk("replay", file, "--html", page, "--line", 2).error
    assert "add --html" in splunk("replay", file, "--line", 1).error
    assert list(tmp_path.iterdir()) == [file]
