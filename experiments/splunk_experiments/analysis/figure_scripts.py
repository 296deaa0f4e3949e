"""What the scripts that draw the manual's figures share: `budgets`, `memory` and `reliability`."""

import sys

from splunk_experiments.report.plots import check_plot

FULL_PRESETS = ("open", "hidden")
"""The presets that are played with a full pack, for which `td` has networks."""


def picture_argument(default: str) -> str:
    """The picture that the command line names. It is checked before the long work starts."""
    picture = sys.argv[1] if len(sys.argv) > 1 else default
    check_plot(picture)
    return picture
