"""TD learning of a value network by self-play: TD-Gammon's method, with a network like NNUE.

## The game

Splunk is a card game for two. Each player has a face-down *stock*, and the first to empty it wins.
In a *turn*, the *placer* picks one of the *stacks* on the table and turns their top card onto it.
Then the *caller* (by the rules, either the placer or the opponent) *passes*, or *calls* that the
stack's total is over the limit. A pass hands the next turn to the placer's opponent. Whoever is
wrong about a call puts the stack under their stock. Under the usual rules the other player then
lays the stack's new first card, its *base*, and the one who picked up places next. So the same
player can place twice in a row. Both players remember every card that has been shown, and a card
that has not is a chance event.

## What is learned

The network estimates V(s), where s is the start of a turn, from the placer's side. V is measured in
cards. A win is worth the size of the pack (usually 52), a loss is minus that, and

    V(s) = the placer's lead in material + the network's output for the features of s

*Material* is the cards in a stock, each counted with a learned weight of about 1. The *lead* is the
opponent's material minus the placer's. The features are about 50 active rows out of 10,728, which
describe the stacks and the next cards of each stock. `splunk_agents.search.selective.features`
defines them, and `gradients.py` here shows the network.

The target for V(s) is a search of one turn: the value of the best placement, followed by the
caller's best choice, averaged over any unknown card, with V or the game's result at the turn's end.
There is no discount and no other reward. `targets.py` gives the formula, and its λ-return.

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
