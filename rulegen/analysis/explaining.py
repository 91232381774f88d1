"""An explanation whose needs are exact: a search clears the inputs that cannot matter."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rulegen.analysis.solver.boxes import Point
from rulegen.analysis.solver.equivalence import differing_point
from rulegen.analysis.solver.search import Search, Undecided
from rulegen.analysis.solver.space import Space
from rulegen.engine.record import explanation
from rulegen.engine.record.explanation import Explanation
from rulegen.engine.record.interpreter import Facts, is_known
from rulegen.model.conditions import Value
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.plan.regions import bits
from rulegen.plan.steps import Plan

_BUDGET = 20_000  # steps for each input
_PROOF_BUDGET = 500


def explain(base: RuleBase, given: Mapping[str, Any], on_missing: str = "default") -> Explanation:
    """It abstains just where `decide` does, since that is what runs."""
    found = explanation.explain(base, given, on_missing)
    listed = found.decision.needs
    if not listed:
        return found
    needs = tuple(inputs_that_matter(lower_rules(base), found.facts, listed))
    cleared = tuple(name for name in listed if name not in needs)
    return replace(found, decision=found.decision._replace(needs=needs), cleared=cleared)


def inputs_that_matter(plan: Plan, facts: Facts, names: Sequence[str]) -> Iterator[str]:
    """Those of these unknown inputs that can change the outcome, alone or along with others.

    An input stays in if the search cannot settle it.
    """
    known = {name: value for name, value in facts.items() if value is not None}
    space = Space(plan, known=known)
    record = space.with_values(Point(), {v: facts.get(name) for name, v in space.inputs.items()})
    space.derive(record)
    for name in names:
        if _matters_alone(space, record, name) or _matters_with_others(plan, known, name):
            yield name


def _matters_alone(space: Space, record: Point, name: str) -> bool:
    """A quick look, which settles most inputs."""
    [boxed], variable = space.plans, space.inputs[name]
    for cell in bits(space.domains[variable].known):
        other = space.derive(space.moved(record, {variable: cell}))
        if any(boxed.value(n, record) != boxed.value(n, other) for n in boxed.plan.outcomes):
            return True
    return False


def _matters_with_others(plan: Plan, known: Mapping[str, Value], name: str) -> bool:
    """Whether two copies of the plan can differ, if only one of them is told the input."""
    space = Space(plan, plan, known=known, apart=name)
    box = {}
    for other, variable in space.inputs.items():
        domain, value = space.domains[variable], known.get(other)
        box[variable] = 1 << domain.cell(value)
        if other == name:
            box[space.plans[1].variables[name]], box[variable] = box[variable], domain.known
        elif not is_known(value, plan.columns[other]):
            box[variable] |= domain.known
    # Where no values can differ, bounds often prove that long before a local search gives up.
    for search in (Search(space, _PROOF_BUDGET, tries_values=False), Search(space, _BUDGET)):
        with suppress(Undecided):
            return any(differing_point(search, (n, n), False, box) for n in plan.outcomes)
    return True
