"""From a rule file to its plan. Only here is a written condition given its meaning."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeGuard, assert_never, cast

from rulegen.language.printing.printer import format_condition
from rulegen.model.columns import Column
from rulegen.model.conditions import (
    MIRRORED,
    OPPOSITE,
    And,
    Between,
    Compare,
    Condition,
    FormulaTest,
    Member,
    Missing,
    Not,
    Operator,
    Or,
    TextTest,
    Value,
)
from rulegen.model.formulas import Call, Formula, Name, Top
from rulegen.model.kinds import is_whole, kind_of
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.stamps import confidences
from rulegen.model.statements import Default, Outcome, Rule
from rulegen.model.values import trimmed
from rulegen.plan.steps import (
    ALWAYS,
    NEVER,
    Among,
    Bound,
    Branch,
    Collection,
    Computed,
    FirstMatch,
    HasNeeds,
    IsMissing,
    Matches,
    Plan,
    Predicate,
    Relation,
    Step,
    Sum,
    conjoin,
    disjoin,
    names_of,
)

_CUTS = ("round", "floor", "ceil")


def lower_rules(base: RuleBase, names: Sequence[str] = ()) -> Plan:
    """The plan for the file's goal and outputs; or for these names, the last being its goal."""
    if (key := tuple(names)) not in base.plans:
        base.plans[key] = _plan(base, names)
    plan: Plan = base.plans[key]
    return plan


def _plan(base: RuleBase, names: Sequence[str]) -> Plan:
    lists = base.lists_behind(names) if names else base.chain
    if any(found.name not in base.plans for found in lists):
        for found, figures in zip(lists, confidences(lists, base), strict=True):
            if found.name not in base.plans:
                top = found.top
                step = _top(found.name, top, base) if top else _step(found, base.columns, figures)
                base.plans[found.name] = step
    steps = {found.name: base.plans[found.name] for found in lists}
    used = {name for step in steps.values() for name in step.uses if name not in steps}
    inputs = {name: base.columns[name] for name in sorted(used)}
    if names:
        return Plan(inputs, steps, base.columns, names[-1])
    return Plan(inputs, steps, base.columns, base.sole_goal, base.outputs)


def _step(found: RuleList, columns: Mapping[str, Column], figures: list[float | None]) -> Step:
    if found.let:
        return Computed(found.name, lower_formula(found.let.formula, columns), found.uses)
    branches = tuple(
        Branch(
            predicate(decider.condition, columns) if isinstance(decider, Rule) else ALWAYS,
            _lower_outcome(signed_outcome(decider), columns),
            label,
            confidence,
            decider,
        )
        for decider, label, confidence in zip(found.deciders, found.labels, figures, strict=True)
    )
    if columns[found.name].kind == "list":
        return Collection(found.name, branches, found.uses)
    if not found.adds:
        return FirstMatch(found.name, branches, found.uses)
    is_exact = all(_adds_exactly(branch.value, columns) for branch in branches)
    return Sum(found.name, branches, found.uses, is_exact)


def _top(name: str, top: Top, base: RuleBase) -> Collection:
    """The sum is lowered already. Its amounts are fixed, so their order is known here."""
    total: Sum = base.plans[top.sum]
    sized = [
        (abs(branch.value), branch._replace(value=_reason(branch.source, base)))
        for branch in total.branches
        if isinstance(branch.source, Rule) and isinstance(branch.value, float) and branch.value
    ]
    branches = tuple(branch for _, branch in sorted(sized, key=lambda pair: -pair[0]))
    uses = dict.fromkeys(used for branch in branches for used in names_of(branch.when))
    return Collection(name, branches, (top.sum, *uses), top.limit)


def _reason(rule: Rule, base: RuleBase) -> str:
    return rule.reason or format_condition(rule.condition, base.vocabulary)


def signed_outcome(decider: Rule | Default) -> Outcome:
    """What it concludes or adds, as written: for `-=`, the negative."""
    amount = decider.outcome
    if decider.sign != "-=" or isinstance(amount, str):
        return amount
    return 0.0 - amount if isinstance(amount, float | int) else Call("neg", (amount,))


def _adds_exactly(amount: Outcome, columns: Mapping[str, Column]) -> bool:
    if isinstance(amount, float):
        return (amount * 64).is_integer()
    return not isinstance(amount, str) and is_whole(amount, columns)


