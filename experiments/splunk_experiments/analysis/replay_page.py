"""`replay_page`: a web page that steps through one game, with a graph of its win chance.

The game becomes a series of frames: one for the deal, and one after each action. The script in
`replay_page.html` only draws those frames, so it needs to know none of the rules. The frames are
made one at a time as the template asks for them, because they take far less memory as JSON.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from splunk_agents.judges import Judge, JudgeLike, caution, prompt_judge, remembers
from splunk_env.cards import UNKNOWN
from splunk_env.game import Game
from splunk_env.narration import narrated_step
from splunk_env.recall import UNSEEN
from splunk_env.records import PERSON, Forfeit, Record, checked_game, numbered_records
from splunk_env.render.scene import fanned
from splunk_env.support.atomic import write_text
from splunk_env.support.errors import InputError, check_integer, located, shortened
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.judging import action_name, win_chance_of_seat
from splunk_experiments.analysis.recorded_games import judged_pieces
from splunk_experiments.report.pages import filled
from splunk_experiments.runs.arguments import check_path, warn_no_effect

_TEMPLATE = Path(__file__).with_suffix(".html")
_MAX_ACTIONS = 50_000
_MAX_CARDS_DRAWN = 9  # In a taller stack, one card stands for several.
_MAX_REASON_LENGTH = 300
_MIN_LOSS_REMARKED = 0.001
_GRAPH_DECIMALS = 4
_YOU = PERSON.capitalize()

_is_replay_page = starts_like(rb'<!doctype html>.*<div id="stocks">')


class Frame(TypedDict):
    """What the page shows at one moment of the game.

    Attributes:
        story: What has just happened.
        call: Whether that was a call.
        caption: Who is to act, or how the game ended.
        turn: How many cards have been placed.
        stocks: For each seat, the ranks in its stock, top first, with `?` for an unseen card.
        bases: The rank of each stack's base, with `?` for an unseen one.
        stacks: For each stack, the labels of the cards to draw, base first.
        totals: Each stack's visible total, as text.
        pending: The stack that awaits a call, or -1.
        graph: Seat 0's win chance or, without a judge, seat 1's share of both stocks. In both
            cases a higher value is better for seat 0.
        remark: The better move, if the move that was just played was a mistake.
    """

    story: str
    call: bool
    caption: str
    turn: int
    stocks: tuple[str, str]
    bases: str
    stacks: list[list[str]]
    totals: list[str]
    pending: int
    graph: float
    remark: NotRequired[str]


class _FoundRecord(NamedTuple):
    line: int
    record: Record


def replay_page(
    records: PathLike | Record,
    page: PathLike,
    *,
    line: int | None = None,
    judge: JudgeLike | None = None,
    force: bool = False,
) -> Path:
    """Write a web page that steps through one game. The page is one file and needs no network.

    Args:
        records: One record, or the path of a file of records.
        page: The HTML file to write.
        line: The line of the file that holds the game. The default is the first game.
        judge: Who gives the graph its win chances: the solver by default, `"td"`, `"perfect"`, or
            the folder of a TD run. If the solver would take long, the graph shows the share of the
            cards.
        force: Replace `page` even if it is read-only or holds something else.

    Returns:
        The path of the page.

    Raises:
        InputError: If the record cannot be played, states a result that its actions do not lead
            to, or has more than 50,000 actions.
    """
    check_path("page", page)
    if line is not None:
        line = check_integer("line", line, 1)
    if isinstance(records, Record):
        if line is not None:
            warn_no_effect("line", "it chooses a game from a file, and a single record was given")
        check_page(page, None, force=force)
        html = _render(records, judge)
    else:
        check_path("records, unless it is one Record,", records)
        check_page(page, records, force=force)
        found = _find_record(records, line)
        with located(f"{records}, line {found.line}"):
            html = _render(found.record, judge)
    write_text(page, html, force=force)
    return Path(page)


def check_page(page: PathLike, records: PathLike | None, *, force: bool = False) -> None:
    """Refuse a `page` that would replace the `records`, or anything but another game's page."""
    check_output(page, "a game's page", _is_replay_page, force=force, source=records)


def _find_record(path: PathLike, line: int | None) -> _FoundRecord:
    for number, record in numbered_records(path):
        if line is None or line == number:
            return _FoundRecord(number, record)
    raise InputError(f"{path} has no record on line {line or 1}; `splunk replay` lists its games")


