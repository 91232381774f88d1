"""From values to bins, and from bins back to written conditions."""

import math
from datetime import date
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from rulegen.data.encoded import MISSING, OTHER, EncodedTable, as_number
from rulegen.engine.table.bitsets import unpack_mask
from rulegen.engine.table.coverage import Coverage
from rulegen.language.parser import parse_condition
from rulegen.language.printing.printer import format_condition
from rulegen.learner.task import Task
from rulegen.learner.tree.bin_conditions import conditions_of, shortest_between, threshold
from rulegen.learner.tree.binning import byte_bins
from rulegen.model.columns import Column
from rulegen.model.options import LearnOptions
from tests.learner import naive

EXTREMES = [-1.7e308, -1e-300, -5e-324, -0.0, 0.0, 5e-324, 1e-300, 1, 1 + 2**-52, 1e22, 1.7e308]
NUMBERS = {
    "one value": lambda random, n: np.full(n, 7.0),
    "no value": lambda random, n: np.full(n, np.nan),
    "extremes": lambda random, n: random.choice(EXTREMES, n),
    "255 values": lambda random, n: random.integers(255, size=n) - 100.0,
    "256 values": lambda random, n: random.integers(256, size=n) - 100.0,
    "continuous": lambda random, n: random.normal(size=n),
    "mostly zero": lambda random, n: random.exponential(size=n) * (random.random(n) < 0.05),
    "sorted": lambda random, n: np.arange(n) / 10,
}


def bins_of(table, columns, labels):
    target = categories("y", int(labels.max()) + 1)
    table = EncodedTable(
        table.height, {**table.columns, "y": target}, {**table.values, "y": labels}
    )
    return byte_bins(Task(table, tuple(columns), target, LearnOptions()))


def binned(column, values, labels=None):
    labels = np.zeros(len(values), np.int16) if labels is None else labels
    table = EncodedTable(len(values), {"x": column}, {"x": values})
    bins, [scale] = bins_of(table, [column], labels)
    assert bins.cells.max() < bins.sizes[0] == len(scale.lowest) <= 256
    return bins.cells[0], scale


def categories(name, number):
    return Column(name, "category", tuple(f"k{code}" for code in range(number)))


@pytest.mark.parametrize("kind", NUMBERS)
@pytest.mark.parametrize("n_rows", [1, 2, 1025, 70_000])
def test_each_bin_is_the_range_of_its_values(kind, n_rows):
    random = np.random.default_rng(n_rows)
    values = NUMBERS[kind](random, n_rows)
    values[random.random(n_rows) < 0.1] = np.nan
    cells, scale = binned(Column("x", "number"), values)
    assert ((cells == 0) == np.isnan(values)).all()
    for found in range(1, len(scale.lowest) if cells.any() else 0):
        own = values[cells == found]
        assert (scale.lowest[found], scale.highest[found]) == (own.min(), own.max())
    assert (scale.highest[1:-1] < scale.lowest[2:]).all()
    assert cells.max() == min(len(np.unique(values[cells > 0])), 255)


def test_a_mass_of_zeros_leaves_the_bins_to_the_tail():
    values = np.concatenate([np.zeros(20_000), np.arange(1.0, 1001)])
    cells, _ = binned(Column("x", "number"), values)
    assert np.bincount(cells[values > 0]).max() <= 5


@pytest.mark.parametrize("n_values", [2, 5000])
@pytest.mark.parametrize("rare", [[-5.0], [1e9], [0.5, 0.5, 0.5], [1e9, 1e9 + 1, -1, np.nan]])
def test_a_few_rows_of_a_rare_class_do_not_hide_among_many(n_values, rare):
    values = np.arange(200_000) % n_values * 1.0
    labels = np.zeros(len(values), np.int16)
    values[1 : 1 + len(rare)], labels[1 : 1 + len(rare)] = rare, 1
    cells, scale = binned(Column("x", "number"), values, labels)
    assert (scale.lowest[1:] <= scale.highest[1:]).all()
    for value, found in zip(rare, cells[labels == 1], strict=True):
        assert not found or value - 7 < scale.lowest[found] <= scale.highest[found] < value + 7


@pytest.mark.parametrize(("number", "dtype"), [(1, np.int8), (12, np.int8), (20, np.int16)])
def test_each_category_has_a_bin(number, dtype):
    codes = np.array([MISSING, OTHER, *range(number)], dtype)
    cells, scale = binned(categories("x", number), codes)
    assert cells.tolist() == [0, 0, *range(1, number + 1)]
    assert scale.lowest[cells[2:]].tolist() == list(range(number))


