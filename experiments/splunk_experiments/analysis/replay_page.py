"""A page that steps through one game, with the graph of its win chance."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from splunk_agents.judges import Judge, JudgeLike, caution, prompt_judge, remembers
from splunk_env.cards import UNKNOWN
from splunk_env.game import Game
from splunk_env.narration import narrated_step
from splunk_env.recall import UNSEEN
from splunk_env.records import PERSON, Record, numbered_records
from splunk_env.render.scene import fanned
from splunk_env.support.atomic import write_text
from splunk_env.support.errors import InputError, check_integer, located, shortened
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.text import PathLike
from splunk_env.view import View
from splunk_experiments.analysis.judging import action_name, judge_record
from splunk_experiments.report.pages import filled

Frame = dict[str, Any]

_MOST_ACTIONS = 50_000
_MOST_CARDS = 9
_YOU = PERSON.capitalize()
_LEAST_LOSS = 0.001  # smaller ones are not worth a remark


def replay_page(
    records: PathLike | Record,
    page: PathLike,
    *,
    line: int | None = None,
    judge: JudgeLike | None = None,
    force: bool = False,
) -> Path:
    """Write one self-contained page for a record, or for the one on a `line` of a file.

    Without a `line` it is the file's first game. The graph is the win chance by `judge`: `"td"`,
    a TD run or, by default, the solver. If that would take long to solve, it is each player's share
    of the cards. Only with `force` does it replace a file that is read-only or is no such page.
    """
    check_page(page, None if isinstance(records, Record) else records, force=force)
    if isinstance(records, Record):
        values = _contents(records, judge)
    else:
        line, record = _find(records, None if line is None else check_integer("line", line, 1))
        with located(f"{records}, line {line}"):
            values = _contents(record, judge)
    write_text(page, filled(Path(__file__).with_suffix(".html"), **values), force=force)
    return Path(page)


def check_page(page: PathLike, records: PathLike | None, *, force: bool = False) -> None:
    """Refuse to let a game's page take the place of anything but such a page."""
    is_page = starts_like(rb'<!doctype html>.*<div id="stocks">')
    check_output(page, "a game's page", is_page, force=force, source=records)


def _find(path: PathLike, line: int | None) -> tuple[int, Record]:
    for number, record in numbered_records(path):
        if line in (None, number):
            return number, record
    raise InputError(f"{path} has no record on line {line or 1}; `splunk replay` lists its games")


def _contents(record: Record, judge: JudgeLike | None) -> dict[str, Any]:
    if len(record.actions) > _MOST_ACTIONS:
        raise InputError(f"a page holds at most {_MOST_ACTIONS:,} actions; choose a shorter game")
    rules = record.rules
    first, second = (_YOU if name == PERSON else shortened(name) for name in record.players)
    names = (first, second) if first != second else (f"{first} (seat 0)", f"{second} (seat 1)")
    frames, chosen = _frames(record, names), prompt_judge(judge, rules)
    if chosen:
        _add_win_chances(frames, record, chosen)
    return {
        "names": names,
        "near": int(names[1] == _YOU),
        "personal": _YOU in names,
        "rules": rules,
        "frames": frames,
        "judge": chosen,
        "caution": chosen and caution(chosen, rules),
        "remembers": chosen and remembers(chosen, rules),
    }


def _frames(record: Record, names: tuple[str, str]) -> list[Frame]:
    """The table at the start and after each action. `graph` is seat 1's share of the stocks."""
    game = Game(record.rules, deal=record.deal)

    def frame(story: str, call: bool = False) -> Frame:
        scene = replace(game.scene(), names=names)
        return {
            "story": story,
            "call": call,
            "caption": scene.caption,
            "turn": game.turns,
            "stocks": scene.stocks,
            "stacks": [fanned(cards, _MOST_CARDS) for cards in scene.stacks],
            "known": _known(game),
            "totals": scene.totals,
            "pending": game.pending,
            "graph": round(scene.stocks[1] / sum(scene.stocks), 4),
        }

    frames = [frame("The cards are dealt.")]
    for action in record.play().actions:
        frames.append(frame(narrated_step(game, action, names), action == game.rules.call_action))
    if forfeit := record.forfeit:
        verb = "forfeit" if names[forfeit.seat] == _YOU else "forfeits"
        frames[-1]["caption"] = f"{names[forfeit.seat]} {verb}: {shortened(forfeit.reason, 300)}"
    elif not game.done:
        frames[-1]["caption"] = "The record ends here, unfinished"
    return frames


def _known(game: Game) -> list[str]:
    """The ranks of each seat's stock and then of the bases, with `?` for those not yet seen."""
    recall = game.view(0, "recall").recall
    assert recall is not None
    bases = "".join(stack[:1] or UNKNOWN for stack in game.stacks)
    piles = zip(
        [*game.stocks, bases], [recall.stock, recall.opponent_stock, recall.bases], strict=True
    )
    return [
        "".join(UNKNOWN if seen == UNSEEN else rank for rank, seen in zip(*pile, strict=True))
        for pile in piles
    ]


def _add_win_chances(frames: list[Frame], record: Record, judge: Judge) -> None:
    """Make `graph` seat 0's win chance, and remark on the moves that gave some away."""
    game, (seats, verdict) = record.play(), judge_record(record, judge)
    last = judge.win_chances(View.of([game.view(view=judge.view)]))
    chances = np.vstack([verdict.chances, last])
    for frame, seat, best in zip(frames, [*seats, game.player], np.nanmax(chances, 1), strict=True):
        frame["graph"] = round(float(1 - best if seat else best), 4)
    if result := record.replay():
        frames[-1]["graph"] = 0.5 if result.winner is None else 1 - result.winner
    for frame, loss, better in zip(frames[1:], verdict.losses, verdict.best, strict=True):
        if loss >= _LEAST_LOSS:
            advice = action_name(better, record.rules)
            frame["remark"] = f'That cost {loss:.1%} of win chance: "{advice}" was better.'