def _render(record: Record, wanted_judge: JudgeLike | None) -> str:
    if len(record.actions) > _MAX_ACTIONS:
        raise InputError(f"a page holds at most {_MAX_ACTIONS:,} actions; choose a shorter game")
    rules = record.rules
    played = checked_game(record)
    names = _display_names(record.players)
    judge = prompt_judge(wanted_judge, rules)
    frames = _frames(played, record.forfeit, names)
    if judge is not None:
        frames = _with_judgements(frames, played, record.forfeit, judge)
    return filled(
        _TEMPLATE,
        names=names,
        near_seat=1 if names[1] == _YOU else 0,
        personal=_YOU in names,
        rules=rules,
        frames=frames,
        actions=len(played.actions),
        turns=played.turns,
        judge=judge,
        caution="" if judge is None else caution(judge, rules),
        remembers=judge is not None and remembers(judge, rules),
    )


def _display_names(players: Sequence[str]) -> tuple[str, str]:
    """Names that are short, and that differ from each other."""
    first, second = (_YOU if name == PERSON else shortened(name) for name in players)
    if first == second:
        return f"{first} (seat 0)", f"{second} (seat 1)"
    return first, second


def _frames(played: Game, forfeit: Forfeit | None, names: tuple[str, str]) -> Iterator[Frame]:
    """A frame for the deal, and one after each action."""
    game = Game(played.rules, deal=played.deal)
    frame = _frame(game, names, story="The cards are dealt.", call=False)
    for action in played.actions:
        yield frame
        story = narrated_step(game, action, names)
        frame = _frame(game, names, story, call=action == game.rules.call_action)
    if forfeit:
        name = names[forfeit.seat]
        verb = "forfeit" if name == _YOU else "forfeits"
        frame["caption"] = f"{name} {verb}: {shortened(forfeit.reason, _MAX_REASON_LENGTH)}"
    elif not game.done:
        frame["caption"] = "The record ends here, unfinished"
    yield frame


def _frame(game: Game, names: tuple[str, str], story: str, call: bool) -> Frame:
    scene = replace(game.scene(), names=names)
    recall = game.view(0, "recall").recall
    assert recall is not None
    bases = "".join(stack[:1] or UNKNOWN for stack in game.stacks)
    return Frame(
        story=story,
        call=call,
        caption=scene.caption,
        turn=game.turns,
        stocks=(
            _hide_unseen(game.stocks[0], recall.stock),
            _hide_unseen(game.stocks[1], recall.opponent_stock),
        ),
        bases=_hide_unseen(bases, recall.bases),
        stacks=[fanned(cards, _MAX_CARDS_DRAWN) for cards in scene.stacks],
        totals=scene.totals,
        pending=game.pending,
        graph=round(scene.stocks[1] / sum(scene.stocks), _GRAPH_DECIMALS),
    )


def _hide_unseen(ranks: str, recalled_points: Sequence[int]) -> str:
    """`ranks`, with `?` for each card that the players have not seen."""
    pairs = zip(ranks, recalled_points, strict=True)
    return "".join(UNKNOWN if points == UNSEEN else rank for rank, points in pairs)


def _with_judgements(
    frames: Iterator[Frame], played: Game, forfeit: Forfeit | None, judge: Judge
) -> Iterator[Frame]:
    """Put the win chance on the frame before each decision, and any remark on the frame after."""
    frame = next(frames)
    for seats, judgement in judged_pieces(played, judge):
        movers_chances = np.nanmax(judgement.chances, axis=1)
        chances = np.where(seats == 0, movers_chances, 1 - movers_chances)
        for chance, loss, best in zip(chances, judgement.losses, judgement.best, strict=True):
            frame["graph"] = round(float(chance), _GRAPH_DECIMALS)
            yield frame
            frame = next(frames)
            if loss >= _MIN_LOSS_REMARKED:
                better = action_name(best, played.rules)
                frame["remark"] = f'That cost {loss:.1%} of win chance: "{better}" was better.'
    frame["graph"] = round(_final_win_chance(played, forfeit, judge), _GRAPH_DECIMALS)
    yield frame


def _final_win_chance(played: Game, forfeit: Forfeit | None, judge: Judge) -> float:
    """Seat 0's win chance where the record ends."""
    if forfeit:
        return 0.0 if forfeit.seat == 0 else 1.0
    if not played.done:
        return win_chance_of_seat(played, 0, judge)
    if played.winner is None:
        return 0.5
    return 1.0 if played.winner == 0 else 0.0
