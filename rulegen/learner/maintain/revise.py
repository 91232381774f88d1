"""Learning from new rows, with the current rules as the starting point.

Lists and points take one path. The rules that break a limit are set aside, the method proposes
lines to take the place of the old ones, and those are spliced into the file.
"""

import operator
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import compress, islice

import numpy as np

from rulegen.analysis.check.findings import rules_text
from rulegen.analysis.limits import find_broken_limits, points_name, refuse_broken_limits
from rulegen.analysis.simplify.rules import simplify
from rulegen.data.encoded import is_blank, is_training_table
from rulegen.engine.metrics.brackets import measure_brackets
from rulegen.engine.metrics.evaluation import evaluate
from rulegen.engine.table.bitsets import count
from rulegen.engine.table.coverage import Coverage
from rulegen.language.printing.printer import format_condition
from rulegen.learner import tuning
from rulegen.learner.aims.operating_point import operating_point
from rulegen.learner.assembly import accuracy_order, is_fixed, open_categories
from rulegen.learner.doubts import (
    note_gap_before_threshold,
    note_other_rate,
    note_range_past_threshold,
)
from rulegen.learner.holdout import held_out_parts
from rulegen.learner.maintain.goal import (
    Line,
    class_code,
    classes_given,
    decide_rows,
    declare_inputs,
    free_names,
    goal_lines,
    goal_statements,
    is_users_own,
    recount,
    splice_rules,
)
from rulegen.learner.maintain.reselection import OldList, Proposal, reselect_rules
from rulegen.learner.maintain.summary import (
    Revision,
    Trial,
    compare_rules,
    is_needlessly_worse,
    note_lost_classes,
)
from rulegen.learner.objective import is_weighted
from rulegen.learner.pipeline import learn_rules, learn_sum
from rulegen.learner.quantities.writing import keep_above_zero
from rulegen.learner.start import Start, defined_by, find_sources, is_own_line, names_of
from rulegen.learner.steering.constraints import blanks_tell
from rulegen.learner.steering.narrowing import add_steps, find_evasions, steer_task
from rulegen.learner.task import Task, no_progress
from rulegen.model.conditions import Between, Condition, each_name_test, each_test, values_in
from rulegen.model.formulas import Call, Formula, names_used, split_factor
from rulegen.model.options import OPTIONS, recorded_options, recorded_rows
from rulegen.model.rulebase import DEFAULT_LABEL, RuleBase
from rulegen.model.stamps import trusted_measures
from rulegen.model.statements import Comment, Declaration, Default, Let, Rule, Statement
from rulegen.plan.scorecard import scorecard
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import and_text, counted

_OWN_RULES = "pinned, edited and hand-written rules stay, so change those or the limit"


