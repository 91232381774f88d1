"""The rules of one name as boxes."""

from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from operator import or_
from typing import TypeAlias

from rulegen.analysis.solver.boxes import Box, BoxList, Point
from rulegen.model.formulas import NO_VALUE, Formula
from rulegen.model.statements import Rule
from rulegen.plan.regions import bits, lowest
from rulegen.plan.steps import Collection, FirstMatch, Predicate, Sum

Outcome: TypeAlias = str | int | None  # a category, the variable that gives the value, or nothing
Addend: TypeAlias = tuple[list[Box], int]  # where a rule holds, and the variable that it adds


class BoxedList:
    """A step's branches as boxes. The last always holds: a default, or else one with no value."""

    def __init__(
        self,
        step: FirstMatch | Sum | Collection,
        boxes_of: Callable[[Predicate], list[Box]],
        variable_of: Callable[[Formula], int],
    ) -> None:
        self.step, self.is_first_match = step, isinstance(step, FirstMatch)
        self.limit = step.limit if isinstance(step, Collection) else None
        self.rules = [branch.source for branch in step.branches if isinstance(branch.source, Rule)]
        self.boxes_of = [boxes_of(branch.when) for branch in step.branches]
        self.outcomes: list[Outcome] = [
            b.value if isinstance(b.value, str) else variable_of(b.value) for b in step.branches
        ]
        if len(self.rules) == len(step.branches) or not self.is_first_match:
            self.boxes_of.append([{}])
            self.outcomes.append(None)
        self.among, self.owned = BoxList.of_groups(self.boxes_of)  # and each branch's boxes
        self.owners = [place for place, boxes in enumerate(self.boxes_of) for _ in boxes]
        # For each branch, the boxes of those that would take a record from it.
        earlier = self.owned[:-1] if self.is_first_match else [0] * (len(self.owned) - 1)
        self.before = [0, *accumulate(earlier, or_)]
        self.concluding: dict[Outcome, int] = defaultdict(int)
        for outcome, boxes in zip(self.outcomes, self.owned, strict=True):
            self.concluding[outcome] |= boxes
        # The boxes that give no value, whether by MISSING or for want of a default.
        values = [*(branch.value for branch in step.branches), NO_VALUE]
        self.blank = sum(own for own, v in zip(self.owned, values, strict=False) if v == NO_VALUE)

    def decider(self, point: Point) -> int:
        """The first branch that holds at a point whose variables are derived."""
        return self.owners[lowest(self.among.holding(point))]

    def holding(self, point: Point) -> list[int]:
        return self.places(self.among.holding(point))

    def places(self, boxes: int) -> list[int]:
        """The branches that own these boxes."""
        return list(dict.fromkeys(map(self.owners.__getitem__, bits(boxes))))

    def addends(self) -> list[Addend]:
        pairs = zip(self.boxes_of, self.outcomes, strict=True)
        return [(boxes, amount) for boxes, amount in pairs if isinstance(amount, int)]
