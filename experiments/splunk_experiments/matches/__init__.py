"""Playing bots against each other. Start with `loop`, and then read `match`.

A *job* asks for a block of deals to be played with the two bots in fixed seats, and a *leg* is what
came of it. Every deal is played in two legs, with the seats swapped.

- `loop`: the one loop that plays a job. It uses `seats` to ask the bots, and `forfeits`,
  `transcripts` and `luck` to keep track of the games.
- `jobs`: playing many jobs on workers.
- `groups`, `slots` and `pooling`: playing small jobs together, so that a bot sees one large batch.
- `match`: a whole match, whose legs `tally` adds up. `match_lists` plays many at once.
- `trials`: the few games that a file bot must get through before it plays in earnest.
- `check`: trying a bot out, first `in_process` under a `watchdog`, and then in a match.
- `submissions`: finding the bots in a folder.
"""
