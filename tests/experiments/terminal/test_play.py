import io
import itertools
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict

import pytest
import tomli_w

from splunk_agents.judges import quick_judge
from splunk_env import Game, InputError, Rules, read_records
from splunk_env.narration import narrated_step
from splunk_experiments import play, review
from splunk_experiments.terminal.play import LEVELS
from support import TINY

SMALL = Rules(**TINY | {"max_turns": 30})
HUGE = Rules(stacks=8, limit=100)
PROMPT = "[q] quit"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(tomli_w.dumps(asdict(SMALL)))


class Terminal:
    """`splunk play` in a pseudo-terminal of its own, which sends it Ctrl-C as a signal."""

    def __init__(self, *arguments, **environment):
        self._termios = pytest.importorskip("termios")
        self._keys, device = os.openpty()
        self._termios.tcsetwinsize(device, (24, 80))
        self._modes = self._termios.tcgetattr(self._keys)
        start = "import os; os.login_tty(0); from splunk_experiments.cli import main; main()"
        self.process = subprocess.Popen(
            [sys.executable, "-c", start, "play", "--seat", "0", *arguments],
            stdin=device,
            env=os.environ | {"TERM": "xterm", "NO_COLOR": "", "PYTHONUTF8": "1"} | environment,
        )
        os.close(device)
        self.shown = b""

    def press(self, keys=""):
        """What is shown from these keys to the next prompt, or to the end, without colour."""
        import select

        start = len(self.shown)
        os.write(self._keys, keys.encode())
        with suppress(OSError):
            while not re.search(rb"quit\r\n", self.shown[start:]):
                assert select.select([self._keys], [], [], 120)[0], "it is stuck"
                if not (more := os.read(self._keys, 4096)):
                    break
                self.shown += more
        return re.sub(r"\x1b\[[\d;]*\w|\r", "", self.shown[start:].decode())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        restored = self._termios.tcgetattr(self._keys) == self._modes
        self.process.kill()
        self.process.wait()
        os.close(self._keys)
        assert restored or error[0]
        assert b"Traceback" not in self.shown


def test_a_whole_game_with_single_keys_in_a_terminal():
    with Terminal("honest", "--rules", "small.toml", "--seed", "1") as terminal:
        screen = terminal.press()
        assert "Be the first to run out of cards" in screen
        while PROMPT in screen:
            key = re.search(r"Hint: (?:place on stack )?(.)", terminal.press("h"))[1]
            screen = terminal.press(key.upper())
        assert terminal.process.wait() == 0
    (record,) = read_records("my-games.jsonl")
    assert record.players == ("you", "honest")
    assert record.result == record.replay()
    assert ["You won.", "Opponent won."][record.result.winner] in screen
    assert "would not improve on any move of yours" in screen
    assert b"\x1b[34m" in terminal.shown


@pytest.mark.parametrize(("key", "status"), [("\x03", 130), ("\x04", 0)], ids=["^C", "^D"])
def test_a_newcomer_s_game_fits_a_plain_terminal_and_is_left_cleanly(key, status, tmp_path):
    with Terminal(NO_COLOR="1", SPLUNK_CACHE=str(tmp_path / "cache")) as terminal:
        screens = [terminal.press(keys) for keys in ("", "x", "2", "\x1b[C\x1b[3~p")]
        assert "saved" in terminal.press(key).lower()
        assert terminal.process.wait() == status
    assert "'x' is no move now; press 0 or 1 or 2 or 3." in screens[1]
    assert len(screens[0].splitlines()) <= 24
    assert max(map(len, terminal.shown.decode().splitlines())) < 80
    assert b"\x1b" not in terminal.shown
    assert next(read_records("my-games.jsonl")).actions.startswith("2p")
    assert not (tmp_path / "cache").exists()


