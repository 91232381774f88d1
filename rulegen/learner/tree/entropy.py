"""How mixed the classes of some rows are, and how much a split unmixes them.

The functions take counts: `[9, 5]` or `{"yes": 9, "no": 5}` for some rows, and one of those for
each branch of a split. Entropies are in bits (Shannon, 1948; Quinlan, 1986).
"""

from collections.abc import Iterable, Mapping
from math import inf, log2
from typing import Any, TypeAlias

from rulegen.support.diagnostics import RulegenError

Counts: TypeAlias = Iterable[float] | Mapping[Any, float]
Split: TypeAlias = Iterable[Counts] | Mapping[Any, Counts]

_NO_INFORMATION = 1e-9
_EXPECTED = (
    "expected a count of 0 or more for each class, such as [6, 2], or for a split one such "
    "list for each branch; collections.Counter(labels) makes counts of labels"
)


def entropy(counts: Counts) -> float:
    """I(p, n), for any number of classes: `entropy([6, 2])` is 0.8113."""
    return 0.0 - sum(share * log2(share) for share in _shares(counts))


def gini(counts: Counts) -> float:
    """The chance that two of the rows, drawn with replacement, differ in class."""
    return float(sum(share * (1 - share) for share in _shares(counts)))


def conditional_entropy(split: Split) -> float:
    """The entropy to expect after a split: the mean of its branches', weighted by their size."""
    branches = _branches(split)
    total = sum(map(sum, branches)) or 1.0
    return sum(sum(branch) * entropy(branch) for branch in branches) / total


def information_gain(split: Split) -> float:
    """By how much a split lowers the entropy: `information_gain([[4, 0], [2, 2]])` is 0.3113."""
    branches = _branches(split)
    before = entropy(map(sum, zip(*branches, strict=True)))
    return max(before - conditional_entropy(branches), 0.0)  # rounding could go just below


def gain_ratio(split: Split) -> float:
    """The gain over the entropy of the branches' sizes; 0 if one branch has all the rows."""
    branches = _branches(split)
    return ratio(information_gain(branches), entropy(map(sum, branches)))


def ratio(gain: float, split_information: float) -> float:
    return gain / split_information if split_information > _NO_INFORMATION else 0.0


def _shares(counts: Counts) -> list[float]:
    (checked,) = _branches([counts])
    total = sum(checked)
    return [count / total for count in checked if count]


def _branches(split: Split) -> list[list[float]]:
    """For each branch, the counts of the same classes."""
    try:
        given: list[Any] = list(split.values() if isinstance(split, Mapping) else split)
        if any(hasattr(branch, "items") for branch in given):
            classes = {label: None for branch in given for label, _ in branch.items()}
            given = [[branch.get(label, 0) for label in classes] for branch in given]
        branches = [[float(n) if 0 <= n < inf else -1.0 for n in branch] for branch in given]
    except (TypeError, ValueError, AttributeError):
        raise RulegenError(_EXPECTED) from None
    if len(set(map(len, branches))) != 1 or any(-1.0 in branch for branch in branches):
        raise RulegenError(_EXPECTED)
    return branches
