"""A `.py` file as a bot, in a process of its own. This contains accidents; it is no sandbox.

`bot.FileBot` describes the bot, and `bot.Contestant` plays it for one job. That starts a
`process.BotProcess`, which runs `host.py` under the eye of a watchdog and of `guard.py`.

A `source.Source` holds the file's text, what its `outline` shows, and a `bundle` of the files that
belong to it. While it runs as one of the `programs`, the `tracker` sees which files it really uses.
"""
