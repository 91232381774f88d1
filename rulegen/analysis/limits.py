"""The limits that a file's `LEARNED` statement records, checked on the file as it is written.

Nothing here relies on how the rules were found. Every command that writes rules asks
`find_broken_limits`, and so does `check`.
"""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from rulegen.analysis.check.findings import record_text, rules_text
from rulegen.analysis.monotone import Reversal, as_input, directions, find_reversal, given_value
from rulegen.engine.record.facts import value_text
from rulegen.model.conditions import MIRRORED, Compare, Value, names_in, size
from rulegen.model.formulas import Formula, names_used, split_factor
from rulegen.model.options import BOUNDS, LearnOptions, recorded_options, recorded_rows
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import is_marked_edited, trusted_measures
from rulegen.model.statements import Rule
from rulegen.model.values import folded
from rulegen.plan.lowering import lower_formula, lower_rules, predicate
from rulegen.plan.scorecard import scorecard
from rulegen.plan.steps import (
    NEVER,
    Among,
    Atom,
    Bound,
    Branch,
    Computed,
    IsMissing,
    Plan,
    Relation,
    atoms,
    names_of,
)
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import and_text, counted

if TYPE_CHECKING:
    from rulegen.data.encoded import EncodedTable


class BrokenLimit(NamedTuple):
    option: str
    problem: str  # a clause that names the rules, if it is about some
    rules: tuple[Branch, ...] = ()
    is_about_rows: bool = False  # it is broken on the table, and may hold on another

    def __str__(self) -> str:
        return f"the limit {self.option} is broken: {self.problem}"


def find_broken_limits(
    base: RuleBase, table: "EncodedTable | None" = None, options: LearnOptions | None = None
) -> list[BrokenLimit]:
    """Those that the file records, or else those of `options`.

    The table has the inputs and, where they are known, the labels and the recorded weights.
    """
    if options is None:
        base = replace(base, chosen_goal=None) if base.target else base  # LEARNED is about that
        options = recorded_options(base)
    if base.sole_goal is None or not options.given:
        return []
    file = _File(base, options)
    broken = [*file.inputs(), *file.sizes(), *file.tests(), *file.directions()]
    if table is not None and table.values.keys() >= file.plan.inputs.keys():
        broken += file.counts(table)
    return broken


class LimitError(RulegenError):
    """Rules were refused, since they break a limit."""


def refuse_broken_limits(broken: Sequence[BrokenLimit], advice: str) -> None:
    if broken:
        raise LimitError(f"{broken[0]}; {advice}")


def points_name(base: RuleBase, options: LearnOptions) -> str | None:
    """The sum that the learner adds points to; None if it learns a list of classes."""
    if base.floored_sum:
        return base.floored_sum
    goal = base.lists[base.goal]
    if goal.adds or (base.columns[base.goal].is_numeric and not (goal.rules or goal.let)):
        return base.goal
    card = scorecard(base)
    return card.score if card and (card.probability or options.method == "points") else None


