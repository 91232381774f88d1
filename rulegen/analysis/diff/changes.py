"""Which rule of one file is which of another, and what was changed."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, assert_never

from rulegen.analysis.solver.boxes import region_key
from rulegen.analysis.solver.space import BoxedPlan
from rulegen.language.printing.printer import format_conclusion, format_condition, format_statement
from rulegen.language.spelling import format_name
from rulegen.model.formulas import Call, Name
from rulegen.model.rulebase import DEFAULT_LABEL, RuleBase, RuleList
from rulegen.model.statements import Declaration, Let, Rule
from rulegen.plan.lowering import predicate
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Bound,
    HasNeeds,
    IsMissing,
    Matches,
    Predicate,
    Relation,
)
from rulegen.support.display import printable

ChangeKind: TypeAlias = Literal["added", "removed", "moved", "recut", "changed"]
Pairs: TypeAlias = dict[int, tuple[int, ChangeKind | None]]


class _Rule:
    """A rule, with the keys by which it may be known again."""

    def __init__(self, base: RuleBase, plan: BoxedPlan | None, name: str, place: int) -> None:
        rule, self.label = base.lists[name].rules[place], base.lists[name].labels[place]
        held = predicate(rule.condition, base.columns)
        self.wording = frozenset(held.parts if isinstance(held, AllOf) else [held])
        self.condition = rule.condition
        self.name, self.conclusion = rule.name, (rule.outcome, rule.sign)
        # Learned rules are numbered afresh, so only a name that a person gave marks the same rule.
        is_numbered = base.learned and re.fullmatch("[rp][0-9]+", rule.name or "")
        self.given_name = None if is_numbered else rule.name
        self.is_amount = not isinstance(rule.outcome, str)
        self._boxes = plan.lists[name].boxes_of[place] if plan and name in plan.lists else []

    @cached_property
    def region(self) -> Hashable:
        return region_key(self._boxes) or self.wording

    @cached_property
    def shape(self) -> Hashable:
        return frozenset(map(_shape, self.wording))


# From the surest sign that two rules are one to the least sure. A key of None pairs nothing.
_KEYS: list[tuple[ChangeKind | None, Callable[[_Rule], Hashable]]] = [
    (None, lambda rule: (rule.wording, rule.conclusion)),
    (None, lambda rule: (rule.condition, rule.conclusion)),  # only a declaration was edited
    (None, lambda rule: (rule.region, rule.conclusion)),
    ("changed", lambda rule: rule.wording if rule.is_amount else None),
    ("recut", lambda rule: rule.name and (rule.name, rule.shape, rule.conclusion)),
    ("changed", lambda rule: rule.given_name),
    ("recut", lambda rule: (rule.shape, rule.conclusion)),
    ("changed", lambda rule: rule.wording),
    ("changed", lambda rule: rule.shape if rule.is_amount else None),
]


def pair_rules(
    names: Sequence[str], bases: Sequence[RuleBase], plans: Sequence[BoxedPlan]
) -> Pairs:
    """For each new rule of a list that has an old version: its place, and the kind of edit."""
    if not all(name in base.lists for name, base in zip(names, bases, strict=True)):
        return {}
    old, new = (
        {place: _Rule(base, plan, name, place) for place in range(len(base.lists[name].rules))}
        for name, base, plan in zip(names, bases, [*plans, None, None], strict=False)
    )
    pairs: Pairs = {}
    for edit, key in _KEYS:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for was, rule in old.items():
            waiting[key(rule)].append(was)
        waiting.pop(None, None)
        for now, rule in list(new.items()):
            if alike := waiting.get(key(rule)):
                pairs[now] = (was := alike.popleft()), edit
                del old[was], new[now]
    # The same number or place is not enough: half of the tests must have stayed too.
    by_label = {rule.label: was for was, rule in old.items()}
    for now, rule in new.items():
        if rule.label in by_label:
            before, after = old[by_label[rule.label]].wording, rule.wording
            if 2 * len(before & after) >= min(len(before), len(after)):
                pairs[now] = by_label[rule.label], "changed"
    return pairs


def _shape(part: Predicate) -> Hashable:
    """A precondition without its thresholds and listed values."""
    match part:
        case AllOf(parts) | AnyOf(parts):
            return isinstance(part, AllOf), frozenset(map(_shape, parts))
        case Bound(name, op):
            return name, op[0]
        case Among(name, _, negated) | Matches(name, negated=negated):
            return name, negated
        case Relation(left, op, right):
            return op[0], *(
                side if isinstance(side, Name | Call) else None for side in (left, right)
            )
        case IsMissing() | HasNeeds():
            return part
        case _:
            assert_never(part)


_SHARED_SHOWN = 8


@dataclass(frozen=True, slots=True)
class Change:
    """A change to a rule, default, LET or declaration. A rule can be both edited and moved."""

    kind: ChangeKind
    name: str  # what is concluded or declared
    old_rule: str | None = None  # labels; both are None for a declaration or a LET
    new_rule: str | None = None
    old: str | None = None  # the texts
    new: str | None = None
    old_place: int | None = None  # in the rule's own list, from 1
    new_place: int | None = None
    # Of a move, the nearest rule that it passed. Places also shift as other rules come and go.
    above: str | None = None
    below: str | None = None

    def __str__(self) -> str:
        label = self.new_rule or self.old_rule
        name = format_name(self.name)
        subject = f"the default of {name}" if label == DEFAULT_LABEL else f"rule {label}"
        if label is None:
            is_formula = str(self.new or self.old).startswith("LET ")
            subject = f"the {'formula' if is_formula else 'declaration'} of {name}"
        elif self.old_rule not in (None, label):
            subject += f" (was {self.old_rule})"
        if self.kind == "moved":
            where = f"above rule {self.above}" if self.above else f"below rule {self.below}"
            lines = [f"moved {subject} {where}", f"    {self.new}"]
        else:
            lines = [f"{'re-cut' if self.kind == 'recut' else self.kind} {subject}"]
            lines += [f"  {sign} {t}" for sign, t in (("-", self.old), ("+", self.new)) if t]
        return "\n".join(map(printable, lines))


class _Edit(NamedTuple):
    """A change to one conclusion: its place among the deciders of its list, before and after."""

    kind: ChangeKind
    was: tuple[RuleList, int] | None
    now: tuple[RuleList, int] | None
    above: str | None = None
    below: str | None = None


def changes(old: RuleBase, new: RuleBase, plans: Sequence[BoxedPlan]) -> Iterator[Change]:
    """The changes that can bear on a decision. `plans` are those of the two, if they have any."""
    yield from _declaration_changes(old, new)
    # The same edit to several conclusions of one statement is reported once.
    edits: dict[Hashable, list[_Edit]] = defaultdict(list)
    old_names = _renamed_sums(old, new)
    for name in dict.fromkeys([*new.lists, *old.lists]):
        before, after = (
            _one_line(Let(name, let.formula)) if (let := _list_of(base, name).let) else None
            for base in (old, new)
        )
        if before != after:
            yield Change(_kind(before, after), name, old=before, new=after)
        was, now = _list_of(old, old_names.get(name, name)), _list_of(new, name)
        for edit in _edits(was, now, pair_rules((was.name, name), (old, new), plans)):
            sides = edit.was, edit.now
            edits[edit.kind, *(side and side[0].labels[side[1]] for side in sides)].append(edit)
    for alike in edits.values():
        yield _change(alike, old, new)


def _list_of(base: RuleBase, name: str) -> RuleList:
    return base.lists.get(name, RuleList(name, (), (), None))


def _renamed_sums(old: RuleBase, new: RuleBase) -> dict[str, str]:
    """A floor moves a quantity's lines to another name, and they are still the same lines."""
    if not old.target or old.target != new.target:
        return {}
    was, now = old.floored_sum or old.target, new.floored_sum or old.target
    is_shared = ({was, now} - {old.target}) & old.lists.keys() & new.lists.keys()
    return {} if is_shared else {was: now, now: was}


