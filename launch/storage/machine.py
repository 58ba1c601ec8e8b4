"""What about this machine can change the last bits of a result."""

import functools
import hashlib
import platform

import numpy as np


@functools.cache
def machine() -> dict[str, str]:
    numbers = np.arange(1, 4097) / 617
    square = numbers.reshape(64, 64)
    results = (np.exp(numbers), np.log1p(numbers), np.log(numbers), numbers**0.7, np.arcsinh(numbers), square @ square)
    return {
        "python": platform.python_version(),
        "numpy": np.__version__,
        "arithmetic": hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()[:16],
    }
