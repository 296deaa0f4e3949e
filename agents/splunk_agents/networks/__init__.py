"""Saved weights, the features that they take, and the networks that play from them."""
