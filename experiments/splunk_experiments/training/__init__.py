"""Training an agent with `MaskablePPO`, by self-play or against one opponent."""
