"""What player processes and environment processes have in common."""

import signal
from contextlib import suppress

# Without these, glibc hands the memory of each large message back to the kernel and faults it in again.
STEADY_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(2**24), "MALLOC_TRIM_THRESHOLD_": str(2**25)}


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"
