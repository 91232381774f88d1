"""The `needs` of a whole table, as `plan.needs` states them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, assert_never

import numpy as np
from numpy.typing import NDArray

from rulegen.engine.table.bitsets import Bits, union, unpack_mask
from rulegen.engine.table.coverage import Coverage
from rulegen.model.formulas import names_used
from rulegen.plan.needs import Doubt, Doubts
from rulegen.plan.steps import Collection, Computed, FirstMatch, HasNeeds, Plan, Sum

# Names, with rows on which a step passes on their needs.
_Passed: TypeAlias = Iterator[tuple[tuple[str, ...], Bits]]


class Needs(NamedTuple):
    rows: NDArray[Any]  # no other row has needs
    by_input: dict[str, Bits]  # by sorted name, a bit for each of those rows; none is empty


def rows_with_unknowns(plan: Plan, coverage: Coverage) -> NDArray[Any]:
    height = coverage.table.height
    unknown = union((coverage.where(HasNeeds(name)) for name in plan.inputs), height)
    return np.flatnonzero(unpack_mask(unknown, height if unknown.any() else 0))


def needs_of(
    doubts: Doubts,
    matched: Mapping[str, Bits],
    coverage: Coverage,
    add_up: Callable[[Sum, Bits], NDArray[Any]],
) -> dict[str, Bits]:
    """For each input that the outcome needs on some row, by sorted name: those rows.

    `add_up` gives a sum's values from the rows on which each of its branches holds.
    """
    plan = doubts.plan
    # By step and name that it uses: the rows on which it passes on needs from that name.
    passes: dict[str, dict[str, Bits]] = {}
    for name, step in doubts.steps.items():
        unknown = {u: rows for u in step.uses if (rows := coverage.where(HasNeeds(u))).any()}
        passes[name] = defaultdict(coverage.nothing.copy)
        found = passes[name]
        if unknown:
            unsettled = {u for u in step.uses if u in unknown or u in plan.steps}
            match step:
                case FirstMatch():
                    passed = _first_match(step, matched[name], doubts.of(name), coverage, unsettled)
                case Sum() | Collection():
                    passed = _every_match(step, matched[name], doubts.of(name), coverage)
                case Computed():
                    passed = iter([(step.uses, coverage.everything)])
                case _:
                    assert_never(step)
            for names, rows in passed:
                for used in unknown.keys() & names:
                    found[used] |= rows
        for used in found:
            found[used] &= unknown[used]
        coverage.add_needs(name, union(found.values(), coverage.table.height))
        for end in doubts.ends(name):
            values = add_up(end, coverage.where_each([branch.when for branch in end.branches]))
            coverage.add_column(plan.columns[end.name], values)

    needed: dict[str, Bits] = defaultdict(coverage.nothing.copy)
    needed.update((name, coverage.everything.copy()) for name in plan.outcomes)
    for name in reversed(passes):
        for used, rows in passes[name].items():
            needed[used] |= rows & needed[name]
    return {name: needed[name] for name in plan.inputs if name in needed and needed[name].any()}


def _every_match(
    step: Sum | Collection, matched: Bits, doubts: Sequence[Doubt], coverage: Coverage
) -> _Passed:
    for branch, held, found in zip(step.branches, matched, doubts, strict=True):
        yield found.names, coverage.where(found.could_hold) & coverage.where(found.could_fail)
        yield names_used(branch.value), held


def _first_match(
    step: FirstMatch,
    matched: Bits,
    doubts: Sequence[Doubt],
    coverage: Coverage,
    unsettled: set[str],
) -> _Passed:
    """A branch that tests none of the `unsettled` names simply holds or fails."""
    still_open = coverage.everything.copy()
    with_value: dict[object, Bits] = defaultdict(coverage.nothing.copy)
    for branch, rows in zip(step.branches, matched, strict=True):
        taken = still_open & rows
        still_open ^= taken
        with_value[branch.value] |= taken
        yield names_used(branch.value), taken

    within_reach, walked = coverage.everything, []
    for branch, held, found in zip(step.branches, matched, doubts, strict=True):
        is_unknown = not unsettled.isdisjoint(found.names)
        could_hold = within_reach & (coverage.where(found.could_hold) if is_unknown else held)
        within_reach = within_reach & (coverage.where(found.could_fail) if is_unknown else ~held)
        rivals = could_hold & ~with_value[branch.value]
        if is_unknown:
            yield found.names, rivals & within_reach
        walked.append((found.guessed, could_hold & within_reach, rivals))

    has_later_rival = within_reach & ~still_open  # no branch at all is the last rival
    for guessed, in_doubt, rivals in reversed(walked):
        yield guessed, in_doubt & has_later_rival
        has_later_rival |= rivals
