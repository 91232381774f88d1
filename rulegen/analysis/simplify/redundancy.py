"""The rules and conditions that do no work. `check` reports them, and simplifying removes them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

from rulegen.analysis.solver.boxes import Box, BoxList, overlap
from rulegen.analysis.solver.lists import BoxedList
from rulegen.analysis.solver.search import Avoid, Constraint, Search, Undecided
from rulegen.analysis.solver.space import BoxedPlan, Space, whole_plan
from rulegen.model import conditions as written
from rulegen.model.columns import Column
from rulegen.model.conditions import (
    And,
    Between,
    Condition,
    Missing,
    Not,
    Or,
    all_of,
    any_of,
    names_in,
)
from rulegen.model.formulas import NO_VALUE, Call, Name, names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Rule, conclusions
from rulegen.plan.lowering import lower_rules, predicate
from rulegen.plan.regions import Domain, lowest

Cause: TypeAlias = Literal["never-true", "never-fires", "redundant-rule", "undecided"]

_MOST_COVERING = 30  # beyond this, the rules that cover another are not named


def simplified_disjunction(
    conjunctions: Iterable[Condition], columns: Mapping[str, Column]
) -> Condition | bool:
    """A condition that holds on the same complete records as any of the conjunctions.

    A complete record has no missing or unseen value. No conjunction or test of the result can be
    dropped, and their order is kept. It is True if it always holds, and False if it never does.
    Each part of a conjunction must test a single name.
    """
    rules = [Rule(conjunction, "", "yes") for conjunction in conjunctions]
    space = Space(whole_plan(RuleBase((*map(Declaration, columns.values()), *rules))))
    given = space.plans[0].lists[""].among.boxes[:-1] if rules else []
    inside = (overlap(box, space.complete) for box in given)
    boxes = [_trim(space, box) for box in inside if box is not None]
    search, count = Search(space), None
    while count != len(boxes):
        boxes = _expand(search, _merge(space, boxes))
        count, boxes = len(boxes), _merge(space, boxes)
    boxes = _drop_covered(search, boxes)
    if not boxes or {} in boxes:
        return bool(boxes)
    domains = space.domains
    return any_of(all_of(domains[v].condition(mask) for v, mask in box.items()) for box in boxes)


def _trim(space: Space, box: Box) -> Box:
    """The box without the restrictions that every complete record meets."""
    return {variable: mask for variable, mask in box.items() if mask != space.complete[variable]}


def _merge(space: Space, boxes: list[Box]) -> list[Box]:
    """The boxes, with those that differ in one variable only made one."""
    for variable in space.complete:
        groups: dict[object, Box] = {}
        for position, box in enumerate(boxes):
            if variable in box:
                rest = frozenset(box.items() - {(variable, box[variable])})
                groups.setdefault(rest, dict(box))[variable] |= box[variable]
            else:
                groups[position] = box
        if len(groups) < len(boxes):
            boxes = [_trim(space, box) for box in groups.values()]
    return boxes


def _expand(search: Search, boxes: list[Box]) -> list[Box]:
    """Each box without the tests and bounds that it does not need."""
    among, domains = BoxList(boxes), search.space.domains
    expanded = []
    for box in boxes:
        for variable in list(box):
            for mask in _wider(domains[variable], box[variable]):
                gained = {**box, variable: mask & ~box[variable]}
                if _is_covered(search, gained, among, among.everything):
                    box = _trim(search.space, {**box, variable: mask})
                    break
        expanded.append(box)
    return expanded


def _wider(domain: Domain, mask: int) -> Iterator[int]:
    yield domain.known
    if domain.column.is_numeric:
        open_below, open_above = (1 << mask.bit_length()) - 1, -(mask & -mask)
        for wider in (open_below & domain.known, open_above & domain.known):
            if wider not in (mask, domain.known):
                yield wider


def _drop_covered(search: Search, boxes: list[Box]) -> list[Box]:
    among = BoxList(boxes)
    kept = among.everything
    for position in sorted(range(len(boxes)), key=lambda p: (len(boxes[p]), p), reverse=True):
        if _is_covered(search, boxes[position], among, kept ^ 1 << position):
            kept ^= 1 << position
    return [box for position, box in enumerate(boxes) if kept >> position & 1]


def _is_covered(search: Search, box: Box, among: BoxList, boxes: int) -> bool:
    try:
        return search.find_complete([box], {among: boxes}) is None
    except Undecided:
        return False


class Conclusion(NamedTuple):
    """One conclusion of a rule, in the list of its name."""

    boxed: BoxedList
    position: int
    cause: Cause | None  # why every record gets the same value without it, if it does
    others: int  # the boxes of the list that are to stay beside it


class Judgement(NamedTuple):
    conclusions: list[Conclusion]
    is_removable: bool
    is_required: bool  # the file would not load without it, however little it does
    steers_reading: bool  # without it, some text could be read in another way

    @property
    def is_redundant(self) -> bool:
        return all(found.cause not in (None, "undecided") for found in self.conclusions)


def judge_rules(search: Search, base: RuleBase, independently: bool = False) -> list[Judgement]:
    """One for each rule of the file.

    Each is judged without the later ones that are to go, so that all can be removed together
    and no other becomes redundant by it. With `independently`, a rule is redundant only if it is
    so whichever of the others go, since a reader may remove some and keep the rest.
    """
    [plan] = search.space.plans
    kept = {name: boxed.among.everything for name, boxed in plan.lists.items()}
    left = {name: len(boxed.rules) for name, boxed in plan.lists.items()}
    # How many branches still give each value of a name, and how many the name at all.
    givers = Counter(
        _conclusion_key(base, plan, boxed, position)
        for boxed in plan.lists.values()
        for position in range(len(boxed.step.branches))
    )
    branches = Counter(name for name, _ in givers.elements())
    found, telling = [], _telling_spellings(plan)
    for rule in reversed(base.rules):
        own = []
        for name, _, _ in conclusions(rule):
            left[name] -= 1
            boxed, position = plan.lists[name], left[name]
            others = kept[name] & ~boxed.owned[position]
            may_stay = boxed.among.everything & ~boxed.owned[position] if independently else others
            cause = _cause(search, boxed, position, others, may_stay)
            own.append(Conclusion(boxed, position, cause, others))
        keys = [_conclusion_key(base, plan, c.boxed, c.position) for c in own]
        has_own_reason = rule.reason is not None and any(c.cause == "redundant-rule" for c in own)
        is_last_giver = any(
            branches[name] == 1 or (given is not None and givers[name, given] == 1)
            for name, given in keys
        )
        copied = names_used(*(outcome for _, outcome, _ in conclusions(rule)))
        steers = _names_any(rule.condition, telling) or any(
            telling.intersection(base.columns[name].categories) for name in copied
        )
        judgement = Judgement(own, False, is_required=is_last_giver, steers_reading=steers)
        is_kept = rule.pinned or has_own_reason or is_last_giver or steers
        if judgement.is_redundant and not is_kept:
            judgement = judgement._replace(is_removable=True)
            kept |= {conclusion.boxed.step.name: conclusion.others for conclusion in own}
            givers.subtract(keys)
            branches.subtract(name for name, _ in keys)
        found.append(judgement)
    return found[::-1]


def _telling_spellings(plan: BoxedPlan) -> set[str]:
    """The values that change how a text input is read, just by being named.

    Without `aa`, that cell would be read as `AA`. With only `True` left, `yes` would be `True`.
    """
    found: set[str] = set()
    for column in plan.plan.inputs.values():
        if column.kind == "text" and column.ignores_case:
            found |= column.rival_spellings
        others = {text for text in column.categories if text.lower() not in ("true", "false")}
        if column.kind == "text" and len(others) < len(column.categories):
            found |= set(column.categories) if column.keeps_spelling else others
    return found


def _names_any(condition: Condition, values: set[str]) -> bool:
    tests = written.each_name_test(condition) if values else ()
    return any(not values.isdisjoint(written.values_in(test)) for test in tests)


def _conclusion_key(
    base: RuleBase, plan: BoxedPlan, boxed: BoxedList, position: int
) -> tuple[str, object]:
    """The name, and what a branch gives it that the file may need in order to load, or None.

    A sum needs a `+=` to be one. Where no declaration settles a name's type and values, other
    rules may rely on each category or copy that it is given, or on the formula that types it.
    """
    name, value = boxed.step.name, boxed.step.branches[position].value
    if base.lists[name].adds:
        return name, value if isinstance(value, str) else position < len(boxed.rules)
    is_settled = name in base.declarations and base.declarations[name].column.kind != "text"
    if is_settled or name not in plan.used or value == NO_VALUE:
        return name, None
    return name, isinstance(value, Name | Call) if base.columns[name].is_numeric else value


def _cause(
    search: Search, boxed: BoxedList, position: int, staying: int, may_stay: int
) -> Cause | None:
    """Any box that may stay can give another outcome; only one that is staying gives the same."""
    among, boxes, before = boxed.among, boxed.boxes_of[position], boxed.before[position]
    rivals = may_stay & ~(before | boxed.concluding[boxed.outcomes[position]])
    decides_otherwise = (
        [Constraint(among, rivals, staying & ~rivals)] if boxed.is_first_match else []
    )
    try:
        if search.may_find(boxes, {}, decides_otherwise):
            return None
        if search.may_find(boxes, {among: before}):
            return "redundant-rule"
        return "never-fires" if search.may_find(boxes, {}) else "never-true"
    except Undecided:
        return "undecided"


def covering_rules(search: Search, boxed: BoxedList, position: int) -> list[int]:
    """A few earlier rules that together take all the records of one that never fires."""
    among, boxes, chosen = boxed.among, boxed.boxes_of[position], 0
    with suppress(Undecided):
        for _ in range(_MOST_COVERING):
            if not (point := search.find(boxes, {among: chosen})):
                return boxed.places(chosen)
            holding = among.holding(point) & boxed.before[position]
            whole = holding & among.enclosing(boxes[0])
            chosen |= boxed.owned[boxed.owners[lowest(whole or holding)]]
    return []


def unreachable_rules(base: RuleBase) -> dict[int, list[int]]:
    """The place of each of the goal's rules that can never fire, with its `covering_rules`."""
    search = Search(Space(lower_rules(base, [base.goal])))
    boxed = search.space.plans[0].lists[base.goal]

    def unreachable() -> Iterator[int]:
        for place in range(len(boxed.rules)):
            with suppress(Undecided):
                if not search.may_find(boxed.boxes_of[place], {boxed.among: boxed.before[place]}):
                    yield place

    return {place: covering_rules(search, boxed, place) for place in unreachable()}


