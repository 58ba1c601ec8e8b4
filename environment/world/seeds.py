"""Every random draw comes from a keyed hash of the experiment's seed, so no stream reveals another."""

import hashlib

import numpy as np


def derive(seed: str, *path: str | int) -> int:
    """A 256-bit number for one purpose, such as ("noise", trial, stream, block)."""
    key = hashlib.blake2b(seed.encode()).digest()
    return int.from_bytes(hashlib.blake2b("/".join(map(str, path)).encode(), key=key, digest_size=32).digest())


def player_seed(seed: str, *path: str | int) -> int:
    """A seed that fits a signed 64-bit integer."""
    return derive(seed, *path) % 2**63


def generator(seed: str, *path: str | int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(derive(seed, *path)))