class _File:
    def __init__(self, base: RuleBase, options: LearnOptions) -> None:
        self._base, self._options, self._goal = base, options, base.goal
        self.plan = lower_rules(base, [base.goal])
        self._score = points_name(base, options)
        self._card = scorecard(base) if self._score else None
        self._codes = {
            name: codes
            for written, codes in options.special.items()
            for name in self._spell([written])
        }
        self._rules = {
            name: [branch for branch in step.branches if isinstance(branch.source, Rule)]
            for name, step in self.plan.steps.items()
            if not isinstance(step, Computed)
        }
        self._every_rule = [rule for rules in self._rules.values() for rule in rules]
        # A card that has no line still has a score, which is then a constant.
        thresholded = {self._score, *(n for n, step in self.plan.steps.items() if not step.uses)}
        # Limits of size are on the rules that the learner shapes, not on those that feed them.
        self._sized = [
            rule
            for name in dict.fromkeys([self._score or self._goal, self._goal])
            for rule in self._rules.get(name, ())
            if name == self._score or thresholded.isdisjoint(names_of(rule.when))
        ]

    def inputs(self) -> Iterator[BrokenLimit]:
        options = self._options
        for name in self._spell(options.ignore):
            # A formula that a person has named is a column of its own, which may replace its parts.
            users = (rule for rule in self._sized if name in _names_in(rule))
            yield from _blame("ignore", users, repr(name), "uses", "use")
        only = self._spell(options.only)
        for name in self.plan.inputs if options.only else ():
            if name not in only:
                users = (r for r in self._sized if name in self._sources(_names_in(r), only))
                yield from _blame("only", users, f"on {name!r}", "depends", "depend")
        if options.max_inputs is not None and len(self.plan.inputs) > options.max_inputs:
            names = and_text([repr(name) for name in self.plan.inputs], 10)
            problem = f"the rules use {names}, which is more than {options.max_inputs}"
            yield BrokenLimit("max_inputs", problem)

    def sizes(self) -> Iterator[BrokenLimit]:
        options = self._options
        active = [rule for rule in self._sized if not (self._score and _adds_nothing(rule))]
        if options.max_rules is not None and len(active) > options.max_rules:
            complaint = f"{len(active):,}, where the most allowed is {options.max_rules:,}"
            yield from _blame("max_rules", active, complaint, "makes", "make")
        if (most := options.max_conditions) is not None:
            long = (rule for rule in self._sized if self._length(rule) > most)
            complaint = f"more than {counted(most, 'condition')}"
            yield from _blame("max_conditions", long, complaint, "has", "have")
        if (most := options.max_points) is not None:
            lines = self._rules.get(self._score or "", ())
            large = (r for r in lines if not (isinstance(r.value, float) and abs(r.value) <= most))
            yield from _blame(
                "max_points", large, f"over {counted(most, 'point')}", "gives", "give"
            )

    def _length(self, rule: Branch) -> int:
        """A band of a card is one condition, though it may have two ends."""
        assert isinstance(rule.source, Rule)
        condition = rule.source.condition
        if self._card:
            return len(names_in(condition))
        # Keeping a column's codes apart from its amounts is part of the test of that column.
        by_name = Counter(names_of(t)[0] for t in atoms(rule.when) if self._is_code(t))
        bounded = {test.name for test in atoms(rule.when) if isinstance(test, Bound)}
        return size(condition) - sum(tests - (n not in bounded) for n, tests in by_name.items())

    def tests(self) -> Iterator[BrokenLimit]:
        options = self._options
        if options.missing_tests == "never":
            testers = (r for r in self._every_rule if _tests_for_a_blank(r) and not self._refers(r))
            yield from _blame("missing_tests", testers, "for a blank", "tests", "test")
        for option, grids in (("cuts", options.cuts), ("step", options.step)):
            for written, grid in grids.items():
                for name in self._spell([written], self._base.lets):
                    cutters = (r for r in self._every_rule if self._cuts_elsewhere(r, name, grid))
                    yield from _blame(option, cutters, f"{name!r} at another value", "cuts", "cut")
        for written, cuts in options.cuts.items():
            for name in self._spell([written], self._base.lets):
                cutters = (r for r in self._every_rule if self._cuts_just_above(r, name, cuts))
                complaint = f"{name!r} just above a cut: test it only with >= or <"
                yield from _blame("cuts", cutters, complaint, "cuts", "cut")
        for name, codes in self._codes.items():
            takers = (r for r in self._every_rule if self._takes_as_amount(r, name, codes))
            complaint = f"a special code of {name!r} for an amount"
            yield from _blame("special", takers, complaint, "takes", "take")

    def _refers(self, rule: Branch) -> bool:
        """Sending the untested elsewhere draws no conclusion from a blank."""
        from rulegen.engine.metrics.aim import referrals_of

        return rule in self._rules.get(self._goal, ()) and rule.value in referrals_of(self._base)

    def _cuts_elsewhere(self, rule: Branch, name: str, grid: tuple[float, ...] | float) -> bool:
        """A test of a formula cuts its inputs anywhere, unless it has cuts of its own."""
        own_grids = self._spell([*self._options.cuts, *self._options.step])

        def is_elsewhere(test: Atom) -> bool:
            if isinstance(test, Relation):
                return name in self._operands(test.left, test.right)
            if not isinstance(test, Bound | Among) or self._is_code(test):
                return False
            if test.name != name:
                return name in self._operands_of(test.name) and test.name not in own_grids
            values = [test.limit] if isinstance(test, Bound) else test.values
            return not all(_is_on_grid(value, grid) for value in values)

        return any(map(is_elsewhere, self._tests_in(rule, name)))

    def _tests_in(self, rule: Branch, name: str) -> Iterator[Atom]:
        """A test that spells out the formula of `name` is given as a test of that name."""
        let = self._base.lists[name].let if name in self._base.lists else None
        columns = self._base.columns
        formula = lower_formula(let.formula, columns) if let else None
        for test in atoms(rule.when):
            match test:
                case Relation(side, op, float(value)) if side == formula:
                    yield from atoms(predicate(Compare(name, op, value), columns))
                case Relation(float(value), op, side) if side == formula:
                    yield from atoms(predicate(Compare(name, MIRRORED[op], value), columns))
                case _:
                    yield test

    def _cuts_just_above(self, rule: Branch, name: str, cuts: tuple[float, ...]) -> bool:
        """`x > 2` and `x = 2` part 2 from the values above it, which is nothing to a slope."""
        tests = self._tests_in(rule, name)
        own = [t for t in tests if names_of(t) == (name,) and not self._is_code(t)]
        limits = [t.limit for t in own if isinstance(t, Bound) and t.op in (">", "<=")]
        named = [value for test in own if isinstance(test, Among) for value in test.values]
        above = [cut for cut in cuts if cut in limits or cut in named]
        if self._base.columns[name].whole:  # `x > 2` is then `x >= 3`, which may be a cut too
            above = [cut for cut in above if math.floor(cut) + 1 not in map(math.ceil, cuts)]
        return bool(above) and name not in names_used(rule.value)

    def _takes_as_amount(self, rule: Branch, name: str, codes: Iterable[float]) -> bool:
        own = [test for test in atoms(rule.when) if names_of(test) == (name,)]
        named = {v for t in own if isinstance(t, Among) and not t.negated for v in t.values}
        bounds = [test for test in own if isinstance(test, Bound)]
        has_slope = name in names_used(rule.source.outcome)
        return any(
            given_value(rule.when, self.plan, name, code) is not NEVER
            and (
                has_slope or any(given_value(b, self.plan, name, code) is not NEVER for b in bounds)
            )
            for code in set(codes) - named
        )

    def directions(self) -> Iterator[BrokenLimit]:
        if not self._options.monotone:
            return
        plan, goal, positive = self.plan, self._goal, self._positive()
        is_class = not plan.columns[goal].is_numeric
        if is_class and positive is None:
            yield BrokenLimit("monotone", "LEARNED must name the class, as in `positive bad`")
            return
        # The sign of a ratio's change depends on the signs of its parts.
        declared = self._base.declarations.items()
        never_negative = {name for name, d in declared if d.low is not None and d.low >= 0}
        results = [(plan, positive, 1)]
        if self._card:
            rises = self._card.rises == (self._card.positive == positive)
            results.insert(
                0, (lower_rules(self._base, [self._card.score]), None, 1 if rises else -1)
            )
        for written, way in self._options.monotone.items():
            wanted = 1 if way == "up" else -1
            for name in self._spell([written]):
                for result, label, sign in results:
                    codes = self._codes.get(name, ())
                    if found := find_reversal(
                        result, name, wanted * sign, label, never_negative, codes, self._likelier
                    ):
                        yield _on_reversal(found, name, str(result.goal), label, wanted * sign)
                        break
            for name in self._spell([written], self._base.lists):
                if name not in self._base.lists:
                    continue
                for result, label, sign in results:
                    bypasses = self._bypasses(result, name, wanted * sign, label, never_negative)
                    if others := list(bypasses):
                        yield from others
                        break

    def _likelier(self, name: str, value: Value) -> Value:
        """The nearest in the recorded range. With none, 1, which any formula can take."""
        if not isinstance(value, float):
            return value
        declared = self._base.declarations.get(name)
        if declared is None or declared.low is None or declared.high is None:
            return 1.0
        return min(max(value, declared.low), declared.high)

    def _bypasses(
        self, plan: Plan, name: str, wanted: int, positive: str | None, never_negative: set[str]
    ) -> Iterator[BrokenLimit]:
        """An input of a monotone formula must not work against it by another route."""
        formula, rest = lower_rules(self._base, [name]), as_input(plan, name)
        for source in (source for source in formula.inputs if source in rest.inputs):
            is_number = formula.columns[name].is_numeric
            moves = directions(formula, source, None, never_negative) if is_number else {1, -1}
            codes = self._codes.get(source, ())
            for move in moves:
                if found := find_reversal(
                    rest, source, wanted * move, positive, never_negative, codes
                ):
                    complaint = f"{source!r} directly, which can undo the direction of {name!r}"
                    yield from _blame("monotone", found.rules, complaint, "uses", "use")
                    break

    def _positive(self) -> str | None:
        """The class that the directions are about."""
        options, column = self._options, self.plan.columns[self._goal]
        bounded = (label for name in BOUNDS for label in getattr(options, name))
        label = options.positive or next(bounded, self._card and self._card.positive)
        return None if label is None or column.is_numeric else column.class_named(label) or label

    def counts(self, table: "EncodedTable") -> Iterator[BrokenLimit]:
        """The limits that are about rows."""
        import numpy as np

        from rulegen.data.encoded import is_blank
        from rulegen.engine.metrics.aim import operating_points, referrals_of
        from rulegen.engine.table.bitsets import count
        from rulegen.engine.table.running import runs

        options, points = self._options, operating_points(vars(self._options))
        if options.min_matched <= 1 and not points:
            return
        if (labels := table.values.get(self._goal)) is not None:
            table = table.take(np.flatnonzero(~is_blank(labels)))
        matched, given, taken = Counter[str](), [], []
        for run in runs(self.plan, table):
            given.append(run.values(self._goal))
            taken.append(run.taken.get(self._goal, np.full(run.height, -1)))
            for name, rules in self._rules.items():
                pairs = zip(rules, run.matched[name], strict=False)
                matched.update({rule.label: int(count(rows)) for rule, rows in pairs})
        # On fewer rows than the rules were learned from, fewer will match.
        if options.min_matched > 1 and table.height >= recorded_rows(self._base):
            # On a card it is about the bands: a knock-out rule is meant to be rare.
            limited = self._rules[self._card.score] if self._card else self._sized
            rare = (rule for rule in limited if matched[rule.label] < options.min_matched)
            complaint = f"fewer than {options.min_matched:,} rows"
            for broken in _blame("min_matched", rare, complaint, "matches", "match"):
                yield broken._replace(is_about_rows=True)
        weights = table.values.get(options.weight or "", np.ones(table.height))
        column = self.plan.columns[self._goal]
        for point in points if options.weight in (None, *table.values) else ():
            label = column.class_named(point.label) or point.label
            among = np.ones(table.height, np.bool_)
            if point.is_recall:
                classes = table.columns[self._goal].categories if labels is not None else ()
                if label not in classes:
                    continue
                referrals = _places_of(referrals_of(self._base, table), column.categories)
                among = table.values[self._goal] == classes.index(label)
                among &= ~np.isin(np.concatenate(given), referrals)
            if not weights[among].any():
                continue
            is_given = np.isin(np.concatenate(given), _places_of([label], column.categories))
            share = float(np.average(is_given[among], weights=weights[among]))
            if round(share - point.bound, 9) * (1 if point.is_recall else -1) < 0:
                [option] = point.as_options()
                problem = f"it asks for {point}, and these rows give {point.text_of(share)}"
                deciders, total = np.concatenate(taken)[among], weights[among].sum()
                decided = {
                    rule.label: weights[among][deciders == place].sum() / total
                    for place, rule in enumerate(self._rules[self._goal])
                }
                own = self._own_rules(label, point.is_recall, decided, abs(share - point.bound))
                if own:
                    problem += f", perhaps because of your {rules_text([r.label for r in own])}"
                yield BrokenLimit(option, problem, own, is_about_rows=True)

    def _own_rules(
        self, label: object, is_recall: bool, decided: dict[str, float], miss: float
    ) -> tuple[Branch, ...]:
        """Those that a person wrote and that may work against a bound on this class.

        The edited come first, the freshly edited before the rest, as the likeliest cause,
        whatever class they give. The others are named only if the shares of the rows that they
        `decided` could make up the `miss`.
        """
        rules, lets = self._rules[self._goal], self._base.lets
        edited = [r for r in rules if r.source.measures and not trusted_measures(r.source, lets)]
        edited += [rule for rule in rules if is_marked_edited(rule.source) and rule not in edited]
        judged = (rule for rule in rules if not self._refers(rule))  # referrals are counted apart
        against = (rule for rule in judged if (rule.source.outcome == label) != is_recall)
        written = [rule for rule in against if _is_by_hand(rule) and rule not in edited]
        could_explain = round(sum(decided[rule.label] for rule in written) - miss, 9) >= 0
        return (*edited, *(written if could_explain else ()))

    def _spell(self, names: Iterable[str], also: Iterable[str] = ()) -> list[str]:
        """Those that the goal depends on, or that are among `also`, as the file spells them."""
        used = dict.fromkeys([*self.plan.inputs, *self.plan.steps, *also])
        found = []
        for name in names:
            found += [name] if name in used else [u for u in used if folded(u) == folded(name)]
        return found

    def _sources(self, names: Iterable[str], stop_at: Iterable[str]) -> set[str]:
        """The names and all that they are worked out from, without looking behind `stop_at`."""
        found, closed = set(names), set(stop_at)
        for step in reversed(list(self.plan.steps.values())):
            if step.name in found and step.name not in closed:
                found.update(step.uses)
        return found

    def _operands(self, *formulas: Formula | str) -> set[str]:
        """The names whose values go into these formulas."""
        return {found for name in names_used(*formulas) for found in self._operands_of(name)}

    def _operands_of(self, name: str) -> set[str]:
        if (step := self.plan.steps.get(name)) is None:
            return {name}
        if isinstance(step, Computed):
            return {name} | self._operands(step.formula)
        return {name} | self._operands(*(branch.value for branch in step.branches))

    def _is_code(self, test: Atom) -> bool:
        codes = self._codes.get(test.name, ()) if isinstance(test, Among) else ()
        return isinstance(test, Among) and set(codes).issuperset(test.values)


