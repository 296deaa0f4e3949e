"""Expectiminimax on the recall view: `bot.py` is the player, and `tree.py` the search."""
