"""Writing the folder `feedback/`: a page for each entrant, and an index for the organiser."""

import hashlib
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from splunk_env.records import Record
from splunk_env.support.errors import InputError, escaped
from splunk_env.support.progress import Progress
from splunk_experiments.matches.forfeits import ForfeitGroup
from splunk_experiments.report.pages import write_page
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.tournaments.entrants import Entrant
from splunk_experiments.tournaments.feedback.decisions import (
    JudgeChooser,
    can_remember,
    judge_samples,
)
from splunk_experiments.tournaments.feedback.forfeits import own_files, private_forfeits
from splunk_experiments.tournaments.feedback.play import PlayReview, review_play
from splunk_experiments.tournaments.feedback.sample import MAX_TURNS, Sampler
from splunk_experiments.tournaments.results import TournamentResult
from splunk_experiments.tournaments.tournament_folder import TournamentFolder
from splunk_experiments.tournaments.wording import rating_of

_TEMPLATE = Path(__file__).parent / "page.html"
_FOLDER_NAME = "feedback"

_ENTRANTS_PER_BATCH = 12  # More would save little time, and all their positions are kept in memory.
_MAX_READABLE_LENGTH = 50  # A file's name may have 255 bytes, and a character takes up to four.
_HASH_LENGTH = 8
_PAGE_PATTERN = f"*-{'[0-9a-f]' * _HASH_LENGTH}.html"


def write_feedback(result: TournamentResult, progress: bool = True) -> None:
    """Write `feedback/` in the folder of a finished tournament, and replace any earlier pages."""
    assert result.folder is not None
    stored = TournamentFolder(result.folder)
    plan = stored.read_plan()
    folder = result.folder / _FOLDER_NAME
    pages = {entrant.name: page_name(entrant.name) for entrant in plan.field}
    _remove_other_pages(folder, set(pages.values()))

    chooser = JudgeChooser(result.rules, progress)
    sampler = Sampler(stored, plan, result.pairings)
    files = own_files(plan.field)
    standings = {row["bot"]: row for row in result.standings.to_dict("records")}
    with Progress("feedback", len(pages), "pages", progress) as bar:
        reviews = _reviews(plan.field, chooser, sampler)
        for done, (entrant, play) in enumerate(reviews, start=1):
            name = entrant.name
            write_page(
                folder / pages[name],
                _TEMPLATE,
                name=escaped(name),
                result=result,
                standing=standings[name],
                rating=rating_of(standings[name]),
                opponents=_opponents_of(name, result),
                forfeits=private_forfeits(_forfeits_of(name, result), files[name]),
                barred=entrant.barred,
                has_judge=chooser.judges_of(entrant) is not None,
                can_remember=can_remember(entrant, result.rules),
                may_remember=plan.settings.view != "table",
                max_turns=MAX_TURNS,
                play=play,
            )
            bar.update(done)
    write_csv(folder / "index.csv", pd.DataFrame({"bot": pages.keys(), "page": pages.values()}))


def warn_of_earlier_pages(tournament_folder: Path) -> None:
    """Warn if there are pages from an earlier run, which could be handed out by mistake."""
    folder = tournament_folder / _FOLDER_NAME
    if any(folder.glob(_PAGE_PATTERN)):
        warnings.warn(
            f"the pages in {folder} are from an earlier run, and may not match these results; "
            "resume with --feedback to write them again",
            stacklevel=3,
        )


def page_name(name: str) -> str:
    """The file name of an entrant's page, such as `class-ann-bot-1f0c9a2e.html`.

    The hash keeps apart names that differ only in punctuation or in letter case.
    """
    words = re.sub(r"[\W_]+", "-", name.removesuffix(".py"))
    readable = words[-_MAX_READABLE_LENGTH:].strip("-") or "bot"
    digest = hashlib.sha256(name.encode()).hexdigest()[:_HASH_LENGTH]
    return f"{readable}-{digest}.html"


def _remove_other_pages(folder: Path, pages: set[str]) -> None:
    """Remove the pages of bots that have left the tournament, and leave other files alone."""
    for file in folder.glob(_PAGE_PATTERN):
        if file.name not in pages:
            file.unlink()


def _reviews(
    field: Sequence[Entrant], chooser: JudgeChooser, sampler: Sampler
) -> Iterator[tuple[Entrant, PlayReview | None]]:
    """Each entrant with the review of its play, or `None` if it has no judge or made no move."""
    for remembering in (False, True):  # The entrants of one batch must have the same judges.
        group = [each for each in field if can_remember(each, chooser.rules) == remembering]
        for first in range(0, len(group), _ENTRANTS_PER_BATCH):
            batch = group[first : first + _ENTRANTS_PER_BATCH]
            reviews = _review_batch(batch, chooser, sampler)
            yield from ((entrant, reviews.get(entrant.name)) for entrant in batch)


def _review_batch(
    batch: Sequence[Entrant], chooser: JudgeChooser, sampler: Sampler
) -> dict[str, PlayReview]:
    judges = chooser.judges_of(batch[0])
    if judges is None:
        return {}
    samples = {entrant.name: _sample_of(entrant.name, sampler) for entrant in batch}
    judged = judge_samples(samples, judges.quick)
    return {name: review_play(decisions, judges) for name, decisions in judged.items()}


def _sample_of(name: str, sampler: Sampler) -> list[Record]:
    """An entrant's games. Failing to get them must not cost everyone else their pages."""
    try:
        return sampler.games_of(name)
    except InputError as error:
        warnings.warn(f'the page of "{name}" reviews no games: {error}', stacklevel=2)
        return []


def _opponents_of(name: str, result: TournamentResult) -> list[tuple[str, float, float, float]]:
    """Each opponent with the entrant's score and its interval, from the best score to the worst."""
    rows = result.pairings[result.pairings["bot"] == name]
    rows = rows.sort_values("score", ascending=False, kind="stable")
    opponents = map(escaped, rows["opponent"])
    return list(zip(opponents, rows["score"], rows["low"], rows["high"], strict=True))


def _forfeits_of(name: str, result: TournamentResult) -> list[ForfeitGroup]:
    rows = result.forfeits[result.forfeits["bot"] == name]
    return [ForfeitGroup(*row) for row in rows.itertuples(index=False)]
