"""General-purpose code that knows nothing about the game.

- Checking input: `errors` (start here), `arrays`, `checks`, `formats` and `ram`.
- Reading files: `text` and `toml`.
- Writing files: `outputs`, `atomic` and `scratch`.
- Running long work: `progress`, `processes` and `caches`.
- Compiling with Numba: `compiling`, `vectors` and `kernel_cache`.
"""
