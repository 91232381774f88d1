"""A tree's options, marks of noise and records, as a user gives them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rulegen.data.encoded import MISSING, OTHER, EncodedTable, as_number
from rulegen.engine.record.runtime import Input, refusal
from rulegen.engine.table.bitsets import unpacked
from rulegen.engine.table.coverage import Coverage
from rulegen.language.parser import parse_condition
from rulegen.learner.options import Check, whole_number
from rulegen.learner.textbook.model import TreeModel
from rulegen.learner.tree.nodes import RANDOM, WEIGHTED, Growth
from rulegen.learner.tree.splitter import GAIN, GAIN_RATIO, GINI
from rulegen.support.arrays import Array
from rulegen.support.diagnostics import DataError, RulegenError, did_you_mean

_CRITERIA = {"gain": GAIN, "gain-ratio": GAIN_RATIO, "gini": GINI}
_MISSING_VALUES = {"weighted": WEIGHTED, "random": RANDOM}


def growth_of(criterion: str, missing_values: str | None, max_depth: int | None) -> Growth:
    depth = Growth().max_depth if max_depth is None else max_depth
    return Growth(
        criterion_code(criterion),
        _chosen("missing_values", missing_values or "weighted", _MISSING_VALUES),
        max_depth=whole_number(0)("max_depth", depth),
    )


def criterion_code(name: str) -> int:
    return _chosen("criterion", name, _CRITERIA)


def _chosen(name: str, value: str, choices: Mapping[str, int]) -> int:
    expected = " or ".join(choices)
    code: int = Check(lambda text: choices[text.replace("_", "-")], expected)(name, value)
    return code


def marked_rows(table: EncodedTable, condition: str) -> Array:
    """Whether the condition, written as in a rule, is true of each row."""
    if not isinstance(condition, str):
        raise RulegenError(f"noisy is a condition such as 'Source = guess', not {condition!r}")
    parsed = parse_condition(condition, table.columns, "<noisy>")
    return unpacked(Coverage(table).rows(parsed), table.height)


def one_row(tree: TreeModel, record: Mapping[str, Any]) -> EncodedTable:
    """A strange name is a mistake, unless the record has every column that the tree tests."""
    columns = {column.name: column for column in tree.used}
    if not hasattr(record, "keys"):
        raise refusal(record, columns)
    facts, known = dict(record), [column.name for column in (*tree.inputs, tree.target)]
    for name in () if facts.keys() >= columns.keys() else facts:
        if name not in known:
            raise DataError(f"the tree has no column {name!r}{did_you_mean(str(name), known)}")
    values, unseen = {}, {}
    for name, column in columns.items():
        value = Input(name, column.reader()).typed(facts.get(name))
        if column.is_numeric:
            values[name] = np.array([np.nan if value is None else as_number(value)])
        elif value in column.categories:
            values[name] = np.array([column.categories.index(value)])
        elif value is None:
            values[name] = np.array([MISSING])
        else:
            values[name], unseen[name] = np.array([OTHER]), {value: 1}
    return EncodedTable(1, columns, values, unseen)
