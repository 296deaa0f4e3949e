"""TD learning of a value network by self-play: TD-Gammon's method, with a network like NNUE.

## The game

Splunk is a card game for two. Each player has a face-down *stock*, and the first to empty it wins.
A card is worth 0 to 10 points. In a *turn*, the *placer* picks one of the *stacks* on the table,
and only then turns their top card onto it. Next the *caller*, who by the rules is either the placer
or the opponent, *passes* or *calls*:

- After a pass, the placer's opponent places next.
- A call claims that the stack's total is over the limit. The caller wins the stack if that is true,
  and loses it if not. The loser puts it under their stock. Under the usual rules the winner lays
  the stack's new first card, its *base*, and the loser places next.

So the same player can place twice in a row. The rules say whether bases lie face up or face down.
Both players remember every card that has been shown, and picked-up cards keep their order. A card
that has not been shown is a chance event.

## What is learned

The network estimates V(s), where s is the start of a turn, from the placer's side. V is measured in
cards. A win is worth the size of the pack (usually 52), a loss is minus that, and

    V(s) = the placer's lead in material + the network's output for the features of s

*Material* is the cards in a stock, each counted with a learned weight of about 1. The *lead* is the
opponent's material minus the placer's.

The network has 10,728 binary *features*, of which about 50 are active in any position. They say:

- each stack's height and total, as it is and with each of three upcoming cards added;
- how many stacks various sums of upcoming cards would take over the limit, and the tallest of them;
- the size of each stock;
- the top eight cards of each stock, singly and in pairs, with a code for an unknown card.

`splunk_agents.search.selective.features` defines them, and `gradients.py` here shows the network.

## The target

The target for V(s) comes from a search of one turn. For each placement, and each value that an
unknown placed card may have, the search tries both the call and the pass, and takes the one that is
better for the caller. A call on an unknown face-down base is averaged over that base too. Each line
ends with V at the start of the next turn, or with the game's result. The target is the value of the
best placement. There is no discount and no other reward. `targets.py` gives the formula, and the
λ-return that is built on it.

## Where to start reading

1. `learner.py` is the training loop: play a round, learn from it, and update the players.
2. `self_play.py` plays the turns of a round, and records one `Sample` for each.
3. `targets.py` defines a `Sample` and its target.
4. `gradients.py` does stochastic gradient descent on the samples.
5. `games.py` holds the games between turns, and deals new ones.

`settings.py` has the hyperparameters that users set, and `method.py` plugs TD into `splunk train`.

The moves and the one-turn search are those of the bot `td`, from `splunk_agents.search`. Functions
marked `@kernel` or `@inlined` are compiled by Numba. They allocate nothing, and work in `Struct`s:
C-like blocks of memory that Python makes and passes by reference.
"""
