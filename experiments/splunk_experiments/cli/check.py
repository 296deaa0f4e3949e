"""`splunk check`."""

import sys
from contextlib import redirect_stdout

from splunk_experiments.checks import check_bot
from splunk_experiments.cli.shared import (
    DEFAULT_TABLE,
    BotLimits,
    Json,
    Table,
    print_json,
    with_interval,
)


def command(
    bot: str,
    /,
    *,
    games: int = 40,
    table: Table = DEFAULT_TABLE,
    limits: BotLimits | None = None,
    json: Json = False,
) -> int:
    """Play a few games in this process, where print and breakpoint() work, then try the limits.

    It exits 1 if the bot fails.

    Args:
        bot: A .py file, or any other bot's name.
        games: How many games to play under a tournament's limits.
    """
    typed = (limits or BotLimits()).typed()
    with redirect_stdout(sys.stderr if json else sys.stdout):
        check = check_bot(bot, table.chosen_rules(), games, table.seed, **typed)
    if json:
        print_json(check)
    elif check.fault:
        where = "under a tournament's limits" if check.match else "in this process"
        print(f"{bot} failed {where}: {check.fault.reason}")
        if check.fault.position:
            print(f"\nThe position:\n{check.fault.position}")
        if check.fault.traceback:
            print(f"\n{check.fault.traceback.rstrip()}")
    elif check.match:
        score = with_interval(check.match.score, check.match.interval)
        print(f"{bot} passed, in this process and under a tournament's limits.")
        print(f"In {games:,} games it scored {score} against honest.")
    return int(not check.passed)
