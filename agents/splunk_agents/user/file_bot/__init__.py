"""Plays a user's `.py` file, or a saved model, as a bot in a separate process.

A separate process lets a tournament go on when a bot hangs, crashes or runs out of memory. It
contains accidents, but it is not a security sandbox.

## The two processes

The *parent* plays the games. The *host* is a child process that runs the bot's code, and is sent
nothing but views. Each job starts a new host, so a bot never sees the same deal twice.

    parent                                      host
    ------                                      ----
    LoadRequest(source, rules, ...)      --->   imports the bot's file
                                         <---   FileUsed, Warned, Failed (any number)
                                         <---   Done

    DecideRequest(view, ...)             --->   decides each game in the view
    the watchdog polls the board         <...   writes each action to the board
                                         <---   FileUsed, Failed (any number)
    reads the actions from the board     <---   Done

The second exchange repeats until the job ends. Messages go through pipes, and the *board* is a few
bytes of shared memory. If the host hangs or dies, the board shows which game it was deciding. Only
that game is forfeited, and a new host takes over from the next one. An exact best response also
sends a `StateRequest`, which the host answers with the bot's action probabilities, if it has any.

On Linux, a job's host is forked from a third process, the *server*, which has done the imports
already. The server also kills its hosts if the parent itself is killed. Any other host is started
as a new program, and a tiny process of its own, the *guard*, does that for it.

## Where to read

Start with `bot` and `contestant`, then read `protocol` and `host`.

| in the parent | |
| --- | --- |
| `bot` | `FileBot`, the description of a bot, which can be pickled |
| `contestant` | plays a `FileBot` for one job, and restarts its host after a failure |
| `process` | one running host: sends it requests and collects the replies |
| `launch` | starts the host, in one of the two ways below, and cleans up after it |
| `forking`, `server` | fork hosts, and make sure that they end |
| `interpreters`, `guard` | how a new Python is started, and what makes sure that such a host ends |
| `watchdog`, `limits`, `family` | hold the host and its children to the limits |

| in the host | |
| --- | --- |
| `host` | the loop that answers requests |
| `programs` | calls what the file defines: `act`, `place` and `call`, or `class Bot` |
| `constructor` | gives a `class Bot` the rules, if it takes them |
| `lazy_loading` | stops the bot's clock while Numba or this project loads |
| `tracker` | sees which files the bot uses |
| `bytecode` | keeps Python from running an outdated copy of a helper module |
| `working_folder` | lets a relative path find a file beside the bot |

| in both | |
| --- | --- |
| `protocol`, `packing` | the messages and the board |
| `source`, `saved_model` | a bot's file, as the parent reads it and the host runs it |
| `outline` | what a file's syntax shows, without running it |
| `places`, `usage` | machine-independent names for a bot's files, and the record of those it used |
| `bundle` | copies of those files, for workers on other machines |
"""
