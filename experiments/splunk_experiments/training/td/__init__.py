"""TD learning of a value network, by self-play."""
