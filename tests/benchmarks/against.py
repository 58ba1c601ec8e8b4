"""Times the built-ins beside another install's, in alternate runs, and checks that their digests agree.

Usage: python -m tests.benchmarks.against OTHER_PYTHON TRIALS REPEATS [ALGORITHM ...]
"""

import shutil
import sys

import numpy as np

from tests.benchmarks.speed import BUILT_INS
from tests.benchmarks.timing import SCRATCH, row, table, timed_digests
from tests.support import COMMAND

if __name__ == "__main__":
    other, trials, repeats, *names = sys.argv[1:]
    commands = [other, *COMMAND[1:]], COMMAND
    table(f"Seconds for {trials} trials × 10⁶ rounds", "algorithm", "there", "here", "ratio")
    try:
        for name in names or BUILT_INS:
            pairs = [
                [timed_digests(BUILT_INS[name], name, command, trials=int(trials)) for command in commands]
                for _ in range(int(repeats))
            ]
            assert all(there[1] == here[1] for there, here in pairs), name
            there, here = np.array([[took for took, _ in pair] for pair in pairs]).T
            row(f"`{name}`", f"{np.median(there):.3g}", f"{np.median(here):.3g}", f"{np.median(here / there):.2f}")
    finally:
        shutil.rmtree(SCRATCH)
