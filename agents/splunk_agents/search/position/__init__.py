"""A position and its moves, compiled for searching. Nothing here depends on a particular search.

A position holds only what the players know, so a search cannot peek at an unseen card. This is a
copy of the rules in `splunk_env.Game`, and the searches' tests compare the two.

Read in this order:

- `packed_cards.py`: a pile of cards as one integer.
- `state.py`: `Position`, `Stack` and `Stocks`, and how material is counted.
- `moves.py`: placing, calling and passing.
- `chance.py`: when a move shows an unknown card, and how to give that card a value.
- `move_list.py`: lists of moves, and the order in which to try placements.
- `roots.py`: from a batch of views to positions.
"""
