"""The pruner put to whole conditions: for the textbook method and for `prune`."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from rulegen.data.encoded import EncodedTable
from rulegen.engine.table.coverage import Coverage
from rulegen.language.printing.printer import format_condition
from rulegen.learner.objective import Examples, in_runs
from rulegen.learner.prune.preconditions import new_path, prune_rule
from rulegen.learner.prune.working import fraction_text
from rulegen.learner.task import name_order
from rulegen.learner.tree.covers import pack_rows
from rulegen.model import measures
from rulegen.model.conditions import (
    Between,
    Compare,
    Condition,
    Member,
    Or,
    all_of,
    names_in,
    preconditions,
    values_in,
)
from rulegen.model.rulebase import Vocabulary
from rulegen.support.arrays import Array
from rulegen.support.display import text_table

Codes: TypeAlias = Mapping[str, Sequence[float]]  # by column

_RULES_AT_ONCE = 1024  # whose tests' bitsets are kept, which bounds the memory


class Score(NamedTuple):
    """The weight of the validation rows that a rule matches, and of those with its class."""

    correct: float
    matched: float
    smoothed: bool = False  # by Laplace's rule, which does not trust a handful of rows

    @property
    def accuracy(self) -> float | None:
        if self.smoothed:
            return measures.smoothed(self.correct, self.matched)
        return self.correct / self.matched if self.matched else None

    @property
    def rank(self) -> tuple[float, float]:
        """The most accurate first; of equals, that with more rows."""
        return 1.0 if self.accuracy is None else -round(self.accuracy, 12), -round(self.matched, 9)

    def __str__(self) -> str:
        if self.accuracy is None:
            return "no row"
        return fraction_text(self.correct, self.matched, self.smoothed)


class Pruned(NamedTuple):
    """A rule's pruning. Its preconditions are known by their places in `parts`."""

    whole: Condition
    parts: list[Condition]
    gone: list[int]  # in the order of dropping
    scores: Array  # as in `PruningPath`, for each drop and the stop
    smoothed: bool

    def after(self, drops: int | None = None) -> Condition:
        """What is left after so many drops, or all. It keeps its order and its form."""
        kept: list[Condition] = []
        gone = self.gone[:drops]
        staying = [part for place, part in enumerate(self.parts) if place not in gone]
        tests = Counter(test for part in staying for test in preconditions(part))
        for whole in preconditions(self.whole):
            parts = _parts(whole)
            left = [part for part in parts if tests[part]]
            tests -= Counter(left)  # of a test that is written twice, one may have gone
            kept += [whole] if len(left) == len(parts) else left
        return all_of(kept)

    def score(self, drops: int = -1, without: int = -1) -> Score:
        correct, matched = self.scores[drops, without].tolist()
        return Score(correct, matched, self.smoothed)

    def working(self, conclusion: str, vocabulary: Vocabulary) -> str:
        """Step by step."""
        lines, left = (
            [],
            {p: part_text(part, vocabulary) for p, part in enumerate(self.parts)},
        )
        for step, dropped in enumerate([*self.gone, None]):
            score = self.score(step)
            lines += [
                f"  IF {format_condition(self.after(step), vocabulary)} THEN {conclusion}: {score}"
            ]
            if len(left) > 1 and (score.accuracy is not None or dropped is not None):
                lines.append(
                    text_table((f"    without {left[p]}", self.score(step, p)) for p in left)
                )
            if dropped is not None:
                best = self.score(step, dropped).accuracy or 0.0
                is_forced = score.accuracy is None or best < score.accuracy - 1e-12
                why = ", to keep within max_conditions" if is_forced else ""
                lines.append(f"    drop {left.pop(dropped)}{why}")
        why = "any drop lowers the accuracy" if len(left) > 1 else "its last precondition stays"
        lines.append(
            f"    keep it: {'it matches no validation row' if score.accuracy is None else why}"
        )
        return "\n".join(lines)


def parts_to_drop(condition: Condition, special: Codes | None = None) -> list[Condition]:
    """The preconditions, of which a two-sided range is two.

    A test that keeps out a column's special codes is part of each bound on that column.
    """
    parts = [part for whole in preconditions(condition) for part in _parts(whole)]
    bounds = {p: p.name for p in parts if isinstance(p, Compare) and p.op not in ("=", "!=")}
    guards = [p for p in parts if _keeps_out_codes(p, special or {}, bounds.values())]
    return [
        all_of([part, *(g for g in guards if part in bounds and names_in(g) == names_in(part))])
        for part in parts
        if part not in guards
    ]


def _keeps_out_codes(test: Condition, special: Codes, names: Container[str]) -> bool:
    match test:
        case Compare(name, "!=") | Member(name, negated=True) if name in names:
            return set(special.get(name, ())).issuperset(values_in(test))
        case _:
            return False


def _parts(precondition: Condition) -> Sequence[Condition]:
    return precondition.bounds() if isinstance(precondition, Between) else (precondition,)


def prune_written_rules(
    rules: Sequence[tuple[Condition, int]],
    table: EncodedTable,
    validation: Examples,
    longest: int | None = None,
    smoothed: bool = False,
    special: Codes | None = None,
) -> Iterator[Pruned]:
    """Each rule, with its class code, after the best single drops that do not lower its accuracy.

    Of equal drops, that of the first column by name is taken. `longest` forces further ones.
    """
    words = pack_rows(*(in_runs(validation, exact=True) if len(validation.rows) else validation))
    parts = [parts_to_drop(condition, special) for condition, _ in rules]
    most = max(map(len, parts), default=1)
    path = new_path(most, len(words.used))
    packed_rows = table.take(words.rows)
    for number, ((condition, label), own) in enumerate(zip(rules, parts, strict=True)):
        if number % _RULES_AT_ONCE == 0:
            coverage = Coverage(packed_rows)
        by_name = sorted(range(len(own)), key=lambda p: list(map(name_order, names_in(own[p]))))
        holds = np.array([coverage.rows(part) for part in own]).view(np.int64)
        drops = prune_rule(
            holds, np.array(by_name), label, words, float(smoothed), longest or most, path
        )
        gone = [by_name[place] for place in path.dropped[:drops].tolist()]
        scores = path.scores[: drops + 1, [*np.argsort(by_name), len(own)]]
        yield Pruned(condition, own, gone, scores, smoothed)


def part_text(part: Condition, vocabulary: Vocabulary) -> str:
    text = format_condition(part, vocabulary)
    return f"({text})" if isinstance(part, Or) else text