def _lower_outcome(outcome: Outcome, columns: Mapping[str, Column]) -> Outcome:
    return outcome if isinstance(outcome, str) else lower_formula(outcome, columns)


def lower_formula(formula: Formula, columns: Mapping[str, Column]) -> Formula:
    """The formula with each run of arithmetic as a `sum`, which gives what a person gets on paper.

    `a * b - c` becomes `sum(a * b, -c)`. A product only adds a little to the relative error, so
    one `sum` around several factors is enough. Whole numbers need none, and neither does what has
    `exp` or `log` in it, which has no short decimal form.
    """
    if not isinstance(formula, Call):
        return formula
    if on_dates := _lower_dates(formula, columns):
        return on_dates
    if _is_irrational(formula):
        return _lower_loosely(formula, columns)
    if _is_operation(formula, "+-*/^", columns) and not is_whole(formula, columns):
        return Call("sum", tuple(_lower_terms(formula, columns)))
    return Call(formula.function, tuple(lower_formula(a, columns) for a in formula.arguments))


def _lower_dates(call: Call, columns: Mapping[str, Column]) -> Call | None:
    """A `+` or `-` with a date is `days` or `shift`. Half a day after a date is that date."""
    if call.function not in ("+", "-") or _is_operation(call, "+-", columns):
        return None
    day, other = sorted(call.arguments, key=lambda part: kind_of(part, columns) != "date")
    if kind_of(other, columns) == "date":
        return Call("days", (lower_formula(day, columns), lower_formula(other, columns)))
    days = other if call.function == "+" else Call("neg", (other,))
    days = days if is_whole(days, columns) else Call("floor", (days,))
    return Call("shift", (lower_formula(day, columns), lower_formula(days, columns)))


def _is_operation(formula: Formula, signs: str, columns: Mapping[str, Column]) -> TypeGuard[Call]:
    """Whether it is one of these operations, on numbers."""
    if not isinstance(formula, Call) or formula.function not in signs:
        return False
    return all(kind_of(argument, columns) == "number" for argument in formula.arguments)


def _lower_terms(formula: Formula, columns: Mapping[str, Column]) -> list[Formula]:
    if not _is_operation(formula, "+-", columns):
        return [_lower_term(formula, columns)]
    left, right = formula.arguments
    last = _lower_term(right, columns)
    return [*_lower_terms(left, columns), last if formula.function == "+" else Call("neg", (last,))]


def _lower_term(formula: Formula, columns: Mapping[str, Column]) -> Formula:
    if not _is_operation(formula, "*/^", columns):
        return lower_formula(formula, columns)
    lower = lower_formula if formula.function == "^" else _lower_term
    return Call(formula.function, tuple(lower(part, columns) for part in formula.arguments))


def _is_irrational(formula: Formula) -> bool:
    if not isinstance(formula, Call) or formula.function in _CUTS:
        return False
    return formula.function in ("exp", "log") or any(map(_is_irrational, formula.arguments))


def _lower_loosely(formula: Formula, columns: Mapping[str, Column]) -> Formula:
    """In plain floating point, but for what it rounds."""
    if not isinstance(formula, Call) or formula.function in _CUTS:
        return lower_formula(formula, columns)
    if on_dates := _lower_dates(formula, columns):
        return on_dates
    return Call(formula.function, tuple(_lower_loosely(a, columns) for a in formula.arguments))


