"""Interval arithmetic must hold every value, or the solver would prove what is false."""

import math
import sys
from datetime import date
from itertools import product
from random import Random

import pytest

from rulegen.analysis.solver.quantities import Operation, Range
from tests import reference
from tests.strategies import FUNCTIONS

NUMBERS = [-sys.float_info.max, -1e200, -800.0, -3.0, -1.0, -0.5, -5e-324, 0.0]
NUMBERS += [-number for number in NUMBERS[:-1]] + [2.0, 2.5, 709.9]


@pytest.mark.parametrize("function", [*FUNCTIONS, "sum"])
def test_a_range_holds_the_result_for_all_arguments_within_theirs(function):
    random = Random(0)
    arity = 2 if function in ("+", "-", "*", "/", "^", "min", "max", "sum") else 1
    for _ in range(300):
        ranges = [Range(*sorted(random.choices(NUMBERS, k=2))) for _ in range(arity)]
        if random.random() < 0.3:
            ranges[-1] = Range(*[random.choice(NUMBERS)] * 2)
        found = Operation(function, tuple(range(arity))).range({}, dict(enumerate(ranges)))
        assert found.low > found.high or math.isfinite(found.low + 0 * found.high)
        for arguments in product(*([n for n in NUMBERS if r.low <= n <= r.high] for r in ranges)):
            result = reference.applied(function, *arguments)
            is_held = found.can_be_missing if result is None else found.low <= result <= found.high
            assert is_held, (arguments, ranges, found)


@pytest.mark.parametrize("function", ["year", "month", "weekday", "years", "months", "days"])
def test_so_it_does_for_dates(function):
    days = [date.min, date(2023, 12, 31), date(2024, 1, 31), date(2024, 2, 29), date.max]
    spans = [(low, high) for low in days for high in days if low <= high]
    for given in product(spans, repeat=1 + function.endswith("s")):
        ranges = [Range(low.toordinal(), high.toordinal()) for low, high in given]
        found = Operation(function, tuple(range(len(given)))).range({}, dict(enumerate(ranges)))
        for arguments in product(*([d for d in days if low <= d <= high] for low, high in given)):
            assert found.low <= reference.applied(function, *arguments) <= found.high
