"""Recognising the table that rules were learned from."""

import hashlib
import zlib

import numpy as np

from rulegen.data.encoded import EncodedTable, is_blank
from rulegen.data.wild import find_wild
from rulegen.model.rulebase import RuleBase
from rulegen.support.arrays import Array

_DIGITS = 12


def is_training_table(base: RuleBase, table: EncodedTable, weights: Array | None = None) -> bool:
    """Whether the rules were learned from these rows, less those that learning leaves out."""
    labels = table.values[base.goal]
    if base.learned.get("rows") != str(np.count_nonzero(~is_blank(labels))):
        is_kept = np.ones(table.height, bool) if weights is None else weights > 0
        if table.columns[base.goal].is_numeric:
            is_kept[find_wild(labels)] = False
        table = table if is_kept.all() else table.take(np.flatnonzero(is_kept))
    return base.learned.get("hash") == table_hash(base, table)


def table_hash(base: RuleBase, table: EncodedTable) -> str:
    """A hash of the labelled rows, in the columns that the rules use.

    It is of the values as read, so neither the file's format nor its other columns bear on it.
    """
    digest, labels = hashlib.sha256(), table.values[base.goal]
    is_labelled = ~is_blank(labels)
    for name in [base.goal, *sorted(base.inputs, key=str.casefold)]:
        values, column = table.values[name], table.columns[name]
        if not is_labelled.all():
            values = values[is_labelled]
        if column.is_numeric:  # with one spelling each for zero and for a blank
            digest.update(np.fmin(values + 0.0, np.inf).astype("<f8", copy=False).data)
        else:
            # Text that no rule names is read as OTHER, whatever the table knows of it.
            own = base.columns[name]
            is_free = own.kind == "text" and name != base.goal
            named = set(own.categories if is_free else column.categories)
            codes = [zlib.crc32(c.encode()) if c in named else 1 for c in column.categories]
            digest.update(np.array([*codes, 1, 0], "<u4")[values].data)
    return digest.hexdigest()[:_DIGITS]