def _kind(before: object, after: object) -> ChangeKind:
    return "changed" if before and after else "added" if after else "removed"


def _declaration_changes(old: RuleBase, new: RuleBase) -> Iterator[Change]:
    """An input that one file alone uses shows in the rules, so it is not listed."""
    # The order of a conclusion's categories bears on the rules that test it.
    ranked = {name for name, column in old.columns.items() if column.ranked} & new.columns.keys()
    for name in sorted((old.inputs.keys() & new.inputs.keys()) | ranked):
        was, now = old.declarations.get(name), new.declarations.get(name)
        if _meaning(was) != _meaning(now):
            before, after = _declaration_text(was, now), _declaration_text(now, was)
            yield Change(_kind(was, now), name, old=before, new=after)


def _declaration_text(declared: Declaration | None, other: Declaration | None) -> str | None:
    """On one line. Of a long set, only the categories that the other lacks are spelt out."""
    if declared is None:
        return None
    column = declared.column
    shared = set(column.categories).intersection(other.column.categories if other else ())
    remark = ""
    if len(shared) > _SHARED_SHOWN:
        column = replace(column, categories=tuple(c for c in column.categories if c not in shared))
        remark = f"  # and {len(shared):,} categories that both files have"
    return _one_line(Declaration(column, declared.role)) + remark


