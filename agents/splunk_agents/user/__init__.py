"""Users' own code as a bot: two functions, a policy, or a `.py` file."""
