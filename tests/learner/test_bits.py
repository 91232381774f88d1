"""The operations on words, the layout of rows in them, and how kernels are run."""

import _thread
import subprocess
import sys
import threading
from pathlib import Path

import numba
import numpy as np
import pytest

import rulegen
from rulegen.learner import bits
from rulegen.learner.tree.covers import pack_rows
from rulegen.learner.workers import workers
from rulegen.support import jit
from tests.learner import naive
from tests.learner.tables import loans


@numba.njit
def on_a_word(word):
    return bits.popcount(word), bits.lowest_bit(word), bits.scramble(word)


@numba.njit
def on_a_set(words, position, stop, ranged):
    bits.set_range(ranged, position, stop)
    following = bits.next_bit(words, position, np.int64(0))
    return bits.has_bit(words, position), following, bits.next_bit(words, position, np.int64(-1))


@numba.njit
def between(cells, start, low, high):
    return bits.bytes_between(cells, start, low, high)


def split_mix(word):
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def test_operations_on_one_word():
    drawn = np.random.default_rng(0).integers(-(2**63), 2**63, 200).tolist()
    for word in [0, -1, 1, -(2**63), 2**63 - 1, *drawn]:
        members = naive.members_of(np.array([word]))
        count, lowest, mixed = on_a_word(word)
        assert (count, lowest) == (len(members), min(members, default=64))
        assert mixed % 2**64 == split_mix(word % 2**64)


@pytest.mark.parametrize("density", [0, 0.01, 0.5, 0.99, 1])
def test_operations_on_a_set(density):
    random = np.random.default_rng(0)
    members = set(np.flatnonzero(random.random(256) < density).tolist())
    words = naive.words_of(members, 4)
    for position in range(256):
        stop = int(random.choice([0, 64, 128, 256, position + 1, random.integers(257)]))
        ranged, later = words.copy(), set(range(position, 256))
        assert on_a_set(words, position, stop, ranged) == (
            position in members,
            min(later & members, default=256),
            min(later - members, default=256),
        )
        assert naive.members_of(ranged) == set(range(position, stop))


def test_bytes_are_compared_without_sign_at_any_offset():
    cells = np.random.default_rng(0).permutation(256).astype(np.uint8).reshape(2, 128)
    for low, high in [(0, 0), (0, 255), (255, 255), (1, 127), (127, 128), (128, 254)]:
        for start in (0, 1, 64, 100, 192):
            inside = {i for i in range(64) if low <= cells.flat[start + i] <= high}
            assert naive.members_of(np.array([between(cells, start, low, high)])) == inside


@pytest.mark.parametrize("n_rows", [0, 1, 63, 64, 65, 128, 2000])
@pytest.mark.parametrize("n_kinds", [1, 3])
def test_packing_keeps_every_row_in_order_with_its_class_and_weight(n_rows, n_kinds):
    random = np.random.default_rng(n_rows)
    labels, weights = np.divmod(np.sort(random.integers(n_kinds**2, size=n_rows)), n_kinds)
    rows, weights = random.permutation(n_rows), weights + 0.5
    words = pack_rows(rows, labels, weights)
    places = np.array(sorted(naive.members_of(words.used)), int)
    assert words.rows[places].tolist() == rows.tolist()
    assert words.labels[places // 64].tolist() == labels.tolist()
    assert words.weights[places // 64].tolist() == weights.tolist()
    assert set(words.rows) == set(rows)  # even a spare bit is safe to look up
    runs = np.unique(labels * 10 + weights, return_counts=True)[1]
    assert len(words.used) == sum(-(-runs // 64))


def test_a_change_in_any_kernel_file_starts_a_new_cache(tmp_path):
    edition = jit._edition.__wrapped__
    (tmp_path / "inner.py").write_text("from rulegen.support.jit import inner\nSTEP = 1\n")
    first = edition(tmp_path)
    (tmp_path / "words.py").write_text("GREETING = 'hello'\n")
    assert edition(tmp_path) == first
    (tmp_path / "inner.py").write_text("from rulegen.support.jit import inner\nSTEP = 2\n")
    assert (second := edition(tmp_path)) != first
    (tmp_path / "tuning.py").write_text("SIZE = 0.4\n")
    assert edition(tmp_path) != second


def test_a_later_process_loads_the_kernels_without_the_compiler():
    rulegen.learn(loans(200))
    script = """
import sys, rulegen
from rulegen.learner.tree.grower import _grow
from tests.learner.tables import loans
assert len(rulegen.learn(loans(200)))
assert _grow.stats.cache_hits and not _grow.stats.cache_misses
assert "numba.np.linalg" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_does_not_wait_for_work_in_hand(threads, ctrl_c_raises):
    released = threading.Event()

    def work(_):
        _thread.interrupt_main()
        return released.wait(60)

    with pytest.raises(KeyboardInterrupt), workers(threads, 10**9) as each:
        list(each(work, [0]))
    assert any("ThreadPoolExecutor" in thread.name for thread in threading.enumerate())
    released.set()