class Reviser:
    """The task's inputs are those that new rules may use; its table also has the old rules'."""

    def __init__(self, base: RuleBase, task: Task, is_aim_known: bool) -> None:
        self._base, self._is_aim_known = base, is_aim_known
        self._score = points_name(base, task.options)
        self._adds_points = bool(self._score) or task.options.method == "points" or task.is_quantity
        if self._adds_points:
            task = _prepare_points(base, task, self._score)
        else:
            task = _add_formulas(base, task)
        self.task, self.notices = steer_task(task, base)
        self._evasions = find_evasions(base, self.task.options)
        self._refuse_own_breaches()

    def revise(self) -> RuleBase:
        new, notices = self._revise_on(self.task)
        self.notices += notices
        start = self.task.start
        kept = start.closed_sets if start else self._base.declarations
        return recount(open_categories(new, self.task, kept), self.task)

    def summarise(self, new: RuleBase, estimate: bool) -> Revision:
        """The figures are on held-out rows, which takes revising again without those."""
        base, task = self._base, self.task
        was, now = _by_identity(base), _by_identity(new)
        rules = {key: label for key, (label, s) in was.items() if isinstance(s, Rule)}
        added = [label for key, (label, s) in now.items() if isinstance(s, Rule) and key not in was]
        changed = [was[key][0] for key in was if key in now and was[key][1] != now[key][1]]
        changed += [
            label for key, (label, s) in now.items() if isinstance(s, Default) and key not in was
        ]
        is_list, default = not self._adds_points, new.lists[new.goal].default
        notices = [*self.notices, *note_lost_classes(task, base, new)]
        notices += [*note_range_past_threshold(new), *note_gap_before_threshold(new)]
        if new.floored_sum and not base.floored_sum:
            notices.append(
                f"the lines could add up to less than 0, so they now add to {new.floored_sum!r}, "
                f"and {new.goal!r} is that or 0"
            )
        deciders: list[Statement] = [*goal_statements(base, Rule), *goal_statements(base, Default)]
        others = {name for decider in deciders for name in defined_by(decider)} - {base.goal}
        if is_list and added and others:
            names = and_text(sorted(map(repr, others)))
            notices.append(f"new rules conclude only {base.goal!r}, and not {names}")
        if is_list and added and (overruled := _find_overruled(base, new, task)):
            notices.append(
                f"new rules take most of the rows of your {rules_text(overruled)}; "
                "a PINNED rule keeps its rows"
            )
        if is_training_table(base, task.table):
            notices.append("the old rules were learned from these rows, which flatter them")
        least, learned_from = task.options.min_matched, recorded_rows(base)
        is_smaller = task.table.height < learned_from
        removed = tuple(label for key, label in rules.items() if key not in now)
        if is_smaller and least > 1 and _find_rare(base, task).intersection(removed):
            notices.append(
                f"rules that match under {least:,} of these {task.table.height:,} rows are "
                f"removed, though the file was learned from {learned_from:,}; to keep them, "
                "give a lower --min-matched"
            )
        kept_then, kept_now = [k for k in rules if k in now], [k for k in now if k in rules]
        summary = Revision(
            *(task.table.height, (), is_weighted(task, {}), tuple(notices)),
            kept=len(kept_then),
            moved=sum(map(operator.ne, kept_then, kept_now)) if is_list else 0,
            added=tuple(added),
            removed=removed,
            new_default=str(default.outcome) if is_list and changed and default else None,
            new_inputs=tuple(name for name in new.inputs if name not in base.inputs),
            dropped_inputs=tuple(name for name in base.inputs if name not in new.inputs),
            changed=() if is_list else tuple(changed),
            basis="the rows that the revision was fitted to, which flatter it",
        )
        is_judged = estimate and summary.is_changed
        if is_list and np.array_equal(classes_given(base, task), classes_given(new, task)):
            summary, is_judged = replace(summary, basis="these rows, all decided as before"), False
        trials = self._revise_without_some_rows() if is_judged else []
        if trials:
            rows = counted(sum(trial.task.table.height for trial in trials), "held-out row")
            summary = replace(summary, basis=f"{rows}, by revising again without them")
        figures = compare_rules(base, trials or [Trial(new, task)])
        if trials and is_needlessly_worse(figures, task):
            worse = "on held-out rows the revised rules do worse than the old ones by every figure"
            summary = replace(summary, notices=(*summary.notices, worse))
        if trials and (card := scorecard(new)):
            folds = reduce(operator.add, (evaluate(b, t.table, t.row_weights) for b, t in trials))
            other_rate = note_other_rate(task, new, card.positive, folds)
            summary = replace(summary, notices=(*summary.notices, *other_rate))
        return replace(summary, figures=figures)

    def _revise_without_some_rows(self) -> list[Trial]:
        task = self.task
        by_time = task.options.time is not None
        wanted = 1 if by_time or task.table.height >= tuning.ROWS_FOR_ONE_FOLD else tuning.FOLDS
        trials: list[Trial] = []
        for own, held in islice(held_out_parts(task, tuning.FOLDS - by_time), wanted):
            task.progress(f"comparing on held-out rows ({len(trials) + 1} of {wanted})")
            trials.append(Trial(self._revise_on(replace(own, progress=no_progress))[0], held))
        return trials

    def _revise_on(self, task: Task) -> tuple[RuleBase, list[str]]:
        if self._adds_points:
            new = declare_inputs(self._revise_points(task), self._base, task)
            return keep_above_zero(new, task) if task.is_quantity else new, []
        new, notices = self._revise_list(task, barred=set())
        if (most := task.options.max_inputs) is None or len(find_sources(new, [new.goal])) <= most:
            return new, notices
        # The room goes to the user's own rules, then to the old inputs, then to the earliest rules.
        lines = goal_lines(self._base)
        own = [name for rule, _ in lines if self._is_own(rule) for name in names_of(rule)]
        allowed = find_sources(new, own)
        for name in sorted(new.lists[new.goal].uses, key=lambda n: n not in self._base.columns):
            if len(wider := allowed | find_sources(new, [name])) <= most:
                allowed = wider
        names = task.table.columns
        return self._revise_list(task, {n for n in names if not find_sources(new, [n]) <= allowed})

    def _is_own(self, rule: Rule) -> bool:
        """Whether it stays in the file, whatever the limits."""
        if self._adds_points:
            return not _has_free_points(rule, self._score, self.task.is_quantity)
        return is_users_own(rule, self._base)

    def _refuse_own_breaches(self) -> None:
        base, options, name = self._base, self.task.options, self._score or self._base.goal
        if broken := {found.option for found in find_broken_limits(base, options=options)}:
            own = base.with_statements(
                s
                for s in _name_every_rule(base)
                if not (isinstance(s, Rule) and name in defined_by(s)) or self._is_own(s)
            )
            remaining = find_broken_limits(_with_goal(own, base), options=options)
            refuse_broken_limits([f for f in remaining if f.option in broken], _OWN_RULES)

    def _is_allowed(self, task: Task, rule: Rule) -> bool:
        """Whether the rule keeps the limits by itself. Bands have a direction only together."""
        if not self._evasions.keys().isdisjoint(names_of(rule)):
            return False
        is_band = self._adds_points and not task.is_quantity and len(names_of(rule)) == 1
        left_out = ["max_rules", "max_inputs", *(["monotone"] if is_band else [])]
        options = replace(task.options, **{name: OPTIONS[name].default for name in left_out})
        base, name = self._base, rule.concludes
        alone: list[Statement] = [rule]
        if not self._adds_points and options.monotone:
            classes = self.task.target.categories
            alone.append(Default(name, classes[class_code(rule, self.task) == 0]))
        others = (
            s for s in base.statements if isinstance(s, Declaration) or name not in defined_by(s)
        )
        single = _with_goal(base.with_statements([*others, *alone]), base)
        return not find_broken_limits(single, options=options)

    def _revise_list(self, task: Task, barred: set[str]) -> tuple[RuleBase, list[str]]:
        base, lines = self._base, goal_lines(self._base)
        task = replace(task, inputs=tuple(c for c in task.inputs if c.name not in barred))
        # The result's declarations may name further categories, which changes what `!=` holds of.
        was, wider = decide_rows(base, task), declare_inputs(base, base, task)
        seen = was if wider.declarations == base.declarations else decide_rows(wider, task)
        values = {**task.table.values, **seen.table.values}
        columns = {**task.table.columns, **seen.table.columns}
        task = replace(task, table=replace(task.table, columns=columns, values=values))
        staying, keeps_default = _find_staying(base, task)
        is_allowed, coverage = partial(self._is_allowed, task), Coverage(task.table)

        def is_common(line: Line) -> bool:
            # Unless more is asked, an old rule that these rows do not reach has not been refuted.
            least = task.options.min_matched
            return least <= 1 or bool(count(coverage.rows(line.rule.condition)) >= least)

        unfit = barred | _find_telling_blanks(base, task)
        usable = [
            line
            for line in lines
            if line.place in staying
            or (unfit.isdisjoint(names_of(line.rule)) and is_common(line) and is_allowed(line.rule))
        ]
        tests = {
            line.place: branch.when for line, branch in zip(lines, seen.branches, strict=False)
        }
        default = next(iter(goal_statements(base, Default)), None)
        fixed = [n for n, line in enumerate(lines) if is_fixed(line.rule)]
        # A new order could lose a bound, and brackets also count the rows of fixed rules.
        order_matters = bool(fixed or operating_point(task))
        usable = _sort_lines(base, Proposal(usable, default), staying, task, order_matters).lines
        best, notices = reselect_rules(
            OldList(usable, default, staying, keeps_default, tests),
            task,
            ~np.isin(seen.taken, fixed),
            is_allowed,
            None if self._is_aim_known else was.classes,
        )
        # Selection may have seen only a sample.
        best = best._replace(lines=[x for x in best.lines if x.place in staying or is_common(x)])
        best = _sort_lines(base, best, staying, task, order_matters or bool(notices))
        # A shortened rule matches more rows, and so has another accuracy.
        best = _sort_lines(base, _simplify(base, best, staying, task), staying, task, True)
        return _splice_list(base, best, task), notices

    def _revise_points(self, task: Task) -> RuleBase:
        """Pinned rules keep their points, and a pinned threshold stays."""
        base, start = self._base, task.start
        assert start is not None
        if self._score is None:  # no rule adds points so far
            return learn_rules(task)
        spared = self._find_unjudged(task, start.revisable)
        pinned = (replace(s, pinned=True) if s in spared else s for s in start.base.statements)
        start = replace(start, base=start.base.with_statements(pinned))
        usable = tuple(r for r in start.revisable if r not in spared and self._is_allowed(task, r))
        learned = learn_sum(replace(task, start=replace(start, revisable=usable)))
        lines = [
            Line(s, place)
            for place, s in enumerate(base.statements)
            if isinstance(s, Rule)
            and _has_free_points(s, self._score, task.is_quantity)
            and s not in spared
        ]
        fitted = [rule for rule in learned.rules if rule.concludes == self._score]
        figures = {n: _set_figure(s, base, learned, start) for n, s in enumerate(base.statements)}
        new = splice_rules(base, lines, _match_points(base, lines, fitted), figures)
        return _add_missing_parts(new, learned, self._score)

    def _find_unjudged(self, task: Task, rules: Sequence[Rule]) -> list[Rule]:
        """A quantity's lines that too few rows speak to. Unless a limit is at stake, they stay."""
        options = task.options
        if not task.is_quantity or options.min_matched > 1:
            return []
        from rulegen.learner.quantities.method import can_judge

        found = [rule for rule in rules if not can_judge(task, rule)]
        return [] if found and find_broken_limits(self._base, options=options) else found


