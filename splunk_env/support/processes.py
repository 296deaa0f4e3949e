"""What the processes that this project starts have in common."""

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
"""Environment variables that keep processes side by side off each other's cores."""
