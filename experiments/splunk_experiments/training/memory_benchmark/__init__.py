"""The memory benchmark: four learners on three tasks, beside the exact optimum.

    python -m splunk_experiments.training.memory_benchmark runs/memory

- `design.py`: the tasks, the learners and their settings. Start here.
- `run.py`: `memory_benchmark`, which trains and scores every learner, and can be resumed.
- `jobs.py`: one training run, and one exact optimum.
- `table.py`: the results, and their table.
- `recurrent.py`: the learner with a recurrent policy. The others are those of `splunk train`.
"""