def _add_missing_parts(new: RuleBase, learned: RuleBase, score: str) -> RuleBase:
    """The starting points and the reasons that were learned, if the file had none."""
    statements = list(new.statements)
    adding = [n for n, s in enumerate(statements) if isinstance(s, Rule) and s.concludes == score]
    if not adding:  # there is then nothing for `top` to rank
        ranked = {found.name for found in new.lists.values() if found.top}
        statements = [s for s in statements if not defined_by(s) & ranked]
    for found in learned.lists.values():
        if found.top and found.let and adding:
            statements.insert(adding[-1] + 1, found.let)
    begins = learned.lists[score].default
    if begins and not (score in new.lists and new.lists[score].default):
        statements.insert(adding[0] if adding else len(statements), begins)
    outputs = (learned.declarations[found.name] for found in learned.lists.values() if found.top)
    place = next(n for n, s in enumerate(statements) if not isinstance(s, Declaration))
    return new.with_statements([*statements[:place], *outputs, *statements[place:]])


def _with_goal(part: RuleBase, whole: RuleBase) -> RuleBase:
    """A part of a file, which still has its goal even if no rule for it is left."""
    if whole.goal not in part.lists:
        declared = Declaration(whole.columns[whole.goal], "OUTPUT")
        part = part.with_statements([declared, *part.statements])
    return replace(part, chosen_goal=whole.goal)


