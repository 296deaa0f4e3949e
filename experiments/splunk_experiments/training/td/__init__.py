"""TD learning of a value network by self-play: TD-Gammon's method, with a network like NNUE.

## The game

Splunk is a card game for two. Each player has a face-down *stock*, and the first to empty it wins.
A card is worth 0 to 10 points. In a *turn*, the *placer* picks one of the *stacks* on the table,
and only then turns their top card onto it.

One player, the *caller*, then has the choice to *call* or to *pass*. They are the caller whichever
they choose. The rules fix who it is: the placer in the preset `open`, and the placer's opponent in
`hidden`.

- After a pass, the placer's opponent places next.
- A call claims that the stack's total is over the limit. The caller wins the stack if that is true,
  and loses it if not. The loser puts it under their stock. Under the usual rules the winner lays
  their own top card as the stack's new first card, its *base*, and the loser places next.

So the same player can place twice in a row. The rules say whether bases lie face up or face down.
Both players remember every card that has been shown, and picked-up cards keep their order. A card
that has not been shown is *unknown*, and showing it is a chance event. Under the house rule of
*independent draws*, every card is drawn afresh from the whole pack, so a stock is always unknown.

## What is learned

The network estimates V(s), where s is the start of a turn, from the placer's side. V is measured in
cards. A win is worth the size of the pack (usually 52), a loss is minus that, and

    V(s) = the placer's lead in material + the network's correction for the features of s

*Material* is the cards in a stock, each counted with a learned weight of about 1. The *lead* is the
opponent's material minus the placer's.

The network is a sum of *subnetworks*. Each is a small network of its own, with 128 units in its
first layer, and all of them read the same features. A default run has just one. The setting `width`
adds more, so that the same compiled code serves every width. `gradients.py` shows their layers.

## How a position becomes features

A *feature* is one fact that a position may have, such as "a stack of three cards would total 22
with my next card on it". There are 10,728, each with an index and a row of weights. A position is
given to the network as the list of the indices that are true of it, its *active* features. With
four stacks, the list has 50 entries:

- 16 for the stacks: each one's height and total, as it is and with each of three cards added
  (the placer's top two and the opponent's top one);
- 5 for how many stacks various sums of upcoming cards would take over the limit;
- 2 for the height of the tallest stack that the upcoming cards would take over the limit;
- 2 for the sizes of the stocks;
- 16 for the top eight cards of each stock, and 9 for pairs of those cards.

An unknown card has a code of its own, and in a total it counts as the pack's mean. A feature does
not say which stack it describes, so the network has the same shape for any number of stacks. It
also means that two stacks that are alike put the same index in the list twice, and its row then
counts twice.

`splunk_agents/search/selective/features.py` defines every feature, with a worked example.

## The target

The target for V(s) is the value that a search of one turn finds, called the *backup*. The search
tries every placement, and both the call and the pass after each, and it averages over the unknown
cards that they show. Each line ends with V at the start of the next turn, or with the game's
result. There is no discount and no other reward. `targets.py` gives the formula, and the λ-return
that is built on it.

## Where to start reading

1. `learner.py` is the training loop: play a round while learning from the one before.
2. `self_play.py` plays the turns of a round, and records one `Sample` for each.
3. `targets.py` defines a `Sample` and its target.
4. `gradients.py` does stochastic gradient descent on the samples.
5. `player.py` rounds the learned weights into the network that plays.
6. `games.py` holds the games between turns and deals new ones, and `turns.py` makes their moves.

`duels.py` plays the games that score a checkpoint against `search` or an earlier checkpoint.
`settings.py` has the hyperparameters that users set, and `method.py` plugs TD into `splunk train`.

The moves and the one-turn search are those of the bot `td`, from `splunk_agents.search`. Functions
marked `@kernel` or `@inlined` are compiled by Numba. They allocate nothing, and work in `Struct`s:
C-like blocks of memory that Python makes and passes by reference.
"""
