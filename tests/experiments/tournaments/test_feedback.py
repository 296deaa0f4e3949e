"""The feedback pages: what they advise, what they must never show, and where they are written."""

import html
import re
import shutil
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from splunk_env import InputError, Rules, read_records
from splunk_experiments import export_games, match, read_tournament, review, tournament
from splunk_experiments.matches.forfeits import ForfeitGroup
from splunk_experiments.tournaments.feedback.forfeits import WITHHELD, OwnFiles, private_forfeits
from splunk_experiments.tournaments.feedback.sample import SAMPLE_GAMES, Sampler
from splunk_experiments.tournaments.feedback.writing import write_feedback
from splunk_experiments.tournaments.tournament_folder import TournamentFolder
from support import CALL, PLACE, write_bot

RULES = Rules(deck="AA2233445566", stacks=2, limit=9)


@dataclass(frozen=True)
class Caller:
    """Places on the highest or lowest stack, and calls from a total of `at` or on the last card."""

    at: int
    view: str = "table"
    calls_last_card: bool = True
    places_low: bool = False
    fingerprint = "caller"

    def act(self, view, rng):
        rules = view.rules
        calls = view.totals[np.arange(len(view)), view.pending] >= self.at
        if self.calls_last_card:
            calls |= view.opponent_stock == 0
        call_or_pass = np.where(calls, rules.call_action, rules.pass_action)
        stack = view.totals.argmin(axis=1) if self.places_low else view.totals.argmax(axis=1)
        return np.where(view.pending < 0, stack, call_or_pass)


def pages_of(bots, folder, rules=RULES, games=20, **settings):
    """Hold a tournament, and return the HTML of each bot's page."""
    tournament(bots, rules, games, out=folder, progress=False, feedback=True, **settings)
    index = pd.read_csv(folder / "feedback" / "index.csv", keep_default_na=False)
    return {
        bot: (folder / "feedback" / page).read_text(encoding="utf-8")
        for bot, page in zip(index["bot"], index["page"], strict=True)
    }


def words_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page.partition("<body>")[2])).split())


def rules_advised(page):
    return re.findall('<span class="rule">(.*?)</span>', page)


@pytest.mark.parametrize(
    ("at", "advice"),
    [
        (30, r"Call whenever the stack totals (\d+) or more\."),
        (0, r"Pass whenever the stack totals less than (\d+)\."),
    ],
)
def test_following_the_first_advice_makes_a_weak_bot_stronger(at, advice, tmp_path):
    rules = RULES.changed({"deck": "A23456" * 3})
    bots = {"weak": Caller(at), "ann": Caller(9), "bob": Caller(10)}
    first = rules_advised(pages_of(bots, tmp_path / "run", rules)["weak"])[0]
    better = Caller(int(re.fullmatch(advice, first)[1]))
    before, after = (match(bot, "honest", rules, 2000, seed=1) for bot in (Caller(at), better))
    assert after.interval[0] > before.interval[1]


def test_a_bot_that_places_badly_is_not_told_to_call_for_the_sake_of_other_stacks(tmp_path):
    """The judge would call falsely to get at a stack that is over, but this bot ignores those."""
    rules = RULES.changed({"deck": "A23456" * 3, "stacks": 4})
    bots = {name: Caller(30, places_low=True) for name in ("ann", "bob")}
    advised = " ".join(rules_advised(pages_of(bots, tmp_path / "run", rules)["ann"]))
    assert "Place on the highest stack" in advised or "totals most" in advised
    for total in re.findall(r"Call whenever the stack totals (\d+)", advised):
        better = Caller(int(total), places_low=True)
        assert match(better, bots["ann"], rules, 1000).interval[0] > 0.5


def test_the_judge_itself_gets_no_advice_and_built_in_bots_get_pages(tmp_path):
    pages = pages_of(["solver", "random", "honest"], tmp_path / "run")
    assert "you lost 0.0 points" in words_of(pages["solver"])
    assert rules_advised(pages["solver"]) == []
    assert 'class="mistake"' not in pages["solver"]
    assert rules_advised(pages["random"])
    assert "a sample of 20 of your 40 games" in words_of(pages["random"])


