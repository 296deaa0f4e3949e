"""`python -m splunk_experiments` is the same as `splunk`."""

import os
import sys

if __name__ == "__main__":
    # Python puts the working folder first, where a student's `random.py` would replace the library.
    if sys.path[0] == os.getcwd():  # noqa: PTH109 - pathlib is one that could be replaced
        sys.path.append(sys.path.pop(0))

    from splunk_experiments.cli import main

    main()