def _name_every_rule(base: RuleBase) -> list[Statement]:
    """So that a rule with no name is called the same in any part of the file."""
    numbers = iter(range(1, len(base.rules) + 1))
    labelled = ((s, next(numbers) if isinstance(s, Rule) else 0) for s in base.statements)
    return [replace(s, name=s.name or f"#{n}") if isinstance(s, Rule) else s for s, n in labelled]


def _find_rare(base: RuleBase, task: Task) -> set[str | None]:
    """The labels of the rules that match fewer of the task's rows than `min_matched`."""
    named = base.with_statements(_name_every_rule(base))
    return {
        rule.name
        for rule in measure_brackets(named, task.table).rules
        if rule.measures and (rule.measures.matched or 0) < task.options.min_matched
    }


def _by_identity(base: RuleBase) -> dict[Hashable, tuple[str, Statement]]:
    """What may change in a file, with its label and no bracket, by what tells it in any version."""
    card, seen, found = (
        scorecard(base),
        Counter[Hashable](),
        dict[Hashable, tuple[str, Statement]](),
    )
    threshold = goal_lines(base)[card.place].place if card and card.probability else None
    for place, (s, named) in enumerate(zip(base.statements, _name_every_rule(base), strict=True)):
        if isinstance(s, Rule | Default) and s.concludes == base.floored_sum:
            s = replace(s, concludes=base.goal)  # a new floor changes no line
        if isinstance(s, Let):
            found[Let, s.name] = s.name, s
        elif isinstance(s, Default) and isinstance(named, Default):
            found[Default, s.concludes] = (
                f"{DEFAULT_LABEL} {named.concludes}",
                replace(s, measures=None),
            )
        elif isinstance(s, Rule) and isinstance(named, Rule):
            key = s.name or (s.concludes, None if place == threshold else s.condition)
            seen[key] += 1
            found[key, seen[key]] = str(named.name), replace(s, measures=None)
    return found