@pytest.mark.parametrize(
    ("bases", "caller", "draws"),
    [
        ("up", "placer", "deck"),
        ("up", "opponent", "deck"),
        ("down", "placer", "deck"),
        ("down", "opponent", "independent"),
    ],
)
def test_a_page_has_the_same_loss_as_a_review_of_its_games(bases, caller, draws, tmp_path):
    rules = RULES.changed({"bases": bases, "caller": caller, "draws": draws, "max_turns": 200})
    bots = {"ann": Caller(12, calls_last_card=False), "bob": Caller(5, view="recall")}
    pages = pages_of(bots, tmp_path / "run", rules)
    export_games(tmp_path / "run", tmp_path / "games.jsonl")
    reviewed = review(tmp_path / "games.jsonl", decisions=tmp_path / "decisions.csv")
    for name, player in reviewed.players.items():
        stated = re.search(
            r"the ([\d,]+) decisions.* you lost ([\d.]+) points", words_of(pages[name])
        )
        assert int(stated[1].replace(",", "")) == player.decisions
        assert float(stated[2]) == pytest.approx(100 * player.loss_per_100_decisions, abs=0.5)
        assert f"Turn {player.worst[0].turn}:" in pages[name]
    assert ("nothing on this page blames it" in pages["ann"]) == (draws == "deck")
    assert ("no judge that does has been trained" in pages["bob"]) == (draws == "deck")
    table = pd.read_csv(tmp_path / "decisions.csv")
    fatal_passes = table.query("player == 'ann' and opponent_stock == 0 and loss > 0")
    assert ("You let their last card pass" in pages["ann"]) == (len(fatal_passes) > 0)


def test_a_bot_that_remembers_is_judged_by_td_on_a_preset(tmp_path):
    bots = {"ann": Caller(15, view="recall"), "bob": Caller(12, view="recall")}
    page = pages_of(bots, tmp_path / "run", "hidden", games=8)["ann"]
    assert "the judge is td" in words_of(page)
    assert "true total" in page


def test_rules_that_are_too_large_to_solve_still_get_results(tmp_path):
    rules = Rules(stacks=8, limit=100, max_turns=50)
    page = words_of(pages_of(["honest", "random"], tmp_path / "run", rules, games=2)["random"])
    assert "too large for a judge" in page
    assert "of its opportunities" in page


def test_the_sample_is_real_games_against_the_closest_opponents(tmp_path):
    bots = {f"at {at}": Caller(at) for at in range(4, 12)}
    result = tournament(bots, RULES, 40, out=tmp_path / "run", progress=False)
    folder = TournamentFolder(tmp_path / "run")
    sample = Sampler(folder, folder.read_plan(), result.pairings).games_of("at 7")
    export_games(tmp_path / "run", tmp_path / "games.jsonl", ["at 7"])
    played = {(r.players, r.deal, r.actions) for r in read_records(tmp_path / "games.jsonl")}
    assert {(record.players, record.deal, record.actions) for record in sample} < played
    assert len(sample) == SAMPLE_GAMES
    assert len({record.players for record in sample}) == 10  # five opponents, from both seats
    margins = (result.cross_table.loc["at 7"].dropna() - 0.5).abs()
    sampled = margins.index.isin([name for record in sample for name in record.players])
    assert margins[sampled].max() <= margins[~sampled].min() + 1e-9
    assert len({record.deal for record in sample}) == SAMPLE_GAMES // 2


def test_every_name_gets_a_file_of_its_own_and_stays_text(tmp_path):
    names = ["Ann", "ann", "a/b", "a-b", "../up", "CON", "李" * 300, "<script>x</script>", "\x1b?"]
    pages = pages_of(dict.fromkeys(names, Caller(9)), tmp_path / "run", games=2)
    assert set(pages) == set(names)
    files = list((tmp_path / "run" / "feedback").glob("*.html"))
    assert len({file.name.casefold() for file in files}) == len(names)
    assert not any("<script>" in page or "\x1b" in page for page in pages.values())
    assert not any(re.search(r"(src|href)=\"(?!data:)", page) for page in pages.values())


def test_the_page_of_a_bot_that_has_left_is_removed(tmp_path):
    bots = {"ann": Caller(8), "bob": Caller(9)}
    pages_of(bots | {"cat": Caller(10)}, tmp_path / "run", games=2)
    (tmp_path / "run" / "feedback" / "marks.html").write_text("mine")
    with pytest.warns(UserWarning, match="left out this time"):
        pages_of(bots, tmp_path / "run", games=2, resume=True)
    names = sorted(file.name[:3] for file in (tmp_path / "run" / "feedback").glob("*.html"))
    assert names == ["ann", "bob", "mar"]


