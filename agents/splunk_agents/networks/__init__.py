"""Saved networks, and the features that they take. Everything here runs on NumPy alone.

| file | what it holds |
| --- | --- |
| `policy.py` | `Agent`, the policy network that PPO trains. Start here. |
| `layouts.py` | the named layouts of features that a policy can be trained on |
| `table_features.py`, `recall_features.py`, `moves_features.py` | the features of each view |
| `frames.py` | stacking the features of several steps, which gives a policy a memory |
| `sort_keys.py` | how the features put the stacks in a standard order |
| `value.py` | the weights of the value network that TD learning trains, and `search/` evaluates |
| `checkpoints.py` | where a training run keeps its networks |
| `tensors.py` | the format of their files |
"""
