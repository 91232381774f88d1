"""Findings about the logic of rules: those that do no work, idle conditions, gaps and overlaps."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import combinations, product, starmap
from operator import or_
from typing import Any

from rulegen.analysis.check.findings import Finding, finding_about, rules_text
from rulegen.analysis.simplify.redundancy import (
    Conclusion,
    Judgement,
    covering_rules,
    judge_rules,
    shortenings,
)
from rulegen.analysis.solver.boxes import Point, overlap
from rulegen.analysis.solver.lists import BoxedList
from rulegen.analysis.solver.search import Search, Unconfirmed, Undecided
from rulegen.analysis.solver.space import Record, Space, whole_plan
from rulegen.engine.record.facts import fact_text
from rulegen.engine.record.interpreter import Working
from rulegen.language.printing.printer import format_condition, format_preconditions
from rulegen.language.spelling import format_name
from rulegen.model.conditions import Compare, Condition, Member, Missing, each_test, preconditions
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import predicate
from rulegen.plan.needs import band_of
from rulegen.plan.regions import bits, lowest
from rulegen.plan.steps import Sum, conjoin
from rulegen.support.display import and_text

_REQUIRED = "mend it; the file needs a rule with this conclusion, so it cannot just be removed"
_STEERS = "mend it; its values bear on how the input is read, so it cannot just be removed"
_LONGEST_CONFLICT = 30  # in preconditions; longer rules are not searched for the clash


class LogicChecker:
    def __init__(self, base: RuleBase, budget: int) -> None:
        self._base, self._whole = base, whole_plan(base)
        self._space = Space(self._whole)
        self._search = Search(self._space, budget)
        [self.plan] = self._space.plans

    def redundancies(self) -> Iterator[Finding]:
        """The rules, and the conditions of other rules, that do no work."""
        judgements = judge_rules(self._search, self._base, independently=True)
        for judgement in reversed(judgements):  # the deepest first
            for finding in self._redundant_conclusions(judgement):
                if finding.code != "undecided" and judgement.is_required:
                    finding = replace(finding, help=_REQUIRED)
                elif finding.code != "undecided" and judgement.steers_reading:
                    finding = replace(finding, help=_STEERS)
                elif finding.code == "redundant-rule":
                    boxed, position = judgement.conclusions[0][:2]
                    finding = self._heeding_needs(finding, boxed.rules[position].condition)
                yield finding
            first = judgement.conclusions[0]
            if not judgement.is_removable and first.cause != "never-true":
                yield from self._redundant_conditions(first.boxed, first.position)

    def _redundant_conclusions(self, judgement: Judgement) -> Iterator[Finding]:
        """A rule with several conclusions is needed if one of them is."""
        by_cause = {found.cause: found for found in reversed(judgement.conclusions)}
        if found := by_cause.get("never-true"):
            complaint = f"can never be true{self._conflict(found)}"
            yield self._finding_about(*found[:2], "never-true", complaint, "mend it, or remove it")
        elif judgement.is_redundant and (found := by_cause.get("redundant-rule")):
            finding = self._redundant_rule(found)
            # One that is to stay still gives its own name and reason to the decision.
            yield finding if judgement.is_removable else replace(finding, severity="note")
        elif found := by_cause.get("never-fires"):
            yield self._never_fires(found, is_whole_rule=len(by_cause) == 1)
        elif None not in by_cause and (found := by_cause.get("undecided")):
            yield self._undecided(*found[:2], "ever changes an outcome", Undecided())

    def _redundant_rule(self, found: Conclusion) -> Finding:
        boxed, position, _, others = found
        complaint = "changes no outcome: without it, its records get the same from later on"
        help, more = "it can be removed", dict[str, Any]()
        if point := self._example(boxed, position, boxed.before[position]):
            instead = boxed.places(boxed.among.holding(point) & others)[:1]
            more = {"example": self._space.record(point), "related": _labels(boxed, instead)}
            help += f"; {rules_text(more['related'])} would then decide the example"
        return self._finding_about(boxed, position, "redundant-rule", complaint, help, **more)

    def _never_fires(self, found: Conclusion, is_whole_rule: bool) -> Finding:
        boxed, position = found[:2]
        related = _labels(boxed, covering_rules(self._search, boxed, position))
        takers = rules_text(related) if related else "earlier rules"
        verb = "takes" if len(related) == 1 else "together take"
        what = "fire" if is_whole_rule else f"decide {boxed.step.name!r}"
        complaint = f"can never {what}: {takers} {verb} all its records first"
        help = f"move it up, or remove {'it' if is_whole_rule else 'that conclusion'}"
        point = self._example(boxed, position, 0)
        more = {"related": related, "example": self._space.record(point) if point else None}
        return self._finding_about(boxed, position, "never-fires", complaint, help, **more)

    def _example(self, boxed: BoxedList, position: int, outside: int) -> Point | None:
        with suppress(Undecided):
            return self._search.find(boxed.boxes_of[position], {boxed.among: outside})
        return None

    def _conflict(self, found: Conclusion) -> str:
        """The end of a message that names the fewest preconditions that cannot all hold."""
        condition = found.boxed.rules[found.position].condition
        parts = [predicate(part, self._base.columns) for part in preconditions(condition)]
        if len(parts) > _LONGEST_CONFLICT:
            return ""
        kept = list(range(len(parts)))
        with suppress(Undecided):
            for place in reversed(range(len(parts))):
                rest = [other for other in kept if other != place]
                if not self._search.may_find(self.plan.boxes(conjoin(parts[p] for p in rest)), {}):
                    kept = rest
        texts = format_preconditions(condition, self._base.vocabulary)
        return f": no record has {and_text([texts[place] for place in kept])}"

    def _redundant_conditions(self, boxed: BoxedList, position: int) -> Iterator[Finding]:
        condition, vocabulary = boxed.rules[position].condition, self._base.vocabulary
        try:
            for part, rest in shortenings(self._search, condition, boxed.boxes_of[position]):
                if isinstance(part, Compare | Member) and self._base.special_codes(part.name):
                    continue  # a code is named to show that it is not taken for an amount
                quoted = " AND ".join(format_preconditions(part, vocabulary))
                complaint = f"holds on the same records without {quoted}"
                help, span = (
                    f"write IF {format_condition(rest, vocabulary)}",
                    next(each_test(part)).span,
                )
                finding = self._finding_about(
                    boxed, position, "redundant-condition", complaint, help, span=span
                )
                yield self._heeding_needs(finding, part)
        except Undecided as error:
            yield self._undecided(boxed, position, "has a redundant condition", error)

    def _heeding_needs(self, finding: Finding, idle: Condition) -> Finding:
        """What changes no outcome may still be there to say that a blank is no need."""
        for part in preconditions(idle):
            if isinstance(part, Missing) and part.name in self._base.inputs:
                caveat = f"but a blank {part.name!r} may then be a need, which abstaining withholds"
                return replace(finding, severity="note", help=f"{finding.help}; {caveat}")
        return finding

    def gaps(self, boxed: BoxedList) -> Iterator[Finding]:
        """At most one finding: the records that get no decision."""
        name, rules = boxed.step.name, boxed.rules
        if boxed.outcomes[-1] is not None or not boxed.is_first_match:
            return
        declared = self._base.declarations.get(name)
        span = rules[-1].span if rules else declared.span if declared else None
        uncovered, help = {boxed.among: boxed.before[-1]}, f"add DEFAULT {format_name(name)} = ..."
        records, point = "some records", None
        doubt: Undecided = Unconfirmed()
        try:
            if not (point := self._search.find([{}], uncovered)):
                return
            complete = self._search.find_complete([{}], uncovered)
            records += "" if complete else " with a missing or unseen value"
            point = complete or point
        except Undecided as error:
            doubt = error
        if point and (example := self._left_open(name, point)) is not None:
            message = f"no rule decides {name!r} for {records}, and there is no default"
            yield Finding("gap", message, span, help, "warning", name, example=example)
        else:
            message = f"it is undecided whether {name!r} has a gap: {doubt}"
            yield Finding("undecided", message, span, doubt.help or help, "note", name)

    def _left_open(self, name: str, point: Point) -> Record | None:
        """The point's record, if the engine confirms that no rule decides this name for it."""
        found = self._space.record(point)
        record = dict.fromkeys(found) | {n: found[n] for n in self.plan.inputs_behind([name])}
        return record if Working(self._whole, record).verdicts[name].rule is None else None

    def overlaps(self, boxed: BoxedList) -> Iterator[Finding]:
        """For each rule, the earlier rules with another outcome that can be true along with it."""
        for position in range(len(boxed.rules)):
            try:
                rivals, point = self._rivals(boxed, position)
            except Undecided as error:
                yield self._undecided(boxed, position, "overlaps earlier rules", error)
                continue
            if point:
                related = _labels(boxed, rivals)
                verbs = "concludes differently and comes" if len(rivals) == 1 else "differ and come"
                complaint = f"overlaps {rules_text(related)}, which {verbs} first"
                more = {
                    "severity": "note",
                    "related": related,
                    "example": self._space.record(point),
                }
                yield self._finding_about(boxed, position, "overlap", complaint, None, **more)

    def _rivals(self, boxed: BoxedList, position: int) -> tuple[list[int], Point | None]:
        """Those rules, and a point where this one and the first of them hold."""
        among = boxed.among
        earlier = boxed.before[position] & ~boxed.concluding[boxed.outcomes[position]]
        found, points, doubt = 0, {}, None
        for box in boxed.boxes_of[position]:
            for other in bits(earlier & ~found & among.meeting(box)):
                # Boxes that meet share a record, unless a chain or a formula forbids it.
                if self._space.derived or not found & (1 << other) - 1:
                    try:
                        points[other] = self._search.find([overlap(box, among.boxes[other])], {})
                    except Unconfirmed as error:
                        points[other], doubt = None, error
                found |= 1 << other if points.get(other, True) else 0
        if doubt and not found:
            raise doubt
        return boxed.places(found), points.get(lowest(found))

    def bands(self, boxed: BoxedList) -> Iterator[Finding]:
        """For each input that a sum cuts into bands: a value that two of them count, or none."""
        for name, places in _bands_by_name(boxed).items():
            try:
                yield from self._band_overlaps(boxed, name, places)
                yield from self._band_gap(boxed, name, places)
            except Undecided as error:
                yield self._undecided(boxed, places[0], "fits the other bands", error)

    def _band_overlaps(self, boxed: BoxedList, name: str, places: list[int]) -> Iterator[Finding]:
        for earlier, later in combinations(places, 2):
            shared = starmap(overlap, product(boxed.boxes_of[earlier], boxed.boxes_of[later]))
            if point := self._search.find(shared, {}):
                related = _labels(boxed, [earlier])
                complaint = f"and {rules_text(related)} both count {self._fact(name, point)}"
                help = "the bands of one input should not overlap: move one of their limits"
                yield self._finding_about(
                    boxed, later, "band-overlap", complaint, help, related=related
                )

    def _band_gap(self, boxed: BoxedList, name: str, places: list[int]) -> Iterator[Finding]:
        variable, domain = self.plan.variables[name], self.plan.domains[name]
        boxes = [box for place in places for box in boxed.boxes_of[place]]
        counted = reduce(or_, (box.get(variable, domain.everything) for box in boxes), 0)
        expected = domain.known
        if domain.column.is_numeric and counted & domain.known:
            # No band need count a negative age: only values between bands, or in the known range.
            declared = self._base.declarations.get(name)
            ends = (declared.low, declared.high) if declared else ()
            cells = [domain.cell(end) for end in ends if end is not None]
            cells += bits(counted & domain.known)
            expected &= (2 << max(cells)) - (1 << min(cells))
        if (left := expected & ~counted) and (point := self._search.find([{variable: left}], {})):
            message = f"no band of {boxed.step.name!r} counts {self._fact(name, point)}"
            help = "it adds no points, as if it were the safest; widen a band or add one"
            yield Finding("band-gap", message, boxed.rules[places[0]].span, help, "warning", name)

    def _fact(self, name: str, point: Point) -> str:
        value = Working(self._whole, self._space.record(point)).values[name]
        return f"a blank {format_name(name)}" if value is None else fact_text(name, value)

    def _undecided(self, boxed: BoxedList, position: int, question: str, why: Undecided) -> Finding:
        complaint = f"was left open: it is undecided whether it {question}, as {why}"
        return self._finding_about(
            boxed, position, "undecided", complaint, why.help, severity="note"
        )

    def _finding_about(
        self, boxed: BoxedList, position: int, *finding: Any, **more: Any
    ) -> Finding:
        return finding_about(self._base.lists[boxed.step.name], position, *finding, **more)


def _bands_by_name(boxed: BoxedList) -> dict[str, list[int]]:
    """The places of a sum's rules that test one name alone, for the names that have bands.

    A rule that adds 0 is there only to complete a set of bands. Without one, rules such as
    `age > 60` and `age > 80` are meant to add up.
    """
    places, amounts = defaultdict[str, list[int]](list), [b.value for b in boxed.step.branches]
    for place, branch in enumerate(boxed.step.branches if isinstance(boxed.step, Sum) else ()):
        if name := band_of(branch):
            places[name].append(place)
    return {
        name: own
        for name, own in places.items()
        if len(own) > 1 and any(amounts[place] == 0 for place in own)
    }


def _labels(boxed: BoxedList, positions: list[int]) -> tuple[str, ...]:
    return tuple(boxed.step.branches[position].label for position in positions)
