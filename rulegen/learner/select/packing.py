"""Rows laid out so that all 64 in a bitset's word have one class and one weight.

The weight of any set of rows, in all or of one class, is then a population count for each word.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.support.arrays import Array


class Words(NamedTuple):
    rows: Array  # int32[64 * words]: the row at each bit; spare bits repeat a row
    used: Array  # int64[words]: the bits that are not spare
    labels: Array  # int32[words]
    weights: Array  # float64[words], of each row in the word


def packed(rows: Array, labels: Array, weights: Array) -> Words:
    """Lay out rows, in the given order, in which those of a class and weight stand together."""
    if not len(rows):
        return Words(*(np.empty(0, kind) for kind in (np.int32, np.int64, np.int32, np.float64)))
    changes = np.flatnonzero((labels[1:] != labels[:-1]) | (weights[1:] != weights[:-1])) + 1
    edges = [0, *changes.tolist(), len(rows)]
    firsts = np.concatenate([np.arange(start, stop, 64) for start, stop in pairwise(edges)])
    lasts = np.append(firsts[1:], len(rows)) - 1
    places = np.minimum(firsts[:, None] + np.arange(64), lasts[:, None]).ravel()
    used = ~(-2 << (lasts - firsts))
    return Words(
        rows[places].astype(np.int32), used, labels[firsts].astype(np.int32), weights[firsts]
    )
