"""Statistics on results. The independent sample is always the deal, never the game."""
