"""Predicates and formulas in Python. Users' names and values appear only through `repr`."""

import keyword
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, time
from typing import assert_never

from rulegen.model.arithmetic import as_float
from rulegen.model.conditions import OPPOSITE
from rulegen.model.formulas import Call, Formula, Name
from rulegen.plan.steps import (
    AllOf,
    Among,
    AnyOf,
    Bound,
    HasNeeds,
    IsMissing,
    Matches,
    Plan,
    Predicate,
    Relation,
)

# What the generated functions use besides their inputs.
_RESERVED = (
    "record", "on_missing", "abstain", "unknown", "unseen", "first", "needs", "decision", "total",
    "type", "int", "float", "str", "abs", "math", "abstains", "refusal", "nested", "qualified",
    "finite", "divide", "rounded", "needs_of_list", "needs_behind", "rule",
    "confidence", "reason", "concluded", "items", "least", "greatest", "date", "time", "tuple",
    "add_up", "snap", "term", "decided_by", "shift", "as_day", "list", "as_typed", "comparable",
)  # fmt: skip
_NAMED_FUNCTIONS = {
    "/": "divide",
    "round": "rounded",
    "abs": "abs",
    "shift": "shift",
    "min": "least",
    "max": "greatest",
}
_PYTHONS_OWN = ("+", "-", "*")


def variables_for(names: Iterable[str]) -> dict[str, str]:
    """A distinct, harmless variable for each name, as like it as can be."""
    taken, variables = {*_RESERVED, *keyword.kwlist}, {}
    copies: dict[str, int] = {}
    for name in names:
        stem = "_".join(re.findall("[a-z0-9]+", name.lower()))[:40]
        stem = variable = stem if stem[:1].isalpha() else f"value_{stem}".rstrip("_")
        while variable in taken:
            copies[stem] = copies.get(stem, 1) + 1
            variable = f"{stem}_{copies[stem]}"
        taken.add(variable)
        variables[name] = variable
    return variables


class Expressions:
    """Over variables that hold what the inputs of `runtime` give, or the values of steps."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.variables = variables_for([*plan.inputs, *plan.steps])
        self.constants: dict[str, float] = {}  # the dates and times written so far

    def of(self, held: Predicate) -> str:
        match held:
            case AllOf(parts):
                texts = (f"({self.of(p)})" if isinstance(p, AnyOf) else self.of(p) for p in parts)
                return " and ".join(texts) or "True"
            case AnyOf(parts):
                return " or ".join(map(self.of, parts)) or "False"
            case Bound(name, op, limit):
                return f"{self.variables[name]} {op} {self.value(limit)}"
            case Among():
                return self._among(held)
            case Matches():
                return self._matches(held)
            case IsMissing(name, negated):
                if self._plan.columns[name].is_numeric:
                    return f"{'not ' * negated}math.isnan({self.variables[name]})"
                return f"{self.variables[name]} is {'not ' * negated}None"
            case Relation(op=op, or_unknown=True):
                return f"not ({self._related(replace(held, op=OPPOSITE[op]))})"
            case Relation():
                return self._related(held)
            case HasNeeds(name):
                return f"{name!r} in unknown"
            case _:
                assert_never(held)

    def value(self, value: Formula | str) -> str:
        match value:
            case str():
                return repr(str(value))
            case float() | int():
                return repr(float(value))
            case date() | time():
                name = "_ON_" if isinstance(value, date) else "_AT_"
                name += re.sub("[^0-9]", "_", value.isoformat())
                self.constants[name] = as_float(value)
                return name
            case Name(name):
                return self.variables[name]
            case Call("sum", (term,)):
                return f"snap(term := {self._unchecked(term)}, abs(term), 1)"
            case Call("sum", terms):
                return f"add_up([{', '.join(map(self._unchecked, terms))}], {len(terms)})"
            case Call("days", (last, first)):
                return f"({self.value(last)} - {self.value(first)})"
            case Call("missing"):
                return "math.nan"
            case Call("neg", (operand,)):
                return f"(0.0 - {self.value(operand)})"
            case Call(function, arguments):
                if function in _PYTHONS_OWN:
                    return f"finite{self._unchecked(value)}"
                named = _NAMED_FUNCTIONS.get(function, f"FUNCTIONS[{function!r}]")
                return f"{named}({', '.join(map(self.value, arguments))})"
            case _:
                assert_never(value)

    def category(self, value: Formula | str) -> str:
        """The value of a rule that concludes a category or text."""
        if isinstance(value, Name):
            return f"{self.value(value)} or None"  # an unseen category is read as ""
        return self.value(value) if isinstance(value, str) else "None"

    def _unchecked(self, formula: Formula) -> str:
        """No sum or product comes back from an overflow, so one check serves for several."""
        if isinstance(formula, Call) and formula.function in _PYTHONS_OWN:
            return f"({f' {formula.function} '.join(map(self._unchecked, formula.arguments))})"
        return self.value(formula)

    def _related(self, atom: Relation) -> str:
        left, right = self.value(atom.left), self.value(atom.right)
        op = "==" if atom.op == "=" else atom.op
        if isinstance(atom.left, Name) and not self._plan.columns[atom.left.name].is_numeric:
            sides = (f"comparable({side}, {atom.ignores_case})" for side in (left, right))
            return f"None not in ({left}, {right}) and {f' {op} '.join(sides)}"
        return f"abs({left} - {right}) > 0" if op == "!=" else f"{left} {op} {right}"

    def _matches(self, atom: Matches) -> str:
        variable = self.variables[atom.name]
        value = f"{variable}.casefold()" if atom.ignores_case else variable
        text = repr(atom.text.casefold() if atom.ignores_case else atom.text)
        tests = {
            "STARTS WITH": f"{value}.startswith({text})",
            "ENDS WITH": f"{value}.endswith({text})",
            "CONTAINS": f"{text} in {value}",
        }
        return f"{variable} is not None and {'not ' * atom.negated}{tests[atom.op]}"

    def _among(self, atom: Among) -> str:
        variable, literals = self.variables[atom.name], ", ".join(map(self.value, atom.values))
        if len(atom.values) == 1:
            text = f"{variable} {'!=' if atom.negated else '=='} {literals}"
        else:
            text = f"{variable} {'not ' * atom.negated}in {{{literals}}}"
        if not atom.negated and "" not in atom.values:
            return text
        if self._plan.columns[atom.name].is_numeric or atom.name in self._plan.steps:
            return f"{text} and {self.of(IsMissing(atom.name, negated=True))}"
        return f"{text} and {variable}"  # an unseen category is read as ""