def _find_overruled(old: RuleBase, new: RuleBase, task: Task) -> list[str]:
    """The user's own rules, if most of the rows that they decided now get another class."""
    was = decide_rows(old, task)
    is_changed = was.classes != classes_given(new, task)
    labelled = zip(goal_lines(old), old.lists[old.goal].rule_labels, strict=True)
    return [
        label
        for n, ((rule, _), label) in enumerate(labelled)
        if is_users_own(rule, old) and 2 * is_changed[was.taken == n].sum() > (was.taken == n).sum()
    ]


def _add_formulas(base: RuleBase, task: Task) -> Task:
    """New rules may test each LET that the goal uses, or that an option names."""
    named = task.options.named_inputs
    sources = {*base.inputs, *find_sources(base, named & base.lists.keys())}
    usable = {column.name for column in task.inputs} | sources - {*task.options.aside}
    for found in base.lists_behind([base.goal, *named]):
        if found.let and usable.issuperset(found.uses):
            usable.add(found.name)
    known = {*task.table.columns} - {base.goal}
    steps = [
        found.name
        for found in base.lists_behind([base.goal, *named])
        if base.goal not in (behind.name for behind in base.lists_behind([found.name]))
        and find_sources(base, [found.name]) <= known
        and (found.let or found.name not in known)
    ]
    return add_steps(task, base, steps, as_inputs=usable)


def _find_staying(base: RuleBase, task: Task) -> tuple[set[int | None], bool]:
    """The places of the rules that may not go, and whether the default must stay."""
    lines, defaults = goal_lines(base), goal_statements(base, Default)
    staying = {place for rule, place in lines if is_users_own(rule, base)}
    keeps_default = any(
        d.reason or d.comments or d.also or not trusted_measures(d, base.lets) for d in defaults
    )
    if base.goal in base.declarations:
        return staying, keeps_default
    # With no declaration, a file loads only if something concludes each value that a rule tests.
    tests = (test for rule in base.rules for test in each_name_test(rule.condition))
    for value in {value for test in tests if test.name == base.goal for value in values_in(test)}:
        code = task.target.categories.index(str(value)) if value in task.target.categories else -1
        givers = [place for rule, place in lines if class_code(rule, task) == code]
        staying.update(givers[:1])
        keeps_default |= not givers
    return staying, keeps_default


def _splice_list(base: RuleBase, proposal: Proposal, task: Task) -> RuleBase:
    defaults: dict[int, Statement] = {
        place: proposal.default
        for place, s in enumerate(base.statements)
        if proposal.default and isinstance(s, Default) and base.goal in defined_by(s)
    }
    new = splice_rules(base, goal_lines(base), proposal.lines, defaults)
    return declare_inputs(new, base, task)


def _sort_lines(
    base: RuleBase, proposal: Proposal, staying: set[int | None], task: Task, same_outcome: bool
) -> Proposal:
    """With the learned rules in order of the accuracy that their new brackets will show."""
    stays = [place in staying for _, place in proposal.lines]
    if stays.count(False) < 2:
        return proposal
    rules = goal_statements(recount(_splice_list(base, proposal, task), task), Rule)
    # A validation figure is of other rows, and a new rule sorted by it could lose all of its own.
    for place, rule in enumerate(rules):
        stays[place] |= bool(rule.measures and rule.measures.validation is not None)
    order = accuracy_order(rules, stays, same_outcome)
    return proposal._replace(lines=[proposal.lines[place] for place in order])


