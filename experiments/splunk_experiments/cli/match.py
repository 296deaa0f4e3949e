"""`splunk match`: play two bots against each other."""

from pathlib import Path

from splunk_env.support.errors import InputError
from splunk_experiments.cli.flags import (
    DEFAULT_GAME,
    BotLimits,
    Force,
    GameFlags,
    Json,
    Scale,
    typed_flags,
)
from splunk_experiments.cli.output import print_json, say, with_interval
from splunk_experiments.matches.match import MatchResult, match
from splunk_experiments.stats.sprt import Sprt, SprtResult

_DEFAULT_GAMES = 10_000
_DEFAULT_SPRT_GAMES = 100_000
_FORFEITS_SHOWN = 10


def command(
    a: str,
    b: str,
    /,
    *,
    games: int | None = None,
    game: GameFlags = DEFAULT_GAME,
    records: Path | None = None,
    force: Force = False,
    luck_adjusted: bool = False,
    sprt: bool = False,
    elo0: float | None = None,
    elo1: float | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    scale: Scale | None = None,
    limits: BotLimits | None = None,
    backend: str = "numba",
    json: Json = False,
) -> None:
    """Play two bots against each other, and print A's score with its 95% interval.

    Each deal is played twice, with the seats swapped.

    Args:
        a: A built-in bot such as honest, solver or td, a training run's folder, a .py file, or a
            model that Stable-Baselines3 saved as a .zip file.
        b: Its opponent.
        games: How many games to play, two for each deal. The default is 10,000. With --sprt it is
            the most to play, and the default is 100,000.
        records: A file to write every game to. Earlier records in it are replaced.
        luck_adjusted: Take the luck of the cards out of the score, which narrows its interval.
        sprt: Stop as soon as a sequential test can tell whether A leads by --elo0 or by --elo1.
        elo0: With --sprt, A's lead in Elo under the hypothesis H0. The default is 0.
        elo1: With --sprt, A's lead in Elo under the hypothesis H1. The default is 10.
        alpha: With --sprt, the risk of accepting H1 when H0 is true. The default is 0.05.
        beta: With --sprt, the risk of accepting H0 when H1 is true. The default is 0.05.
        backend: The engine's back end, numba or numpy. The result is the same.
    """
    test_flags = typed_flags(elo0=elo0, elo1=elo1, alpha=alpha, beta=beta)
    if test_flags and not sprt:
        raise InputError(f"--{next(iter(test_flags))} belongs to the sequential test; add --sprt")
    if games is None:
        games = _DEFAULT_SPRT_GAMES if sprt else _DEFAULT_GAMES
    result = match(
        a,
        b,
        game.chosen_rules(),
        games,
        game.seed,
        records=records,
        force=force,
        sprt=Sprt(**test_flags) if sprt else False,
        luck_adjusted=luck_adjusted,
        backend=backend,
        **vars(scale or Scale()),
        **(limits or BotLimits()).typed(),
    )
    if json:
        print_json(result)
    else:
        _print_result(result)


def _print_result(result: MatchResult) -> None:
    bot, opponent = result.bots
    say(f"{bot} scores {with_interval(result.score, result.interval)} against {opponent}")
    say(
        f"{result.games:,} games on {result.rules}: "
        f"{result.wins:,} won, {result.losses:,} lost, {result.draws:,} drawn"
    )
    say(
        f"The first player scores {result.first_player_score:.3f}; "
        f"a game takes {result.mean_turns:.0f} turns on average"
    )
    if luck := result.luck:
        plain = with_interval(luck.plain_score, luck.plain_interval)
        say(f"With its luck of {luck.luck_per_game:+.4f} a game left in, it scores {plain}")
        say(f"With luck taken out, {luck.share_of_games:.0%} of the games give that precision")
    for case in result.forfeits[:_FORFEITS_SHOWN]:
        say(f"{case.bot} forfeited {case.games:,}: {case.reason}")
    if result.forfeits:
        say("`splunk check` explains a forfeit")
    if result.double_forfeits:
        say("Neither bot could play, so both lost every game")
    elif result.sprt:
        _print_verdict(result.sprt)


def _print_verdict(sprt: SprtResult) -> None:
    test = sprt.test
    verdicts = {
        "H1": f"accepts H1: the lead is {test.elo1:g} Elo rather than {test.elo0:g}",
        "H0": f"accepts H0: the lead is {test.elo0:g} Elo rather than {test.elo1:g}",
        None: "is undecided; raise --games",
    }
    low, high = sprt.bounds
    figures = f"LLR {sprt.llr:.2f}, bounds {low:.2f} and {high:.2f}"
    say(f"The sequential test {verdicts[sprt.accepted]} ({figures})")
    if sprt.accepted:
        say("Stopping on the result biases the score; measure that with a fixed --games")
