import io
import subprocess
import sys

import numpy as np
from hypothesis import given, settings
from IPython.core.formatters import DisplayFormatter
from PIL import Image

from splunk_env import Game, Rules
from splunk_env.render.modes import rendered
from splunk_env.render.scene import fanned
from splunk_env.render.text import printable, render_cards
from support import any_rules, play, random_actions, seeds, with_unseen_cards_shuffled

SMALL = Rules.preset("hidden", deck="A23456T8", stacks=2, limit=9)


def test_the_cards_are_drawn_in_text():
    game = play(Game(SMALL, deal="3T26845A"), "0")
    assert printable("\n".join(render_cards(game.scene(1))), "cp1252").splitlines() == [
        "Opponent   2 ##",
        "   stack 0  stack 1",
        "  > 10+? <    0+?",
        "   +#####+  +-----+",
        "   +-----+  |#####|",
        "   | 10  |  +-----+",
        "   +-----+",
        "You        3 ###",
    ]
    assert game.scene(1).caption == 'You to call "over 9" on stack 0, or pass'
    assert game.scene().caption.startswith("Seat 1 to call")


def test_the_caption_says_how_the_game_ended():
    rules = Rules(deck="A2345678", stacks=2, limit=9)
    won = play(Game(rules, deal="3A268457"), "0p1c0c")
    captions = [won.scene(seat).caption for seat in (None, 0, 1)]
    assert captions == ["Seat 1 won", "Opponent won", "You won"]
    assert "draw" in play(Game(rules.changed({"max_turns": 1})), "0p").scene().caption


def test_a_tall_stack_shows_its_base_and_its_last_cards():
    assert fanned("KA23T", 5) == ["K", "A", "2", "3", "10"]
    assert fanned("KA23T", 4) == ["K", "+2", "3", "10"]


@settings(max_examples=20)
@given(any_rules(draws="deck"), seeds)
def test_a_drawing_fits_and_shows_no_unseen_card(rules, seed):
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    while not game.done and len(game.actions) < 30:
        game.step(random_actions(np.array(game.view().action_mask), rng))
    twin = Game(rules, deal=with_unseen_cards_shuffled(game, rng))
    for action in game.actions:
        twin.step(action)
    assert game.scene(0) == twin.scene(0)
    assert max(map(len, render_cards(game.scene(0)))) < 80
    assert rendered("rgb_array", game.scene(0)).shape == (400, 640, 3)


def test_a_game_draws_itself_in_a_notebook():
    game = Game(SMALL)
    before, _ = DisplayFormatter().format(game)
    after, _ = DisplayFormatter().format(play(game, "0"))
    assert Image.open(io.BytesIO(after["image/png"])).size == (640, 400)
    assert before["image/png"] != after["image/png"]
    assert "Seat 1 to call" in after["text/plain"]


def test_importing_the_game_loads_no_library_for_pictures():
    code = "import sys, splunk_env; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
