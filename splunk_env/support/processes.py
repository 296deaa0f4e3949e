"""Settings that every process started by this project shares."""

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
"""Environment variables that limit numerical libraries to one thread.

Without them, processes that run side by side would compete for each other's cores.
"""
