"""Drafts: the shape of each statement, before any word is known to be a name or a value."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from lark import Transformer

from rulegen.language.limits import MAX_DEPTH
from rulegen.language.parsing.tokens import Token


class CallDraft(NamedTuple):
    """An operator or a function with its arguments. Brackets count as the function `(`."""

    function: Token
    arguments: list[Any]  # formulas; or, by mistake, conditions
    first: Token
    last: Token
    depth: int


FormulaDraft: TypeAlias = Token | CallDraft


class TestDraft(NamedTuple):
    sides: tuple[Any, ...]  # formulas; or, by mistake, conditions
    signs: tuple[Token, ...]  # the operators or keywords, in the order written
    listed: tuple[Token, ...]  # the values after IN, or the text of a text test
    first: Token
    last: Token


class GroupDraft(NamedTuple):
    joiner: str  # AND, OR or NOT
    parts: list["ConditionDraft"]
    first: Token
    last: Token


ConditionDraft: TypeAlias = TestDraft | GroupDraft


class Entry(NamedTuple):
    """A word or label, and its setting: one value, a list of values, or a tuple of entries."""

    key: Token
    setting: "Token | list[Token] | tuple[Entry, ...]"


class Clause(NamedTuple):
    """BECAUSE, ASK, READ, a bracket or the LEARNED statement."""

    opening: Token
    entries: list[Entry]


class DeclarationDraft(NamedTuple):
    keyword: Token
    name: Token
    type: Token | list[Token]
    ranked: bool
    clauses: list[Clause]
    measures: Clause | None


class LetDraft(NamedTuple):
    keyword: Token
    name: Token
    formula: FormulaDraft


class ConclusionDraft(NamedTuple):
    name: Token
    sign: Token
    outcome: FormulaDraft


class DeciderDraft(NamedTuple):
    """A rule, or a default, which has no condition and no THEN."""

    first: Token
    label: Token | None
    condition: ConditionDraft | None
    then: Token | None
    conclusions: list[ConclusionDraft]
    reason: Clause | None
    measures: Clause | None


StatementDraft: TypeAlias = DeclarationDraft | LetDraft | DeciderDraft | Clause


def first_of(draft: Any) -> Token:
    first: Token = draft if isinstance(draft, Token) else draft.first
    return first


def last_of(draft: Any) -> Token:
    last: Token = draft if isinstance(draft, Token) else draft.last
    return last


def as_condition(draft: Any) -> ConditionDraft:
    """A formula where a condition belongs is a test with no sign: `IF homeowner`."""
    if isinstance(draft, (TestDraft, GroupDraft)):
        return draft
    while isinstance(draft, CallDraft) and draft.function.type == "OPEN":
        draft = draft.arguments[0]
    return TestDraft((draft,), (), (), first_of(draft), last_of(draft))


def each_test_draft(draft: ConditionDraft) -> Iterator[TestDraft]:
    if isinstance(draft, TestDraft):
        yield draft
    else:
        for part in draft.parts:
            yield from each_test_draft(part)


def each_token(draft: Any) -> Iterator[Token]:
    """The operands of a formula."""
    if isinstance(draft, Token):
        yield draft
    elif isinstance(draft, CallDraft) and draft.depth <= MAX_DEPTH:
        for argument in draft.arguments:
            yield from each_token(argument)


def _call(function: Token, arguments: list[Any], first: Any, last: Any) -> CallDraft:
    inner = max(a.depth if isinstance(a, CallDraft) else 0 for a in arguments)
    depth = inner + (function.type != "OPEN")
    return CallDraft(function, arguments, first_of(first), last_of(last), depth)


def _group(joiner: str, parts: list[Any]) -> GroupDraft:
    return GroupDraft(joiner, [*map(as_condition, parts)], first_of(parts[0]), last_of(parts[-1]))


class Drafter(Transformer[Any, Any]):
    """One method for each rule of the grammar. It holds no state, so threads can share it."""

    def file(self, parts: list[Any]) -> list[Any]:
        return parts

    categories = conclusions = file

    def ranks(self, parts: list[Token]) -> tuple[Token, ...]:
        return tuple(parts[::2])

    def declaration(self, parts: list[Any]) -> DeclarationDraft:
        keyword, name, kind, *clauses, measures = parts
        ranked = isinstance(kind, tuple)
        return DeclarationDraft(
            keyword, name, [*kind] if ranked else kind, ranked, clauses, measures
        )

    def let(self, parts: list[Any]) -> LetDraft:
        return LetDraft(parts[0], parts[1], parts[3])

    def rule(self, parts: list[Any]) -> DeciderDraft:
        pinned, keyword, label, if_, condition, *rest = parts
        return DeciderDraft(pinned or keyword or if_, label, as_condition(condition), *rest)

    def default(self, parts: list[Any]) -> DeciderDraft:
        return DeciderDraft(parts[0], None, None, None, *parts[1:])

    def conclusion(self, parts: list[Any]) -> ConclusionDraft:
        return ConclusionDraft(*parts)

    def reason(self, parts: list[Token]) -> Clause:
        return Clause(parts[0], [Entry(*parts)])

    def measures(self, parts: list[Any]) -> Clause:
        return Clause(parts[0], parts[1:])

    question = reason
    reading = learned = measures

    def entry(self, parts: list[Any]) -> Entry:
        return Entry(*parts)

    def listing(self, parts: list[Token]) -> list[Token]:
        return parts[1:-1]

    def mapping(self, parts: list[Entry]) -> tuple[Entry, ...]:
        return tuple(parts)

    def pair(self, parts: list[Any]) -> Entry:
        if len(parts) == 2:
            return Entry(*parts)
        (whole,) = parts
        label, _, count = whole.value.partition(":")
        kind = "NUMBER" if count.isdigit() else "WORD"
        return Entry(whole.update("NUMBER", label), whole.update(kind, count))

    def condition(self, parts: list[Any]) -> GroupDraft:
        return _group("OR", parts)

    def conjunction(self, parts: list[Any]) -> GroupDraft:
        return _group("AND", parts)

    def negation(self, parts: list[Any]) -> GroupDraft:
        return GroupDraft("NOT", [as_condition(parts[1])], parts[0], last_of(parts[1]))

    def compare(self, parts: list[Any]) -> TestDraft:
        sides, signs = tuple(parts[::2]), tuple(parts[1::2])
        return TestDraft(sides, signs, (), first_of(parts[0]), last_of(parts[-1]))

    def member(self, parts: list[Any]) -> TestDraft:
        signs = tuple(parts[1 : 3 if parts[1].type == "NOT" else 2])
        listed = tuple(parts[len(signs) + 2 : -1])
        return TestDraft((parts[0],), signs, listed, first_of(parts[0]), parts[-1])

    def text_test(self, parts: list[Any]) -> TestDraft:
        name, sign, text = parts
        return TestDraft((name,), (sign,), (text,), first_of(name), text)

    def missing(self, parts: list[Any]) -> TestDraft:
        return TestDraft((parts[0],), tuple(parts[1:]), (), first_of(parts[0]), parts[-1])

    def operation(self, parts: list[Any]) -> CallDraft:
        left, operator, right = parts
        return _call(operator, [left, right], left, right)

    def minus(self, parts: list[Any]) -> CallDraft:
        return _call(parts[0], parts[1:], parts[0], parts[1])

    def call(self, parts: list[Any]) -> CallDraft:
        return _call(parts[0], parts[2:-1], parts[0], parts[-1])

    def brackets(self, parts: list[Any]) -> Any:
        opening, inner, closing = parts
        if isinstance(inner, (TestDraft, GroupDraft)):
            return inner
        return _call(opening, [inner], opening, closing)
