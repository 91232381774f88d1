import sys
from datetime import date
from functools import reduce
from operator import and_
from random import Random

import pytest

from rulegen.model.columns import Column
from rulegen.model.conditions import each_test
from rulegen.plan.lowering import predicate
from rulegen.plan.regions import bits, domain_of, mask_of, runs
from rulegen.plan.steps import atoms
from tests import reference
from tests.analysis.brute_force import COLUMNS, CONSTANTS, random_test

EXTREMES = [-sys.float_info.max, -1e22, -5e-324, 0.0, 1e-12, 0.1, 2.0**53, sys.float_info.max]


def test_bits_and_runs():
    assert list(bits(0b101100)) == [2, 3, 5]
    assert list(runs(0b101101)) == [(0, 1), (2, 4), (5, 6)]
    assert list(bits(mask_of(range(3, 900, 2)))) == list(range(3, 900, 2))


@pytest.mark.parametrize(
    ("kind", "constants"), [("number", EXTREMES), ("number", []), ("date", [date.min, date.max])]
)
def test_every_cell_holds_its_example(kind, constants):
    domain = domain_of(Column("x", kind), constants)
    cells = list(bits(domain.everything))
    assert [domain.cell(domain.example(cell)) for cell in cells] == cells


def test_examples_are_round_numbers():
    domain = domain_of(Column("x", "number"), [2.5, 2.75, 18.0])
    assert [domain.example(cell) for cell in range(1, 8)] == [2, 2.5, 2.6, 2.75, 3, 18, 19]


@pytest.mark.parametrize("column", COLUMNS.values(), ids=list(COLUMNS))
def test_masks_and_conditions_agree_with_the_interpreter(column):
    domain, random = domain_of(column, CONSTANTS.get(column.name, ())), Random(0)

    def cells_where(condition):
        facts = {cell: {column.name: domain.example(cell)} for cell in bits(domain.everything)}
        return sum(1 << cell for cell in facts if reference.truth(condition, facts[cell], COLUMNS))

    def mask(held):
        return reduce(and_, map(domain.mask, atoms(held)))

    for _ in range(100):
        for test in each_test(random_test(random, column)):
            assert mask(predicate(test, COLUMNS)) == cells_where(test)
    for cells in range(1, domain.known):
        if not cells & ~domain.known:
            assert cells_where(domain.condition(cells)) == cells
