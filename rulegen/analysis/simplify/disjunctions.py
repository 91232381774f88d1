"""A short form of an OR of conjunctions, such as the paths to one class in a tree.

It follows the expand and irredundant steps of Espresso (Brayton and others, 1984).
"""

from collections.abc import Iterable, Iterator, Mapping

from rulegen.analysis.solver.boxes import Box, BoxList, overlap
from rulegen.analysis.solver.search import Search, Undecided
from rulegen.analysis.solver.space import Space, whole_plan
from rulegen.model.columns import Column
from rulegen.model.conditions import Condition, all_of, any_of
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Rule
from rulegen.plan.regions import Domain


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
