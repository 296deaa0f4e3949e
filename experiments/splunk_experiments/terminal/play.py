"""`play`: one game against a bot, from choosing the opponent to the record and the review."""

import secrets
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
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
from splunk_env.support.errors import InputError, check_choice, check_integer, shortened
from splunk_env.support.text import PathLike
from splunk_experiments.analysis import reviews
from splunk_experiments.analysis.accounts import PlayerReview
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
RECORDS = Path("my-games.jsonl")


@dataclass(frozen=True)
class Played:
    """A game that a person played from `seat`, finished or not.

    Attributes:
        saved: The file that `record` was added to; `None` if the person made no move.
        review: The person's mistakes; `None` if input ended, or the rules are too large to solve.
        explanation: The game as luck, mistakes on the table, and what memory would have gained.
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
    records: PathLike = RECORDS,
    review: bool = True,
    keys: Iterable[str] | None = None,
    out: TextIO | None = None,
    force: bool = False,
    judge: JudgeLike | None = None,
) -> Played:
    """Let a person play one game against `bot`, or against a `level` (by default, `"easy"`).

    The game is added to the file `records` however it ends, even by `KeyboardInterrupt`.

    Args:
        seed: Fixes the deal, the seats and the bot's chance. Without one, every game is new.
        seat: The person's seat. Without one, it is drawn by lot.
        keys: Keys to press, in place of standard input.
        out: Where to draw, in place of standard output.
        force: Save the game even if `records` is read-only, or holds something else.
        judge: Who gives the hints and the review: the solver by default, `"td"`, or a TD run.
    """
    if bot is not None and level is not None:
        raise InputError("a level is a choice of bot; give one or the other")
    level = check_choice("level", "easy" if level is None else str(level).lower(), LEVELS)
    seed = secrets.randbelow(10**9) if seed is None else check_seed(seed)
    seat = derive_seed(seed, "seat") % 2 if seat is None else check_integer("seat", seat, 0, 1)
    rules, path, out = as_rules(rules), Path(records), out or sys.stdout
    opponent = load_bot(LEVELS[level] if bot is None else bot, rules)
    coach = prompt_judge(judge, rules)
    _check_can_save(path, force)

    game, screen = Game(rules, seed), Screen(out)
    against = f"the {level} level" if bot is None else shortened(name_of(opponent))
    rng = np.random.default_rng(derive_seed(seed, "bot"))
    loop = GameLoop(game, seat, opponent, rng, coach, screen, f"Splunk: you against {against}")
    players = (name_of(opponent), PERSON) if seat else (PERSON, name_of(opponent))
    try:
        with (
            interrupted_by_signals(),
            keyboard() if keys is None else nullcontext(iter(keys)) as pressed,
        ):
            ending = loop.run(pressed)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"The game so far is saved in {path}." * bool(loop.moves))
        raise
    finally:
        record = Record.of(game, players, loop.forfeit)
        line = _save(path, record, force, out) if loop.moves else None
    if line is None:
        screen.say("", "You made no move, so nothing is saved.")
        return Played(seed, seat, record, None, None)

    screen.say("", f"Saved as line {line} of {path}. The seed was {seed}.")
    screen.say(f"To step through it, give splunk replay that file and --line {line} --html FILE.")
    if not review or ending == "no input":
        return Played(seed, seat, record, path, None)
    if coach is None:
        screen.say("", "There is no review: these rules are too large to solve while you wait.")
        return Played(seed, seat, record, path, None)
    return Played(seed, seat, record, path, *_review(record, coach, screen))


def _check_can_save(path: Path, force: bool) -> None:
    """Refuse before the game what would lose it afterwards."""
    try:
        check_can_add(path, force=force)
    except InputError as error:
        raise InputError(f"the game could not be saved: {error}") from None


def _save(path: Path, record: Record, force: bool, out: TextIO) -> int:
    """Add `record` to a file, and give its line. If that fails, the record is printed."""
    try:
        return add_record(path, record, force=force)
    except (InputError, OSError):
        print("\nThe game could not be saved. To keep it, put this line in a file:", file=out)
        print(record.to_json(), file=out, flush=True)
        raise


def _review(record: Record, judge: Judge, screen: Screen) -> tuple[PlayerReview, Explanation]:
    if isinstance(judge, SolverJudge) and not judge.has_solved(record.rules):
        screen.say("Solving these rules for the review. It can take twenty seconds, once.")
    found = reviews.review([record], worst=3, judge=judge).players[PERSON]
    parts = explain(record, found, judge)
    screen.say("", *review_in_words(record, found, parts, judge))
    return found, parts
