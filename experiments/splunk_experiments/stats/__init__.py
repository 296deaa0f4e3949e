"""Statistics on the results of games.

Every deal is played from both seats, and its two games share their luck. So the independent
sample is always the deal, never the game. Start with `scores`, which the others build on.

- `scores`: a bot's score, with Wilson's interval.
- `bradley_terry`: the model behind all ratings.
- `ratings`: Elo ratings from pairings that were fixed in advance.
- `swiss_ratings`: Elo ratings from pairings that earlier results chose.
- `independent_ratings`: Elo ratings from pairings of any size, each on its own deals.
- `cycles`: groups of bots that beat each other in a circle.
- `sprt`: the sequential probability ratio test, which stops a match early.
- `control`: a control variate, which takes the luck of the cards out of a score.
- `losses`: intervals for quantities that add up within a game, such as a player's mistakes.
"""
