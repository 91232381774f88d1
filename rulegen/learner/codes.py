"""Codes among a column's amounts, such as -7 for "never": spotting them, and keeping them apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulegen.data.encoded import MISSING, EncodedTable
from rulegen.data.options import flag
from rulegen.engine.table.bitsets import unpack_mask
from rulegen.engine.table.coverage import Coverage
from rulegen.learner.assembly import assemble_rules, measure_rules, number_rules
from rulegen.learner.task import Task, by_name
from rulegen.model.columns import Column
from rulegen.model.conditions import (
    Condition,
    Missing,
    all_of,
    any_of,
    each_test,
    names_in,
    preconditions,
)
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import spelling
from rulegen.plan.regions import membership
from rulegen.support.arrays import Array

_FEWEST_AMOUNTS = 10  # different ones; a column with fewer is a scale, and -1 may be on it
_MOST_CODES = 4
_FEWEST_ROWS = 3
_NINES = [sign * (10**n - less) for sign in (1, -1) for n in range(2, 10) for less in range(1, 5)]


def find_likely_codes(values: Array) -> list[float]:
    """A few negative whole numbers among amounts that are never negative; or a far 99, 998, ..."""
    low, high = (float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax))
    if not (low in _NINES or high in _NINES or (low < 0 and low.is_integer())):
        return []  # codes lie at the ends, so most columns need no sorting
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    places = np.minimum(distinct.searchsorted(_NINES), len(distinct) - 1)
    if len(others := np.delete(distinct, places[distinct[places] == _NINES])) < _FEWEST_AMOUNTS:
        return []
    reach = np.ptp(others) / 2
    is_code = (distinct < others[0] - reach) | (distinct > others[-1] + reach)
    is_negative = (distinct < 0) & ~is_code
    negatives, n_amounts = distinct[is_negative], np.count_nonzero(distinct >= 0)
    if 0 < len(negatives) <= _MOST_CODES and n_amounts >= _FEWEST_AMOUNTS:
        # The low tail of whole amounts runs up to 0 without a gap, and thins out.
        stands_out = negatives[-1] < -1 or counts[is_negative][-1] > 2 * counts[-n_amounts]
        is_code |= is_negative & (stands_out and not (negatives % 1).any())
    return distinct[is_code & (counts >= _FEWEST_ROWS)].tolist()  # type: ignore[no-any-return]


def note_likely_codes(task: Task) -> Iterator[str]:
    for column in task.inputs:
        name, named = column.name, task.options.special.get(column.name, ())
        found = find_likely_codes(task.table.values[name]) if column.kind == "number" else ()
        if codes := [spelling(code) for code in found if code not in named]:
            listed = ",".join([*map(spelling, named), *codes])
            yield (
                f"in {name!r}, {' and '.join(codes)} may be {'codes' if codes[1:] else 'a code'} "
                f"and no amount; if so, give {flag('special', name, listed)}"
            )


def split_codes(task: Task) -> tuple[Task, Callable[[Condition], Condition]]:
    """The task with each coded column as two: its amounts, and which code it holds, if any.

    The function turns a condition on those back into one on the table's own columns.
    """
    special = {c.name: task.options.special.get(c.name) for c in task.inputs}
    columns, values, kinds = dict(task.table.columns), dict(task.table.values), {}
    for name, codes in special.items():
        if codes:
            kinds[name] = kind = Column(f"{name}\n", "category", ("amount", *map(repr, codes)))
            cells = np.where(np.isnan(values[name]), MISSING, 0)
            for number, code in enumerate(codes, 1):
                cells[values[name] == code] = number
            columns[kind.name], values[kind.name] = kind, cells.astype(np.int16)
            values[name] = np.where(cells > 0, np.nan, values[name])
    if not kinds:
        return task, lambda condition: condition

    def rejoin(condition: Condition) -> Condition:
        tests: dict[str, list[Condition]] = {}
        for test in preconditions(condition):
            tests.setdefault(names_in(test)[0].removesuffix("\n"), []).append(test)
        return all_of(
            _join_columns(own, columns[name], kinds[name], task) if name in kinds else all_of(own)
            for name, own in tests.items()
        )

    table = replace(task.table, columns=columns, values=values)
    return replace(task, table=table, inputs=by_name([*task.inputs, *kinds.values()])), rejoin


def learn_with_codes_apart(task: Task, learn: Callable[[Task], RuleBase]) -> RuleBase:
    split, rejoin = split_codes(task)
    if split is task:
        return learn(task)
    found = learn(split)
    rules = [(rejoin(rule.condition), task.class_code(str(rule.outcome))) for rule in found.rules]
    default = found.lists[found.goal].default
    assert default is not None
    whole = assemble_rules(task, rules, task.class_code(str(default.outcome)))
    return measure_rules(number_rules(whole), task)


def _join_columns(tests: list[Condition], column: Column, kind: Column, task: Task) -> Condition:
    """The same tests as one condition on the column itself."""
    name, codes = column.name, task.options.special[column.name]

    def holds(conditions: Sequence[Condition], amounts: Sequence[float], kinds: Array) -> Array:
        values = {name: np.array(amounts, float), kind.name: kinds.astype(np.int16)}
        table = EncodedTable(len(kinds), {name: column, kind.name: kind}, values)
        return unpack_mask(Coverage(table).rows(all_of(conditions)), len(kinds))

    on_amount = [test for test in tests if names_in(test) == (name,)]
    on_kind = [test for test in tests if names_in(test) != (name,)]
    bounds = [t for test in on_amount for t in each_test(test) if not isinstance(t, Missing)]
    is_for_amounts = Missing(name) not in on_amount and holds(on_kind, [0], np.zeros(1))[0]
    numbers = np.array([MISSING, *range(1, len(codes) + 1)])
    has_blanks, *has_code = holds(tests, [np.nan] * len(numbers), numbers)
    named = [code for code, has in zip(codes, has_code, strict=True) if has]
    parts: list[Condition] = []
    if is_for_amounts:
        in_range = holds(bounds, codes, np.zeros(len(codes)))
        barred = [c for c, is_in in zip(codes, in_range, strict=True) if is_in and c not in named]
        own = [*bounds, *([membership(name, None, barred)] if barred else [])]
        parts.append(all_of(own) if own else Missing(name, negated=True))
    if named and (bounds or not is_for_amounts):
        parts.append(membership(name, named, None))
    # The codes are blanks among the amounts, so a test may take blanks though the table has none.
    if has_blanks and (not parts or np.isnan(task.table.values[name]).any()):
        parts.append(Missing(name))
    return any_of(parts)
