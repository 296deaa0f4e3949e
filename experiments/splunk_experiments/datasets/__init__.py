"""Turning records into arrays with a row for each decision, for offline RL and imitation.

Start with `dataset`, which holds the public function and its result. It calls `reading` to load
and check the records, and then `batch_replay` to play them again in the batch engine.
"""
