"""The search of the bot `td`: selective alpha-beta, with a value network as its evaluation.

A position's *value* is how many cards ahead the player about to place really is. It is estimated as
their lead in material plus a correction, which is the network's output. The network's weights are a
`networks.value.ValueNetwork`. They are learned by temporal-difference (TD) self-play, in
`splunk_experiments.training.td`, which moves the estimate at the start of each turn towards the
value that this search finds when it looks at that one turn.

The search itself:

- `root.py` chooses an action by iterative deepening. Start here.
- `tree.py` is the recursion below the root: placements, calls, passes and chance nodes.
- `workspace.py` is the memory that both work in.

Its evaluation. The search runs the network only through `evaluation.evaluate`:

- `evaluation.py` adds the network's output to the lead in material, with a transposition table.
- `features.py` defines the network's inputs, in plain Python.
- `encoder.py` computes the same features quickly, with vector instructions.
- `forward.py` runs the network on them.
- `hashing.py` makes the keys of the evaluation's two caches.

The search imports `evaluate` instead of taking it as an argument, because Numba's disk cache never
finds a kernel that takes a function, and every process would have to compile the search again. The
network's weights are an argument, `subnetworks`. A network is the sum of one or more independent
*subnetworks*, each 128 units wide, so that one compiled kernel serves every width.
"""
