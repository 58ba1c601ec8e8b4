"""Bookkeeping on arrays of keys, in which a key may repeat."""

import numpy as np

from unspoken.protocol.arrays import Ints


def ranks(keys: Ints) -> Ints:
    """For each entry, how many earlier entries have the same key."""
    narrow = len(keys) > 500 and keys.max() < 2**16  # numpy sorts those by radix
    order = np.argsort(keys.astype(np.uint16) if narrow else keys, kind="stable")
    ordered, places = keys[order], np.arange(len(keys))
    starts = np.where(np.concatenate(([True], ordered[1:] != ordered[:-1])), places, 0)
    result = np.empty_like(places)
    result[order] = places - np.maximum.accumulate(starts)
    return result
