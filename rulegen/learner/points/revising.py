"""Revising a points file: the search starts from its rules, and they change in their places."""

from dataclasses import replace

from rulegen.learner.points.method import learn_points
from rulegen.learner.start import Start, defined_by, renamed
from rulegen.learner.steering.inputs import steered
from rulegen.learner.steering.wrapping import left_by_pinned
from rulegen.learner.task import Task
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Default, Learned, Let, Rule, Statement
from rulegen.plan.scorecard import scorecard
from rulegen.support.diagnostics import RulegenError


def revise_points(task: Task, base: RuleBase) -> RuleBase:
    """The result is neither measured, nor are its new inputs declared.

    The task's inputs are those that new rules may use; its table also has the old rules'.
    Pinned rules keep their points, and a pinned threshold stays.
    """
    options, card = replace(task.options, method="points"), scorecard(base)
    if card and not (card.probability and card.rises):
        raise RulegenError(
            f"the points of {card.score!r} are not on the scale of a learned score; "
            "learn one with --method points, and name this file with --start"
        )
    options = replace(options, positive=card.positive) if card else options
    start = Start(base, task.target, adds_points=True)
    old = tuple(r for r in base.rules if r.concludes == start.score and _has_free_points(r))
    if not (card or task.is_quantity):
        task = steered(replace(task, start=start, options=options))
        return start.joined(learn_points(left_by_pinned(task, start)), task.table.columns)
    others = (
        replace(s, pinned=True) if isinstance(s, Rule) and s not in old else s
        for s in base.statements
    )
    start = Start(base.with_statements(others), task.target, True, old)
    task = steered(replace(task, start=start, options=options))
    return _in_place(base, old, learn_points(left_by_pinned(task, start)), start)


def _has_free_points(rule: Rule) -> bool:
    return rule.sign != "=" and isinstance(rule.outcome, float) and not rule.pinned


def _in_place(base: RuleBase, old: tuple[Rule, ...], learned: RuleBase, start: Start) -> RuleBase:
    """New rules follow the last that adds points."""
    refitted = {id(r.condition): r for r in learned.rules if r.concludes == start.score}
    statements: list[Statement] = []
    for statement in base.statements:
        if not (isinstance(statement, Rule) and statement in old):
            statements.append(_with_new_figure(statement, base, learned, start))
        elif found := refitted.pop(id(statement.condition), None):
            statements.append(found)
        elif statement.reason or statement.comments or statement.also:  # a person wrote those
            statements.append(replace(statement, outcome=0.0))
    adding = [
        n for n, s in enumerate(statements) if isinstance(s, Rule) and start.score in defined_by(s)
    ]
    rest = (n for n, s in enumerate(statements) if not isinstance(s, Declaration | Learned))
    place = adding[-1] + 1 if adding else next(rest, len(statements))
    statements[place:place] = renamed(refitted.values(), base.statements)
    total = learned.lists[start.score or ""]
    if total.default and not any(
        isinstance(s, Default) and total.name in defined_by(s) for s in statements
    ):
        statements.append(total.default)
    return base.with_statements(statements)


def _with_new_figure(old: Statement, base: RuleBase, learned: RuleBase, start: Start) -> Statement:
    """The probability, the threshold or the starting points, with all else as it was written."""
    if isinstance(old, Let) and old.name == start.probability:
        let = learned.lists[old.name].let
        return replace(old, formula=let.formula) if let else old
    if isinstance(old, Default) and old.concludes == start.score:
        default = learned.lists[old.concludes].default
        return replace(old, outcome=default.outcome if default else 0.0)
    cuts = base.lists[base.goal].rules[-1:] if start.probability else ()
    if isinstance(old, Rule) and not old.pinned and any(old.condition is c.condition for c in cuts):
        return replace(old, condition=learned.rules[-1].condition)
    return old
