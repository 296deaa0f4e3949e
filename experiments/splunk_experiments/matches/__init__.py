"""Bots against each other. `loop.py` plays every game, and `match.py` adds up the results."""
