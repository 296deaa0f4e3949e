"""A game between a person at a terminal and a bot: `splunk play`.

Start with `play`, which sets the game up, saves it and reviews it.

- `game_loop` takes turns between the person and the bot.
- `keys` reads the keyboard, and `screen` draws.
- `prompts`, `hints` and `coach` hold the words: the rules and the questions, a hint during the
  game, and the review after it.
"""
