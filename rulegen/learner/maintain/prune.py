"""Counting rules on a labelled table, ordering them, and dropping their preconditions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulegen.analysis.check.calibration import find_misfit
from rulegen.analysis.limits import find_broken_limits
from rulegen.engine.table.bitsets import unpack_mask
from rulegen.engine.table.coverage import Coverage
from rulegen.language.printing.printer import format_conclusion
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.assembly import is_fixed, order_by_accuracy
from rulegen.learner.maintain.goal import (
    Decisions,
    Line,
    class_code,
    classes_given,
    decide_rows,
    goal_lines,
    goal_statements,
    keep_names_known,
    recount,
    splice_rules,
)
from rulegen.learner.maintain.labelled import recorded_groups
from rulegen.learner.maintain.summary import (
    RULES_LISTED,
    Maintenance,
    Shortening,
    Trial,
    accuracy_of,
    compare_rules,
    confusion_of,
    note_lost_classes,
)
from rulegen.learner.objective import examples_of, is_weighted
from rulegen.learner.prune.written_rules import Score, part_text, parts_to_drop, prune_written_rules
from rulegen.learner.task import Task
from rulegen.model.conditions import Condition
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import and_text, text_table

_KEPT_BY_PRECONDITIONS = ("special", "monotone")


def refresh_rules(
    base: RuleBase, task: Task, order: bool, calibrate: bool
) -> tuple[RuleBase, Maintenance]:
    notice = None
    if calibrate:
        from rulegen.learner.points.scale import calibrate_card

        base, notice = calibrate_card(base, task)
    elif misfit := find_misfit(base, task.table, recorded_groups(task)):
        notice = f"{misfit}; --calibrate fits it again"
    new, summary = _count_and_order(base, base, task, order)
    return new, replace(summary, notices=(*summary.notices, notice)) if notice else summary


def _count_and_order(
    old: RuleBase, base: RuleBase, task: Task, order: bool, scores: Sequence[Score | None] = ()
) -> tuple[RuleBase, Maintenance]:
    """The goal's rules are ordered by their `scores`, or else as `learn` orders them."""
    task.progress("counting")
    new, moved, notices = recount(base, task, keep_validation=not order), None, []
    if order:
        require_classes(task, "--order")
        if any(score and not score.smoothed for score in scores):
            new = _show_scores(new, scores)
        ordered = order_by_accuracy(new, ranks=[score and score.rank for score in scores] or None)
        moved = sum(now != then for now, then in zip(ordered.rules, new.rules, strict=True))
        if moved and _loses_the_aim(task, new, ordered):
            notices.append("the rules keep their order: sorted, they would miss their aim")
            moved = 0
        new = recount(ordered, task) if moved else new
    compared = new if moved else base
    figures = compare_rules(old, [Trial(compared, task)])
    if is_worse := compared is not old and _is_worse(task, old, compared):
        outcomes = {rule.outcome for rule in goal_statements(base, Rule) if not is_fixed(rule)}
        advice = "; --order may help" if len(outcomes) > 1 and not order else ""
        notices.append(
            "the file as a whole is now less accurate on these rows: each rule is judged alone, "
            f"but the first that is true decides{advice}"
        )
    notices += note_lost_classes(task, old, compared)
    head = task.table.height, figures, is_weighted(task, {}), tuple(notices)
    return new, Maintenance(*head, shortened=None, moved=moved, is_worse=is_worse)


def _show_scores(base: RuleBase, scores: Sequence[Score | None]) -> RuleBase:
    """With each scored rule's validation accuracy in its bracket, since that orders them."""
    lines = goal_lines(base)
    shown = [
        Line(replace(rule, measures=rule.measures.with_merit("validation", score.accuracy)), place)
        if score and rule.measures
        else Line(rule, place)
        for (rule, place), score in zip(lines, scores, strict=True)
    ]
    return splice_rules(base, lines, shown)


def _is_worse(task: Task, old: RuleBase, new: RuleBase) -> bool:
    """Under a bound, coming nearer to it matters first, and then the figure that is not bounded."""

    def worth(base: RuleBase) -> tuple[float, float]:
        given = classes_given(base, task)
        if (point := operating_point(task)) is None:
            return 0, accuracy_of(task, given)
        confusion = confusion_of(task, given)
        figure = accuracy_of(task, given) if point.is_recall else point.recall(confusion)
        return min(point.slack(confusion), 0), figure

    return worth(new) < worth(old)


