"""Training agents. Start reading at `run.py`, which has the loop that every method shares.

The public entry points:

- `run.py`: `train`, one run.
- `seeds.py`: `train_seeds`, the same run on several seeds.
- `comparison/`: `compare`, several runs in one table and one figure.
- `exploits.py`: `exploit`, a best response to a bot.
- `callback.py`: `SelfPlayCallback`, self-play and scoring for a user's own Stable-Baselines3 model.
- `memory_benchmark/`: the table that compares learners with and without a memory.

The methods of learning:

- `method.py` and `learner.py`: what a method must provide.
- `registry.py`: the list of methods.
- `ppo/` and `td/`: one folder for each.

The parts of a run:

- `settings.py`: the settings that every method has.
- `user_settings.py`: how keywords, a config file and the defaults combine.
- `planning.py`: everything that is checked and loaded before a run writes anything.
- `warm_start.py`: starting from an agent that is already trained.
- `threads.py`: the threads that learning and scoring share.
- `recorder.py`: scoring and saving each checkpoint while the learning goes on.
- `scoring.py`: when a run is scored, and against whom. `scoring_games.py` plays those games.
- `run_folder.py` and `charts.py`: the files that a run writes.
"""
