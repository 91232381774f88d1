"""Why one record was decided as it was."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, assert_never, cast

from rulegen.engine.record.facts import TRUTH_WORDS, plain_record, typed_facts
from rulegen.engine.record.interpreter import Facts, Working, record_plan
from rulegen.engine.record.narration import narrate
from rulegen.engine.record.runtime import Decision, abstains, as_json, qualified
from rulegen.language.printing.printer import format_condition, format_formula
from rulegen.model.conditions import Condition, FormulaTest, Or, each_test, names_in, preconditions
from rulegen.model.formulas import NO_VALUE, Call, Formula, Name, names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule
from rulegen.plan.lowering import lower_formula, predicate, signed_outcome
from rulegen.plan.needs import Doubts
from rulegen.plan.steps import Branch, Collection, Computed, FirstMatch, Sum
from rulegen.plan.steps import Step as PlanStep


@dataclass(frozen=True)
class Calculation:
    """A formula, on this record."""

    text: str
    value: float | None
    values: Facts  # of the names in it

    def to_dict(self) -> dict[str, Any]:
        return {
            "formula": self.text,
            "value": as_json(self.value),
            "values": plain_record(self.values),
        }


@dataclass(frozen=True)
class Check:
    """One precondition of a rule, on this record."""

    condition: Condition
    text: str  # as the rule file writes it
    truth: bool | None  # None for unknown
    values: Facts
    formulas: tuple[Calculation, ...] = ()
    could_turn: bool = False  # with a value for an unknown input

    @property
    def bracketed(self) -> str:
        return f"({self.text})" if isinstance(self.condition, Or) else self.text

    def to_dict(self) -> dict[str, Any]:
        return {
            "condition": self.text,
            "truth": TRUTH_WORDS[self.truth],
            "values": plain_record(self.values),
            "formulas": [formula.to_dict() for formula in self.formulas],
        }


@dataclass(frozen=True)
class Attempt:
    """A rule that was tried, or a default, which has no checks."""

    rule: str
    outcome: Any  # the category, item or number that it gives, or would have given
    truth: bool | None
    checks: tuple[Check, ...] = ()
    reason: str | None = None
    formula: Calculation | None = None  # behind the outcome

    @property
    def obstacles(self) -> list[Check]:
        """The false preconditions, else the unknown ones."""
        return [check for check in self.checks if not self.truth and check.truth is self.truth]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "outcome": as_json(self.outcome),
            "truth": TRUTH_WORDS[self.truth],
            "reason": self.reason,
            "checks": [check.to_dict() for check in self.checks],
            "formula": self.formula and self.formula.to_dict(),
        }


@dataclass(frozen=True)
class Step:
    """How one name got its value."""

    name: str
    kind: Literal["first-match", "sum", "list", "formula"]
    value: Any
    needs: tuple[str, ...]
    fired: Attempt | None = None  # the rule that decided a first-match list
    added: tuple[Attempt, ...] = ()  # the rules that count in a sum or a list
    earlier: tuple[Attempt, ...] = ()  # the rules that were tried and did not fire
    formula: Calculation | None = None  # of a LET
    range: tuple[float, float] | None = None  # of a sum, whatever the inputs that it needs are

    def names(self) -> Iterator[str]:
        """The names whose values it looked at."""
        yield from self.formula.values if self.formula else ()
        for attempt in filter(None, (*self.earlier, *self.added, self.fired)):
            yield from (name for check in attempt.checks for name in check.values)
            yield from attempt.formula.values if attempt.formula and attempt.truth else ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind,
            "outcome": list(self.value) if self.kind == "list" else as_json(self.value),
            "needs": list(self.needs),
            "range": self.range and list(self.range),
            "fired": self.fired and self.fired.to_dict(),
            "added": [attempt.to_dict() for attempt in self.added],
            "earlier": [attempt.to_dict() for attempt in self.earlier],
            "formula": self.formula and self.formula.to_dict(),
        }


@dataclass(frozen=True, repr=False)
class Explanation:
    decision: Decision
    facts: Facts  # every input, as it was read
    steps: tuple[Step, ...]  # the goal's, the outputs', then those of the names that they looked at
    goal: str | None = None
    results: tuple[str, ...] = ()  # the goal and the outputs
    cleared: tuple[str, ...] = ()  # what `decide` lists as needs, but a search showed not to matter

    def to_dict(self) -> dict[str, Any]:
        return {
            "goal": self.goal,
            **self.decision.to_dict(),
            "cleared": list(self.cleared),
            "facts": plain_record(self.facts),
            "steps": [step.to_dict() for step in self.steps],
        }

    def __repr__(self) -> str:
        return f"<Explanation: {str(self).splitlines()[0]}>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))

    def __str__(self) -> str:
        return narrate(self)


def explain(base: RuleBase, given: Mapping[str, Any], on_missing: str = "default") -> Explanation:
    """An input that is not given is missing, and a name that the rules do not know is an error."""
    abstain = abstains(on_missing)
    plan, facts = record_plan(base), typed_facts(base, given)
    working = Working(plan, facts)
    observer = _Observer(base, working, Doubts(plan, every_step=True))

    steps, looked_at = {}, set(plan.results)
    for name in reversed(list(plan.steps)):
        if name in looked_at:
            steps[name] = observer.step(plan.steps[name])
            looked_at.update(steps[name].names())
    in_order = tuple(steps[name] for name in dict.fromkeys([*plan.results, *steps]))

    concluded = {name: plan.columns[name].as_result(working.values[name]) for name in plan.steps}
    listed = (name for name, step in plan.steps.items() if isinstance(step, FirstMatch))
    decided_by = tuple((name, working.verdicts[name].rule) for name in listed)
    decision = Decision(None, None, concluded=tuple(concluded.items()), decided_by=decided_by)
    if plan.goal is not None:
        goal, (place, _, rule, _) = plan.steps[plan.goal], working.verdicts[plan.goal]
        decision = decision._replace(outcome=concluded[plan.goal], rule=rule)
        if isinstance(goal, FirstMatch) and place is not None:
            _, _, _, confidence, source = goal.branches[place]
            decision = decision._replace(confidence=confidence, reason=source.reason)
    usual = {name: c.categories for name, c in plan.inputs.items() if c.reading.usual}
    unseen = [
        name
        for name, value in facts.items()
        if value is not None and (name in working.unknown or value not in usual.get(name, [value]))
    ]
    decision = qualified(decision, working.needs, unseen, abstain)
    return Explanation(decision, facts, in_order, plan.goal, plan.results)


@dataclass(frozen=True)
class _Observer:
    base: RuleBase
    working: Working
    doubts: Doubts

    def step(self, step: PlanStep) -> Step:
        first, value, _, needs = self.working.verdicts[step.name]
        value = self.base.columns[step.name].as_result(value)
        match step:
            case FirstMatch(name, branches):
                fired = None if first is None else self._attempt(branches[first])
                earlier = tuple(map(self._attempt, branches[:first]))
                return Step(name, "first-match", value, needs, fired, earlier=earlier)
            case Collection(name, branches, limit=int(limit)):
                held = [branch for branch in branches if self.working.holds(branch.when)]
                added = tuple(map(self._attempt, held[:limit]))
                written = Calculation(format_formula(self.base.lets[name].formula), None, {})
                return Step(name, "list", value, needs, added=added, formula=written)
            case Sum(name, branches) | Collection(name, branches):
                attempts = list(map(self._attempt, branches))
                added = tuple(
                    sorted((a for a in attempts if a.truth), key=lambda a: bool(a.checks))
                )
                others = tuple(a for a in attempts if not a.truth)
                kind: Any = "sum" if isinstance(step, Sum) else "list"
                ends = self.working.ranges.get(name)
                return Step(name, kind, value, needs, added=added, earlier=others, range=ends)
            case Computed(name):
                formula = self.base.lets[name].formula
                return Step(name, "formula", value, needs, formula=self._calculation(formula))
            case _:
                assert_never(step)

    def _attempt(self, branch: Branch) -> Attempt:
        _, value, label, _, rule = branch
        written = signed_outcome(rule)
        is_worked_out = isinstance(written, Name | Call) and written != NO_VALUE
        formula = self._calculation(cast(Formula, written)) if is_worked_out else None
        outcome = self.base.columns[rule.concludes].as_result(self.working.value(value))
        if not isinstance(rule, Rule):
            return Attempt(label, outcome, True, (), rule.reason, formula)
        checks = tuple(map(self._check, preconditions(rule.condition)))
        return Attempt(label, outcome, self._truth(rule.condition), checks, rule.reason, formula)

    def _check(self, part: Condition) -> Check:
        sides = (s for test in each_test(part) if isinstance(test, FormulaTest) for s in test.sides)
        truth, working = self._truth(part), self.working
        has_unknown = not working.unknown.keys().isdisjoint(names_in(part))
        return Check(
            part,
            format_condition(part, self.base.vocabulary),
            truth,
            {name: self.working.values[name] for name in names_in(part)},
            tuple(self._calculation(s) for s in dict.fromkeys(sides) if isinstance(s, Call)),
            has_unknown and working.holds(self.doubts.could_turn(part, bool(truth))),
        )

    def _truth(self, condition: Condition) -> bool | None:
        columns, holds = self.base.columns, self.working.holds
        return next((t for t in (True, False) if holds(predicate(condition, columns, t))), None)

    def _calculation(self, formula: Formula) -> Calculation:
        values = {name: self.working.values[name] for name in names_used(formula)}
        value = self.working.value(lower_formula(formula, self.base.columns))
        return Calculation(format_formula(formula), value, values)


def focus_on(explanation: Explanation, base: RuleBase, names: Sequence[str]) -> Explanation:
    """With these names as its results, and only the steps behind them."""
    behind = {found.name for found in base.lists_behind(names)}
    results = [step for step in explanation.steps if step.name in names]
    others = [step for step in explanation.steps if step.name in behind and step.name not in names]
    if not results:
        return explanation
    return replace(explanation, steps=(*results, *others), results=tuple(s.name for s in results))