def _simplify(base: RuleBase, proposal: Proposal, staying: set[int | None], task: Task) -> Proposal:
    """Less the learned rules on which no outcome depends, and with new ones shortened and named."""
    if all(place in staying for _, place in proposal.lines):
        return proposal
    # Simplifying leaves pinned rules alone, and each line is found again by a name of its own.
    pinned = base.with_statements(
        replace(s, pinned=True) if isinstance(s, Rule) else s for s in base.statements
    )
    marked = [
        Line(replace(rule, name=f"#{n}", pinned=place in staying), place)
        for n, (rule, place) in enumerate(proposal.lines)
    ]
    whole = _splice_list(pinned, proposal._replace(lines=marked), task)
    left, names = {r.name: r.condition for r in simplify(whole).rules}, free_names(base, "r")

    def shorten(rule: Rule, mark: str) -> Condition:
        """A special code stays named, even where a range already takes it in."""
        has_codes = not task.options.special.keys().isdisjoint(names_of(rule))
        return rule.condition if has_codes else left[mark]

    surviving = {f"#{n}": line for n, line in enumerate(proposal.lines) if f"#{n}" in left}
    places = {line.place for line in surviving.values()}
    gone = {
        (x.rule.condition, x.rule.outcome): x for x in goal_lines(base) if x.place not in places
    }

    def name_rule(rule: Rule, mark: str) -> Line:
        """An old rule that was learned again is still that rule, and no change to review."""
        condition = shorten(rule, mark)
        old = gone.pop((condition, rule.outcome), None)
        return old or Line(replace(rule, condition=condition, name=next(names)))

    lines = [name_rule(x.rule, mark) if x.place is None else x for mark, x in surviving.items()]
    return proposal._replace(lines=lines)


def _find_telling_blanks(base: RuleBase, task: Task) -> set[str]:
    """The columns whose old tests may only stand in for "is known", now that none may.

    Rules that test them have to be learned again, which takes evidence from the known values.
    """
    if task.options.missing_tests != "never" or base.learned.get("missing_tests") == "never":
        return set()
    values = task.table.values
    is_telling = blanks_tell(np.array([is_blank(cells) for cells in values.values()]), task.labels)
    return set(compress(values, is_telling))


def _has_free_points(rule: Rule, score: str | None, may_slope: bool) -> bool:
    """Whether its amount is a number, or a number times a slope, that may be fitted again."""
    return (
        rule.concludes == score
        and rule.sign != "="
        and (isinstance(rule.outcome, float) or (may_slope and _is_slope(rule.outcome)))
        and not rule.pinned
    )


def _is_slope(amount: Formula | str) -> bool:
    return len(names_used(amount)) == 1 and split_factor(amount)[1] != amount


def _prepare_points(base: RuleBase, task: Task, score: str | None) -> Task:
    """With the file as its start, in which every rule is pinned but those to be fitted again."""
    if score is None and base.learned.get("method") == "points":
        base = _without_empty_card(base)
    goal, card = base.lists[base.goal], scorecard(base)
    if score is None and goal.let and task.is_quantity:
        raise RulegenError(
            f"revise cannot fit lines through the formula for {base.goal!r}; add them to it "
            "directly, or through a plain floor, as in LET price = max(total, 500)"
        )
    if score is None and (goal.let or not all(rule.pinned for rule in goal.rules)):
        raise RulegenError(
            f"no rule adds points to {base.goal!r} or to a score that decides it; learn such "
            "rules with --method points, and name this file with --start"
        )
    if card and not card.probability:
        raise RulegenError(
            f"the points of {card.score!r} are not on the scale of a learned score; "
            "learn one with --method points, and name this file with --start"
        )
    asked = task.options.positive
    is_asked_now = asked not in (None, recorded_options(base).positive)
    if card and asked and is_asked_now and task.class_name(asked) != card.positive:
        raise RulegenError(
            f"{card.score!r} is about {card.positive!r}, and revise keeps what it means; "
            f"for a score about {asked!r}, learn a new card"
        )
    options = replace(task.options, method="points")
    options = replace(options, positive=card.positive) if card else options
    old = tuple(rule for rule in base.rules if _has_free_points(rule, score, task.is_quantity))
    # What the table cannot supply is not needed for the goal.
    statements = (
        replace(s, pinned=True) if score and isinstance(s, Rule) and s not in old else s
        for s in base.statements
        if find_sources(base, defined_by(s)) <= task.table.columns.keys()
    )
    kept = base.with_statements(statements)
    start = Start(kept, task.target, adds_points=True, revisable=old, is_revision=bool(score))
    return replace(task, start=start, options=options)


