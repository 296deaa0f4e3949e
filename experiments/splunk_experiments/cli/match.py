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
from splunk_experiments.matches.match import match
from splunk_experiments.stats.sprt import Sprt, SprtResult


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
    """Play each deal twice, with the seats swapped, and give A's score.

    Args:
        a: A bot: honest, solver, search or another built-in, a run's folder, a .py file, or a
            model that Stable-Baselines3 saved as a .zip file.
        b: Its opponent.
        games: How many games to play, two for each deal (10,000), or the cap of --sprt (100,000).
        records: A file to write every game to. Earlier records in it are replaced.
        luck_adjusted: Take the luck of the cards out of the score, which narrows its interval.
        sprt: Stop as soon as a sequential test can tell whether A leads by --elo0 or by --elo1.
        elo0: A's lead under H0 (0).
        elo1: A's lead under H1 (10).
        alpha: The chance of accepting H1 when H0 is true (0.05).
        beta: The chance of accepting H0 when H1 is true (0.05).
        backend: The engine's back end, numba or numpy. The result is the same.
    """
    typed = typed_flags(elo0=elo0, elo1=elo1, alpha=alpha, beta=beta)
    if typed and not sprt:
        raise InputError(f"--{next(iter(typed))} belongs to the sequential test; add --sprt")
    result = match(
        a,
        b,
        game.chosen_rules(),
        (100_000 if sprt else 10_000) if games is None else games,
        game.seed,
        records=records,
        force=force,
        sprt=sprt and Sprt(**typed),
        luck_adjusted=luck_adjusted,
        backend=backend,
        **vars(scale or Scale()),
        **(limits or BotLimits()).typed(),
    )
    if json:
        print_json(result)
        return
    a, b = result.bots
    say(f"{a} scores {with_interval(result.score, result.interval)} against {b}")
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
        say(f"Taking luck out needs {luck.share_of_games:.0%} of the games for that precision")
    for case in result.forfeits[:10]:
        say(f"{case.bot} forfeited {case.games:,}: {case.reason}")
    if result.forfeits:
        say("`splunk check` explains a forfeit")
    if result.sprt:
        say(_verdict(result.sprt))


def _verdict(sprt: SprtResult) -> str:
    test, (low, high) = sprt.test, sprt.bounds
    verdict = {
        "H1": f"accepts H1: the lead is {test.elo1:g} Elo rather than {test.elo0:g}",
        "H0": f"accepts H0: the lead is {test.elo0:g} Elo rather than {test.elo1:g}",
        None: "is undecided; raise --games",
    }[sprt.accepted]
    early = "\nStopping on the result biases the score; measure that with a fixed --games"
    figures = f"LLR {sprt.llr:.2f}, bounds {low:.2f} and {high:.2f}"
    return f"The sequential test {verdict} ({figures}){early if sprt.accepted else ''}"
