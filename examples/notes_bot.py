"""A Splunk bot that keeps notes. Each game gets its own `Bot`, which sees every move.

This one follows the picked-up cards through both stocks, so it knows most face-down bases.
Try it with: splunk match notes_bot.py threshold:at=12 --rules hidden

A move's cards are points, or -1 if there is none or it lies face down:

    move.seat       who moved: 0 is you, and 1 your opponent
    move.action     a stack's number for a card placed there, then the call, then the pass
    move.stack      the stack that the move was about
    move.card       the card that was placed
    move.base       after a call, the base that it showed
    move.loser      after a call, the seat that picked the stack up; otherwise -1
    move.new_base   after a call, the base that the other seat laid
"""

UNSEEN = -1


class Bot:
    def __init__(self, rules):
        """Called once for each game. Leave `rules` out if you do not need them."""
        self.rules = rules
        self.stacks = [[UNSEEN] for _ in range(rules.stacks)]
        self.stocks = [[UNSEEN] * ((len(rules.pack) - rules.stacks) // 2) for _ in range(2)]

    def see(self, move):
        """Called before a decision, with each move that you have yet to see, your own included."""
        stack = self.stacks[move.stack]
        if move.action < self.rules.stacks:
            stack.append(max(self.stocks[move.seat].pop(0), move.card))
        elif move.action == self.rules.call_action:
            self.stocks[move.loser] += [move.base, *stack[1:]]
            stack.clear()
            if self.rules.after_call == "new_base":
                stack.append(self.stocks[1 - move.loser].pop(0))

    def place(self, view):
        totals = [self.total(view, stack) for stack in range(self.rules.stacks)]
        return totals.index(max(totals) if self.rules.caller == "placer" else min(totals))

    def call(self, view):
        return view.opponent_stock == 0 or self.total(view, view.pending) > self.rules.limit - 3

    def total(self, view, stack):
        """A stack's points with its base, which is guessed only if it has never been seen."""
        cards = self.stacks[stack]
        base = cards[0] if cards and self.rules.bases == "down" else 0
        return view.totals[stack] + (7 if base == UNSEEN else base)