def require_classes(task: Task, action: str) -> None:
    if task.target.is_numeric:
        raise RulegenError(
            f"{action} goes by each rule's accuracy for a class, but {task.target.name!r} is a "
            "number; revise updates rules that add points to it"
        )


def _loses_the_aim(task: Task, old: RuleBase, new: RuleBase) -> bool:
    if (point := operating_point(task)) is None:
        return False
    was, now = (point.slack(confusion_of(task, classes_given(b, task))) for b in (old, new))
    return now < min(was, 0)


def prune_rules(
    base: RuleBase, task: Task, order: bool, smoothed: bool, trace: Callable[[str], None] | None
) -> tuple[RuleBase, Maintenance]:
    require_classes(task, "prune")
    task.progress("pruning")
    goal, rules, was = base.lists[base.goal], goal_statements(base, Rule), decide_rows(base, task)
    free = {place: rule for place, rule in enumerate(rules) if not is_fixed(rule)}
    coded = [(rule.condition, class_code(rule, task)) for rule in free.values()]
    special = {name: codes for name in base.columns if (codes := base.special_codes(name))}
    longest = task.options.max_conditions
    found = prune_written_rules(coded, was.table, examples_of(task, {}), longest, smoothed, special)
    guard, notices = _Guard(base, task, was), list(_note_what_is_left_out(base))
    shorter, shortened, scores, lines = {}, [], {}, goal_lines(base)
    for (place, rule), result in zip(free.items(), found, strict=True):
        label, score = goal.rule_labels[place], result.score(0)
        if trace:
            working = result.working(format_conclusion(goal.name, rule.outcome), base.vocabulary)
            trace(f"Rule {label}\n{working}\n")
        if result.gone and (harm := guard.objection(place, condition := result.after())):
            notices.append(f"{label} is left whole: pruned, it would {harm}")
        elif result.gone:
            shorter[place] = replace(rule, condition=condition, measures=None)
            score = result.score()
            dropped = [part_text(result.parts[gone], base.vocabulary) for gone in result.gone]
            shortened.append(Shortening(label, dropped, result.score(0).accuracy, score.accuracy))
        scores[label] = score
    new_lines = [line._replace(rule=shorter.get(n, line.rule)) for n, line in enumerate(lines)]
    new = keep_names_known(splice_rules(base, lines, new_lines), base)
    in_order = [scores.get(label) for label in goal.rule_labels]
    new, summary = _count_and_order(base, new if shorter else base, task, order, in_order)
    if trace and order:
        trace(_order_text(base, scores))
    notices += [*(_note_repeats(new) if shortened else ()), *summary.notices]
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
        self._base = base
        self._may_break_a_limit = any(name in base.learned for name in _KEPT_BY_PRECONDITIONS)
        self._least_slack = min(self._slack(was), 0)

    def objection(self, place: int, condition: Condition) -> str | None:
        """Without one, the rule counts as changed from then on."""
        now, (rule, at) = self._now, goal_lines(self._base)[place]
        shorter = replace(rule, condition=condition)
        new = splice_rules(self._base, [Line(rule, at)], [Line(shorter, at)])
        for broken in find_broken_limits(new) if self._may_break_a_limit else ():
            if broken.option in _KEPT_BY_PRECONDITIONS:
                return f"break the limit {broken.option}"
        for later, (rule, its_rows) in self._fixed.items():
            is_rival = later > place and now.codes[later] != now.codes[place]
            if is_rival and its_rows.rows(condition).any():
                return f"overrule {'PINNED ' * rule.pinned}{self._labels[later]}"
        if self._point:
            holds = unpack_mask(self._coverage.rows(condition), len(now.taken))
            now = now._replace(taken=np.where(holds & (now.taken > place), place, now.taken))
            if self._slack(now) < self._least_slack:
                return f"make the rules miss their aim for {self._point.label}"
            self._now = now
        return None

    def _slack(self, given: Decisions) -> float:
        return self._point.slack(confusion_of(self._task, given.classes)) if self._point else 0


def _note_what_is_left_out(base: RuleBase) -> Iterator[str]:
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


def _note_repeats(base: RuleBase) -> Iterator[str]:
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
