"""Rules as text, in the one standard layout. `BREAK` marks where a long line may break."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import assert_never

from rulegen.language.printing.layout import (
    BREAK,
    Line,
    attach_comments,
    comment_lines,
    join_lines,
    write_lines,
)
from rulegen.language.spelling import (
    format_category,
    format_name,
    format_quoted_name,
    format_string,
    format_value,
)
from rulegen.model.columns import Column, type_word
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
    names_in,
    preconditions,
)
from rulegen.model.formulas import NO_VALUE, Call, Formula, Name
from rulegen.model.measures import COUNTS, SHARES, Measures
from rulegen.model.rulebase import RuleBase, Vocabulary
from rulegen.model.statements import (
    Declaration,
    Default,
    Learned,
    Let,
    Outcome,
    Rule,
    Setting,
    Sign,
    Statement,
    conclusions,
)

_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "^": 4}
_TIGHTEST = 5

_NONE = Vocabulary()
_COMMA = "," + BREAK
_MEASURES_WIDTH = 120  # most brackets fit, and a scrap on a second line would only distract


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


def format_rules(base: RuleBase) -> str:
    lines = list(comment_lines(base.header))
    writer = ConditionWriter(base.vocabulary)
    previous: tuple[Statement, list[str]] | None = None
    for statement in base.statements:
        block = _statement_lines(statement, writer)
        if lines and lines[-1] and not _sits_close(previous, statement, block):
            lines.append("")
        lines += block
        previous = statement, block
    if base.footer and lines and lines[-1]:
        lines.append("")
    lines += comment_lines(base.footer)
    return "\n".join(lines).rstrip("\n") + "\n" if lines else ""


def format_statement(statement: Statement, vocabulary: Vocabulary = _NONE) -> str:
    """One statement with its comments."""
    return "\n".join(_statement_lines(statement, ConditionWriter(vocabulary)))


def format_condition(condition: Condition, vocabulary: Vocabulary = _NONE) -> str:
    """On one line."""
    return ConditionWriter(vocabulary).condition(condition).replace(BREAK, " ")


def _sits_close(
    previous: tuple[Statement, list[str]] | None, statement: Statement, block: list[str]
) -> bool:
    """Whether no blank line goes before this statement."""
    if block[0].startswith("#"):
        return False
    if previous is None:
        return isinstance(statement, Declaration)
    above, its_block = previous
    if its_block[-1].lstrip().startswith("#"):
        return False
    if not isinstance(statement, Rule | Default) or not isinstance(above, Rule):
        return isinstance(statement, Declaration | Let) and type(above) is type(statement)
    if above.concludes != statement.concludes:
        return False
    if isinstance(statement, Rule) and _is_card_line(above) and _is_card_line(statement):
        return names_in(above.condition) == names_in(statement.condition)
    if above.reason is not None:
        return False
    if above.sign != "=":
        return not its_block[-1].startswith(" ") and len(block) == 1
    if above.measures:
        return False
    is_one_line = len(its_block) == 1 or not its_block[-1].startswith(" ")
    return len(block) == 1 and (is_one_line or isinstance(statement, Default))


def _is_card_line(rule: Rule) -> bool:
    return rule.measures is not None and rule.measures.positive is not None


def format_preconditions(condition: Condition, vocabulary: Vocabulary = _NONE) -> list[str]:
    """The parts that AND joins, each on one line, and in brackets if it needs them there."""
    parts = preconditions(condition)
    writer = ConditionWriter(vocabulary)
    form = writer.operand if len(parts) > 1 else writer.condition
    return [form(part).replace(BREAK, " ") for part in parts]


def format_conclusion(
    name: str, outcome: Outcome, sign: Sign = "=", vocabulary: Vocabulary = _NONE
) -> str:
    if isinstance(outcome, Name) and sign == "=":
        is_number = name in vocabulary.numeric or outcome.name in vocabulary.numeric
        text = (format_name if is_number else format_quoted_name)(outcome.name)  # else a word
    elif not isinstance(outcome, str):
        text = format_formula(outcome)
    elif sign == "=" and (name, outcome) not in vocabulary.lookalikes:
        text = format_category(outcome)
    else:  # added to a name that is not declared, a bare word would be a number's name
        text = format_string(outcome)
    return f"{format_name(name)} {sign} {text}"


def _statement_lines(statement: Statement, writer: ConditionWriter) -> list[str]:
    if below := [comment for comment in statement.comments if comment.anchor == "below"]:
        others = tuple(comment for comment in statement.comments if comment.anchor != "below")
        texts = _statement_lines(replace(statement, comments=others), writer)
        return [*texts, *comment_lines(below, "  ")]
    if isinstance(statement, Rule):
        return write_lines(_rule_lines(statement, writer))
    if isinstance(statement, Declaration):
        lines = [Line(_declaration(statement), "head", statement.column)]
    elif isinstance(statement, Let):
        formula = format_formula(statement.formula, BREAK)
        lines = [Line(f"LET {format_name(statement.name)} = {formula}", "head")]
    elif isinstance(statement, Learned):
        entries = (f"{format_name(k)} {_setting(v)}" for k, v in statement.settings.items())
        lines = [Line(f"LEARNED {_COMMA.join(entries)}", "head")]
    else:
        lines = [Line(f"DEFAULT {_conclusions(statement, writer)}", "head"), *_clauses(statement)]
    return write_lines(chain(*attach_comments(lines, statement.comments)))


def _rule_lines(rule: Rule, writer: ConditionWriter) -> list[Line]:
    """A line for each precondition. If it fits, one line will do for a lone OR, for a rule with
    no name or bracket, and for a rule that adds, so that a scorecard reads as a card.
    """
    condition, pinned = rule.condition, "PINNED " if rule.pinned else ""
    first, *rest = condition.parts if isinstance(condition, And | Or) else (condition,)
    joiner = "OR" if isinstance(condition, Or) else "AND"
    head = [] if rule.name is None else [Line(f"{pinned}RULE {_label(rule.name)}:", "head")]
    tests = [
        Line(f"{'  ' if head else pinned}IF {writer.operand(first)}", first, first),
        *(Line(f"  {joiner} {writer.operand(part)}", part, part) for part in rest),
    ]
    clauses = _clauses(rule)
    ending = [Line(f"  THEN {_conclusions(rule, writer)}", "then"), *clauses]
    groups = attach_comments([*head, *tests, *ending], rule.comments)
    tests = [*chain(*groups[len(head) : -len(ending)])]
    ending = [*chain(*groups[-len(ending) :])]
    lines = [*head, *(join_lines(tests) if joiner == "OR" else tests), *ending]
    if _is_card_line(rule):  # if it is too long, its reason and its bracket go below it
        line = join_lines(lines[: -len(clauses)])
        return join_lines([*line, *lines[-len(clauses) :]]) if len(line) == 1 else lines
    is_short = not (head or clauses) or (rule.sign != "=" and rule.reason is None)
    return join_lines(lines) if is_short else lines


def _label(name: str) -> str:
    return name if re.fullmatch("[1-9][0-9]{0,14}", name) else format_name(name)


def _conclusions(decider: Rule | Default, writer: ConditionWriter) -> str:
    return _COMMA.join(format_conclusion(*c, writer.vocabulary) for c in conclusions(decider))


def _setting(setting: Setting) -> str:
    if isinstance(setting, str):
        return format_category(setting)
    if isinstance(setting, tuple):
        return f"({_COMMA.join(map(format_category, setting))})"
    pairs = (f"{format_category(key)}: {_setting(value)}" for key, value in setting.items())
    return f"{{{_COMMA.join(pairs)}}}"


def _clauses(decider: Rule | Default) -> list[Line]:
    lines = []
    if decider.reason is not None:
        lines.append(Line(f"  BECAUSE {format_string(decider.reason)}", "because"))
    if decider.measures is not None:
        text = f"  [{_measures(decider.measures)}]"
        lines.append(Line(text, "measures", width=_MEASURES_WIDTH))
    return lines


def _declaration(declaration: Declaration) -> str:
    column = declaration.column
    listed = (f" <{BREAK}" if column.ranked else _COMMA).join(
        map(format_category, column.categories)
    )
    parts = [
        f"{declaration.role} {format_name(column.name)}: {type_word(column) or f'{{{listed}}}'}"
    ]
    if settings := list(_reading(column)):
        parts.append(f"READ {_COMMA.join(settings)}")
    if declaration.question is not None:
        parts.append(f"ASK {format_string(declaration.question)}")
    figures = {
        "missing": declaration.missing_rate,
        "low": declaration.low,
        "high": declaration.high,
    }
    shown = [f"{word} {format_value(f)}" for word, f in figures.items() if f is not None]
    if declaration.up_to:
        counts = (f"{format_value(end)}: {rows}" for end, rows in declaration.up_to)
        shown.append(f"up_to {{{_COMMA.join(counts)}}}")
    if declaration.stamp is not None:
        shown.append(f"stamp {format_string(declaration.stamp)}")
    if shown:
        parts.append(f"[{', '.join(shown)}]")
    return BREAK.join(parts)


def _reading(column: Column) -> Iterator[str]:
    reading = column.reading
    if reading.usual:
        yield f"usual ({_COMMA.join(map(format_category, reading.usual))})"
    if reading.missing:
        yield f"missing ({_COMMA.join(map(format_string, reading.missing))})"
    if reading.recodes:
        pairs = (f"{format_string(k)}: {format_category(value)}" for k, value in reading.recodes)
        yield f"values {{{_COMMA.join(pairs)}}}"
    if reading.decimal:
        yield f'decimal "{reading.decimal}"'
    if reading.dates:
        yield f'dates "{reading.dates}"'
    if reading.exact_case:
        yield "case exact"
    elif reading.any_case:
        yield "case any"
    if reading.unit is not None:
        yield f"unit {format_string(reading.unit)}"


def _measures(measures: Measures) -> str:
    """A `decided` that the rest implies is left out, or stands for the classes that it sums."""
    is_implied = measures.decided is not None and measures.decided == measures.implied_decided
    words = (*SHARES, *COUNTS)
    parts = [
        f"{word} {format_value(figure)}"
        for word in (words[:-1] if is_implied else words)
        if (figure := getattr(measures, word)) is not None
    ]
    if measures.classes:
        counts = (f"{format_category(label)}: {count}" for label, count in measures.classes)
        parts.append(f"{'decided' if is_implied else 'classes'} {{{_COMMA.join(counts)}}}")
    if measures.weights:
        weights = (f"{format_category(label)}: {format_value(n)}" for label, n in measures.weights)
        parts.append(f"weights {{{_COMMA.join(weights)}}}")
    if measures.stamp is not None:
        parts.append(f"stamp {format_string(measures.stamp)}")
    return _COMMA.join(parts)
