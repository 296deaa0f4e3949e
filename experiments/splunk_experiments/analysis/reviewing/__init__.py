"""The parts of a review. `analysis.reviews` puts them together, so start there.

- `results` holds the classes that a review returns.
- `mistakes` describes a mistake, and keeps the list of a player's worst ones.
- `reasons` finds a fact about the position that says why it was a mistake.
- `tallies` adds up the losses of one seat in one game, and then those of a player.
- `deal_keys` finds the games that share a deal, which the confidence intervals need.
- `decisions_csv` writes the table of every decision.
- `memory_losses` splits a loss into what the table showed and what only memory could.
"""
