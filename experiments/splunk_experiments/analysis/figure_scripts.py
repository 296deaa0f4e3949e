"""What the scripts that draw the manual's figures share: `budgets`, `memory` and `reliability`."""

from argparse import ArgumentParser
from typing import NamedTuple

from splunk_env.support.errors import InputError
from splunk_experiments.report.plots import check_plot

FULL_PRESETS = ("open", "hidden")
"""The presets that are played with a full pack, for which `td` has networks."""


class Picture(NamedTuple):
    """The `path` of the file to draw, and whether to `force` the replacement of another kind."""

    path: str
    force: bool


def picture_argument(module: str, default: str) -> Picture:
    """The picture that the command line of `module` names, checked before the long work starts."""
    parser = ArgumentParser(
        prog=f"python -m splunk_experiments.analysis.{module}",
        description="Play the games behind one of the manual's figures, print them and draw them.",
    )
    parser.add_argument("picture", nargs="?", default=default, help=f"the PNG file ({default})")
    parser.add_argument("--force", action="store_true", help="replace a file that is not a plot")
    arguments = parser.parse_args()
    try:
        check_plot(arguments.picture, force=arguments.force)
    except InputError as error:
        parser.error(str(error))
    return Picture(arguments.picture, arguments.force)