@pytest.mark.parametrize(("number", "dtype"), [(127, np.int8), (256, np.int16), (3000, np.int16)])
def test_many_categories_are_grouped_by_the_class_that_they_point_to(number, dtype):
    codes = np.tile(np.array([MISSING, OTHER, *range(number)], dtype), 8)
    labels = (codes % 3).astype(np.int16)
    cells, scale = binned(categories("x", number), codes, labels)
    assert ((cells == 0) == (codes < 0)).all()
    assert (scale.bin_of == np.arange(number) % 3 + 1).all()
    assert (cells == labels + 1)[codes >= 0].mean() > 0.999


def test_a_row_is_not_grouped_by_its_own_class():
    codes = np.concatenate([np.arange(2000) % 200, np.arange(200, 400)]).astype(np.int16)
    cells, scale = binned(categories("x", 400), codes, codes % 2)
    assert (cells[2000:] == len(scale.lowest) - 1).all()


def test_categories_that_say_nothing_share_one_bin():
    codes, labels = np.random.default_rng(0).integers([[50], [2]], size=(2, 1000), dtype=np.int16)
    assert set(binned(categories("x", 50), codes, labels)[0]) == {1}


FLOATS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9999, 9999).map(
    lambda whole: whole / 100
)


@given(FLOATS, FLOATS | st.none())
@example(0.1, 0.30000000000000004)
@example(-5e-324, 0.0)
@example(-1.7976931348623157e308, -1.7e308)
@example(9.99, 10.0)
def test_a_threshold_lies_between_and_no_rounder_number_does(one, other):
    below, above = sorted([one, math.nextafter(one, 0) if other is None else other])
    assume(below < above)
    found = shortest_between(below, above)
    assert below <= found < above
    if found:
        unit = Fraction(10) ** 309
        while (Fraction(repr(found)) / unit).denominator > 1:
            unit /= 10
        rounder = math.ceil(Fraction(repr(below)) / (10 * unit)) * 10 * unit
        assert rounder >= Fraction(repr(above))


@pytest.mark.parametrize(
    ("below", "above", "written"),
    [(4187.5, 4210, "4200.0"), (1, 2, "1.0"), (1, 9, "5.0"), (-3, 4, "0.0"), (-0.0, 1, "0.0")],
)
def test_known_thresholds(below, above, written):
    assert repr(threshold(Column("x", "number"), below, above)) == written


@pytest.mark.parametrize("year", [1, 1969, 2024, 9999])
@pytest.mark.parametrize(("days", "cut"), [(1, 1), (2, 1), (3, 2), (21, 11)])
def test_a_date_is_cut_in_the_middle(year, days, cut):
    below = as_number(date(year, 1, 1))
    assert threshold(Column("x", "date"), below, below + days) == date(year, 1, cut)


@pytest.mark.parametrize("seed", range(12))
def test_a_written_condition_covers_exactly_the_rows_of_its_bins(seed):
    random, n_rows = np.random.default_rng(seed), 1500
    inputs = [Column("a", "number"), Column("b", "number"), Column("c", "date")]
    inputs += [categories("d", 4), categories("e", [254, 255, 400][seed % 3])]
    values = {
        "a": random.choice(EXTREMES, n_rows),
        "b": random.normal(size=n_rows),
        "c": random.integers(-200, 200, n_rows) * 1.0,
        **{c.name: random.integers(len(c.categories), size=n_rows) for c in inputs[3:]},
    }
    for column in inputs:
        values[column.name][random.random(n_rows) < 0.2] = np.nan if column.is_numeric else MISSING
    table = EncodedTable(n_rows, {column.name: column for column in inputs}, values)
    bins, scales = bins_of(table, inputs, random.integers(2, size=n_rows))
    rules = naive.random_rules(random, bins, 40)
    expected = np.array([naive.passes(tests, bins.cells) for tests in naive.unpacked(rules)])
    possible = expected.any(axis=1)
    conditions = conditions_of(rules.take(possible), scales)
    for condition, rows in zip(conditions, expected[possible], strict=True):
        read_back = parse_condition(format_condition(condition), table.columns)
        assert (unpack_mask(Coverage(table).rows(read_back), n_rows) == rows).all(), condition
