"""PPO, trained against a league of its own snapshots or against one fixed opponent.

Start reading at `learner.py`, which puts the parts together:

- `method.py` and `settings.py`: how `splunk train` sees PPO. Neither imports torch.
- `training_env.py` and `arena.py`: the games, with the agent's features and a shaped reward.
- `league.py`: which opponent plays next. `relay.py` lets it take over in mid-game.
- `algorithm.py`: PPO itself, with `network.py` and `adam.py` doing its arithmetic in NumPy.
"""
