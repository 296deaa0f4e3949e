"""The memory benchmark's command, which prints the table."""

import signal
import sys
from argparse import ArgumentParser

from splunk_env.support.errors import InputError
from splunk_experiments.training.memory_benchmark.design import SHARED_SETTINGS
from splunk_experiments.training.memory_benchmark.run import memory_benchmark


def main() -> None:
    """Parse the command line, run the benchmark, and print its table."""
    parser = ArgumentParser(
        prog="python -m splunk_experiments.training.memory_benchmark",
        description="Train four kinds of learner on three tasks, and print their scores.",
    )
    parser.add_argument("out", help="a new folder for the table and each run's score")
    parser.add_argument(
        "--steps", type=int, default=SHARED_SETTINGS.steps, help="for each run (%(default)s)"
    )
    parser.add_argument("--workers", type=int, default=1, help="how many processes work (1)")
    parser.add_argument("--resume", action="store_true", help="run only the jobs that are missing")
    try:
        result = memory_benchmark(**vars(parser.parse_args()))
    except InputError as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        print("Interrupted. Add --resume to go on.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    print(result.to_markdown(), end="")


if __name__ == "__main__":
    main()
