"""The two bots that look ahead, `search` and `td`, and the compiled position that they share.

## The game

Splunk is a card game for two. Each player has a face-down *stock*, and wins if it is empty at the
end of a turn. Between the players lie a few *stacks* (usually four), each begun with one card, its
*base*. A card is worth 1 to 10 points, or 0 if it is a joker. A turn has two decisions:

1. The *placer* picks a stack, and only then turns the top card of their stock onto it.
2. The *caller* either *passes*, and the placer's opponent places next, or *calls*, claiming that
   the stack's total is over the *limit* (usually 21). The caller wins the call if that is true,
   and loses it otherwise. The loser must pick the stack up, and puts it under their stock,
   unshuffled. The winner lays a new base from their own stock, and the loser places next.

So a player can place twice in a row. A wrong call made on purpose is often the best move, because a
stack that is nearly over would otherwise be picked up a turn later, one card taller. A game that
reaches the turn cap is a draw. The `Rules` choose among these variants:

- Bases lie face up (the preset `open`), or face down until a call shows them (`hidden`).
- The caller is the placer (`open`), or the placer's opponent (`hidden`).
- After a call the winner lays a new base, or else the stack stays empty and the turn passes.
- Cards come from a real pack, or each is an independent draw that tells nothing about any other.

Both players always know the same things. Because a picked-up stack keeps its order, a player who
remembers every card soon knows most of both stocks. That knowledge is the *recall view*, which is
the input of both bots. A card that nobody has seen is a chance event at the moment when it is
shown, so the game can be searched like backgammon.

## How a turn is searched

Both searches build the same tree for each turn:

    the placer chooses a stack                   (maximum)
      -> the placed card, if it is unknown       (mean over the unseen cards)
        -> the caller chooses call or pass       (maximum; minimum if the caller is the opponent)
          -> for a call, a base that it shows    (mean, if that card is unknown)
            -> the next turn, or an evaluation   (negated, unless the same player places again)

The base that a call shows is the old one if bases are face down, and otherwise the new one. On
the last turn that is searched, an unknown new base gets no chance node: it is left unknown, and the
evaluation allows for it. A bot is asked for each decision separately, so a search may also start at
the caller's choice.

## Where to start reading

1. `position/` holds a position and plays moves on it. It depends on neither search.
2. `expectiminimax/` is the search of the bot `search`, with a fixed formula at the horizon.
3. `selective/` is the search of the stronger bot `td`, with a learned value network.
4. `bot.py` and `td_bot.py` wrap those searches as bots.

Both searches also use `options.py` (what a user may ask for), `bounds.py` (the alpha-beta window
and the node budget), and `batch.py` (running a search on a batch of games).

## Reading the compiled code

Numba compiles every function that is marked `@kernel`, `@inlined` or `@spliced`. Python can call
a kernel. The other two are helpers that cost no function call. The body of a spliced helper is
pasted into the kernel that uses it, so it can call that kernel recursively.

Compiled code allocates nothing, so it works in a `Struct`: a C-like block of memory that Python
makes and passes by reference. A `NamedTuple` is a small value that is passed by copy.
An index is sometimes cast to `np.uint64`, which spares Numba's test for a negative index.
In array shapes, `B` is the number of games in a batch and `S` is the number of stacks.
"""
