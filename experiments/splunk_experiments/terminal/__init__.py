"""A game between a person at a terminal and a bot."""