def _without_empty_card(base: RuleBase) -> RuleBase:
    """A card that got no line has no scale to keep, so its score and probability are made anew."""
    numbers = (name for name in base.outputs if base.columns[name].kind == "number")
    parts = {name for name in numbers if not find_sources(base, [name])}
    statements = [
        s
        for s in base.statements
        if not (defined_by(s) & parts or (isinstance(s, Rule) and parts.intersection(names_of(s))))
    ]
    return base.with_statements(statements) if len(base.chain) == len(parts) + 1 else base


def _match_points(base: RuleBase, old: Sequence[Line], fitted: Sequence[Rule]) -> list[Line]:
    """The fitted rules as lines. One that was there before keeps its name and its remarks."""
    waiting, names, lines = list(old), free_names(base, "p"), []
    is_card = scorecard(base) is not None  # its learner gives each line the reason that suits it
    reasons = {names_of(r): r.reason for r, _ in reversed(old) if r.reason and not is_card}
    for rule in fitted:
        key = rule.condition, split_factor(rule.outcome)[1]
        alike = (x for x in waiting if (x.rule.condition, split_factor(x.rule.outcome)[1]) == key)
        if line := next(alike, None):
            waiting.remove(line)
            is_turned = is_card and line.rule.sign != rule.sign and rule.outcome != 0
            reason = rule.reason if is_turned else line.rule.reason or rule.reason
            kept = replace(line.rule, outcome=rule.outcome, sign=rule.sign, reason=reason)
            lines.append(Line(kept, line.place))
        else:
            reason = rule.reason or reasons.get(names_of(rule))
            lines.append(Line(replace(rule, name=next(names), reason=reason)))
    # What a person wrote beside a rule is not lost with its points.
    given = {line.rule.reason for line in lines} | {None}
    for rule, place in waiting:
        if is_card and lines and not rule.also:  # a line for 0 points would overlap the bands
            _leave_remarks(rule, rule.reason not in given, lines)
        elif rule.comments or rule.also or rule.reason not in given or is_own_line(rule, base):
            slope = split_factor(rule.outcome)[1]
            nothing = 0.0 if slope is None else Call("*", (0.0, slope))
            lines.append(Line(replace(rule, outcome=nothing), place))
    if not is_card:  # old lines keep their places, and a new one follows those on its inputs
        last = {names_of(rule): place or 0 for rule, place in old}
        end = len(base.statements)
        staying = [line for line in lines if line.place is not None]
        added = [line for line in lines if line.place is None]
        return sorted(
            [*staying, *added],
            key=lambda x: last.get(names_of(x.rule), end) if x.place is None else x.place,
        )
    # The lines of an input stand together, and the inputs keep the order that they had.
    order = list(dict.fromkeys(names_of(rule) for rule, _ in [*old, *lines]))
    return sorted(lines, key=lambda line: order.index(names_of(line.rule)))


def _leave_remarks(gone: Rule, with_reason: bool, lines: list[Line]) -> None:
    """Put a removed rule's comments, and its reason as another, above the line most like it."""
    remarks = [Comment(comment.text) for comment in gone.comments]
    if with_reason:
        remarks.append(
            Comment(f" Was: {format_condition(gone.condition)}, because {gone.reason!r}")
        )
    likeness = [
        (names_of(rule) == names_of(gone), len(_single_tests(rule) & _single_tests(gone)))
        for rule, _ in lines
    ]
    heir = lines[place := likeness.index(max(likeness))]
    lines[place] = heir._replace(rule=replace(heir.rule, comments=(*heir.rule.comments, *remarks)))


def _single_tests(rule: Rule) -> set[Condition]:
    """A range counts as its two ends, since a band that is cut again often keeps one."""
    tests = each_test(rule.condition)
    return {end for t in tests for end in (t.bounds() if isinstance(t, Between) else [t])}


def _set_figure(old: Statement, base: RuleBase, learned: RuleBase, start: Start) -> Statement:
    """The probability, the threshold or the starting points, with all else as it was written."""
    if isinstance(old, Let) and old.name == start.probability:
        let = learned.lists[old.name].let
        return replace(old, formula=let.formula) if let else old
    if isinstance(old, Default) and old.concludes == start.score:
        default = learned.lists[old.concludes].default
        return replace(old, outcome=default.outcome if default else 0.0)
    card = scorecard(base) if start.probability and base.goal in defined_by(old) else None
    is_threshold = card and old == goal_lines(base)[card.place].rule
    if is_threshold and isinstance(old, Rule) and not old.pinned:
        return replace(old, condition=learned.rules[-1].condition)
    return old
