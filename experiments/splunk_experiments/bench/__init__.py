"""`splunk bench`: our speeds, measured beside other simulators in the same run.

Start with `suite.py`, which times the cases that `cases.py` lists. Each case's work is a generator,
as `stopwatch.py` explains. The other files hold the work itself: `peers.py` for other simulators,
and one file for each part of this project.
"""
