"""Remove from a rule base what does no work."""

from contextlib import suppress
from dataclasses import replace

from rulegen.analysis.simplify.redundancy import Judgement, judge_rules, shortenings
from rulegen.analysis.solver.search import Search, Undecided
from rulegen.analysis.solver.space import Space, whole_plan
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Rule, Statement


def simplify(base: RuleBase) -> RuleBase:
    """The rules without those that `check` finds redundant, and without redundant conditions.

    Every record keeps its outcome, and every rule that stays holds on the same records as
    before. Pinned rules are left alone. An input that loses its last use loses its declaration.
    Rows move from a redundant rule to a later one, so measure the result, not the argument.
    If there is nothing to remove, the result is `base` itself.
    """
    search = Search(Space(whole_plan(base)))
    judged = iter(judge_rules(search, base))
    ranked = {found.top.sum for found in base.lists.values() if found.top}
    statements = [
        _rule(search, s, next(judged), ranked) if isinstance(s, Rule) else s
        for s in base.statements
    ]
    if all(new is old for new, old in zip(statements, base.statements, strict=True)):
        return base
    result = _tidy(base, [statement for statement in statements if statement is not None])
    # A rule may have stayed only for the sake of a later list's test, which has now gone.
    return simplify(result) if len(result.lists) > 1 else result


def _rule(search: Search, rule: Rule, judgement: Judgement, ranked: set[str]) -> Rule | None:
    """The rule as it is to be, or None if it is to go."""
    if judgement.is_removable:
        return None
    boxed, position, cause = judgement.conclusions[0][:3]
    # Without a reason, `top` gives the wording of the condition, which must then stay.
    is_ranked = any(found.boxed.step.name in ranked for found in judgement.conclusions)
    is_quoted = is_ranked and rule.reason is None
    if not (rule.pinned or cause == "never-true" or is_quoted):
        with suppress(Undecided):  # what is left to drop does no harm
            for _, rest in shortenings(search, rule.condition, boxed.boxes_of[position]):
                rule = replace(rule, condition=rest)
    return rule


def _tidy(base: RuleBase, statements: list[Statement]) -> RuleBase:
    """The base with these statements, the same goal, and no declaration newly out of use."""
    result = base.with_statements(statements)
    lost = _tested_names(base) - _tested_names(result) - base.lists.keys()
    kept = [s for s in statements if not (isinstance(s, Declaration) and s.column.name in lost)]
    if len(base.goals) == 1 and result.goals != base.goals:
        declared = base.declarations.get(base.goals[0], Declaration(base.columns[base.goals[0]]))
        kept = [replace(declared, role="TARGET"), *(s for s in kept if s is not declared)]
    return result if kept == statements else base.with_statements(kept)


def _tested_names(base: RuleBase) -> set[str]:
    return {name for rule_list in base.lists.values() for name in rule_list.uses}
