"""Whether two rule bases give a name the same value on every record."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain, combinations, islice

from rulegen.analysis.solver.boxes import Box, Point, overlap, region_key
from rulegen.analysis.solver.lists import Addend, BoxedList
from rulegen.analysis.solver.quantities import Constant
from rulegen.analysis.solver.search import (
    BUDGET,
    Constraint,
    Question,
    Search,
    Unconfirmed,
    Undecided,
)
from rulegen.analysis.solver.space import KindConflict, Record, Space
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.plan.regions import MISSING
from rulegen.plan.steps import Sum, copied_by

_HINTS = 4  # edited rules of a sum that are tried first,
_HINT_BUDGET = 10_000  # with so many steps for each question


def differing_record(
    old: RuleBase, new: RuleBase, *, complete: bool = False, budget: int = BUDGET
) -> Record | None:
    """A record on which the goals' outcomes differ, or None if there is none.

    With `complete`, only records with no missing or unseen value count. Raises `Undecided` when
    that cannot be settled, and `KindConflict` if a name has two incompatible types.
    """
    space = Space(lower_rules(old), lower_rules(new))
    point = differing_point(Search(space, budget), (old.goal, new.goal), complete)
    return space.record(point) if point else None


def differing_point(
    search: Search, names: tuple[str, str], complete: bool, within: Box | None = None
) -> Point | None:
    """As `differing_record`, for one step of each of the two plans in the search's space."""
    old, new = search.space.plans
    questions, doubt = list(_questions(search.space, names)), None
    if within:
        questions = [
            ([overlap(box, within) for box in boxes if box is not None], avoid, constraints)
            for boxes, avoid, constraints in questions
        ]
    # Two long sums are hard to tell apart, but for where an edited rule holds.
    hints = (
        (
            Search(search.space, _HINT_BUDGET),
            ([overlap(box, edited) for box in boxes if box is not None], avoid, constraints),
        )
        for edited in islice(_edited_in_sums(search.space), _HINTS if search.tries_values else 0)
        for boxes, avoid, constraints in questions[:_HINTS]
    )
    for asked, question in chain(hints, ((search, question) for question in questions)):
        try:
            if point := (asked.find_complete if complete else asked.find)(*question):
                search.space.derive(point)
                if old.value(names[0], point) != new.value(names[1], point):
                    return point
                raise Unconfirmed
        except Undecided as error:
            doubt = error if asked is search else None
    if doubt:
        raise doubt
    return None


def _edited_in_sums(space: Space) -> Iterator[Box]:
    old, new = (boxed.lists for boxed in space.plans)
    for name in (name for name in new if name in old and isinstance(new[name].step, Sum)):
        was, now = ({(region_key(b), a): b for b, a in side[name].addends()} for side in (old, new))
        edited = {
            key[0]: boxes for key, boxes in (now | was).items() if key not in was or key not in now
        }
        yield from (box for boxes in edited.values() for box in boxes)


def differing_boxes(space: Space, one: int, other: int) -> list[Box]:
    """Where two quantities differ, if only by one of them being missing."""
    if one == other:
        return []
    variable, unequal = space.comparison(one, "!=", other)
    boxes = [{variable: unequal}, {one: MISSING, other: ~MISSING}, {one: ~MISSING, other: MISSING}]
    possible = [{v: mask & space.everything[v] for v, mask in box.items()} for box in boxes]
    return [box for box in possible if all(box.values())]