class Shortening(NamedTuple):
    part: Condition
    rest: Condition  # the whole condition without it


def shortenings(search: Search, condition: Condition, boxes: list[Box]) -> Iterator[Shortening]:
    """Drop one part at a time, until none can go. `boxes` are the condition's own."""
    [plan] = search.space.plans
    while suspects := _suspects(plan, condition, boxes):
        found = _Shortener(search, plan, suspects).first(condition, _Context({}, {}, ()))
        if found is None:
            return
        yield found
        condition = found.rest


def _suspects(plan: BoxedPlan, condition: Condition, boxes: list[Box]) -> set[str]:
    """The names whose tests need a closer look. A lone test of an input always does work."""
    if len(boxes) != 1 or any(plan.space.derived >> variable & 1 for variable in boxes[0]):
        return set(names_in(condition))
    seen: set[str] = set()
    suspects: set[str] = set()
    for part in written.preconditions(condition):
        if len(names := names_in(part)) != 1:
            return set(names_in(condition))
        [name] = names
        if isinstance(part, Or) and part.parts[1:] == (Missing(name),):
            part = part.parts[0]  # as learned rules have it; this half may never hold
            if isinstance(part, Missing) or not _boxes(plan, part):
                suspects.add(name)
        if isinstance(part, And | Or | Not):
            return set(names_in(condition))
        if name in seen or plan.variables[name] not in boxes[0]:
            suspects.add(name)
        seen.add(name)
    return suspects