@pytest.mark.parametrize(
    ("path", "owns_folder", "is_shown"),
    [
        ("bot.py", False, True),
        ("helper.py", True, True),
        (np.__file__, False, True),
        ("helper.py", False, False),
        ("bob/bot.py", False, False),
        ("../bob/bot.py", True, False),
        ("/class/bob/bot.py", True, False),
    ],
)
def test_only_an_entrants_own_files_and_libraries_are_quoted(path, owns_folder, is_shown):
    # This traceback has lost its start, which leaves a line from an unknown file.
    traceback = f'    orphan()\n  File "{path}", line 1, in f\n    secret()\nKeyError: secret\n'
    traced = ForfeitGroup("ann", "call() raised KeyError: secret", 2, "bob", 0, 0, "", traceback)
    untraced = replace(traced, reason="call() raised KeyError: secret 2", traceback="")
    shown = private_forfeits([traced, untraced], OwnFiles("bot.py", owns_folder))
    assert ("secret" in str(shown)) == is_shown
    assert "orphan" not in str(shown)
    assert sum(group.games for group in shown) == 4


def test_a_page_has_its_own_errors_and_nobody_elses(tmp_path):
    folder = tmp_path / "class"
    write_bot(folder / "ann" / "bot.py", "from tactics import place\n", CALL)
    write_bot(
        folder / "ann" / "tactics.py",
        "def place(view):\n    print('ANN_PRINTS')\n    raise ValueError('ANN_' + 'MESSAGE')\n",
    )
    borrow = f"import sys\nsys.path.append({str(folder / 'ann')!r})\nimport tactics\n"
    write_bot(folder / "bob.py", borrow, "def place(view):\n    return tactics.place(view)\n", CALL)
    write_bot(folder / "cat.py", "import cats_missing_library\n", PLACE, CALL)
    files = [str(folder / name) for name in ("ann/bot.py", "bob.py", "cat.py")]
    pages = pages_of(files, tmp_path / "run", games=4, gauntlet=["honest"])
    ann, bob, cat = (words_of(pages[file]) for file in files)

    assert "forfeited 4 of its 4 games" in ann
    assert 'File "tactics.py", line 3' in ann
    assert "ValueError: ANN_MESSAGE" in ann
    assert "return tactics.place(view)" in bob
    assert WITHHELD in bob
    assert "cats_missing_library" in cat
    assert "First get your bot to run" in cat
    honest = words_of(pages["honest"])
    assert "forfeit" not in honest
    for secret, allowed in [("ANN_", [ann]), ("ANN_PRINTS", []), ("cats_missing", [cat])]:
        assert [page for page in (ann, bob, cat, honest) if secret in page] == allowed

    # The pages are made from the tournament's folder alone.
    shutil.rmtree(folder)
    write_feedback(read_tournament(tmp_path / "run"), progress=False)
    assert any("ANN_MESSAGE" in file.read_text() for file in tmp_path.glob("run/feedback/*"))


def test_the_flag_adds_pages_to_a_finished_tournament(splunk, tmp_path):
    run = tmp_path / "run"
    tournament(["honest", "random"], RULES, 20, out=run)
    assert not (run / "feedback").exists()
    ran = splunk("tournament", "--out", run, "--resume", "--feedback")
    assert "index.csv" in ran.out
    assert len(list(run.glob("feedback/*.html"))) == 2


def test_resuming_without_the_flag_warns_of_the_earlier_pages(tmp_path):
    pages_of({"ann": Caller(8), "bob": Caller(9)}, tmp_path / "run", games=2)
    with pytest.warns(UserWarning, match="from an earlier run.*resume with --feedback"):
        tournament({"ann": Caller(8), "bob": Caller(9)}, games=4, out=tmp_path / "run", resume=True)


def test_feedback_needs_a_folder():
    with pytest.raises(InputError, match="give `out`"):
        tournament(["honest", "random"], RULES, 2, feedback=True)


def test_a_swiss_tournament_gets_pages_from_all_its_rounds(tmp_path):
    bots = {f"at {at}": Caller(at) for at in range(6, 11)}
    result = tournament(bots, RULES, 4, out=tmp_path / "run", swiss=3, feedback=True)
    index = pd.read_csv(tmp_path / "run" / "feedback" / "index.csv", index_col="bot")
    for name, games in zip(result.standings["bot"], result.standings["games"], strict=True):
        page = (tmp_path / "run" / "feedback" / index.loc[name, "page"]).read_text()
        assert f"a sample of {games} of your {games} games" in words_of(page)
