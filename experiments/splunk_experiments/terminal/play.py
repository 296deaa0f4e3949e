"""`play`: one game against a bot, from choosing the opponent to saving and reviewing the game."""

import secrets
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from splunk_agents.judges import Judge, JudgeLike, SolverJudge, prompt_judge
from splunk_agents.names import BotLike, load_bot
from splunk_env.bots.protocol import name_of
from splunk_env.deals import check_seed, derive_seed
from splunk_env.game import Game
from splunk_env.records import PERSON, Record, add_record, check_can_add
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.errors import InputError, check_choice, check_integer, shortened, shown
from splunk_env.support.text import PathLike
from splunk_experiments.analysis import reviews
from splunk_experiments.analysis.reviewing.results import PlayerReview
from splunk_experiments.runs.arguments import check_path
from splunk_experiments.runs.signals import interrupted_by_signals
from splunk_experiments.terminal.coach import Explanation, explain, review_in_words
from splunk_experiments.terminal.game_loop import GameLoop
from splunk_experiments.terminal.keys import keyboard
from splunk_experiments.terminal.screen import Screen

LEVELS = {
    "easy": "honest:noise=0.1",
    "medium": "honest",
    "hard": "search:depth=2,forget=0.8",
    "expert": "search",
    "master": "td",
}
"""The bot that plays at each level."""

DEFAULT_RECORDS = Path("my-games.jsonl")

_NEW_SEEDS = 10**9  # A new seed is short enough to type again.
_MISTAKES_SHOWN = 3


@dataclass(frozen=True)
class Played:
    """A game that a person played, whether or not it was finished.

    Attributes:
        seed: The seed, with which the same game can be started again.
        seat: The person's seat.
        record: The game as far as it went.
        saved: The file that the record was added to, or `None` if the person made no move.
        review: The person's mistakes in this game. It is `None` if the person made no move, no
            review was wanted, the input ended, or the rules are too large to solve.
        explanation: The review, split into luck, mistakes on the table, and memory.
    """

    seed: int
    seat: int
    record: Record
    saved: Path | None
    review: PlayerReview | None
    explanation: Explanation | None = None


def play(
    bot: BotLike | None = None,
    rules: RulesLike = "open",
    *,
    level: str | None = None,
    seed: int | None = None,
    seat: int | None = None,
    records: PathLike = DEFAULT_RECORDS,
    review: bool = True,
    keys: Iterable[str] | None = None,
    out: TextIO | None = None,
    force: bool = False,
    judge: JudgeLike | None = None,
) -> Played:
    """Let a person play one game against a bot in the terminal, and then review it.

    Once the person has moved, the game is saved however it ends, even by `KeyboardInterrupt`.

    Args:
        bot: The opponent: a bot, a built-in bot's name, a run's folder or a `.py` file.
        rules: A `Rules`, a preset's name or a TOML file.
        level: An opponent by strength, in place of `bot`: `"easy"` (the default), `"medium"`,
            `"hard"`, `"expert"` or `"master"`.
        seed: Fixes the deal, the seats and the bot's randomness. Without one, every game is new.
        seat: The person's seat. Seat 0 places first. Without one, the seat is drawn by lot.
        records: The file of records that the game is added to.
        review: Whether to review the person's moves after the game.
        keys: Keys to press, in place of standard input.
        out: Where to draw, in place of standard output.
        force: Save the game even if `records` is read-only or holds something else.
        judge: Who gives the hints and the review: the solver by default, `"td"`, `"perfect"`, or
            the folder of a TD run.

    Returns:
        The record of the game, and its review.

    Raises:
        InputError: Before the game starts, if it could not be saved.
    """
    if bot is not None and level is not None:
        raise InputError("a level is a choice of bot; give one or the other")
    level = check_choice("level", "easy" if level is None else str(level).lower(), LEVELS)
    seed = secrets.randbelow(_NEW_SEEDS) if seed is None else check_seed(seed)
    seat = derive_seed(seed, "seat") % 2 if seat is None else check_integer("seat", seat, 0, 1)
    rules = as_rules(rules)
    path = check_path("records", records)
    out = sys.stdout if out is None else out
    _check_streams(keys, out)
    opponent = load_bot(LEVELS[level] if bot is None else bot, rules)
    coach = prompt_judge(judge, rules)
    _check_can_save(path, force)

    game = Game(rules, seed)
    screen = Screen(out)
    opponent_name = name_of(opponent)
    if opponent_name == PERSON:  # The record and the review tell the players apart by name.
        opponent_name = f"{PERSON} (bot)"
    players = (PERSON, opponent_name) if seat == 0 else (opponent_name, PERSON)
    against = f"the {level} level" if bot is None else shortened(opponent_name)
    rng = np.random.default_rng(derive_seed(seed, "bot"))
    loop = GameLoop(game, seat, opponent, rng, coach, screen, f"Splunk: you against {against}")
    key_source = keyboard() if keys is None else nullcontext(iter(keys))
    try:
        with interrupted_by_signals(), key_source as pressed_keys:
            ending = loop.run(pressed_keys)
    except KeyboardInterrupt as interrupt:
        if loop.moves:
            interrupt.add_note(f"The game so far is saved in {path}.")
        raise
    finally:
        record = Record.of(game, players, loop.forfeit)
        line = _save(path, record, force, out) if loop.moves else None

    if line is None:
        screen.say("", "You made no move, so nothing is saved.")
        return Played(seed, seat, record, saved=None, review=None)
    screen.say(
        "",
        f"Saved as line {line} of {path}. The seed was {seed}.",
        f"To step through it, run splunk replay on that file with --line {line} --html FILE.",
    )
    played = Played(seed, seat, record, saved=path, review=None)
    if review and ending != "no input":
        return _with_review(played, coach, screen)
    return played


def _check_streams(keys: object, out: object) -> None:
    if keys is not None and not isinstance(keys, Iterable):
        raise InputError(f'keys must be the keys to press, such as "0p1c", not {shown(keys)}')
    if not hasattr(out, "write"):
        raise InputError(f"out must be an open text file, such as io.StringIO(), not {shown(out)}")


def _check_can_save(path: Path, force: bool) -> None:
    """Refuse a bad file before the game, so that no game is played and then lost."""
    try:
        check_can_add(path, force=force)
    except InputError as error:
        raise InputError(f"the game could not be saved: {error}") from None


def _save(path: Path, record: Record, force: bool, out: TextIO) -> int:
    """Add `record` to a file, and return its line. If that fails, print the record instead."""
    try:
        return add_record(path, record, force=force)
    except (InputError, OSError):
        print("\nThe game could not be saved. To keep it, put this line in a file:", file=out)
        print(record.to_json(), file=out, flush=True)
        raise


def _with_review(played: Played, judge: Judge | None, screen: Screen) -> Played:
    """Review the game on the screen, and add the review to the result."""
    if judge is None:
        screen.say("", "There is no review: these rules are too large to solve while you wait.")
        return played
    record = played.record
    if isinstance(judge, SolverJudge) and not judge.has_solved(record.rules):
        screen.say("Solving these rules for the review. This can take twenty seconds, once.")
    review = reviews.review([record], worst=_MISTAKES_SHOWN, judge=judge).players[PERSON]
    explanation = explain(record, review, judge)
    screen.say("", *review_in_words(record, review, explanation, judge))
    return replace(played, review=review, explanation=explanation)
