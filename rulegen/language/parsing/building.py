"""Drafts to statements, with their clauses: READ, the brackets and LEARNED."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, assert_never, cast

from rulegen.language.limits import MAX_ERRORS
from rulegen.language.parsing.drafts import (
    Clause,
    ConclusionDraft,
    ConditionDraft,
    DeciderDraft,
    DeclarationDraft,
    Entry,
    LetDraft,
    StatementDraft,
    each_test_draft,
)
from rulegen.language.parsing.expressions import Expressions, Literals, is_name
from rulegen.language.parsing.numbers import find_numbers
from rulegen.language.parsing.tokens import Source, Token
from rulegen.language.typecheck import suggestion
from rulegen.model.columns import TYPES, Column, Reading
from rulegen.model.conditions import Condition, Test, Value
from rulegen.model.formulas import NO_VALUE, Name
from rulegen.model.measures import COUNTS, SHARES, Measures
from rulegen.model.statements import (
    Conclusion,
    Declaration,
    Default,
    Learned,
    Let,
    Outcome,
    Rule,
    Setting,
    Statement,
)
from rulegen.support.diagnostics import Span

_OF_AN_INPUT = {"missing": "missing_rate", "low": "low", "high": "high"}
# The choices of each setting but `missing`; none stands for any one value.
_SETTINGS = {
    "decimal": (".", ","),
    "dates": ("day-first", "month-first"),
    "case": ("exact", "any"),
    "unit": (),
}


class Builder:
    """Builds what it can and notes each fault in `errors`, so that several show at once."""

    def __init__(self, source: Source) -> None:
        self._literals = Literals(source)
        self._text, self._span, self.errors = (
            self._literals.text,
            source.span,
            self._literals.errors,
        )
        self._known: dict[str, Column] = {}
        self._tokens: dict[Span | None, Sequence[Token]] = {}

    def statements(self, drafts: list[StatementDraft]) -> list[Statement]:
        declared = {id(d): self._declaration(d) for d in drafts if isinstance(d, DeclarationDraft)}
        deciders = [draft for draft in drafts if isinstance(draft, DeciderDraft)]
        lets = [draft for draft in drafts if isinstance(draft, LetDraft)]
        guessed = self._guess_concluded(deciders, lets)
        self._known = dict(guessed)
        self._known.update((d.column.name, d.column) for d in reversed(declared.values()))
        undeclared = [n for n, c in guessed.items() if self._known[n] is c and c.kind == "category"]
        if undeclared:
            for word in find_numbers(deciders, lets, self._known, undeclared, self._literals):
                self._known[word] = Column(word, "number")
        conditions = [draft.condition for draft in deciders if draft.condition]
        expressions = Expressions(self._literals, self._known, conditions)
        built: list[Statement] = []
        for draft in drafts:
            match draft:
                case DeciderDraft():
                    built.append(self._decider(draft, expressions))
                case DeclarationDraft():
                    built.append(declared[id(draft)])
                case LetDraft(keyword, name, formula):
                    span = self._span(keyword, name)
                    built.append(Let(self._text(name), expressions.formula(formula), span=span))
                case Clause(keyword, entries):
                    settings = _build_settings(entries, self._literals)
                    built.append(Learned(settings, span=self._span(keyword)))
                case _:
                    assert_never(draft)
        self._tokens.update(expressions.tokens)
        self._refuse_names_as_values(conditions, built)
        return built

    def lone_condition(self, draft: ConditionDraft, columns: Mapping[str, Column]) -> Condition:
        expressions = Expressions(self._literals, columns, [draft])
        self._tokens = expressions.tokens
        return expressions.condition(draft)

    def locate(self, node: Test | Statement, value: Value) -> Span | None:
        """Where a name or value stands in a test or statement that was built here."""
        quiet = Literals(self._literals.source)
        for token in reversed(self._tokens.get(node.span, ())):
            if value == (quiet.text(token) if isinstance(value, str) else quiet.read_value(token)):
                return self._span(token)
        return node.span

    def _guess_concluded(
        self, deciders: list[DeciderDraft], lets: list[LetDraft]
    ) -> dict[str, Column]:
        """Each concluded name, as the kind that it is if nothing declares it."""
        kinds: dict[str, Any] = {}
        for name, sign, outcome in (c for draft in deciders for c in draft.conclusions):
            if sign.type == "EQUALS":
                kinds.setdefault(self._text(name), "category")
            elif kinds.get(self._text(name), "category") == "category":
                is_text = isinstance(outcome, Token) and outcome.type == "STRING"
                kinds[self._text(name)] = "list" if is_text else "number"
        kinds.update((self._text(let.name), "number") for let in lets)
        return {name: Column(name, kind) for name, kind in kinds.items()}

    def _declaration(self, draft: DeclarationDraft) -> Declaration:
        name, span = self._text(draft.name), self._span(draft.keyword, draft.name)
        if isinstance(draft.type, list):
            labels = tuple(map(self._literals.label, draft.type))
            column = Column(name, "category", labels, ranked=draft.ranked)
            self._tokens[span] = [draft.name, *draft.type]
        else:
            word = draft.type.value.lower()
            if word not in TYPES:
                hint = f"the types are {', '.join(TYPES)} and a set such as {{yes, no}}"
                message = f"there is no type {draft.type.value!r}"
                self._literals.fault(
                    "unknown-type", message, draft.type, suggestion(word, TYPES) or hint
                )
            column = replace(TYPES.get(word, TYPES["text"]), name=name)
        questions = [clause for clause in draft.clauses if clause.opening.type == "ASK"]
        for extra in questions[1:]:
            self._literals.fault("syntax", "a second ASK", extra.opening, "keep one of them")
        entries = (
            e for clause in draft.clauses if clause.opening.type == "READ" for e in clause.entries
        )
        return Declaration(
            replace(column, reading=_build_reading(entries, self._literals)),
            cast(Any, draft.keyword.type),
            question=self._read_quoted(questions[0] if questions else None),
            span=span,
            **_build_input_measures(draft.measures, self._literals),
        )

    def _read_quoted(self, clause: Clause | None) -> str | None:
        """The text after ASK or BECAUSE."""
        return self._text(cast(Token, clause.entries[0].setting)) if clause else None

    def _decider(self, draft: DeciderDraft, expressions: Expressions) -> Rule | Default:
        first, *also = (
            Conclusion(self._text(c.name), self._outcome(c, expressions), cast(Any, c.sign.value))
            for c in draft.conclusions
        )
        name, outcome, sign = first
        reason = self._read_quoted(draft.reason)
        measures = _build_measures(draft.measures, self._literals) if draft.measures else None
        span = self._span(
            draft.first, draft.label if draft.condition else draft.conclusions[0].name
        )
        self._tokens[span] = [t for c in draft.conclusions for t in c if isinstance(t, Token)]
        if draft.condition is None:
            return Default(name, outcome, reason, measures, (), span, sign, tuple(also))
        label = self._text(draft.label) if draft.label else None
        condition, pinned = expressions.condition(draft.condition), draft.first.type == "PINNED"
        return Rule(
            condition, name, outcome, label, reason, pinned, measures, (), span, sign, tuple(also)
        )

    def _outcome(self, draft: ConclusionDraft, expressions: Expressions) -> Outcome:
        name, outcome = self._text(draft.name), draft.outcome
        column = self._known[name]
        if isinstance(outcome, Token) and outcome.type == "MISSING":
            is_a_number = outcome.value in expressions.numeric  # a column may be named so
            if not (is_a_number and column.is_numeric):
                return NO_VALUE
        if column.is_numeric:
            if isinstance(outcome, Token) and outcome.type == "STRING":
                return self._text(outcome)  # for validation to refuse
            return expressions.formula(outcome)
        if isinstance(outcome, Token):
            is_copy = outcome.type == "QUOTED_NAME"
            return Name(self._text(outcome)) if is_copy else expressions.label(outcome, name)
        if not expressions.refuse_run_together(outcome):
            hint = "a conclusion takes a formula only if all its other values are numbers too"
            message = f"{name!r} takes a fixed value or a name, not a formula"
            self._literals.fault("wrong-type", message, outcome, hint)
        return next(iter(self._known[name].categories), "")

    def _refuse_names_as_values(self, drafts: list[ConditionDraft], built: list[Statement]) -> None:
        """`billing = shipping` would quietly compare with the text "shipping"."""
        inputs = {
            s.column.name: s.column for s in built if type(s) is Declaration and s.role == "INPUT"
        }
        texts = {name for name, column in inputs.items() if column.kind == "text"}
        for test in (test for draft in drafts for test in each_test_draft(draft)) if texts else ():
            name, *others = test.sides + test.listed
            if not isinstance(name, Token) or self._text(name) not in texts:
                continue
            for word in filter(is_name, others):
                if word.type != "QUOTED_NAME" and word.value in inputs:
                    hint = f'write `{word.value}` for the input, or "{word.value}" for the text'
                    message = f"{word.value} could be the input or a value"
                    self._literals.fault("name-or-value", message, word, hint)


def _build_reading(entries: Iterable[Entry], literals: Literals) -> Reading:
    given = _by_word(entries, ("missing", "values", "usual", *_SETTINGS), "setting", literals)
    chosen: dict[str, Any] = {}
    if "values" in given:
        chosen["recodes"] = _build_recodes(given.pop("values"), literals)
    for word, entry in given.items():
        texts = tuple(map(literals.text, _values(entry)))
        choices = _SETTINGS.get(word, ())
        if word in ("missing", "usual") and texts:
            chosen[word] = texts
        elif len(texts) == 1 and (not choices or texts[0].lower() in choices):
            chosen[word] = texts[0].lower() if choices else texts[0]
        else:
            hint = "write " + " or ".join(f'{word} "{option}"' for option in choices or ["..."])
            literals.fault("bad-setting", f"{word} cannot be set to this", _place(entry), hint)
    case = chosen.pop("case", None)
    return Reading(exact_case=case == "exact", any_case=case == "any", **chosen)


def _build_recodes(entry: Entry, literals: Literals) -> tuple[tuple[str, str], ...]:
    pairs = entry.setting if isinstance(entry.setting, tuple) else ()
    if not pairs or not all(isinstance(pair.setting, Token) for pair in pairs):
        hint = 'write values {"<5": 4.9} or values {1: male, 2: female}'
        literals.fault("bad-setting", "values takes a value for each spelling", entry.key, hint)
        return ()
    return tuple((literals.label(pair.key), literals.label(_place(pair))) for pair in pairs)


def _build_input_measures(clause: Clause | None, literals: Literals) -> dict[str, Any]:
    """The fields of a declaration that its bracket fills."""
    known, fields = (*_OF_AN_INPUT, "up_to", "stamp"), dict[str, Any]()
    for word, entry in _by_word(
        clause.entries if clause else (), known, "measure", literals
    ).items():
        if word == "stamp":
            fields[word] = literals.text(_place(entry))
        elif word != "up_to":
            fields[_OF_AN_INPUT[word]] = _figure(entry, literals)
        elif isinstance(entry.setting, tuple):
            ends = (_figure(Entry(pair.key, pair.key), literals) for pair in entry.setting)
            counts = (_count(pair, literals) for pair in entry.setting)
            fields[word] = tuple(sorted(dict(zip(ends, counts, strict=True)).items()))
        else:
            message, hint = "up_to takes rows for each score", "write up_to {10: 412, 25: 388}"
            literals.fault("bad-measure", message, _place(entry), hint)
    return fields


def _build_measures(clause: Clause, literals: Literals) -> Measures:
    if clause.opening.type == "COUNTED":
        return _read_counted(clause.opening.value)
    known = (*SHARES, *COUNTS, "classes", "weights", "stamp")
    fields: dict[str, Any] = {}
    for word, entry in _by_word(clause.entries, known, "measure", literals).items():
        if word == "decided" and isinstance(entry.setting, tuple):
            word = "classes"
        if word in COUNTS:
            fields[word] = _count(entry, literals)
        elif word in SHARES:
            fields[word] = _figure(entry, literals)
        elif word == "stamp":
            fields[word] = literals.text(_place(entry))
        elif isinstance(entry.setting, tuple):
            read = _count if word == "classes" else _figure
            fields[word] = tuple((literals.label(e.key), read(e, literals)) for e in entry.setting)
        else:
            message, hint = (
                f"{word} takes a {'count' if word == 'classes' else 'weight'} for each class",
                f"write {word} {{good: 7, bad: 198}}",
            )
            literals.fault("bad-measure", message, _place(entry), hint)
    return Measures(**fields)


def _read_counted(bracket: str) -> Measures:
    """A bracket that the grammar has found to be just as rulegen writes it."""
    rest, _, stamp = bracket.rpartition("stamp ")
    figures, _, classes = rest.partition("{")
    fields: dict[str, Any] = {
        word: float(figure) if word in SHARES else int(figure)
        for word, figure in re.findall(r"([a-z]+) ([0-9.]+)", figures)
    }
    counts = re.findall(r'(?:"([^"]*)"|(\w+)): ([0-9]+)', classes)
    fields["classes"] = tuple((quoted or word, int(count)) for quoted, word, count in counts)
    return Measures(stamp=stamp[1:-2], **fields)


def _build_settings(entries: Iterable[Entry], literals: Literals) -> dict[str, Setting]:
    """Entries as plain data, whatever their words."""
    found: dict[str, Setting] = {}
    for key, setting in entries:
        if (word := literals.text(key)) in found:
            literals.fault("bad-setting", f"{word} is given twice", key, "keep one of them")
        elif isinstance(setting, Token):
            found[word] = literals.text(setting)
        elif isinstance(setting, list):
            found[word] = tuple(map(literals.text, setting))
        else:
            found[word] = _build_settings(setting, literals)
    return found


def _by_word(
    entries: Iterable[Entry], known: Collection[str], what: str, literals: Literals
) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for entry in entries:
        word = entry.key.value.lower()
        if word in found:
            literals.fault(f"bad-{what}", f"{word} is given twice", entry.key, "keep one of them")
        elif word in known:
            found[word] = entry
        elif len(literals.errors) <= MAX_ERRORS:
            hint = suggestion(word, known) or f"here you can give {', '.join(known)}"
            message = f"there is no {what} {entry.key.value!r}"
            literals.fault(f"bad-{what}", message, entry.key, hint)
    return found


def _values(entry: Entry) -> list[Token]:
    if isinstance(entry.setting, tuple):
        return []
    return entry.setting if isinstance(entry.setting, list) else [entry.setting]


def _place(entry: Entry) -> Token:
    """The first token of its setting."""
    return entry.setting[0].key if isinstance(entry.setting, tuple) else _values(entry)[0]


def _figure(entry: Entry, literals: Literals) -> float:
    if isinstance(entry.setting, Token) and entry.setting.type == "NUMBER":
        return literals.number(entry.setting)
    hint = "write it without quotes or braces, as in matched 212"
    literals.fault("bad-measure", "this measure is a single number", _place(entry), hint)
    return 0.0


def _count(entry: Entry, literals: Literals) -> int:
    figure = _figure(entry, literals)
    if not figure.is_integer():
        hint = "`rulegen refresh` counts the measures again"
        literals.fault("bad-measure", "a count of rows is a whole number", _place(entry), hint)
    return int(figure)
