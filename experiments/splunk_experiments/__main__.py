"""`python -m splunk_experiments` is the same as `splunk`."""

from splunk_experiments.cli import main

if __name__ == "__main__":
    main()
