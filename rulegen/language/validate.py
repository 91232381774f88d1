"""What must hold of a rule base before it may run. `check` looks for the subtler mistakes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError
from itertools import islice

from rulegen.language.limits import MAX_DEPTH, MAX_ERRORS, too_deep
from rulegen.language.spelling import format_name
from rulegen.language.typecheck import Locate, TypeChecker, suggestion
from rulegen.model.columns import TYPES, Column, find_recoding_fault
from rulegen.model.conditions import (
    And,
    Condition,
    FormulaTest,
    Not,
    Or,
    each_test,
    names_in,
)
from rulegen.model.formulas import NO_VALUE, Call, Formula, names_used
from rulegen.model.measures import SHARES
from rulegen.model.rulebase import DEFAULT_LABEL, RuleBase, RuleList
from rulegen.model.statements import (
    Declaration,
    Default,
    Learned,
    Let,
    Rule,
    Statement,
    conclusions,
)
from rulegen.support.diagnostics import Diagnostic, Span

_LONGEST_MESSAGE = 1000
_KINDS = {
    "INPUT": ("category", "number", "date", "time", "text"),
    "TARGET": ("category", "number", "date", "text"),
    "OUTPUT": ("category", "number", "date", "text", "list"),
}


def validate(base: RuleBase) -> list[Diagnostic]:
    """The faults that forbid running these rules, in file order."""
    return first_faults(islice(faults(base, lambda node, _: node.span), MAX_ERRORS + 1))


def first_faults(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    short = (replace(f, message=_cut(f.message), help=f.help and _cut(f.help)) for f in found)
    ordered = sorted(short, key=lambda fault: fault.span or Span(0, 0))
    if len(ordered) > MAX_ERRORS:
        more = f"stopped after {MAX_ERRORS} errors; there are more"
        ordered[MAX_ERRORS:] = [Diagnostic("too-many-errors", more, severity="note")]
    return ordered


def _cut(text: str) -> str:
    half = _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}"


def faults(base: RuleBase, locate: Locate) -> Iterator[Diagnostic]:
    if too_nested := [too_deep(s.span) for s in base.statements if _is_too_deep(_trees(s))]:
        yield from too_nested
        return
    yield from _repeats(base)
    for statement in base.statements:
        if isinstance(statement, Declaration):
            yield from _declaration_faults(statement, locate)
        elif isinstance(statement, Rule | Default):
            yield from _measure_faults(statement)
    try:
        lists = base.lists
    except CycleError as error:
        yield _cycle(base, error.args[1][::-1])
        return
    yield from _nothing_to_decide(base, [n for n in lists if lists[n].deciders or lists[n].let])
    types = TypeChecker(base.columns, locate, base)
    for name, found in lists.items():
        if misshapen := _list_fault(found, base, locate):
            yield misshapen
        elif found.let:
            yield from types.formula(found.let.formula, found.let.span, base.columns[name])
        else:
            yield from (fault for decider in found.deciders for fault in types.conclusion(decider))
    for rule in base.rules:
        yield from types.condition(rule.condition)


def condition_faults(
    condition: Condition, columns: Mapping[str, Column], locate: Locate
) -> Iterator[Diagnostic]:
    if _is_too_deep([condition]):
        yield too_deep(None)
    else:
        yield from TypeChecker(columns, locate, None).condition(condition)


def _trees(statement: Statement) -> list[object]:
    """Its conditions and formulas."""
    if isinstance(statement, Rule | Default):
        outcomes = [statement.outcome, *(conclusion.outcome for conclusion in statement.also)]
        return [statement.condition, *outcomes] if isinstance(statement, Rule) else [*outcomes]
    return [statement.formula] if isinstance(statement, Let) else []


def _is_too_deep(level: Sequence[object]) -> bool:
    for _ in range(MAX_DEPTH + 1):
        tests = (part for part in level if isinstance(part, FormulaTest))
        level = [*level, *(side for test in tests for side in test.sides)]
        groups = [part for part in level if isinstance(part, (And, Or, Not, Call))]
        if not groups:
            return False
        level = [part for group in groups for part in _parts(group)]
    return True


def _parts(group: And | Or | Not | Call) -> Sequence[Condition | Formula]:
    if isinstance(group, Not):
        return (group.part,)
    return group.arguments if isinstance(group, Call) else group.parts


def _repeats(base: RuleBase) -> Iterator[Diagnostic]:
    seen: dict[tuple[str, str], Statement] = {}
    for statement in base.statements:
        for code, name, message, hint in _claims(statement):
            if (code, name) in seen:
                span = seen[code, name].span
                where = f"; the first is on line {span.line}" if span else ""
                yield Diagnostic(code, message.format(name) + where, statement.span, hint)
            seen.setdefault((code, name), statement)
        label = statement.name if isinstance(statement, Rule) else None
        if label is not None and re.fullmatch(f"{DEFAULT_LABEL}|#[0-9]+|", label):
            hint = f"decisions call the default {DEFAULT_LABEL} and unnamed rules #1, #2 and so on"
            yield Diagnostic("rule-name", f"a rule cannot be named {label!r}", statement.span, hint)


def _claims(statement: Statement) -> Iterator[tuple[str, str, str, str]]:
    """What a statement takes for itself alone, with the complaint if another took it first."""
    if isinstance(statement, Default):
        hint = "a name has one default: keep one, or give the other a condition"
        for name, _, _ in conclusions(statement):
            yield "repeated-default", name, "a second DEFAULT for {!r}", hint
    elif isinstance(statement, Let):
        yield "repeated-let", statement.name, "a second LET for {!r}", "a name has one formula"
    elif isinstance(statement, Learned):
        yield "repeated-learned", "", "a second LEARNED", "keep one of them"
    elif isinstance(statement, Declaration):
        name = statement.column.name
        yield "repeated-declaration", name, "a second declaration of {!r}", "keep one of them"
        if statement.is_target:
            hint = "declare other conclusions with OUTPUT"
            yield "repeated-target", "", "a second TARGET", hint
    elif statement.name is not None:
        hint = "decisions name their rule, so each needs a name of its own"
        yield "repeated-rule-name", statement.name, "a second rule named {!r}", hint


def _declaration_faults(declared: Declaration, locate: Locate) -> Iterator[Diagnostic]:
    column, span = declared.column, declared.span
    if column.kind == "category" and not column.categories:
        hint = f"list its categories, as in {format_name(column.name)}: {{yes, no}}"
        yield Diagnostic("no-categories", f"{column.name!r} has no categories", span, hint)
    if column.kind not in (kinds := _KINDS[declared.role]):
        message = f"{declared.role} {format_name(column.name)} cannot be of type {column.kind}"
        words = (word for word, typed in TYPES.items() if typed.kind in kinds)
        hint = f"it can be {', '.join(words)}, or a set such as {{yes, no}}"
        yield Diagnostic("wrong-type", message, span, hint)
    if declared.question is not None and declared.role != "INPUT":
        yield Diagnostic("bad-setting", "only an INPUT is asked for", span, "remove ASK")
    if declared.low is not None and declared.high is not None and declared.low > declared.high:
        yield Diagnostic("bad-measure", "low is more than high", span, "swap them, or delete them")
    seen: set[str] = set()
    for category in column.categories:
        if category in seen:
            message, place = f"{category!r} is listed twice", locate(declared, category)
            yield Diagnostic("repeated-category", message, place, "keep one of them")
        seen.add(category)
    for setting, is_given, fits, what in (
        ("decimal", column.reading.decimal, column.kind == "number", "numbers"),
        ("unit", column.reading.unit is not None, column.kind == "number", "numbers"),
        ("dates", column.reading.dates, column.kind == "date", "dates"),
        ("case", column.reading.exact_case, not column.is_numeric, "categories and text"),
        ("case any", column.reading.any_case, column.kind == "text", "text"),
        ("usual", column.reading.usual, column.kind == "text", "text"),
    ):
        if is_given and not fits:
            message = f"READ {setting} does not apply to {column.name!r}"
            yield Diagnostic("bad-setting", message, span, f"it is only for {what}")
    if fault := find_recoding_fault(column):
        hint = 'write each spelling with its value, as in READ values {"<5": 4.9}'
        yield Diagnostic("bad-setting", f"READ values of {column.name!r}: {fault}", span, hint)
    if not 0 <= (declared.missing_rate or 0) <= 1:
        hint = "write 2% as 0.02"
        yield Diagnostic("bad-measure", "missing is a share between 0 and 1", span, hint)


def _list_fault(found: RuleList, base: RuleBase, locate: Locate) -> Diagnostic | None:
    """A name is defined in one way: by a LET, by `=` rules, or by `+=` rules."""
    name, is_list = found.name, base.columns[found.name].kind == "list"
    first = found.let or next(iter(found.deciders), None)
    if first and name in base.declarations and base.declarations[name].role == "INPUT":
        message = f"{name!r} is declared as an INPUT, so nothing can conclude it"
        hint = "conclude another name, or declare this one as an OUTPUT"
        return Diagnostic("concluded-input", message, locate(first, name), hint)
    earlier = None
    for decider in found.deciders:
        is_default = isinstance(decider, Default)
        if found.let:
            message, hint = "has a LET, so no rule can conclude it", "make the LET a DEFAULT"
        elif is_list and (decider.sign != "+=" or is_default):
            message, hint = (
                "is a list, which starts empty and takes only +=",
                'as in reasons += "Debt"',
            )
        elif is_default and decider.sign != "=":
            message, hint = (
                "takes = in its DEFAULT",
                "a DEFAULT gives the number that a sum starts from",
            )
        elif found.adds and not is_default and decider.sign == "=":
            message = "cannot take both = rules and += rules"
            hint = "keep the sum under a name of its own, and conclude this one from it"
        elif decider.sign != "=" and base.columns[name].kind in ("category", "text"):
            message, hint = "is a category, which cannot be added to", "declare a number or a list"
        elif found.adds and (base.columns[name].kind == "date" or decider.outcome == NO_VALUE):
            message, hint = "is a sum, which takes only numbers", "conclude it with = instead"
        elif earlier and decider.span and earlier.span == decider.span and not found.adds:
            message, hint = "is concluded twice in one rule", "keep one of them"
        else:
            earlier = decider
            continue
        return Diagnostic("bad-conclusion", f"{name!r} {message}", locate(decider, name), hint)
    return None


def _measure_faults(decider: Rule | Default) -> Iterator[Diagnostic]:
    measures = decider.measures
    if measures is None:
        return
    counts = [
        measures.matched,
        measures.correct,
        measures.decided,
        *dict(measures.classes).values(),
    ]
    shares = (getattr(measures, word) for word in SHARES)
    if not all(0 <= (share or 0) <= 1 for share in shares):
        message = "accuracy is a share between 0 and 1"
    elif any(count and count < 0 for count in counts):
        message = "a count of rows cannot be negative"
    elif any(weight < 0 for _, weight in measures.weights):
        message = "a weight cannot be negative"
    elif measures.matched is not None and (measures.correct or 0) > measures.matched:
        message = "correct cannot be more than matched"
    elif any(len(dict(found)) < len(found) for found in (measures.classes, measures.weights)):
        message = "a class is counted twice"
    else:
        return
    hint = "delete the bracket; `rulegen refresh` counts it again"
    yield Diagnostic("bad-measure", message, decider.span, hint)


def _nothing_to_decide(base: RuleBase, concluded: list[str]) -> Iterator[Diagnostic]:
    if not concluded:
        hint = "a rule looks like IF income <= 4200 THEN risk = bad"
        yield Diagnostic("no-rules", "there is no rule and no default", None, hint)
        return
    for name, declared in base.declarations.items():
        if declared.role != "INPUT" and name not in concluded:
            hint = suggestion(name, concluded) or "give it a rule or a DEFAULT"
            yield Diagnostic("no-rules", f"nothing concludes {name!r}", declared.span, hint)


def _cycle(base: RuleBase, names: list[str]) -> Diagnostic:
    """`names` starts and ends with the same name, and each depends on the next."""
    places = []
    for statement in base.statements:
        if isinstance(statement, Let) and statement.name == names[0]:
            places.append(statement.span)
        elif isinstance(statement, Rule | Default):
            for conclusion in (c for c in conclusions(statement) if c.concludes == names[0]):
                tests = each_test(statement.condition) if isinstance(statement, Rule) else ()
                places += (test.span for test in tests if names[1] in names_in(test))
                places += [statement.span] * (names[1] in names_used(conclusion.outcome))
    return Diagnostic(
        "cycle",
        f"{names[0]!r} depends on itself: {' -> '.join(map(format_name, names))}",
        places[0],
        "a name cannot rest on its own value, even through others; to add to it, write +=, "
        "and put a word that only spells it in double quotes",
    )
