"""What could be typed at the cursor, told from the grammar's own tokens."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from rulegen.api.dataset import Dataset
from rulegen.language.parser import keywords, tokens
from rulegen.language.parsing.tokens import Token
from rulegen.language.spelling import (
    format_category,
    format_name,
    format_string,
    format_value,
    unquote,
)
from rulegen.model.columns import TYPES, Column, Kind, type_word
from rulegen.model.formulas import NAMED_FUNCTIONS
from rulegen.model.rulebase import RuleBase
from rulegen.support.diagnostics import DataError

_QUOTED = r'"(?:\\.|[^"\\\n])*+"|`(?:\\.|[^`\\\n])*+`'
_BARE = r'[^\s,:()\[\]{}=<>!+*/^"`-]'  # one character of a word
FUNCTIONS = (*NAMED_FUNCTIONS, "top")
_MOST_VALUES = 500
_NUMERIC_KINDS: tuple[Kind, ...] = ("number", "date", "time")
_SPELLINGS: dict[str, Callable[[str], str]] = {"category": format_category, "list": format_string}
_LINES_OF_CONTEXT = 40
_OPEN_QUOTE = re.compile(rf'(?:{_QUOTED}|\s#|[^"`])*+(["`].*)?')
_LAST_WORD = re.compile(rf"(?<!{_BARE}){_BARE}*+\Z")
_HYPHENATED = rf"(?:{_BARE}|-)"
_LAST_HYPHENATED = re.compile(rf"(?<!{_HYPHENATED}){_BARE}++-{_HYPHENATED}*+\Z")

_ROLES = ("INPUT", "TARGET", "OUTPUT")
_COMPARISONS = ("EQUALS", "DIFFERS", "LESS", "AT_MOST", "MORE", "AT_LEAST")
_OPERATORS = ("PLUS", "MINUS", "TIMES", "DIVIDE", "POWER", "ADDS", "SUBTRACTS", *_COMPARISONS)
_BEFORE_A_TEST = ("IF", "_AND", "_OR", "NOT", "OPEN")
_BEFORE_NOTHING_KNOWN = ("RULE", "LET", "BECAUSE", "ASK", "LEARNED", "READ", "COLON")
_LITERALS = ("WORD", "STRING", "NUMBER", "DATE", "TIME")
_NEXT_WORDS = {"IS": ("MISSING", "KNOWN"), "STARTS": ("WITH",), "ENDS": ("WITH",)}
_CLOSERS = {"OPEN": "CLOSE", "OPEN_SQUARE": "RSQB", "LBRACE": "RBRACE"}


class Option(NamedTuple):
    label: str  # as it is to be written
    type: str
    detail: str = ""


_FUNCTIONS = [Option(name, "function", "function") for name in FUNCTIONS]


class Vocabulary:
    """The names and values worth offering: those declared, in the table, or written `elsewhere`.

    That is the text without the word at the cursor. A half-typed word may load as part of a rule,
    and would otherwise be offered as its own completion.
    """

    def __init__(self, base: RuleBase | None, dataset: Dataset | None, elsewhere: str) -> None:
        self._base, self._dataset, self._elsewhere = base or RuleBase(()), dataset, elsewhere

    @cached_property
    def _written(self) -> set[str]:
        return set(re.findall(f"{_QUOTED}|{_BARE}+", self._elsewhere))

    def conclusions(self) -> list[Option]:
        names = (name for name, found in self._base.lists.items() if not found.let)
        return [Option(n, "variable") for n in map(format_name, names) if n in self._written]

    def names(self, *, numeric: bool = False) -> list[Option]:
        base, dataset, details = self._base, self._dataset, {}
        for name, column in base.columns.items():
            is_sound = name in base.declarations or name in base.lists or dataset is None
            if is_sound and format_name(name) in self._written:
                details[name] = type_word(column) or "category"
        for name in dataset.cells.columns if dataset else ():
            details.setdefault(name, "in the table")
        return [
            Option(format_name(name), "variable", detail)
            for name, detail in details.items()
            if not numeric or self._is_numeric(name)
        ]

    def values(self, name: str) -> list[Option]:
        base, column = self._base, self._base.columns.get(name) or Column(name, "text")
        spelt = _SPELLINGS.get(column.kind, format_value)
        if name in base.declarations and column.kind == "category":
            labels = [*map(spelt, column.categories)]
        else:
            in_table = [*map(spelt, self._in_table(name))]
            outcomes = base.lists[name].outcomes if name in base.lists else column.categories
            used = (label for label in map(spelt, outcomes) if label in self._written)
            labels = in_table or [*used]
        return [Option(label, "constant") for label in labels]

    def _in_table(self, name: str) -> list[str]:
        if self._dataset is None or self._is_numeric(name):
            return []
        try:
            return self._dataset.commonest(self._dataset.headers([name])[name], _MOST_VALUES)
        except DataError:
            return []

    def _is_numeric(self, name: str) -> bool:
        """Whether it holds numbers, dates or times."""
        column = self._base.columns.get(name)
        if column and (column.is_numeric or name in self._base.declarations or not self._dataset):
            return column.is_numeric
        dataset = self._dataset
        return dataset is not None and any(
            dataset.reads(Column(name, kind)) for kind in _NUMERIC_KINDS
        )


class Completions(NamedTuple):
    typed: str  # the word at the cursor, up to the cursor
    tail: str  # and the rest of it
    options: list[Option]


def complete(
    before: str, after: str, base: RuleBase | None, dataset: Dataset | None
) -> Completions:
    """For the text on each side of the cursor. `base` is the last state of it that loaded."""
    line = before.rpartition("\n")[2]
    quoted, bare = _OPEN_QUOTE.match(line), _LAST_WORD.search(line)
    if quoted and (typed := quoted[1]):
        tail = _match(rf"[^\n{typed[0]}]*{typed[0]}", after)
        return _complete_word(before, after, typed, tail, base, dataset)
    # `x-ba` is the start of `x-bar` if there is such a name or value, and else a subtraction.
    if hyphenated := _LAST_HYPHENATED.search(line):
        typed, tail = hyphenated[0], _match(f"{_HYPHENATED}*", after)
        options = _complete_word(before, after, typed, tail, base, dataset).options
        start = typed.casefold()
        if meant := [o for o in options if o.label.lstrip('`"').casefold().startswith(start)]:
            return Completions(typed, tail, meant)
    typed, tail = bare[0] if bare else "", _match(f"{_BARE}*", after)
    return _complete_word(before, after, typed, tail, base, dataset)


def _match(pattern: str, text: str) -> str:
    return found[0] if (found := re.match(pattern, text)) else ""


def _complete_word(
    before: str, after: str, typed: str, tail: str, base: RuleBase | None, dataset: Dataset | None
) -> Completions:
    lines = before.rsplit("\n", _LINES_OF_CONTEXT)[-_LINES_OF_CONTEXT:]
    context = "\n".join(lines).removesuffix(typed)
    found = list(tokens(context))
    in_comment = found and found[-1].type == "COMMENT" and found[-1].end_pos == len(context)
    if in_comment or typed.startswith("#"):
        return Completions(typed, tail, [])
    vocabulary = Vocabulary(base, dataset, f"{before.removesuffix(typed)} {after[len(tail) :]}")
    options = _options([token for token in found if token.type != "COMMENT"], vocabulary)
    if typed[:1].isdigit():  # a name that merely holds these digits is not meant
        options = (option for option in options if option.type == "constant")
    return Completions(typed, tail, list(dict.fromkeys(options)))


def _options(found: Sequence[Token], vocabulary: Vocabulary) -> Iterable[Option]:
    kinds = ["", "", "", *(token.type for token in found)]
    last, bracket = kinds[-1], _open_bracket(kinds)
    clause = next((k for k in reversed(kinds) if k in ("IF", "THEN", "DEFAULT", "READ")), "")
    if last == "COLON" and kinds[-3] in _ROLES:
        return [Option(word, "type") for word in TYPES]
    if bracket in ("OPEN_SQUARE", "LBRACE") or last in _BEFORE_NOTHING_KNOWN:
        return ()
    name = _compared_name(found)
    if name is not None and ((values := vocabulary.values(name)) or last not in _OPERATORS):
        return values
    if last in ("THEN", "DEFAULT") or (last == "COMMA" and not bracket and clause != "READ"):
        return vocabulary.conclusions()
    if last in _ROLES:
        return vocabulary.names()
    if last == "NOT" and kinds[-2] not in _BEFORE_A_TEST:
        return [Option("IN", "keyword")]
    if last in _OPERATORS or (bracket and (last == "COMMA" or kinds[-2:] == ["WORD", "OPEN"])):
        return [*vocabulary.names(numeric=True), *_FUNCTIONS]
    if last in _BEFORE_A_TEST:
        return [*vocabulary.names(), Option("NOT", "keyword"), *_FUNCTIONS]
    previous = found[-1].value.upper() if found else ""
    words = _NEXT_WORDS.get(previous, keywords())
    return [] if last == "COMMA" else [Option(word, "keyword") for word in words]


def _open_bracket(kinds: Sequence[str]) -> str | None:
    opened: list[str] = []
    for kind in kinds:
        if kind in _CLOSERS:
            opened.append(kind)
        elif opened and kind == _CLOSERS[opened[-1]]:
            opened.pop()
    return opened[-1] if opened else None


def _compared_name(found: Sequence[Token]) -> str | None:
    """The name in `name =`, `name +=` or `name IN (a, b,`, if the tokens end so."""
    rest = list(found)
    while len(rest) > 1 and rest[-1].type == "COMMA" and rest[-2].type in _LITERALS:
        del rest[-2:]
    kinds = [token.type for token in rest[-3:]]
    endings = [["NOT", "IN", "OPEN"], ["IN", "OPEN"]]
    if len(rest) == len(found):
        endings += [[sign] for sign in (*_COMPARISONS, "ADDS")]
    for signs in endings:
        if kinds[-len(signs) :] == signs and len(rest) > len(signs):
            name = rest[-len(signs) - 1]
            try:
                return unquote(name.value) if name.type == "QUOTED_NAME" else name.value
            except ValueError:  # a bad escape
                return name.value
    return None
