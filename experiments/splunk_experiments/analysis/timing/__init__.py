"""`splunk timing`: a study of when to call, and its report. Start with `run`.

The study answers the question in several ways:

- `thresholds` plays bots that call from a fixed total against each other, on the real deck. The
  best of them is the *rule of thumb*.
- `ways_to_play` lists a way to play for each amount of memory.
- `solver_calls` tabulates what a call gains in the solved game, which has independent draws.
- `td_calls` tabulates the calls of `td`, which remembers every card.
- `bot_calls` compares the calls of a user's bot with a judge's.

The last two are built on `call_decisions`, a table of every call and pass in some games. `study`
plays the matches, `results` holds what is returned, and `report` and `plots` write the page.
"""