def test_the_review_is_that_of_the_saved_game_and_games_are_added():
    first = play("honest", SMALL, seed=0, seat=1, keys="0q", out=io.StringIO(), review=False)
    out = io.StringIO()
    second = play("honest", SMALL, seed=0, seat=1, keys=itertools.cycle("0c"), out=out)
    assert list(read_records(second.saved)) == [first.record, second.record]
    assert (first.record.result, first.review) == (None, None)
    assert second.review == review([second.record], worst=3).players["you"]
    worst = second.review.worst[0]
    assert f'"{worst.best}" was {worst.loss:.2%} better than "{worst.played}"' in out.getvalue()
    assert "line 2 of my-games.jsonl" in out.getvalue()


def test_json_from_a_pipe(splunk, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n"))
    ran = splunk("play", "--seat", 0, "--seed", 7, "--jokers", "--json")
    assert ran.json["record"]["deal"] == Game(Rules(jokers=True), 7).deal
    assert (ran.json["record"]["actions"], ran.json["review"]) == ("1", None)
    assert "stack 3" in ran.err
    assert splunk("play", "--json").json["saved"] is None


@pytest.mark.parametrize("level", LEVELS)
def test_each_level_plays_and_a_seed_fixes_the_game(level):
    rules = Rules() if level == "master" else SMALL  # its network needs four stacks
    options = {"level": level, "seed": 0, "review": False, "out": io.StringIO()}
    first, again = (play(rules=rules, keys=itertools.cycle("0p"), **options) for _ in range(2))
    assert first.record == again.record
    assert first.record.players[1 - first.seat] == LEVELS[level]
    assert first.record.result


def test_rules_too_large_to_solve_get_hints_from_the_search_and_no_review():
    out = io.StringIO()
    assert play("honest", HUGE, seat=0, keys="7hq", out=out).review is None
    assert re.search("Hint: (call|pass), from looking", out.getvalue())
    assert "too large to solve" in out.getvalue()


def test_a_preset_is_judged_by_a_rough_table_until_it_is_solved(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLUNK_CACHE", str(tmp_path))
    assert "splunk solve" in quick_judge(Rules()).caveat
    assert quick_judge(SMALL).precision == "exact"


def test_a_bot_that_fails_forfeits(tmp_path):
    (tmp_path / "bot.py").write_text("def place(view): 1 / 0\ndef call(view): return False\n")
    played = play("bot.py", SMALL, seat=0, keys="0p", out=io.StringIO(), review=False)
    assert "ZeroDivisionError" in played.record.forfeit.reason
    assert next(read_records(played.saved)).replay().winner == 0


def test_a_call_is_told_with_the_base_that_it_showed():
    game = Game(Rules.preset("hidden", deck="A234567K", stacks=2, limit=9), deal="KA264357")
    assert [narrated_step(game, action, ["Ann", "Bob"]) for action in (0, 2, 1, 2)] == [
        "Ann put an ace on stack 0, making 1+?.",
        'Bob called "over 9" on stack 0. The base was a king. It held 10+1 = 11: right! '
        "Ann picked up 2 cards. Bob laid a new base.",
        "Ann put a 2 on stack 1, making 2+?.",
        'Bob called "over 9" on stack 1. The base was a 4. It held 4+2 = 6: wrong! '
        "Bob picked up 2 cards. Ann laid a new base.",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": "cruel"}, "'easy' or"),
        ({"level": "easy", "bot": "honest"}, "one or the other"),
        ({"seat": 2}, "seat must be"),
        ({"records": "small.toml"}, "could not be saved"),
        ({"records": "small.toml/games.jsonl"}, "could not be saved"),
        ({"records": "."}, "could not be saved"),
    ],
)
def test_bad_options_are_refused_before_the_game(options, message, capsys):
    with pytest.raises(InputError, match=message):
        play(keys="0", **options)
    assert capsys.readouterr().out == ""


@pytest.mark.skipif(sys.platform == "win32", reason="has no hang-up")
def test_a_closed_terminal_saves_the_game(tmp_path):
    def keys():
        yield "0"
        signal.raise_signal(signal.SIGHUP)

    with pytest.raises(KeyboardInterrupt):
        play("honest", seat=0, keys=keys(), out=io.StringIO())
    assert next(read_records(tmp_path / "my-games.jsonl")).actions == "0"
    assert signal.getsignal(signal.SIGHUP) is not signal.default_int_handler
