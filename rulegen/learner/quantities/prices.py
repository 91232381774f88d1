"""What a term must gain to earn its place, and which terms the steering allows.

Prices are in nats of log-likelihood. They were set by the error on held-out rows of the tables
that `benchmarks.quantities` calls "tuned on", whole and cut down, and checked on its others.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rulegen.learner.quantities.terms import Span, Term, Test

PRICE = 2.1  # of a condition, up to 1,000 rows
GROWTH = 0.35  # it then rises as the rows to this power, or a large table would never stop
SLOPE_SIZE = 0.6  # in conditions: there is one slope over an input's range, and many cuts to try
BEND_SIZE = 0.9  # for each end of a slope that lies within that range
JOINT_SIZE = 1.4  # for joining inputs, as most effects just add up; it fades as PRICE grows
LIST_PRICE = 0.7  # for each nat that it takes to say which categories are meant; luck gives 0.5
MISSING_PRICE = 1.0  # of `OR x IS MISSING`
KEPT_PRICE = 0.05  # of a rule of the file being revised, since change has a cost too
MOST_TESTS = 4


@dataclass(frozen=True)
class Prices:
    """The sequences have an entry for each column."""

    n_bins: Sequence[int]
    ordered: Sequence[bool]
    spans: Mapping[int, Span]
    factors: Sequence[float]  # how much more than usual a term on that column must gain
    directions: Sequence[int]  # 1 or -1 if the sum must rise or fall with the column, else 0
    n_rows: float  # plain ones that would tell as much as those searched
    markup: float
    most_conditions: float

    @property
    def unit(self) -> float:
        """The price of one condition."""
        return float(PRICE * max(self.n_rows / 1000, 1) ** GROWTH * self.markup)

    def price(self, term: Term) -> float:
        """Infinite if the term is not allowed."""
        if term.old_rule is not None:
            return KEPT_PRICE
        columns = [test.column for test in term.tests]
        size: float = sum(map(self._count_conditions, term.tests))
        is_allowed = size + (term.slope is not None) <= self.most_conditions
        if slope := term.slope:
            is_allowed &= slope.column not in columns
            columns.append(slope.column)
            size += SLOPE_SIZE + BEND_SIZE * self.spans[slope.column].count_bends(slope)
        if not is_allowed or len(term.tests) > MOST_TESTS or len(self._signs(term)) > 1:
            return math.inf
        nats = self.unit * size + sum(map(self._price_of_details, term.tests))
        nats += PRICE * JOINT_SIZE * (len(columns) > 1)
        return nats * max((self.factors[column] for column in columns), default=1)

    def sign(self, term: Term) -> int:
        """That which its coefficient must have for the sum to be monotone, or 0."""
        return 1 if term.old_rule is not None else sum(self._signs(term))

    def luck(self, term: Term) -> float:
        """What the best of all such terms would gain on noise, by Bonferroni's bound."""
        columns = [test.column for test in term.tests]
        n_choices = [max(self.n_bins[column] - 2, 1) for column in columns]
        if slope := term.slope:
            columns.append(slope.column)
            n_choices.append(1 + 10 * self.spans[slope.column].count_bends(slope))
        nats = sum(math.log(len(self.n_bins) * n) for n in n_choices)
        nats += sum(map(self._price_of_details, term.tests))
        return nats * max((self.factors[column] for column in columns), default=0)

    def _signs(self, term: Term) -> set[int]:
        """The signs that its parts ask of the coefficient."""
        signs, slope = set[int](), term.slope
        for test in term.tests:
            if (wanted := self.directions[test.column]) and test.passing > 1:
                passes_lowest, passes_highest = self._passes_ends(test)
                ways = (
                    (passes_highest - passes_lowest,)
                    if passes_lowest or passes_highest
                    else (1, -1)
                )
                signs.update(wanted * way * term.value_sign for way in ways)
        if slope:
            signs.add(self.directions[slope.column])
        return signs - {0}

    def _passes_ends(self, test: Test) -> tuple[int, int]:
        return test.passing >> 1 & 1, test.passing >> self.n_bins[test.column] - 1

    def _count_conditions(self, test: Test) -> int:
        is_range = self.ordered[test.column] and test.passing > 1
        return 2 if is_range and not any(self._passes_ends(test)) else 1

    def _price_of_details(self, test: Test) -> float:
        """Of naming several categories rather than one, and of taking in the blanks."""
        n_values, n_passing = self.n_bins[test.column] - 1, (test.passing >> 1).bit_count()
        if not n_passing:
            return 0.0
        nats = MISSING_PRICE * (test.passing & 1)
        if self.ordered[test.column] or n_passing == n_values:
            return nats
        return nats + LIST_PRICE * math.log(math.comb(n_values, n_passing) / n_values)
