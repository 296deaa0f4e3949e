"""`MaskablePPO` against a league of its own snapshots, or against one opponent."""
