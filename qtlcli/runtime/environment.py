"""What must be set before NumPy loads."""

import os


def start_no_thread_pools() -> None:
    """Left alone, each numerical library starts a thread for every core as it loads."""
    for library in ("OPENBLAS", "OMP", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