def _one_line(statement: Declaration | Let) -> str:
    return " ".join(map(str.strip, format_statement(statement).split("\n")))


def _meaning(declared: Declaration | None) -> object:
    if declared is None or declared.column.ranked:
        return declared and declared.column
    return replace(declared.column, categories=tuple(sorted(declared.column.categories)))


def _edits(old: RuleList, new: RuleList, pairs: Pairs) -> Iterator[_Edit]:
    in_order = _longest_rising([pairs[place][0] for place in sorted(pairs)])
    steady = sorted(now for now, (was, _) in pairs.items() if was in in_order)
    kept = {was for was, _ in pairs.values()}
    yield from (_Edit("removed", (old, p), None) for p in range(len(old.rules)) if p not in kept)
    for now in range(len(new.rules)):
        if now not in pairs:
            yield _Edit("added", None, (new, now))
            continue
        was, edit = pairs[now]
        if edit:
            yield _Edit(edit, (old, was), (new, now))
        is_sum = new.adds and not new.outcomes  # in which a rule's place hardly counts
        if was not in in_order and not is_sum:
            # It passed one of its two steady neighbours, or it would be in order itself.
            at = bisect_left(steady, now)
            if at < len(steady) and pairs[steady[at]][0] < was:
                yield _Edit("moved", (old, was), (new, now), above=new.labels[steady[at]])
            else:
                yield _Edit("moved", (old, was), (new, now), below=new.labels[steady[at - 1]])
    before, after = ((found, len(found.rules)) if found.default else None for found in (old, new))
    if (old.default and old.default.outcome) != (new.default and new.default.outcome):
        yield _Edit(_kind(before, after), before, after)


def _change(edits: list[_Edit], old: RuleBase, new: RuleBase) -> Change:
    kind, was, now, above, below = edits[0]
    lists = [side[0] for side in (now, was) if side]
    texts = _text(old, (edit.was for edit in edits)), _text(new, (edit.now for edit in edits))
    labels = [side and side[0].labels[side[1]] for side in (was, now)]
    places = [side[1] + 1 if side and side[1] < len(side[0].rules) else None for side in (was, now)]
    name = lists[0].name
    return Change(kind, name, labels[0], labels[1], *texts, places[0], places[1], above, below)


def _text(base: RuleBase, places: Iterable[tuple[RuleList, int] | None]) -> str | None:
    """A statement on one line, with just these of its conclusions."""
    deciders = [found.deciders[place] for found, place in filter(None, places)]
    if not deciders:
        return None
    conclusions = ", ".join(format_conclusion(d.concludes, d.outcome, d.sign) for d in deciders)
    if isinstance(deciders[0], Rule):
        return f"IF {format_condition(deciders[0].condition, base.vocabulary)} THEN {conclusions}"
    return f"DEFAULT {conclusions}"


def _longest_rising(numbers: list[int]) -> set[int]:
    """The most numbers that are already in order, by patience sorting."""
    tops: list[int] = []
    previous: dict[int, int | None] = {}
    for number in numbers:
        pile = bisect_left(tops, number)
        previous[number] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [number]
    found, last = set(), tops[-1] if tops else None
    while last is not None:
        found.add(last)
        last = previous[last]
    return found