def _adds_nothing(rule: Branch) -> bool:
    assert isinstance(rule.source, Rule)
    amount = rule.source.outcome
    return rule.value == 0 or (not isinstance(amount, str) and split_factor(amount)[0] == 0)


def _blame(
    option: str, rules: Iterable[Branch], complaint: str, verb: str, plural_verb: str
) -> Iterator[BrokenLimit]:
    if found := tuple(rules):
        subject = rules_text([rule.label for rule in found])
        yield BrokenLimit(
            option, f"{subject} {plural_verb if found[1:] else verb} {complaint}", found
        )


def _on_reversal(
    found: Reversal, name: str, result: str, label: str | None, wanted: int
) -> BrokenLimit:
    low, high, rules, record = found
    if label is None:
        effect = f"{'lower' if wanted > 0 else 'raise'} {result!r}"
    else:
        effect = f"turn {result!r} {'from' if wanted > 0 else 'to'} {label}"
    # An end of the stretch may be the float next to a threshold, as 5e-324 is to 0.
    beside = [math.nextafter(low, -math.inf)] if isinstance(low, float) else []
    near = min(map(value_text, [low, high, *beside]), key=len)
    subject = rules_text([rule.label for rule in rules]) if rules else "a formula"
    verb = "may" if record is None else "can"
    problem = f"{subject} {verb} {effect} as {name!r} rises, near {near}"
    if record and any(value is not None for value in record.values()):
        problem += f", given {record_text(record)}"
    return BrokenLimit("monotone", problem, tuple(rules))


def _names_in(rule: Branch) -> list[str]:
    return [*names_of(rule.when), *names_used(rule.value)]


def _is_by_hand(rule: Branch) -> bool:
    is_marked = isinstance(rule.source, Rule) and (rule.source.pinned or rule.source.comments)
    return bool(is_marked or not re.fullmatch(r"r[0-9]+|high", rule.label))


def _tests_for_a_blank(rule: Branch) -> bool:
    """A slope may make sure that its own input is known."""
    return any(
        isinstance(test, IsMissing) and not (test.negated and test.name in names_used(rule.value))
        for test in atoms(rule.when)
    )


def _is_on_grid(value: object, grid: tuple[float, ...] | float) -> bool:
    if isinstance(grid, tuple):
        return value in grid
    if not isinstance(value, float):
        return False
    steps = Decimal(repr(value)) / Decimal(repr(grid))
    return steps == steps.to_integral_value()


def _places_of(labels: Container[object], categories: tuple[str, ...]) -> list[int]:
    return [place for place, category in enumerate(categories) if category in labels]
