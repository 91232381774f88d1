"""Growing an ID3 tree with the learner's grower (Quinlan, "Induction of Decision Trees", 1986)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from rulegen.data.encoded import EncodedTable, as_number
from rulegen.learner.textbook.model import TreeModel
from rulegen.learner.tree.bin_conditions import threshold
from rulegen.learner.tree.binning import Bins, Scale, exact_bins
from rulegen.learner.tree.grower import TooManyParts, grow
from rulegen.learner.tree.nodes import LEAF, RANDOM, WEIGHTED, Growth
from rulegen.learner.tree.splitter import GAIN, GAIN_RATIO, GINI
from rulegen.model.columns import Column
from rulegen.model.options import Check, whole_number
from rulegen.support.arrays import Array

_CRITERIA = {"gain": GAIN, "gain-ratio": GAIN_RATIO, "gini": GINI}
_MISSING_VALUES = {"weighted": WEIGHTED, "random": RANDOM}

# Where most values are missing nearly every row reaches every node, so the parts of rows grow
# with the square of the table. With a tenth of the values missing they stay well within this.
_MOST_PARTS, _PARTS_A_ROW = 2_000_000, 20
BY_COIN = (
    "so many values are missing that rows were not divided among branches: "
    "each went down one, picked by a coin with the same proportions"
)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows that a tree is grown on, and how. Ties go to the earlier of `inputs`."""

    table: EncodedTable
    inputs: Sequence[Column]
    target: Column
    weights: Array
    growth: Growth
    seed: int = 0

    @property
    def labels(self) -> Array:
        return self.table.values[self.target.name]

    @cached_property
    def binned(self) -> tuple[Bins, list[Scale]]:
        return exact_bins(self.table, self.inputs)


def grow_id3(training: TrainingSet, at_any_cost: bool = False) -> TreeModel:
    """Unless `at_any_cost`, a coin takes over where dividing rows would take too long."""
    (bins, scales), growth, n_rows = training.binned, training.growth, training.table.height
    n_classes = len(training.target.categories)
    grow_by = partial(grow, bins, np.arange(n_rows), training.labels, training.weights, n_classes)
    try:
        most_parts = np.inf if at_any_cost else _MOST_PARTS + _PARTS_A_ROW * n_rows
        nodes = grow_by(growth, training.seed, most_parts)
    except TooManyParts:
        growth = growth._replace(missing=RANDOM)
        nodes = grow_by(growth, training.seed)

    @cache
    def cut_at(column: int, low: int, high: int) -> float:
        scale = scales[column]
        return as_number(threshold(scale.column, scale.highest[low], scale.lowest[high]))

    is_cut = np.append(bins.ordered, False)[nodes.column]  # LEAF indexes the end
    cuts = np.full(len(is_cut), np.nan)
    cuts[is_cut] = list(map(cut_at, nodes.column[is_cut].tolist(), *nodes.gap[is_cut].T.tolist()))
    by_category = (nodes.column != LEAF) & ~is_cut
    parent = nodes.parent.astype(np.int64)
    return TreeModel(
        tuple(training.inputs),
        training.target,
        parent,
        nodes.branch.astype(np.int64) - (by_category[parent] & (parent >= 0)),  # bins start at 1
        nodes.share,
        nodes.column.astype(np.int64),
        cuts,
        nodes.counts,
        coin_seed=training.seed if growth.missing == RANDOM else None,
    )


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
