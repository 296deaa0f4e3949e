"""Stock DQN by self-play, with the features, shaping, league and scoring of `splunk train`.

python examples/dqn.py
splunk match dqn.zip honest
"""

import sys

import torch
from stable_baselines3 import DQN

from splunk_experiments import SelfPlayCallback, TrainingEnv

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 600_000
torch.set_num_threads(1)
model = DQN(
    "MlpPolicy",
    TrainingEnv("open", num_envs=256),
    learning_rate=lambda share_left: 2e-3 * share_left,
    buffer_size=30_000,  # games against long-gone opponents would mislead
    batch_size=512,
    gamma=0.9,
    train_freq=1,
    target_update_interval=5000,
    seed=0,
)
model.learn(steps, callback=SelfPlayCallback())
model.save("dqn.zip")
