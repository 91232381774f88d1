"""Dropping the preconditions of rules that exist already, with a table as validation rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from rulegen.engine.table.bitsets import unpacked
from rulegen.engine.table.coverage import Coverage
from rulegen.language.printing.printer import format_conclusion
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.maintain.comparison import confusion_of
from rulegen.learner.maintain.goal import (
    Decisions,
    class_code,
    decisions,
    goal_statements,
    is_fixed,
)
from rulegen.learner.maintain.refresh import refreshed, require_classes
from rulegen.learner.maintain.splicing import with_names_kept
from rulegen.learner.maintain.summary import RULES_LISTED, Maintenance, Shortening
from rulegen.learner.objective import examples_of
from rulegen.learner.prune.written_rules import Score, part_text, parts_to_drop, prune_written_rules
from rulegen.learner.task import Task
from rulegen.model.conditions import Condition
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.support.display import and_text, text_table


def pruned(
    base: RuleBase, task: Task, order: bool, smoothed: bool, trace: Callable[[str], None] | None
) -> tuple[RuleBase, Maintenance]:
    require_classes(task, "prune")
    task.progress("pruning")
    goal, rules, was = base.lists[base.goal], goal_statements(base, Rule), decisions(base, task)
    free = {place: rule for place, rule in enumerate(rules) if not is_fixed(rule)}
    coded = [(rule.condition, class_code(rule, task)) for rule in free.values()]
    longest = task.options.max_conditions
    found = prune_written_rules(coded, was.table, examples_of(task, {}), longest, smoothed)
    guard, notices = _Guard(base, task, was), list(_on_what_is_left_out(base))
    shorter, shortened, scores = {}, [], {}
    for (place, rule), result in zip(free.items(), found, strict=True):
        label, score = goal.rule_labels[place], result.score(0)
        if trace:
            working = result.working(format_conclusion(goal.name, rule.outcome), base.vocabulary)
            trace(f"Rule {label}\n{working}\n")
        if result.gone and (harm := guard.objection(place, condition := result.after())):
            notices.append(f"{label} is left whole: pruned, it would {harm}")
        elif result.gone:
            shorter[id(rule)], score = (
                replace(rule, condition=condition, measures=None),
                result.score(),
            )
            parts = parts_to_drop(rule.condition)
            dropped = [part_text(parts[gone], base.vocabulary) for gone in result.gone]
            shortened.append(Shortening(label, dropped, result.score(0).accuracy, score.accuracy))
        scores[label] = score
    new = with_names_kept(
        base.with_statements(shorter.get(id(s), s) for s in base.statements), base
    )
    ranks = [scores[label].rank if label in scores else None for label in goal.rule_labels]
    new, summary = refreshed(new if shorter else base, task, order, ranks, base, was.classes)
    if trace and order:
        trace(_order_text(base, scores))
    notices += [*(_repeats(new) if shortened else ()), *summary.notices]
    return new, replace(summary, shortened=tuple(shortened), notices=tuple(notices))


class _Guard:
    """What a shorter rule may not do to the rows of the others."""

    def __init__(self, base: RuleBase, task: Task, was: Decisions) -> None:
        self._task, self._now, self._point = task, was, operating_point(task)
        self._coverage, self._labels = Coverage(was.table), base.lists[base.goal].rule_labels
        self._fixed = {
            place: (rule, Coverage(was.table.take(np.flatnonzero(was.taken == place))))
            for place, rule in enumerate(goal_statements(base, Rule))
            if is_fixed(rule)
        }
        self._least_slack = min(self._slack(was), 0)

    def objection(self, place: int, condition: Condition) -> str | None:
        """Without one, the rule counts as changed from then on."""
        now = self._now
        for later, (rule, its_rows) in self._fixed.items():
            is_rival = later > place and now.codes[later] != now.codes[place]
            if is_rival and its_rows.rows(condition).any():
                return f"overrule {'PINNED ' * rule.pinned}{self._labels[later]}"
        if self._point:
            holds = unpacked(self._coverage.rows(condition), len(now.taken))
            now = now._replace(taken=np.where(holds & (now.taken > place), place, now.taken))
            if self._slack(now) < self._least_slack:
                return f"make the rules miss their aim for {self._point.label}"
            self._now = now
        return None

    def _slack(self, given: Decisions) -> float:
        return self._point.slack(confusion_of(self._task, given.classes)) if self._point else 0


def _on_what_is_left_out(base: RuleBase) -> Iterator[str]:
    labelled = zip(base.lists[base.goal].rule_labels, goal_statements(base, Rule), strict=True)
    if several := [label for label, rule in labelled if rule.also and not rule.pinned]:
        yield (
            f"the table cannot judge conclusions besides {base.goal!r}, so rules that have them "
            f"stay as they are: {and_text(several, RULES_LISTED)}"
        )
    if sums := [repr(found.name) for found in base.lists_behind([base.goal]) if found.adds]:
        yield f"rules that add to {and_text(sums)} are not pruned; revise updates a points file"


def _order_text(old: RuleBase, scores: dict[str, Score]) -> str:
    """Rules go by their labels before they moved, as in the rest of the trace."""
    lines = [
        (f"  {label}", score) for label, score in sorted(scores.items(), key=lambda p: p[1].rank)
    ]
    between = ", between the rules that stay in place" * any(
        map(is_fixed, goal_statements(old, Rule))
    )
    return f"Order by accuracy{between}\n{text_table(lines)}\n"


def _repeats(base: RuleBase) -> Iterator[str]:
    goal, first = base.lists[base.goal], dict[object, str]()
    repeats = [
        f"{label} (as {earlier})"
        for rule, label in zip(goal.rules, goal.rule_labels, strict=True)
        if (earlier := first.setdefault(frozenset(parts_to_drop(rule.condition)), label)) != label
    ]
    if repeats:
        yield (
            "these rules have the same condition as an earlier one, so they never decide and can "
            f"be deleted: {and_text(repeats, RULES_LISTED)}"
        )
