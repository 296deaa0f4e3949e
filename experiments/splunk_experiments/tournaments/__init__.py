"""Tournaments: who plays (`entrants`), the playing (`run`), and what came of it (`results`)."""
