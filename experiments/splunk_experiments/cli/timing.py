from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from splunk_agents.solver.model import check_precision
from splunk_experiments.analysis.timing.bot_calls import BotCalls
from splunk_experiments.analysis.timing.report import summary
from splunk_experiments.analysis.timing.run import timing
from splunk_experiments.analysis.timing.study import TimingResult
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
    """Write a page on when to call, with pictures and CSV files.

    Args:
        out: A new folder for the report.
        games: How many games each pairing plays on the real deck.
        thresholds: The totals to try. By default, from ten below honest's to just above it.
        precision: As in `splunk solve`.
        bot: Also draw this bot's calls beside the judge's, with what the difference costs.
        judge: td, a TD run or solver. By default it is td if that suits the rules.
    """
    rules, checked = game.chosen_rules(), check_precision(precision)
    result = timing(
        rules,
        games,
        game.seed,
        out=out,
        thresholds=thresholds,
        precision=checked,
        bot=bot,
        judge=judge,
    )
    if json:
        print_json(summary(result))
        return
    _say_answer(result)
    if result.bot:
        _say_bot(result.bot)
    if result.call_from:
        say("With independent draws, at level stocks:")
        least = ("never" if at is None else str(at) for at in result.call_from.values())
        rows = zip(map(str, result.call_from), least, strict=True)
        print_table([">cards in the stack", ">call from"], rows)
    rule = result.rule_of_thumb
    say(f"{result.note}\n\nRule of thumb: {rule.text}")
    score = with_interval(rule.score, rule.interval)
    say(f"On the real deck that scores {score} against {rule.opponent}.")
    if rule.losses:
        lost = rule.losses.loss_per_game
        say(f"With independent draws it gives away {lost:.3f} of win chance per game.")
    say(f"The report is {out / 'report.html'}")


def _say_answer(result: TimingResult) -> None:
    say(f"With a real pack, on {result.rules}:\n")
    for way in result.answer:
        say(f"If you remember {way.remembers}: {way.advice}")
        say(f"  {way.bot} scores {with_interval(way.score, way.interval)} against {way.opponent}.")
    if (counting := result.counting) is None:
        say(
            "No network was trained for these rules. To see what remembering everything is worth, "
            "run splunk train --method td --rules YOURS.toml --out runs/td, "
            "and add --judge runs/td."
        )
    elif false := counting.false_calls:
        honest = with_interval(counting.honest_score.value, counting.honest_score.interval)
        say(f"  {false.value:.0%} of its calls are false on purpose.")
        say(f"  Without them it scores {honest} against itself.")
    say()


def _say_bot(bot: BotCalls) -> None:
    if bot.caution:
        say(bot.caution)
    say(f"In a game against itself, as {bot.judge} sees it, {bot.bot} loses a win chance of")
    say(f"  {with_interval(bot.early.value, bot.early.interval)} by calling too early,")
    say(f"  {with_interval(bot.late.value, bot.late.interval)} by calling too late.\n")
