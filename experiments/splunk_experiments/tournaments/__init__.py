"""Tournaments among many bots. Start with `run`, which goes through these stages in order.

1. `settings` holds what the user asked for.
2. `planning` turns that into a `schedule.Plan`. On the way, `lineup` loads the `entrants`, and
   `fingerprints` decides which of their stored games still count.
3. `playing` holds the trials, plays fixtures, and keeps each one in the `tournament_folder`.
   `rounds` tells it which fixtures to play, while a `countdown` shows the progress. For a Swiss
   tournament, `swiss` adds one round at a time to the plan, by the `pairing_rules`.
4. `scoreboard` adds the fixtures up into `results`, with ratings from `standings`.
5. `report` writes the page and the tables, in the `wording` that the terminal also uses.
6. `feedback` writes a page for each entrant, if that was asked for.

`exports` turns stored games into records, and `feedback/` writes a page for each entrant.
`checkpoints` rates a training run by holding a tournament among its checkpoints. `focused` is its
default schedule, `quick_duels` plays that schedule's longest games, and `rating_curve` tabulates
and plots the result.
"""
