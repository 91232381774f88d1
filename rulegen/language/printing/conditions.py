"""Conditions and formulas as text, with `BREAK` wherever a long line may break."""

from dataclasses import dataclass
from typing import assert_never

from rulegen.language.printing.layout import BREAK
from rulegen.language.spelling import (
    format_category,
    format_name,
    format_quoted_name,
    format_string,
    format_value,
)
from rulegen.model.conditions import (
    And,
    Between,
    Compare,
    Condition,
    FormulaTest,
    Member,
    Missing,
    Not,
    Or,
    TextTest,
    Value,
)
from rulegen.model.formulas import NO_VALUE, Call, Formula, Name
from rulegen.model.rulebase import Vocabulary

_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "^": 4}
_TIGHTEST = 5


def format_formula(formula: Formula, gap: str = " ") -> str:
    """`gap` goes before each `+`, `-`, `*` and `/` that is outside all brackets."""
    if not isinstance(formula, Call):
        return format_name(formula.name) if isinstance(formula, Name) else format_value(formula)
    function, arguments = formula.function, formula.arguments
    if formula == NO_VALUE:
        return "MISSING"
    if function not in _BINDING:
        return f"{function}({', '.join(map(format_formula, arguments))})"
    if function == "neg":  # `-2` would be read back as a number, and `-x ^ 2` is easily misread
        is_plain = isinstance(arguments[0], Name | Call) and _binding(arguments[0]) == _TIGHTEST
        return (
            f"-{format_formula(arguments[0])}" if is_plain else f"-({format_formula(arguments[0])})"
        )
    left, right = arguments
    if function == "^":
        return f"{_within(left, _TIGHTEST)} ^ {_within(right, _BINDING['neg'])}"
    binding = _BINDING[function]
    return f"{_within(left, binding, gap)}{gap}{function} {_within(right, binding + 1)}"


def _binding(formula: Formula) -> int:
    if isinstance(formula, Call):
        return _BINDING.get(formula.function, _TIGHTEST)
    return _BINDING["neg"] if isinstance(formula, float | int) and formula < 0 else _TIGHTEST


def _within(formula: Formula, binding: int, gap: str = " ") -> str:
    """In brackets, unless it binds at least this tightly."""
    if _binding(formula) >= binding:
        return format_formula(formula, gap)
    return f"({format_formula(formula)})"


@dataclass(frozen=True)
class ConditionWriter:
    vocabulary: Vocabulary

    def condition(self, condition: Condition) -> str:
        match condition:
            case Compare(name, op, value):
                test = format_name(name)
                return test if condition.alone else f"{test} {op} {self._literal(name, value)}"
            case Between(name, low, low_op, high_op, high):
                low_text, high_text = self._literal(name, low), self._literal(name, high)
                return f"{low_text} {low_op} {format_name(name)} {high_op} {high_text}"
            case Member(name, values, negated):
                listed = f",{BREAK}".join([self._literal(name, value) for value in values])
                return f"{format_name(name)} {'NOT IN' if negated else 'IN'} ({listed})"
            case Missing(name, negated):
                return f"{format_name(name)} IS {'KNOWN' if negated else 'MISSING'}"
            case TextTest(name, where, text):
                return f"{format_name(name)} {where} {format_string(text)}"
            case FormulaTest():
                return self._formula_test(condition)
            case Not(part):
                is_plain = isinstance(part, Not) or (isinstance(part, Compare) and part.alone)
                return (
                    f"NOT {self.condition(part)}" if is_plain else f"NOT ({self.condition(part)})"
                )
            case And(parts) | Or(parts):
                joiner = f"{BREAK}AND " if isinstance(condition, And) else f"{BREAK}OR "
                return joiner.join([self.operand(part) for part in parts])
            case _:
                assert_never(condition)

    def operand(self, part: Condition) -> str:
        """AND within OR needs no brackets, but a reader should not have to know that."""
        text = self.condition(part)
        return f"({text})" if isinstance(part, And | Or) else text

    def _literal(self, name: str, value: Value) -> str:
        if not isinstance(value, str):
            return format_value(value)
        if name in self.vocabulary.closed:
            return format_category(value)
        is_like_an_input = name in self.vocabulary.texts and value in self.vocabulary.inputs
        return format_string(value) if is_like_an_input else format_value(value)

    def _formula_test(self, test: FormulaTest) -> str:
        texts = list(map(format_formula, test.sides))
        subject = test.sides[-2]  # the left of two sides, or the middle of three
        if isinstance(subject, Name) and subject.name not in self.vocabulary.numeric:
            takes_values = subject.name in self.vocabulary.closed or test.ops[0] in ("=", "!=")
            for place, side in enumerate(test.sides):
                if isinstance(side, Name) and place != len(texts) - 2 and takes_values:
                    texts[place] = format_quoted_name(side.name)
        return " ".join(
            [texts[0], *(f"{op} {t}" for op, t in zip(test.ops, texts[1:], strict=True))]
        )
