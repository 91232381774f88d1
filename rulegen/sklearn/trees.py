"""A fitted scikit-learn decision tree as rules that decide exactly as it does."""

import math
import warnings
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from rulegen.api.ruleset import RuleSet
from rulegen.exports.common import unused_name
from rulegen.model.columns import Column
from rulegen.model.conditions import Between, Compare, Condition, Member, Missing, all_of, any_of
from rulegen.model.measures import Measures, smoothed
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default, Rule, Statement
from rulegen.model.values import spelling
from rulegen.sklearn.tables import class_names, default_feature_names
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import counted

_LEAF = -1


class Unlisted(Enum):
    MISSING = 1
    UNSEEN = 2


Cell: TypeAlias = str | float | Unlisted


class Feature(NamedTuple):
    column: str
    fill: Any = None  # what an imputer puts for a missing value
    encoding: dict[Cell, float] | None = None  # the feature's value for each cell of the column


def features_after(step: Any, given: list[Feature]) -> list[Feature]:
    """The features that a fitted transformer makes of those given."""
    if step in (None, "passthrough") or (isinstance(step, FunctionTransformer) and not step.func):
        return given
    if isinstance(step, Pipeline):
        for _, part in step.steps:
            given = features_after(part, given)
        return given
    if isinstance(step, ColumnTransformer):
        return [
            feature
            for name, part, columns in step.transformers_
            if step.output_indices_[name].stop > step.output_indices_[name].start
            for feature in features_after(part, _pick_columns(step, columns, given))
        ]
    if not any(feature.encoding for feature in given):
        if isinstance(step, OneHotEncoder | OrdinalEncoder | TargetEncoder):
            return _probe_encoder(step, given)
        if _only_fills_blanks(step):
            pairs = zip(given, step.statistics_, strict=True)
            return [f if f.fill is not None else f._replace(fill=fill) for f, fill in pairs]
    raise RulegenError(
        f"rules cannot say what this {type(step).__name__} does; give from_sklearn the tree alone, "
        "with the names of its features, and run the rules on the transformed table"
    )


def _pick_columns(
    transformer: ColumnTransformer, columns: Any, given: list[Feature]
) -> list[Feature]:
    keys = np.arange(len(given))[columns] if isinstance(columns, slice) else np.atleast_1d(columns)
    if keys.dtype.kind in "OU":
        keys = np.array([list(transformer.feature_names_in_).index(name) for name in keys])
    return [given[place] for place in np.arange(len(given))[keys]]


def _only_fills_blanks(step: Any) -> bool:
    if not isinstance(step, SimpleImputer) or step.add_indicator:
        return False
    return _is_blank(step.missing_values) and not any(map(_is_blank, step.statistics_))


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and bool(np.isnan(value)))


def _probe_encoder(encoder: Any, given: list[Feature]) -> list[Feature]:
    """Ask the encoder about every cell of each column, so that all its options are honoured."""
    first_row = np.array([[categories[0] for categories in encoder.categories_]], object)

    def outputs(place: int, values: list[Any]) -> Any:
        rows = first_row.repeat(len(values), axis=0)
        rows[:, place] = values
        with warnings.catch_warnings(action="ignore"):
            found = encoder.transform(rows)
        return found.toarray() if hasattr(found, "toarray") else np.asarray(found)

    # An output that no cell changes is never split on, so its column does not matter.
    features = [Feature(given[0].column, encoding={})] * outputs(0, [first_row[0, 0]]).shape[1]
    for place, (feature, categories) in enumerate(zip(given, encoder.categories_, strict=True)):
        known = [value for value in categories.tolist() if not _is_blank(value)]
        is_numeric = all(type(value) in (int, float) for value in known)
        cells: list[Cell] = [float(value) if is_numeric else spelling(value) for value in known]
        rows = list(outputs(place, known)) if known else []
        blank = next((value for value in categories if _is_blank(value)), np.nan)
        unlisted = {
            Unlisted.MISSING: blank if feature.fill is None else feature.fill,
            Unlisted.UNSEEN: max(known, default=0) + 1 if is_numeric else "\0",
        }
        for cell, value in unlisted.items():
            try:
                rows += list(outputs(place, [value]))
                cells.append(cell)
            except ValueError:  # the pipeline refuses such a row, so no rule decides it
                pass
        for output, values in enumerate(np.transpose(rows)):
            if len(np.unique(values)) > 1:
                encoding = dict(zip(cells, values.tolist(), strict=True))
                features[output] = Feature(feature.column, encoding=encoding)
    return features


class _Range(NamedTuple):
    """The values of one feature that reach a node: above `low`, up to `high`, perhaps missing."""

    low: float = -math.inf
    high: float = math.inf
    takes_missing: bool = True

    def takes(self, value: float) -> bool:
        return self.takes_missing if math.isnan(value) else self.low < value <= self.high

    def condition(self, name: str) -> Condition:
        if self.low >= self.high:
            return Missing(name)
        known: Condition
        if self.low == -math.inf and self.high == math.inf:
            known = Missing(name, negated=True)
        elif self.low == -math.inf:
            known = Compare(name, "<=", self.high)
        elif self.high == math.inf:
            known = Compare(name, ">", self.low)
        else:
            known = Between(name, self.low, "<", "<=", self.high)
        return any_of([known, Missing(name)]) if self.takes_missing else known