def _questions(space: Space, names: tuple[str, str]) -> Iterator[Question]:
    """If none of these has an answer, the two steps always agree."""
    sides = list(zip(space.plans, names, strict=True))
    columns = [boxed.plan.columns[name] for boxed, name in sides]
    kinds = [column.kind for column in columns]
    if kinds[0] != kinds[1] and {"number", "date", "list"} & {*kinds}:
        raise KindConflict.between(*columns)
    old, new = (boxed.lists.get(name) for boxed, name in sides)
    differing: list[Box] = [{}]
    if kinds[0] in ("number", "date"):
        differing = differing_boxes(space, *(boxed.variables[name] for boxed, name in sides))
    elif kinds[0] != "list" and any(copied_by(boxed.plan.steps[name]) for boxed, name in sides):
        differing = differing_boxes(space, *(boxed.result(name) for boxed, name in sides))
    if not (old and new and differing):
        yield from (([box], {}, ()) for box in differing)  # so that a hard one hides no other
    elif old.is_first_match and new.is_first_match:
        for position, rivals in _rivals(old, new):
            boxes = [overlap(old.among.boxes[position], box) for box in differing]
            constraint = Constraint(new.among, rivals, new.among.everything ^ rivals)
            yield boxes, {old.among: (1 << position) - 1}, [constraint]
    elif kinds[0] == "list":
        yield from _list_questions(space, old, new)
    elif all(
        type(found.step) is Sum and space.adds_exactly(found.addends()) for found in (old, new)
    ):
        yield _unequal_totals(space, old.addends(), new.addends()), {}, ()
    else:
        yield differing, {}, ()


def _rivals(old: BoxedList, new: BoxedList) -> list[tuple[int, int]]:
    """Each old box, with the new boxes that might decide some of its records otherwise.

    What was edited is the likeliest place for a difference, so it comes first.
    """
    copies: dict[frozenset[tuple[int, int]], int] = defaultdict(int)
    for position, box in enumerate(new.among.boxes):
        copies[frozenset(box.items())] |= 1 << position
    edited: list[tuple[int, int]] = []
    kept: list[tuple[int, int]] = []
    possible = new.among.everything
    for position, box in enumerate(old.among.boxes):
        own = copies[frozenset(box.items())]
        outcome = old.outcomes[old.owners[position]]
        rivals = possible & ~(new.blank if old.blank >> position & 1 else new.concluding[outcome])
        rivals &= own ^ (own - 1)  # nothing gets past the box's copy
        possible &= ~own  # which cannot hold where a later old box decides
        if rivals:
            (kept if own else edited).append((position, rivals))
    return edited + kept


def _unequal_totals(space: Space, old: list[Addend], new: list[Addend]) -> list[Box]:
    """Where two sums that add exactly differ. What they share cancels out."""
    points: dict[Hashable, float] = defaultdict(float)
    regions: dict[Hashable, list[Box]] = {}
    for sign, addends in ((-1, old), (1, new)):
        for boxes, amount in addends:
            regions[key := region_key(boxes)] = boxes
            points[key] += sign * space.quantities[amount].number(Point())
    changes = {key: space.quantity(Constant(n)) for key, n in points.items() if n}
    change = space.total([(regions[key], amount) for key, amount in changes.items()])
    unequal = space.scale(change).compared("!=", 0.0) & space.everything[change]
    return [{change: unequal}] if unequal else []


def _list_questions(space: Space, old: BoxedList, new: BoxedList) -> Iterator[Question]:
    """Two lists differ in how often they hold an item, in the order of two items, or in a limit."""
    one = space.quantity(Constant(1.0))
    if old.limit != new.limit:
        length = space.total([(boxes, one) for boxes in old.boxes_of[:-1]])
        limit = space.quantity(Constant(float(min(filter(None, [old.limit, new.limit])))))
        variable, is_longer = space.comparison(length, ">", limit)
        yield [{variable: is_longer}] if is_longer else [], {}, ()
    places: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, boxed in enumerate((old, new)):
        for place, item in enumerate(boxed.outcomes[:-1]):
            places[item][side].append(place)
    for was, now in places.values():
        counts = [(old.boxes_of[p], one) for p in was], [(new.boxes_of[p], one) for p in now]
        yield _unequal_totals(space, *counts), {}, ()
    if old.outcomes == new.outcomes and old.among.key == new.among.key:
        return
    shared = [pair for pair in places.values() if all(pair)]
    for (was, now), (other_was, other_now) in combinations(shared, 2):
        if not (was[-1] < other_was[0] and now[-1] < other_now[0]):
            both = (sum(old.owned[place] for place in own) for own in (was, other_was))
            yield [{}], {}, [Constraint(old.among, boxes, 0) for boxes in both]
