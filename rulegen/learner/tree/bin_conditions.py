"""From sets of bins to written conditions, with thresholds that are short to read."""

from collections.abc import Sequence
from datetime import date, time
from decimal import ROUND_CEILING, Context, Decimal
from functools import cache
from typing import Literal

from rulegen.data.encoded import as_date, as_time
from rulegen.learner.tree.binning import Scale
from rulegen.learner.tree.candidates import COLUMN, Candidates
from rulegen.model.columns import Column
from rulegen.model.conditions import Compare, Condition, Missing, Operator, all_of, any_of
from rulegen.plan.regions import interval, membership

_INCLUDING_LOW: dict[str, Operator] = {">": ">=", "<=": "<"}
_EXACT = Context(prec=700)  # room for the sum of any two floats
_ROUND_SECONDS = (3600, 1800, 900, 300, 60, 15, 1)


def conditions_of(rules: Candidates, scales: Sequence[Scale]) -> list[Condition]:
    """Each rule's condition, with one precondition for each column, in the columns' order."""

    @cache
    def test_of(member: int) -> tuple[int, int]:
        test = rules.tests[member]
        return int(test[COLUMN]), int.from_bytes(test[:COLUMN].astype("<i8").tobytes(), "little")

    @cache
    def written(column: int, passing: int) -> Condition:
        return precondition(scales[column], passing)

    conditions = []
    for members in rules.members.tolist():
        merged: dict[int, int] = {}
        for column, passing in map(test_of, members[: members.index(-1)]):
            merged[column] = merged.get(column, -1) & passing
        conditions.append(all_of(written(*found) for found in sorted(merged.items())))
    return conditions


def precondition(scale: Scale, passing: int) -> Condition:
    """`passing` has a bit for each bin."""
    name, known = scale.column.name, passing & ~1
    if not known:
        return Missing(name)
    if known == (1 << len(scale.lowest)) - 2:
        return Missing(name, negated=True)
    test = _bounds(scale, known) if scale.column.is_ordered else _membership(scale, known)
    return any_of([test, Missing(name)]) if passing & 1 else test


def _bounds(scale: Scale, known: int) -> Condition:
    column, start, stop = scale.column, (known & -known).bit_length() - 1, known.bit_length()

    if column.ranked:  # one that reaches an end takes in any categories there that no row has
        first = 0 if start == 1 else int(scale.lowest[start])
        last = len(column.categories) - 1 if stop == len(scale.lowest) else scale.highest[stop - 1]
        if first == last:
            return Compare(column.name, "=", column.categories[first])

    def bound(op: Literal[">", "<="], edge: int) -> Compare | None:
        if not 1 < edge < len(scale.lowest):
            return None
        below, above = scale.highest[edge - 1], scale.lowest[edge]
        if scale.is_on_grid:  # a cut that was asked for belongs to the values above it
            return Compare(column.name, _INCLUDING_LOW[op], float(above) + 0.0)
        if column.ranked:  # name a category that passes
            end = column.categories[int(above if op == ">" else below)]
            return Compare(column.name, ">=" if op == ">" else op, end)
        return Compare(column.name, op, threshold(column, below, above))

    return interval(bound(">", start), bound("<=", stop))


def _membership(scale: Scale, known: int) -> Condition:
    def named(side: int) -> list[str] | None:
        found = [found for found in range(1, len(scale.lowest)) if side >> found & 1]
        if scale.bin_of is None:
            return [scale.column.categories[code] for code in scale.lowest[found]]
        if len(scale.lowest) - 1 in found:
            return None
        bins = zip(scale.column.categories, scale.bin_of.tolist(), strict=True)
        return [category for category, own in bins if own in found]

    return membership(scale.column.name, named(known), named(~known))


def threshold(column: Column, below: float, above: float) -> float | date | time:
    """A value t to write, such that below <= t < above."""
    if column.kind == "date":
        return as_date((below + above - 1) // 2)
    if column.kind == "time":
        for unit in _ROUND_SECONDS:
            if below <= (found := round((below + above) / 2 / unit - 1e-9) * unit) < above:
                return as_time(found)
        return as_time(below)
    return shortest_between(float(below), float(above))


def shortest_between(below: float, above: float) -> float:
    """The decimal t with the fewest digits in below <= t < above; of several, the most central."""
    if below <= 0 < above:
        return 0.0
    low, high = Decimal(repr(below)), Decimal(repr(above))
    middle = _EXACT.divide(_EXACT.add(low, high), 2)
    exponent = max(abs(low), abs(high)).adjusted()
    while True:
        unit = Decimal((0, (1,), exponent))
        for rounding, start in ((None, middle), (ROUND_CEILING, low)):
            found = float(start.quantize(unit, rounding, _EXACT))
            if below <= found < above:
                return found
        exponent -= 1