def from_sklearn(
    tree: DecisionTreeClassifier | Pipeline,
    feature_names: Sequence[str] | None = None,
    target: str | None = None,
) -> RuleSet:
    """One rule for each leaf. No two match the same row, so their order does not matter.

    Of a pipeline that encodes, imputes or passes columns to a tree, the rules test its own columns.
    """
    *before, tree = [step for _, step in tree.steps] if isinstance(tree, Pipeline) else [tree]
    if not isinstance(tree, DecisionTreeClassifier):
        raise RulegenError(f"expected a DecisionTreeClassifier, not a {type(tree).__name__}")
    if not hasattr(tree, "tree_"):
        raise RulegenError("the tree is not fitted yet")
    if tree.n_outputs_ != 1:
        raise RulegenError("the tree has several outputs, and rules have one goal")
    first = next(step for step in [*before, tree] if hasattr(step, "n_features_in_"))
    names = _feature_names(first, feature_names)
    features = [Feature(name) for name in names]
    for step in before:
        features = features_after(step, features)
    target = unused_name("class", names) if target is None else target
    if target in names:
        raise RulegenError(f"the target and a feature are both named {target!r}")
    nodes, classes = tree.tree_, class_names(tree.classes_)
    outcomes = [classes[best] for best in nodes.value[:, 0].argmax(axis=1)]
    is_weighted = not np.array_equal(nodes.n_node_samples, nodes.weighted_n_node_samples)
    leaves = [
        (leaf, tests) for leaf, ranges in _leaves(nodes) if (tests := _tests(ranges, features))
    ]
    rules = [
        Rule(
            all_of(tests),
            target,
            outcomes[leaf],
            f"r{number}",
            measures=_measures(nodes, leaf, classes, is_weighted),
        )
        for number, (leaf, tests) in enumerate(leaves, 1)
    ]
    tested = (features[place] for place in np.unique(nodes.feature[nodes.feature >= 0]))
    inputs = {f.column: Column(f.column, "text" if _is_text(f) else "number") for f in tested}
    statements: tuple[Statement, ...] = (
        Declaration(Column(target, "category", classes), "TARGET"),
        *map(Declaration, inputs.values()),
        *rules,
        Default(target, outcomes[0]),  # no row reaches it until the rules are pruned or edited
    )
    return RuleSet(RuleBase(statements))


def _is_text(feature: Feature) -> bool:
    return any(isinstance(cell, str) for cell in feature.encoding or ())


def _tests(ranges: dict[int, _Range], features: Sequence[Feature]) -> list[Condition]:
    """What a row's own columns must meet to keep each feature within its range."""
    tests: list[Condition] = []
    encoded: dict[str, dict[Cell, bool]] = {}
    for place, reach in ranges.items():
        name, fill, encoding = features[place]
        if encoding is not None:
            passing = encoded.setdefault(name, dict.fromkeys(encoding, True))
            passing.update(
                {cell: False for cell, value in encoding.items() if not reach.takes(value)}
            )
        elif fill is None:
            tests.append(reach.condition(name))
        else:
            tests.append(reach._replace(takes_missing=reach.takes(float(fill))).condition(name))
    return [*tests, *(_membership(name, passing) for name, passing in encoded.items())]


def _membership(name: str, passing: dict[Cell, bool]) -> Condition:
    negated = passing.get(Unlisted.UNSEEN, False)
    values = tuple(c for c, ok in passing.items() if not isinstance(c, Unlisted) and ok != negated)
    if not values:
        return Missing(name, negated)
    known: Condition = Member(name, values, negated)
    if len(values) == 1:
        known = Compare(name, "!=" if negated else "=", values[0])
    return any_of([known, Missing(name)]) if passing.get(Unlisted.MISSING) else known


def _feature_names(tree: Any, given: Sequence[str] | None) -> list[str]:
    count = tree.n_features_in_
    if given is None:
        given = getattr(tree, "feature_names_in_", default_feature_names(count))
    names = [str(name) for name in given]
    if len(names) != count or len(set(names)) != count:
        raise RulegenError(f"the tree has {counted(count, 'feature')}: give one name for each")
    return names


def _leaves(nodes: Any) -> Iterator[tuple[int, dict[int, _Range]]]:
    """From left to right, each leaf with the range of every feature that is tested above it."""
    waiting: list[tuple[int, dict[int, _Range]]] = [(0, {})]
    while waiting:
        node, ranges = waiting.pop()
        if nodes.children_left[node] == _LEAF:
            yield node, ranges
            continue
        feature, bound = int(nodes.feature[node]), _last_on_the_left(nodes.threshold[node])
        low, high, takes_missing = ranges.get(feature, _Range())
        goes_left = bool(nodes.missing_go_to_left[node])
        for child, reach in (
            (nodes.children_right, _Range(max(low, bound), high, takes_missing and not goes_left)),
            (nodes.children_left, _Range(low, min(high, bound), takes_missing and goes_left)),
        ):
            if reach.low < reach.high or reach.takes_missing:
                waiting.append((child[node], {**ranges, feature: reach}))


def _last_on_the_left(threshold: float) -> float:
    """The largest float64 that is at most the threshold once the tree has rounded it to float32."""
    if threshold >= float(np.finfo(np.float32).max):
        return math.inf  # such a split parts the missing values from all others
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    tie = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return tie if np.float32(tie) == below else math.nextafter(tie, -math.inf)


def _measures(nodes: Any, leaf: int, classes: Sequence[str], is_weighted: bool) -> Measures:
    rows, shares = int(nodes.n_node_samples[leaf]), nodes.value[leaf, 0]
    merit = smoothed(shares.max() * rows, rows)
    if is_weighted:  # the tree keeps only the weight of each class, not its rows
        return Measures(matched=rows, decided=rows).with_merit("weighted", merit)
    counts = [round(share * rows) for share in shares.tolist()]
    by_class = tuple((name, count) for name, count in zip(classes, counts, strict=True) if count)
    measures = Measures(matched=rows, correct=max(counts), decided=rows, classes=by_class)
    return measures.with_merit("smoothed", merit)