def _boxes(plan: BoxedPlan, condition: Condition, truth: bool = True) -> list[Box]:
    return plan.boxes(predicate(condition, plan.plan.columns, truth))


class _Context(NamedTuple):
    """The records on which the truth of one part settles that of the whole condition."""

    box: Box | None
    avoid: Avoid
    constraints: tuple[Constraint, ...]

    def within(self, among: BoxList, boxes: int) -> "_Context":
        if boxes.bit_count() != 1 or self.box is None:
            return self._replace(constraints=(*self.constraints, Constraint(among, boxes, 0)))
        return self._replace(box=overlap(self.box, among.boxes[boxes.bit_length() - 1]))

    def outside(self, among: BoxList, boxes: int) -> "_Context":
        return self._replace(avoid={**self.avoid, among: boxes})


class _Shortener(NamedTuple):
    search: Search
    plan: BoxedPlan
    suspects: set[str]

    def first(self, whole: Condition, context: _Context, negate: bool = False) -> Shortening | None:
        """A part that can go: an outer one before an inner, and a later before an earlier."""
        if isinstance(whole, Not):
            found = self.first(whole.part, context, not negate)
            return found and Shortening(found.part, Not(found.rest))
        if not isinstance(whole, And | Or | Between):
            return None
        parts: tuple[Condition, ...] = whole.bounds() if isinstance(whole, Between) else whole.parts
        join = written.any_of if isinstance(whole, Or) else written.all_of
        needs_all = isinstance(whole, Or) == negate
        among, owned = BoxList.of_groups(_boxes(self.plan, part, not negate) for part in parts)
        contexts = {}
        for i in reversed(range(len(parts))):
            if self.suspects.isdisjoint(names_in(parts[i])):
                continue
            if needs_all:  # it works where its siblings hold and it does not
                contexts[i] = context
                for boxes in owned[:i] + owned[i + 1 :]:
                    contexts[i] = contexts[i].within(among, boxes)
                box, avoid, constraints = contexts[i].outside(among, owned[i])
            else:  # it works where it alone holds
                contexts[i] = context.outside(among, among.everything ^ owned[i])
                box, avoid, constraints = contexts[i].within(among, owned[i])
            is_idle = not self.search.may_find([box], avoid, constraints)
            if is_idle and not _names_any(parts[i], _telling_spellings(self.plan)):
                return Shortening(parts[i], join(parts[:i] + parts[i + 1 :]))
        for i, inner in contexts.items():
            if found := self.first(parts[i], inner, negate):
                return Shortening(found.part, join((*parts[:i], found.rest, *parts[i + 1 :])))
        return None
