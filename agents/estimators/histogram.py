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

    edges: (2, bins), lower then upper. weights: (bins,). owners: (bins,), each bin's place among the keys.
    """

    edges: Floats
    weights: Floats
    owners: Ints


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
        bins = np.minimum(np.maximum(places, 0.0, out=places), 2.0 * _MIDDLE - 1, out=places).astype(np.intp)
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
        counts = self._counts.take(starts[owners, pages] >> 7, axis=0)
        filled = counts.astype(bool).ravel().nonzero()[0]
        rows = filled >> 7
        bins = (pages << 7).take(rows) + (filled & _PAGE - 1)
        return Bins(_BIN_EDGES.take(bins, axis=1), counts.take(filled).astype(float), owners.take(rows))

    def _allocate(self, entries: Ints) -> None:
        self._starts.ravel()[entries] = np.arange(self._used, self._used + len(entries)) * _PAGE
        self._used += len(entries)
        if self._used > len(self._counts):
            grown = np.zeros((2 * self._used, _PAGE), np.int32)
            grown[: len(self._counts)] = self._counts
            self._counts, self._flat_counts = grown, grown.ravel()
