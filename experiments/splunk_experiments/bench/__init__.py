"""Measuring speed, always as a ratio to a peer within one run."""
