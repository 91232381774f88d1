"""From text to trees: a DMN file's XML, of any version from 1.1 to 1.5, and the FEEL in it."""

import json
import pkgutil
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from lark import Lark, Tree, UnexpectedInput

from rulegen.support.diagnostics import RulegenError

_MODEL = re.compile(r"\{https?://www\.omg\.org/spec/DMN/[0-9]{8}/(MODEL/?|(?i:dmn)[0-9]*\.xsd)\}")
CAMUNDA = "http://camunda.org/schema/1.0/dmn"
# What an element may hold beside its expression.
_NOT_LOGIC = re.compile(
    r"\{.*|description|extensionElements|variable|parameter|formalParameter|question|binding"
    r"|allowedAnswers|\w+Requirement|supportedObjective|impacted\w+|decision(Maker|Owner)|using\w+"
)
_SHOWN = 80
_BUILT_IN = (
    "round half up", "date and time", "starts with", "ends with", "years and months duration",
    "lower case",
)  # fmt: skip
_WORD = r"\b(?!(?:if|then|else|and|or|in|between)\b)[^\W\d]\w*"  # of a function's name
_CONSTRUCTS = {
    r"\bfor\b.*\breturn\b": "a for loop",
    r"\b(some|every)\b.*\bsatisfies\b": "a quantified expression",
    r"\binstance\s+of\b": "instance of",
    r"\bfunction\s*\(": "a function definition",
    r"[$#]\{|&&|\|\|": "the expression language JUEL",
    r"\w\.\w+\(": "a call of a Java method or an imported function",
    r"\{": "a context in braces",
    r"[\w`)\]]\s*\[": "a filter",
}


class Unsupported(RulegenError):
    """Something in a model that rules cannot say. The reader adds where it stands."""


class _Builder(TreeBuilder):
    def doctype(self, *_: object) -> NoReturn:
        raise ParseError("it has a DOCTYPE, which DMN does not use and which could hide entities")


def parse_xml(text: str, origin: str) -> Element:
    """The root, with DMN's own tags freed of their namespace, which differs by version."""
    parser = XMLParser(target=_Builder())
    try:
        parser.feed(text)
        root: Element = parser.close()
    except (ParseError, UnicodeError) as error:
        raise RulegenError(f"{origin} cannot be read as XML: {error}") from None
    if not _MODEL.match(root.tag):
        is_draft = "/spec/DMN/2013" in root.tag or "/spec/DMN/2014" in root.tag
        what = ": it is of version 1.0, whose tables are laid out otherwise" if is_draft else ""
        raise RulegenError(f"{origin} is not a DMN model of version 1.1 to 1.5{what}")
    for element in root.iter():
        element.tag = _MODEL.sub("", element.tag)
    return root


def name_of(element: Element) -> str:
    """What expressions call a decision, an input, a parameter or an entry of a context."""
    variable = element.find("variable")
    name = (element if variable is None else variable).get("name") or element.get("name")
    return " ".join((name or element.get("id") or "").split())


def type_of(element: Element) -> str:
    """The name of its type, without the prefix that version 1.1 gives it; or nothing."""
    variable = element.find("variable")
    written = (element if variable is None else variable).get("typeRef")
    return (written or element.findtext("typeRef") or "").strip().rpartition(":")[2]


def find_logic(element: Element | None) -> Element | None:
    """The expression that it holds."""
    children = () if element is None else element
    return next((child for child in children if not _NOT_LOGIC.fullmatch(child.tag)), None)


def logic_of(element: Element | None) -> Element:
    if (logic := find_logic(element)) is None:
        raise Unsupported("no expression says what it is")
    return logic


def text_of(element: Element | None) -> str:
    """The FEEL in it."""
    text = "" if element is None else (element.findtext("text") or "").strip()
    if element is not None and text:
        check_language(element)
    return text


def check_language(element: Element) -> None:
    if "feel" not in (language := element.get("expressionLanguage", "feel")).lower():
        raise Unsupported(f"the expression language {language} is not supported, only FEEL")


@cache
def _parser() -> Lark:
    grammar = (pkgutil.get_data("rulegen.grammars", "feel.lark") or b"").decode()
    return Lark(grammar, parser="lalr", lexer="basic", start=["expression", "tests"])


@lru_cache(maxsize=4096)  # the cells of a table repeat
def _parse(text: str, start: str) -> Tree[Any]:
    return _parser().parse(text, start)


def parse_feel(text: str, start: str, names: Iterable[str], fields: Iterable[str]) -> Tree[Any]:
    """`names` are those in scope, and `fields` those that may follow a dot."""
    odd = [frozenset(n for n in group if not n.isidentifier()) for group in (names, fields)]
    marked = _long_names(*odd).sub(
        lambda m: m[0] if m["kept"] else f"{m['dot'] or ''}`{m['field'] or m['name']}`", text
    )
    try:
        return _parse(marked, start)
    except UnexpectedInput:
        bare = re.sub(r'"(?:\\.|[^"\\])*+"', '""', marked)[: 100 * _SHOWN]
        named = (name for sign, name in _CONSTRUCTS.items() if re.search(sign, bare, re.S))
        called = re.search(rf"({_WORD}(?: {_WORD}){{1,3}}) ?\(", bare)
        what = next(named, f"the function {called[1]}" if called else "this FEEL")
        shown = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
        raise Unsupported(f"{what} is not supported: {shown}") from None


@lru_cache(maxsize=64)
def _long_names(names: frozenset[str], fields: frozenset[str]) -> re.Pattern[str]:
    def longest_first(options: Iterable[str]) -> str:
        ordered = sorted(filter(None, options), key=len, reverse=True)
        return "|".join(r"\s+".join(map(re.escape, n.split())) for n in ordered) or "(?!)"

    return re.compile(
        rf"(?P<dot>\.\s*)(?P<field>{longest_first(fields)})(?!\w)"
        rf"|(?P<name>{longest_first([*names, *_BUILT_IN])})(?!\w)"
        r'|(?P<kept>"(?:\\.|[^"\\])*+"|\w+)'
    )


def name_in(token: str) -> str:
    return " ".join(token.strip("`").split())


def string_in(token: str) -> str:
    """FEEL has JSON's escapes, and `\\'` and `\\U` with six digits; any other backslash stands."""

    def as_json(escape: re.Match[str]) -> str:
        if escape["wide"]:
            return json.dumps(chr(min(int(escape["wide"], 16), 0x10FFFF)))[1:-1]
        return escape["same"] or {"\\'": "'"}.get(escape[0], "\\\\")

    escapes = r"""(?P<same>\\["\\nrt]|\\u[0-9a-fA-F]{4})|\\U(?P<wide>[0-9a-fA-F]{6})|\\'?"""
    text: str = json.loads(re.sub(escapes, as_json, token), strict=False)
    return text
