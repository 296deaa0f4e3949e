"""Records as arrays, for offline RL, imitation and statistics."""
