"""A Splunk bot. Copy this file, change it, and try it with: splunk check mybot.py

Each function gets the table as you see it:

    view.totals           each stack's visible points, such as (12, 3, 20, 7)
    view.heights          how many cards each stack has
    view.tops             the points of each stack's top card, or -1 if it shows none
    view.stock            how many cards you have left: the first to have none wins
    view.opponent_stock   how many your opponent has left
    view.pending          in call(), the stack that you may call
    view.rules.limit      21, unless the rules have been changed

Hundreds of games are played at once, and they all share this file's global variables. So keep
nothing about a game between decisions: decide from the view alone.
"""


def place(view) -> int:
    """Which stack gets your next card? You see the card only afterwards."""
    totals = view.totals
    highest, lowest = totals.index(max(totals)), totals.index(min(totals))
    # If you are the one who may call next, try to take a stack over the limit.
    if view.rules.caller == "placer" and totals[highest] + 10 > view.rules.limit:
        return highest
    return lowest


def call(view) -> bool:
    """Do you say "over 21"? If you are right your opponent picks the stack up; if not, you do."""
    if view.opponent_stock == 0:
        return True  # a pass would lose the game
    unseen_base = 7 if view.rules.bases == "down" else 0
    return view.totals[view.pending] + unseen_base > view.rules.limit
