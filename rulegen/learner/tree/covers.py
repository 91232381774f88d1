"""The rows that rules cover, as bitsets.

Rows are laid out so that all 64 in a word have one class and one weight. The weight of any set of
rows, in all or of one class, is then a population count for each word.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import at, bytes_between, integer, next_bit, popcount
from rulegen.learner.tree.candidates import COLUMN, Candidates
from rulegen.learner.tree.nodes import MASK_WORDS
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel

_FIRST_ROOM = 1 << 23  # entries; memory that is not written costs nothing


class Words(NamedTuple):
    rows: Array  # int32[64 * words]: the row at each bit; spare bits repeat a row
    used: Array  # int64[words]: the bits that are not spare
    labels: Array  # int32[words]
    weights: Array  # float64[words], of each row in the word


def run_edges(labels: Array, weights: Array) -> list[int]:
    """Where each run of rows with one class and weight starts, and where the last ends."""
    changes = np.flatnonzero((labels[1:] != labels[:-1]) | (weights[1:] != weights[:-1])) + 1
    return [0, *changes.tolist(), len(labels)]


def pack_rows(rows: Array, labels: Array, weights: Array) -> Words:
    """Lay out rows, in the given order, in which those of a class and weight stand together."""
    if not len(rows):
        return Words(*(np.empty(0, kind) for kind in (np.int32, np.int64, np.int32, np.float64)))
    edges = run_edges(labels, weights)
    firsts = np.concatenate([np.arange(start, stop, 64) for start, stop in pairwise(edges)])
    lasts = np.append(firsts[1:], len(rows)) - 1
    places = np.minimum(firsts[:, None] + np.arange(64), lasts[:, None]).ravel()
    used = ~(-2 << (lasts - firsts))
    return Words(
        rows[places].astype(np.int32), used, labels[firsts].astype(np.int32), weights[firsts]
    )


class Covers(NamedTuple):
    """The rows of many rules as sparse bitsets, which leave out the words that are zero."""

    spans: Array  # int64[rules, 2]: the start and end of each rule's entries
    places: Array  # int32[entries]: which word, in rising order
    bits: Array  # int64[entries]


def covers_of(rules: Candidates, cells: Array, used: Array) -> Covers:
    """`cells` holds the bins of the rows of a `Words`, and `used` is its own."""
    (n_rules, depths), n_words = rules.members.shape, len(used)
    work = np.empty((depths, n_words + 1), np.int32), np.empty((depths, n_words), np.int64)
    spans, room = np.empty((n_rules, 2), np.int64), min(_FIRST_ROOM, n_rules * n_words)
    while True:
        covers = Covers(spans, np.empty(room, np.int32), np.empty(room, np.int64))
        if _cover(rules, cells, used, covers, *work):
            return covers
        room *= 4


def join_covers(first: Covers, second: Covers) -> Covers:
    ends = [int(covers.spans.max(initial=0)) for covers in (first, second)]
    pairs = zip(first[1:], second[1:], strict=True)
    return Covers(
        np.concatenate([first.spans, second.spans + ends[0]]),
        *(np.concatenate([one[: ends[0]], other[: ends[1]]]) for one, other in pairs),
    )


@kernel
def _cover(
    rules: Candidates,
    cells: Array,
    used: Array,
    covers: Covers,
    work_places: Array,
    work_bits: Array,
) -> bool:
    """Fill `covers`, if they fit.

    A rule that starts with the same tests as the one before it starts from their rows.

    work_places : int32[longest + 1, words + 1], the last of each being the number in use
    work_bits   : int64[longest + 1, words]
    """
    n_words, filled = len(used), 0
    for word in range(n_words):
        work_places[0, word], work_bits[0, word] = word, used[word]
    work_places[0, n_words] = n_words
    for rule in range(len(rules.labels)):
        members, depth = rules.members[rule], 0
        while rule and members[depth] == rules.members[rule - 1, depth] >= 0:
            depth += 1
        while members[depth] >= 0:
            size, places, bits = work_places[depth, n_words], work_places[depth], work_bits[depth]
            kept_places, kept_bits, kept = work_places[depth + 1], work_bits[depth + 1], 0
            narrow(rules.tests[members[depth]], cells, places, bits, integer(size), kept_bits)
            for index in range(size):
                passed = kept_bits[index]
                kept_places[at(kept)], kept_bits[at(kept)] = places[index], passed
                kept += passed != 0
            kept_places[n_words], depth = kept, depth + 1
        size = work_places[depth, n_words]
        if filled + size > len(covers.bits):
            return False
        for index in range(size):
            covers.places[at(filled + index)] = work_places[depth, index]
            covers.bits[at(filled + index)] = work_bits[depth, index]
        covers.spans[rule, 0], covers.spans[rule, 1] = filled, filled + size
        filled += size
    return True


@inner
def narrow(test: Array, cells: Array, places: Array, bits: Array, size: int, out: Array) -> None:
    """out[i] = those of the rows `bits[i]`, in the word `places[i]`, that pass the test.

    cells : uint8[columns, 64 * words], contiguous
    """
    mask, offset, stop = test[:MASK_WORDS], test[COLUMN] * cells.shape[1], integer(0)
    for index in range(size):
        out[index] = 0
    while True:
        start = next_bit(mask, stop, integer(0))
        if start == 64 * MASK_WORDS:
            return
        stop = next_bit(mask, start, integer(-1))
        for index in range(size):
            first = offset + 64 * integer(places[index])
            out[index] |= bits[index] & bytes_between(cells, first, start, stop - 1)


@kernel
def weigh_covers(covers: Covers, labels: Array, words: Words, n_words: int, out: Array) -> None:
    """out[rule] = its correct weight, matched weight and matched rows, in the first words."""
    for rule in range(len(labels)):
        correct, matched, rows = 0.0, 0.0, 0
        for entry in range(covers.spans[rule, 0], covers.spans[rule, 1]):
            word, count = at(covers.places[at(entry)]), popcount(covers.bits[at(entry)])
            if word >= at(n_words):
                break
            weight = words.weights[word] * count
            correct += weight * (words.labels[word] == labels[rule])
            matched, rows = matched + weight, rows + count
        out[rule, 0], out[rule, 1], out[rule, 2] = correct, matched, rows
