"""Turns a user's own code into a bot.

There are four ways in:

- `functions` makes a bot from two plain functions, `place` and `call`.
- `policies` makes one from a network or a Stable-Baselines3 model, with the help of the `model_`
  modules and `lost_normalizer`.
- `value_bot` makes one from a value function, with a search on top.
- `file_bot` plays a `.py` file or a saved model in a separate process, under time and memory
  limits. The others run in the caller's process.

Start with `functions`, which is the shortest. The remaining modules are shared: `faults` describes
how a bot failed, `seeding` seeds the global random generators, `fingerprints` tells whether a
user's functions have changed, and `libraries` tells a user's files from installed ones.
"""
