"""What all long-running work shares, whether it is training, a tournament or a study.

- `workers`: running jobs here, in local processes or on a Dask cluster.
- `settings`: settings that come from keywords and from a TOML file.
- `arguments`: checks for switches and paths, and the warning that a setting has no effect.
- `locks`: claiming an output folder.
- `versions`: recording the versions of the libraries.
- `signals`: cleaning up when the process is asked to end.
"""
