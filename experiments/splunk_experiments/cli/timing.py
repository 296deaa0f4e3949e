"""`splunk timing`: the study of when to call."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from splunk_agents.perfect.size import is_quick_to_solve
from splunk_agents.solver.model import check_precision
from splunk_experiments.analysis.timing.report import range_note, summary
from splunk_experiments.analysis.timing.results import BotCalls, Counting, TimingResult
from splunk_experiments.analysis.timing.run import timing
from splunk_experiments.analysis.timing.thresholds import level_in_words
from splunk_experiments.cli.flags import DEFAULT_GAME, GameFlags, Json
from splunk_experiments.cli.output import print_json, print_table, say, with_interval


def command(
    *,
    out: Path,
    game: GameFlags = DEFAULT_GAME,
    games: int = 2000,
    thresholds: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    precision: str | None = None,
    bot: str | None = None,
    judge: str | None = None,
    json: Json = False,
) -> None:
    """Find out when to call, and write a report with pictures and CSV files.

    Args:
        out: A new folder for the report.
        games: How many games each pairing plays on the real deck.
        thresholds: The totals to try calling from. By default they run from ten below the
            threshold of the bot honest to just above it.
        precision: The solver's precision, as in `splunk solve`.
        bot: Also compare this bot's calls with the judge's, and show what the difference costs.
        judge: Who judges --bot: td, a TD run's folder, solver or, on a small pack, perfect. Any but
            the solver also stands for the player who remembers everything. The default is td if
            that suits the rules.
    """
    result = timing(
        game.chosen_rules(),
        games,
        game.seed,
        out=out,
        thresholds=thresholds,
        precision=check_precision(precision),
        bot=bot,
        judge=judge,
    )
    if json:
        print_json(summary(result))
        return
    _print_answer(result)
    if result.bot:
        _print_bot_calls(result.bot)
    _print_solved_game(result)
    _print_rule_of_thumb(result)
    say(f"The report is {out / 'report.html'}")


def _print_answer(result: TimingResult) -> None:
    say(f"With a real pack, under the rules {result.rules}:")
    say("(A stack is high or low by its total, and tall or short by its number of cards.)\n")
    for way in result.answer:
        say(f"If you remember {way.remembers}: {way.advice}")
        say(f"  {way.bot} scores {with_interval(way.score, way.interval)} against {way.opponent}.")
    if result.counting:
        _print_false_calls(result.counting)
    elif is_quick_to_solve(result.rules):
        say("To see what remembering everything is worth, add --judge perfect.")
    else:
        say(
            "No network was trained for these rules. To see what remembering everything is worth, "
            "run splunk train --method td --rules YOURS.toml --out runs/td, "
            "and add --judge runs/td."
        )
    say(f"\n{result.caveat}\n")


def _print_false_calls(counting: Counting) -> None:
    if counting.false_calls:
        score = with_interval(counting.honest_score.value, counting.honest_score.interval)
        say(f"  {counting.false_calls.value:.0%} of its calls are false on purpose.")
        say(f"  A copy that never calls falsely scores {score} against it.")


def _print_bot_calls(bot: BotCalls) -> None:
    if bot.caution:
        say(bot.caution)
    say(f"According to {bot.judge}, in a game against itself {bot.bot} gives away a win chance of")
    say(f"  {with_interval(bot.early.value, bot.early.interval)} by calling too early, and")
    say(f"  {with_interval(bot.late.value, bot.late.interval)} by calling too late.\n")


def _print_solved_game(result: TimingResult) -> None:
    if result.call_from:
        say("With independent draws, when both stocks have the same size:")
        rows = [
            (str(height), "never" if total is None else str(total))
            for height, total in result.call_from.items()
        ]
        print_table([">cards in the stack", ">call from"], rows)
    say(result.note, end="\n\n")


def _print_rule_of_thumb(result: TimingResult) -> None:
    rule = result.rule_of_thumb
    say(f"Rule of thumb: {rule.text}")
    say(level_in_words(rule.at, rule.level_with))
    if note := range_note(result):
        say(note)
    score = with_interval(rule.score, rule.interval)
    say(f"On the real deck this rule scores {score} against {rule.opponent}.")
    if rule.losses:
        loss = rule.losses.loss_per_game
        say(f"With independent draws, its mistakes cost a win chance of {loss:.3f} per game.")
