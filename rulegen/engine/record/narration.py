"""An explanation in words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, assert_never

from rulegen.engine.record.facts import TRUTH_WORDS, fact_text, value_text
from rulegen.engine.record.interpreter import Facts
from rulegen.language.spelling import format_name
from rulegen.model.rulebase import DEFAULT_LABEL
from rulegen.support.display import printable, width

if TYPE_CHECKING:
    from rulegen.engine.record.explanation import Attempt, Calculation, Explanation, Step


def narrate(explanation: Explanation, states: Mapping[str, str] | None = None) -> str:
    """`states` are words, such as "was not asked", to stand for the values that are not final."""
    lines = _Narrator(explanation, states or {}).lines(explanation.steps, len(explanation.results))
    return "\n".join(map(printable, lines))


class _Narrator:
    def __init__(self, explanation: Explanation, states: Mapping[str, str]) -> None:
        self._decision, self._facts = explanation.decision, explanation.facts
        self._goal, self._cleared = explanation.goal, explanation.cleared
        self._states = states

    def lines(self, steps: Sequence[Step], results: int) -> Iterator[str]:
        """The first `results` steps are those of the goal and the outputs."""
        values = self._decision.values
        for step in steps[:results]:
            yield self._result(step, values[step.name])
        if self._decision.needs:
            needs = ", ".join(map(format_name, self._decision.needs))
            yield f"Needs {needs}: a value there could change the outcome."
        if self._cleared:
            names = ", ".join(map(format_name, self._cleared))
            yield (
                f"Does not need {names}: predict's quicker test lists that as a need, "
                "but no value there could change the outcome."
            )
        for step in steps:
            yield ""
            yield from self._step(step)

    def _result(self, step: Step, value: Any) -> str:
        is_undecided = step.kind == "first-match" and not step.fired
        if value is None and (step.value is not None or is_undecided):
            why = "" if step.value is None else ": abstained"
            return f"No decision on {format_name(step.name)}{why}"
        confidence = self._decision.confidence if step.name == self._goal else None
        if confidence is not None and confidence < 1:
            confidence = min(confidence, 0.999)  # never rounded up to certainty
        figure = "" if confidence is None else f" (confidence {confidence:.3f})"
        return f"{_statement(step.name, step.value)}{figure}"

    def _step(self, step: Step) -> Iterator[str]:
        name, fired, stated = format_name(step.name), step.fired, _statement(step.name, step.value)
        match step.kind:
            case _ if step.name in self._states:
                so_far = "; so far:" if step.added else ""
                yield f"{name} {self._states[step.name]}{so_far}"
                yield from self._added_lines(step)
                if step.kind == "formula" and step.formula:
                    yield f"  {self._formula_line(step.formula)}"
            case "formula":
                assert step.formula
                yield stated
                yield f"  {self._formula_line(step.formula)}"
            case "list" if step.formula:
                yield f"{stated}, from {step.formula.text}{':' * bool(step.added)}"
                for attempt in step.added:
                    yield f"  {attempt.rule}: {attempt.outcome}"
            case "sum" | "list":
                how = "the sum of" if step.kind == "sum" else "from"
                yield f"{stated}, {how}:" if step.added else f"{stated}, since no rule adds to it"
                yield from self._added_lines(step)
                if step.range and step.range[0] != step.range[1]:
                    low, high = (value_text(end, is_computed=True) for end in step.range)
                    yield f"  Whatever the unknown inputs are, it lies between {low} and {high}."
            case "first-match" if fired:
                source = f"Rule {fired.rule}" if fired.checks else f"The {DEFAULT_LABEL}"
                given = f"{name} no value" if step.value is None else stated
                yield f"{source} gives {given}"
                yield from (f"  {line}" for line in self._grounds(fired))
            case "first-match":
                yield f"No rule for {name} fired, and it has no default"
            case _:
                assert_never(step.kind)
        if step.earlier:
            yield f"  {'Earlier rules' if fired else 'Rules'} that did not fire:"
        for attempt in step.earlier:
            head = f"{attempt.rule} ({_offer(step, attempt)}):"
            for check in attempt.obstacles:
                finding = f"{check.bracketed} is {TRUTH_WORDS[check.truth]}"
                yield f"    {head} {finding}{self._values(check.values, check.formulas)}"
                head = " " * width(head)

    def _added_lines(self, step: Step) -> Iterator[str]:
        amounts = [_amount(step, attempt.outcome) for attempt in step.added]
        widest = max(map(width, amounts), default=0) if step.kind == "sum" else 0
        for amount, attempt in zip(amounts, step.added, strict=True):
            head = f"{amount:>{widest}}  {attempt.rule}{':' * bool(attempt.checks)}"
            for line in [f" {line}" for line in self._grounds(attempt)] or [""]:
                yield f"  {head}{line}"
                head = " " * width(head)

    def _grounds(self, attempt: Attempt) -> Iterator[str]:
        for place, check in enumerate(attempt.checks):
            text = check.bracketed if len(attempt.checks) > 1 else check.text
            yield f"{'AND' if place else 'IF'} {text}{self._values(check.values, check.formulas)}"
        if attempt.formula:
            yield self._formula_line(attempt.formula)
        if attempt.reason is not None:
            yield f"BECAUSE {attempt.reason}"

    def _formula_line(self, formula: Calculation) -> str:
        return f"= {formula.text}{self._values(formula.values)}"

    def _values(self, values: Facts, formulas: Sequence[Calculation] = ()) -> str:
        texts = [self._value(name, value) for name, value in values.items()]
        texts += [
            f"{f.text} is missing" if f.value is None else f"{f.text} = {value_text(f.value, True)}"
            for f in formulas
        ]
        return f"  [{', '.join(texts)}]" if texts else ""

    def _value(self, name: str, value: Any) -> str:
        if name in self._states:
            return f"{format_name(name)} {self._states[name]}"
        if name not in self._facts:
            return _statement(name, value)
        if value is None:
            return f"{format_name(name)} is missing"
        remark = ", not a declared category" if name in self._decision.unseen else ""
        return f"{fact_text(name, value)}{remark}"


def _statement(name: str, value: Any) -> str:
    verb = "is missing" if value is None else f"= {value_text(value, is_computed=True)}"
    return f"{format_name(name)} {verb}"


def _amount(step: Step, outcome: Any) -> str:
    if outcome is None:
        return "missing"
    return f"{'+' if step.kind == 'sum' and outcome >= 0 else ''}{value_text(outcome, True)}"


def _offer(step: Step, attempt: Attempt) -> str:
    return attempt.formula.text if attempt.formula else _amount(step, attempt.outcome)