def predicate(
    condition: Condition, columns: Mapping[str, Column], truth: bool = True, for_needs: bool = False
) -> Predicate:
    """What holds just where the condition is true, or just where it is false.

    `for_needs` keeps what spelling out a comparison of two categories loses: it is unknown beside
    a blank, even if every value would pass.
    """
    match condition:
        case Compare(name, op, value):
            return _lower_comparison(name, op if truth else OPPOSITE[op], value, columns)
        case Between(name, low, low_op, high_op, high):
            above, below = MIRRORED[low_op], cast(Operator, high_op)
            above, below = (above, below) if truth else (OPPOSITE[above], OPPOSITE[below])
            bounds = (
                _lower_comparison(name, above, low, columns),
                _lower_comparison(name, below, high, columns),
            )
            return (conjoin if truth else disjoin)(bounds)
        case And(parts) | Or(parts):
            join = conjoin if isinstance(condition, And) == truth else disjoin
            return join([predicate(part, columns, truth, for_needs) for part in parts])
        case Member(name, values, negated):
            return Among(name, values, negated == truth)
        case Missing(name, negated):
            return IsMissing(name, negated == truth)
        case TextTest():
            return _search(condition, columns[condition.name], truth)
        case FormulaTest(sides, ops):
            lowered = (conjoin if truth else disjoin)(
                _lower_relation(left, op if truth else OPPOSITE[op], right, columns)
                for (left, right), op in zip(pairwise(sides), ops, strict=True)
            )
            names = [side.name for side in sides if isinstance(side, Name)]
            if for_needs and any(columns[name].kind == "category" for name in names):
                return disjoin([lowered, *map(HasNeeds, names)])
            return lowered
        case Not(part):
            return predicate(part, columns, not truth, for_needs)
        case _:
            assert_never(condition)


def _search(test: TextTest, column: Column, truth: bool) -> Predicate:
    """Letter case counts where it does for `=`. Of categories, those that pass are listed."""
    forms = [test.text]
    if not column.is_verbatim:  # é may be one character, or e and an accent
        forms += [unicodedata.normalize("NFC", test.text), unicodedata.normalize("NFD", test.text)]
    searches = [
        Matches(test.name, test.op, text, column.ignores_case, negated=not truth)
        for text in dict.fromkeys(forms)
    ]

    def passes(value: str) -> bool:
        return (any if truth else all)(one.passes(value) for one in searches)

    if column.kind == "text":
        found = (disjoin if truth else conjoin)(searches)
        # If a rule names "A1 ", the cell A1 is read so, but that space is not in the cell.
        padded = [c for c in column.categories if c != trimmed(c) != ""]
        if lost := tuple(c for c in padded if passes(c) and not passes(trimmed(c))):
            found = conjoin([found, Among(test.name, lost, negated=True)])
        if gained := tuple(c for c in padded if passes(trimmed(c)) and not passes(c)):
            found = disjoin([found, Among(test.name, gained)])
        return found
    passing = tuple(filter(passes, column.categories))
    return Among(test.name, passing) if passing else Among(test.name, column.categories, True)


def _lower_comparison(
    name: str, op: Operator, value: Value, columns: Mapping[str, Column]
) -> Predicate:
    if op == "=" or op == "!=":
        return Among(name, (value,), op == "!=")
    if not isinstance(value, str):
        return Bound(name, op, value)
    ranks = columns[name].categories
    cut = ranks.index(value) + (op in ("<=", ">"))
    passing = ranks[:cut] if op in ("<", "<=") else ranks[cut:]
    return Among(name, passing) if passing else Among(name, ranks, negated=True)


def _lower_relation(
    left: Formula, op: Operator, right: Formula, columns: Mapping[str, Column]
) -> Predicate:
    if isinstance(left, Name) and not isinstance(right, Name | Call):
        return _lower_comparison(left.name, op, right, columns)
    if isinstance(right, Name) and not isinstance(left, Name | Call):
        return _lower_comparison(right.name, MIRRORED[op], left, columns)
    if isinstance(left, Name) and isinstance(right, Name):
        if columns[left.name].kind == "category":
            return _by_category(columns[left.name], MIRRORED[op], columns[right.name], columns)
        if columns[right.name].kind == "category":
            return _by_category(columns[right.name], op, columns[left.name], columns)
        if columns[left.name].kind == "text":
            both = columns[left.name], columns[right.name]
            ignores_case = all(one.ignores_case and not one.rival_spellings for one in both)
            return Relation(left, op, right, ignores_case=ignores_case)
    return Relation(lower_formula(left, columns), op, lower_formula(right, columns))


def _by_category(
    closed: Column, op: Operator, other: Column, columns: Mapping[str, Column]
) -> Predicate:
    """`other op closed`, spelt out for each category of `closed`."""
    possible = set(other.categories)
    always = Among(other.name, other.categories) if op == "!=" else NEVER
    return disjoin(
        conjoin(
            [
                Among(closed.name, (value,)),
                _lower_comparison(other.name, op, value, columns) if value in possible else always,
            ]
        )
        for value in closed.categories
    )
