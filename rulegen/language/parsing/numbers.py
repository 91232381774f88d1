"""Which undeclared conclusions are numbers or dates, told from the drafts.

That must be known before any value is built: in `THEN y = 5`, the 5 may be a category.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rulegen.language.parsing.drafts import (
    CallDraft,
    DeciderDraft,
    FormulaDraft,
    LetDraft,
    TestDraft,
    each_test_draft,
    each_token,
)
from rulegen.language.parsing.expressions import Expressions, Literals, is_name
from rulegen.language.parsing.tokens import Token
from rulegen.model.columns import Column

_ORDERINGS = ("LESS", "AT_MOST", "MORE", "AT_LEAST")


def find_numbers(
    deciders: Sequence[DeciderDraft],
    lets: Sequence[LetDraft],
    known: Mapping[str, Column],
    undeclared: Sequence[str],
    literals: Literals,
) -> set[str]:
    """Those of the `undeclared` conclusions whose values are all numbers, formulas or names of
    numbers, if one of those is a formula or a name, or if a formula or an ordering uses them.
    """
    conditions = [draft.condition for draft in deciders if draft.condition]
    tests = [test for condition in conditions for test in each_test_draft(condition)]
    values: dict[str, list[FormulaDraft]] = defaultdict(list)
    for token, _, outcome in (c for draft in deciders for c in draft.conclusions):
        if isinstance(outcome, CallDraft) or outcome.type != "MISSING":
            values[literals.text(token)].append(outcome)

    def names_in(*drafts: FormulaDraft) -> set[str]:
        return {literals.text(t) for draft in drafts for t in each_token(draft) if is_name(t)}

    def is_numeric(draft: FormulaDraft) -> bool:
        return isinstance(draft, CallDraft) or draft.type in ("NUMBER", "DATE")

    def is_formula(draft: FormulaDraft) -> bool:
        return isinstance(draft, CallDraft) and not literals.is_run_together(draft)

    used = names_in(*(let.formula for let in lets))
    for name, drafts in values.items():
        used |= names_in(*(d for d in drafts if known[name].is_numeric or is_formula(d)))
    for test in filter(_computes_or_orders, tests):
        used |= names_in(*test.sides)
    numbers = Expressions(literals, known, conditions).numeric | (used - known.keys())

    def may_be_number(name: str, others: set[str]) -> bool:
        has_number = name in used or any(map(is_numeric, values[name]))
        for draft in values[name]:
            if isinstance(draft, Token) and is_name(draft):
                word = literals.text(draft)
                is_new_name = draft.type == "QUOTED_NAME" and word not in known and has_number
                if not (word in numbers or word in others or is_new_name):
                    return False
            elif not (is_formula(draft) if isinstance(draft, CallDraft) else is_numeric(draft)):
                return False
        return True

    possible = set(undeclared)
    while refuted := {name for name in possible if not may_be_number(name, possible)}:
        possible -= refuted
    computed = {n for n in possible if any(is_formula(d) or is_name(d) for d in values[n])}
    return possible & (computed | used | names_in(*(d for n in computed for d in values[n])))


def _computes_or_orders(test: TestDraft) -> bool:
    is_ordering = any(sign.type in _ORDERINGS for sign in test.signs)
    return is_ordering or any(isinstance(side, CallDraft) for side in test.sides)
