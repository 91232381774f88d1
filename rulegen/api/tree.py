"""A classic decision tree, and all that can be asked of one."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from rulegen.analysis.results import PrintsInNotebook
from rulegen.api.ruleset import RuleSet
from rulegen.api.tables import ReadingNotice
from rulegen.data.binding import bind
from rulegen.data.cells import name_key
from rulegen.data.encoded import EncodedTable
from rulegen.data.infer.training import training_table
from rulegen.data.options import Source, read_options
from rulegen.data.tables import open_table
from rulegen.engine.metrics.counts import keep_labelled
from rulegen.engine.metrics.evaluation import bind_labels
from rulegen.engine.table.unfamiliar import Unseen, UnseenCategoryWarning, format_commonest
from rulegen.learner.textbook import trace
from rulegen.learner.textbook.given import count_on_tree, read_given_tree
from rulegen.learner.textbook.id3 import BY_COIN, TrainingSet, grow_id3, growth_of
from rulegen.learner.textbook.model import UNKNOWN, TreeModel
from rulegen.learner.textbook.outline import node_records, tree_text
from rulegen.learner.textbook.paths import class_conditions, condition_text, difference, tree_rules
from rulegen.learner.textbook.pictures import levels_within, tree_dot, tree_svg
from rulegen.learner.textbook.routing import answers, encode_record
from rulegen.learner.textbook.subtree_pruning import (
    Pruning,
    mark_rows,
    marking_columns,
    noise_pruning,
    reduced_error_pruning,
)
from rulegen.model.options import Criterion, learn_options, one_of, whole_number
from rulegen.support.diagnostics import DataError, RulegenError
from rulegen.support.display import counted

MissingValues = Literal["weighted", "random"]
EmptyBranches = Literal["unknown", "majority"]

_NODES_IN_NOTEBOOK = 48
_NOT_GROWN = "this tree was written by hand, so only its pruning can be traced"


class _Trace(PrintsInNotebook, str):
    """Text that a notebook shows line by line, and not as a quoted string."""


class Classification(NamedTuple):
    """What a tree makes of one record."""

    outcome: str | None  # the likeliest class; None at an unknown branch
    probabilities: dict[str, float]
    questions: float  # the tests on its way, or their mean if it went down several branches

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()

    def __str__(self) -> str:
        shares = ", ".join(f"{name} {share:.4g}" for name, share in self.probabilities.items())
        return f"{'unknown' if self.outcome is None else self.outcome} ({shares})"


class Tree:
    """A decision tree. `Tree.grow` learns one by ID3, and `Tree.from_branches` takes yours."""

    def __init__(
        self,
        model: TreeModel,
        rows: EncodedTable | None = None,
        training: TrainingSet | None = None,
        prunings: Sequence[Pruning] = (),
    ) -> None:
        """`rows` are those that it was grown or counted on; only a grown tree has `training`."""
        self.model, self._rows, self._training, self._prunings = model, rows, training, prunings
        self._classified = 0

    @classmethod
    def grow(
        cls,
        table: Source,
        target: str | None = None,
        *,
        criterion: Criterion = "gain",
        missing_values: MissingValues | None = None,
        empty_branches: EmptyBranches = "unknown",
        seed: int = 0,
        max_depth: int | None = None,
        ignore: Iterable[str] = (),
        noisy: str | None = None,
        validation: Source | None = None,
        **reading: Any,
    ) -> "Tree":
        """The ID3 tree of all the rows, for `target`: the last column unless it is named.

        `criterion` is "gain", "gain-ratio" or "gini". `missing_values` is "weighted" or "random";
        by default it is the first, unless that would take too long. A branch that no row takes
        is unknown or, with `empty_branches="majority"`, has its parent's majority class. `noisy`
        is a condition that marks noisy rows, and `validation` a table to prune by.
        """
        options, how = learn_options(seed=seed, ignore=ignore), read_options(**reading)
        growth = growth_of(criterion, missing_values, max_depth)
        inherits = one_of(EmptyBranches)("empty_branches", empty_branches) == "majority"
        aside, needed = ((), ()) if noisy is None else (options.ignore, marking_columns(noisy))
        read = training_table(table, target, how, ignore=options.ignore, aside=aside, needed=needed)
        is_noisy = None if noisy is None else mark_rows(read.table, noisy)
        weights = np.ones(read.table.height)
        training = TrainingSet(read.table, read.inputs, read.target, weights, growth, options.seed)
        model = grow_id3(training, missing_values is not None)
        tree = cls(model.with_empty_branches() if inherits else model, read.table, training)
        notices = list(read.notices)
        if missing_values is None and tree.model.coin_seed is not None:
            notices.append(f"{BY_COIN}; --missing-values weighted divides them all the same")
        for notice in notices:
            warnings.warn(notice, ReadingNotice, stacklevel=2)
        if is_noisy is not None:
            tree = tree._after(noise_pruning(tree.model, read.table, is_noisy))
        return tree if validation is None else tree.pruned(validation, **reading)

    @classmethod
    def from_branches(
        cls,
        branches: Mapping[Any, Any] | str | os.PathLike[str],
        target: str = "class",
        table: Source | None = None,
        **reading: Any,
    ) -> "Tree":
        """A tree written as `{column: {value: class or subtree}}`, or a YAML file of that.

        A cut has the two keys `"<= x"` and `"> x"`. A branch of None is unknown. The rows of
        `table` give the proportions for missing values, and the counts.
        """
        options = read_options(**reading)
        tree = cls(read_given_tree(branches, target))
        if table is None:
            return tree
        frame = open_table(table, options)
        rows = tree._bound(frame, reading)
        if name_key(target) in map(name_key, frame.columns):
            labels = bind_labels(frame, tree.model.target, options)
            if np.isin(labels.values[target], range(len(tree.classes))).any():
                columns, values = (
                    {**rows.columns, **labels.columns},
                    {**rows.values, **labels.values},
                )
                rows = EncodedTable(rows.height, columns, values)
        return cls(count_on_tree(tree.model, rows), rows)

    @property
    def target(self) -> str:
        return self.model.target.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.target.categories

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the tree tests."""
        return tuple(column.name for column in self.model.used)

    @property
    def leaves(self) -> int:
        """Those with a class, so not unknown branches."""
        return int(self.model.is_leaf.sum())

    @property
    def depth(self) -> int:
        return int(self.model.depths.max())

    def pruned(self, validation: Source, **reading: Any) -> "Tree":
        """The tree after reduced-error pruning on these labelled rows."""
        rows = self._labelled(validation, reading)
        return self._after(reduced_error_pruning(self.model, rows))

    def classify(self, record: Mapping[str, Any]) -> Classification:
        """One record's class probabilities. A column that is left out is missing.

        With `missing_values="random"`, each call flips new coins.
        """
        row = encode_record(self.model, record)
        self._warn_of_unseen(row)
        labels, shares, questions = answers(self.model, row, self._classified)
        self._classified += 1
        return Classification(
            None if labels[0] == UNKNOWN else self.classes[labels[0]],
            dict(zip(self.classes, shares[:, 0].tolist(), strict=True)),
            float(questions[0]),
        )

    def predict(self, table: Source, **reading: Any) -> pl.DataFrame:
        """For each row, `prediction` (null if unknown), `questions`, and `p(CLASS)` by class."""
        labels, shares, questions = answers(self.model, self._bound(table, reading))
        names = pl.Series("prediction", [None, *self.classes], pl.String).gather(labels + 1)
        by_class = {f"p({name})": shares[code] for code, name in enumerate(self.classes)}
        return pl.DataFrame({"prediction": names, "questions": questions, **by_class})

    def accuracy(self, table: Source, **reading: Any) -> float:
        """The share of the labelled rows that get their class. An unknown branch is wrong."""
        rows = self._labelled(table, reading)
        labels = answers(self.model, rows).labels
        return float(np.mean((labels == rows.values[self.target]) & (labels != UNKNOWN)))

    def mean_questions(self, table: Source | None = None, **reading: Any) -> float:
        """How many tests a row meets on average: of this table, or else of the tree's own."""
        rows = self._rows if table is None else self._bound(table, reading)
        if rows is None or not rows.height:
            raise DataError("there are no rows to ask about")
        return float(answers(self.model, rows).questions.mean())

    def rules(self) -> RuleSet:
        """One rule for each leaf, unpruned. They decide complete records as the tree does."""
        return RuleSet(tree_rules(self.model, self._rows))

    def logic(self) -> dict[str, str]:
        """For each class, a simplified condition for the complete records that get it."""
        return {
            name: str(found).upper()
            if isinstance(found, bool)
            else condition_text(self.model, found)
            for name, found in zip(self.classes, class_conditions(self.model), strict=True)
        }

    def difference(self, other: "Tree | RuleSet") -> dict[str, Any] | None:
        """A complete record to which the two give different classes, or None if there is none."""
        if not isinstance(other, Tree | RuleSet):
            raise RulegenError(f"expected a tree or rules, not a {type(other).__name__}")
        theirs = tree_rules(other.model) if isinstance(other, Tree) else other.base
        return difference(self.model, theirs)

    def equivalent(self, other: "Tree | RuleSet") -> bool:
        """Whether the two give every complete record the same class."""
        return self.difference(other) is None

    def steps(self) -> Iterator[trace.Step]:
        """The figures of the trace: for each node as it was grown, its candidates and choice."""
        if self._training is None:
            raise RulegenError(_NOT_GROWN)
        return trace.steps(self._as_grown, self._training)

    def trace(self) -> str:
        """The worked solution: every node's splits as they were tried, then any pruning."""
        return _Trace("\n\n".join(self.passages()))

    def passages(self) -> Iterator[str]:
        """The trace a paragraph at a time, since that of a large tree is long."""
        if self._training is not None:
            yield from trace.passages(self._as_grown, self._training)
        elif not self._prunings:
            raise RulegenError(_NOT_GROWN)
        for pruning in self._prunings:
            yield tree_text(pruning.tree)
            yield from pruning.passages()

    def to_svg(self, levels: int | None = None) -> str:
        """A picture. With `levels`, what lies deeper is folded away."""
        return tree_svg(self.model, _levels(levels))

    def to_dot(self, levels: int | None = None) -> str:
        """A picture for Graphviz."""
        return tree_dot(self.model, _levels(levels))

    def to_dict(self) -> dict[str, Any]:
        size = {"leaves": self.leaves, "depth": self.depth, "nodes": node_records(self.model)}
        return {"target": self.target, "classes": list(self.classes), **size}

    def __str__(self) -> str:
        return tree_text(self.model)

    def __repr__(self) -> str:
        size = f"{counted(self.leaves, 'leaf', 'leaves')}, depth {self.depth}"
        return f"<Tree for {self.target!r}: {size}>"

    def _repr_svg_(self) -> str:
        return self.to_svg(levels_within(self.model, _NODES_IN_NOTEBOOK))

    @property
    def _as_grown(self) -> TreeModel:
        return self._prunings[0].tree if self._prunings else self.model

    def _after(self, pruning: Pruning) -> "Tree":
        model = pruning.tree.with_leaves_at(pruning.nodes)
        return Tree(model, self._rows, self._training, (*self._prunings, pruning))

    def _bound(self, table: Source, reading: dict[str, Any], labels: bool = False) -> EncodedTable:
        options = read_options(**reading)
        frame = open_table(table, options)
        rows = bind(frame, [*self.model.used, *[self.model.target] * labels], options)
        for notice in frame.origin.notices:
            warnings.warn(notice, ReadingNotice, stacklevel=3)
        self._warn_of_unseen(rows)
        return rows

    def _labelled(self, table: Source, reading: dict[str, Any]) -> EncodedTable:
        rows, _ = keep_labelled(self._bound(table, reading, labels=True), self.target, None)
        if not (rows.values[self.target] >= 0).any():
            raise DataError(f"no row has one of the tree's classes in {self.target!r}")
        return rows

    def _warn_of_unseen(self, rows: EncodedTable) -> None:
        for name, values in Unseen().add(rows).values.items():
            effect = "count as wrong" if name == self.target else "are taken as missing"
            commonest = format_commonest(values)
            text = f"values of {name!r} that the tree does not know {effect}: {commonest}"
            warnings.warn(text, UnseenCategoryWarning, stacklevel=3)


def _levels(levels: int | None) -> int | None:
    return None if levels is None else whole_number(0)("levels", levels)
