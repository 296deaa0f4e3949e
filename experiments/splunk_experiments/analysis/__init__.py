"""Analysis of the rules, of single positions and of recorded games.

Most of it asks a *judge*, such as the solver or `td`, for the win chance after each action. Start
with `judging`, which defines the loss of a decision. Each command then has a module:

- `advice` is `splunk advise`. `positions` reads the cards that a person types for it.
- `reviews` is `splunk review`. Its parts are in `reviewing/`.
- `replays` is `splunk replay`, and `replay_page` draws one game as a web page.
- `solving` is `splunk solve`.
- `timing/` is `splunk timing`, the study of when to call.

These modules are shared:

- `recorded_games` reads records and plays them again, decision by decision.
- `judged_matches` judges a bot while it plays.
- `known_cards` finds which remembered cards a judge's choice depends on.

`budgets`, `memory` and `reliability` each measure and draw one figure of the manual. They are run
with `python -m`, and `figure_scripts` holds what they have in common.
"""
