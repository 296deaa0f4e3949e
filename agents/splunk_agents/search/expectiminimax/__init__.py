"""The search of the bot `search`: every line to the same depth, then a fixed formula.

`tree.py` is the search, and `evaluation.py` is the formula that it uses at the horizon.
"""
