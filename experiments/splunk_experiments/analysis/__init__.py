"""What the solver says about the game, about positions and about recorded play."""
