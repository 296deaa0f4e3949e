"""Comparing training runs by their logs. Start reading at `run.py`, which has `compare`.

An *experiment* is one run, or several runs that differ only in their seed. Each experiment is one
line in the figure and one row in the table.

- `experiments.py` finds the runs in the user's folders, reads their logs, and averages over seeds.
- `labels.py` names each experiment by the settings that set it apart.
- `caveats.py` says where the experiments cannot be compared directly.
- `figure.py` draws the curves.
"""
