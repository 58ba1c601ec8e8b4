"""Bounded memory for the samples of many arms."""

from typing import NamedTuple

import numpy as np

from unspoken.protocol.arrays import Floats, Ints

_BINS_PER_UNIT = 128
_ONE = np.int32(1)
_PAGE, _PAGES = 128, 64
_MIDDLE = _PAGE * _PAGES // 2
_EDGES = np.sinh(np.arange(-_MIDDLE, _MIDDLE + 1) / _BINS_PER_UNIT)
_BIN_EDGES = np.array([_EDGES[:-1], _EDGES[1:]])


class Bins(NamedTuple):
    """The occupied bins of some keys, one key after another.

    edges: (2, bins), lower then upper. weights: (bins,). sizes: (keys,), how many bins each key has.
    """

    edges: Floats
    weights: Floats
    sizes: Ints

    @property
    def starts(self) -> Ints:
        starts: Ints = self.sizes.cumsum() - self.sizes
        return starts


class Histograms:
    """One histogram a key, with edges at sinh(j/128). Bins are allocated a page at a time, as samples reach them."""

    def __init__(self, keys: int) -> None:
        self._starts = np.zeros((keys, _PAGES), np.intp)  # of pages in the counts; 0 until one is allocated
        self._counts = np.zeros((64, _PAGE), np.int32)
        self._flat_counts, self._used = self._counts.ravel(), 1

    def add(self, keys: Ints, values: Floats) -> None:
        """`values` is overwritten."""
        places = np.arcsinh(values, out=values)
        places *= _BINS_PER_UNIT
        places += _MIDDLE
        bins = places.clip(0.0, 2.0 * _MIDDLE - 1, out=places).astype(np.intp)
        entries = bins >> 7
        entries += keys * _PAGES
        starts = self._starts.take(entries)
        if np.count_nonzero(starts) < len(starts):
            self._allocate(np.unique(entries[starts == 0]))
            starts = self._starts.take(entries)
        bins &= _PAGE - 1
        bins += starts
        np.add.at(self._flat_counts, bins, _ONE)

    def occupied(self, keys: Ints) -> Bins:
        starts = self._starts.take(keys, axis=0)
        owners, pages = starts.nonzero()
        counts = self._counts.take(starts[owners, pages] >> 7, axis=0).ravel()
        filled, offsets = counts.astype(bool).nonzero()[0], np.arange(0, len(counts) + 1, _PAGE)
        by_page = filled.searchsorted(offsets)  # where each page's bins begin, and then where each key's do
        by_key = by_page[owners.searchsorted(np.arange(len(keys) + 1))]
        bins = filled + (pages * _PAGE - offsets[:-1]).repeat(by_page[1:] - by_page[:-1])
        return Bins(_BIN_EDGES.take(bins, axis=1), counts[filled].astype(float), by_key[1:] - by_key[:-1])

    def _allocate(self, entries: Ints) -> None:
        self._starts.ravel()[entries] = np.arange(self._used, self._used + len(entries)) * _PAGE
        self._used += len(entries)
        if self._used > len(self._counts):
            grown = np.zeros((2 * self._used, _PAGE), np.int32)
            grown[: len(self._counts)] = self._counts
            self._counts, self._flat_counts = grown, grown.ravel()
