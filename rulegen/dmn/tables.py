"""Decision tables, under each hit policy."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from rulegen.dmn.comparisons import compared, tidied
from rulegen.dmn.definitions import Definitions, merged
from rulegen.dmn.document import Unsupported, name_of, text_of, type_of
from rulegen.dmn.expressions import Expressions
from rulegen.dmn.terms import (
    NULL,
    SORTS,
    Case,
    Guard,
    Scalar,
    Sort,
    Structure,
    Term,
    both,
    either,
    fixed,
)
from rulegen.model.conditions import (
    FormulaTest,
    each_name_test,
    each_test,
    names_in,
    preconditions,
    values_in,
)
from rulegen.model.formulas import Call, Name
from rulegen.model.values import spelling
from rulegen.plan.lowering import predicate
from rulegen.plan.regions import Domain, domain_of

_SINGLE_HIT = ("UNIQUE", "ANY", "FIRST", "PRIORITY")
_MULTIPLE_HIT = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
_MOST_CONFLICTS = 1_000


class Row(NamedTuple):
    when: Guard
    values: tuple[Any, ...]  # for each output: a constant, a formula, or None for null
    reason: str | None = None


def table_term(table: Element, feel: Expressions, name: str | None) -> Term:
    """`name` is what the result is to be called; a table with several outputs gives a structure."""
    policy, aggregation = table.get("hitPolicy", "UNIQUE"), table.get("aggregation")
    outputs = table.findall("output")
    if policy not in (*_SINGLE_HIT, *_MULTIPLE_HIT):
        raise Unsupported(f"there is no hit policy {policy}")
    if not outputs or (aggregation and (policy != "COLLECT" or len(outputs) > 1)):
        raise Unsupported("a table needs an output, and just one under COLLECT if it aggregates")
    *rows, default = _rows(table, feel)
    columns = [
        feel.alike(column) for column in zip(*(r.values for r in (*rows, default)), strict=True)
    ]
    sorts = [next((s.sort for s in column if s.sort != "null"), NULL.sort) for column in columns]
    plain = zip(*([_plain(s, feel.definitions) for s in column] for column in columns), strict=True)
    *rows, default = (
        row._replace(values=v) for row, v in zip([*rows, default], plain, strict=True)
    )
    if policy in ("PRIORITY", "OUTPUT ORDER"):
        rows = _by_priority(rows, outputs, feel)
    elif aggregation in ("MIN", "MAX"):
        if not all(isinstance(row.values[0], float) for row in rows):
            raise Unsupported(f"COLLECT {aggregation} is supported only on fixed numbers")
        rows.sort(key=lambda row: row.values[0], reverse=aggregation == "MAX")
    elif policy in ("UNIQUE", "ANY"):
        rows = [*_conflicts(rows, sorts, policy, feel.definitions), *rows]
    fields = [name_of(output) for output in outputs]
    if policy in _SINGLE_HIT or aggregation in ("MIN", "MAX"):
        terms = [
            Scalar(sort, tuple(Case(r.when, r.values[i], r.reason) for r in (*rows, default)))
            for i, sort in enumerate(sorts)
        ]
    elif not rows:
        raise Unsupported(f"a table under {policy} needs a rule")
    elif aggregation:
        is_summed = aggregation == "SUM" or default.values != (None,)
        if aggregation not in ("SUM", "COUNT") or (is_summed and sorts != ["number"]):
            raise Unsupported(f"COLLECT {aggregation} is not supported on a {sorts[0]}")
        return _total(rows, default, aggregation, feel.definitions, name)
    else:
        terms = _lists(rows, default, fields, feel.definitions, name)
    return terms[0] if len(terms) == 1 else Structure(dict(zip(fields, terms, strict=True)))


def _rows(table: Element, feel: Expressions) -> Iterator[Row]:
    """With terms for values. The last holds the defaults."""
    subjects = [_subject(clause, feel) for clause in table.findall("input")]
    outputs = table.findall("output")

    def term(entry: Element | None) -> Term:
        return NULL if (text := text_of(entry)) in ("", "-") else feel.value(text)

    for number, rule in enumerate(table.findall("rule"), 1):
        tests, entries = rule.findall("inputEntry"), rule.findall("outputEntry")
        if (len(tests), len(entries)) != (len(subjects), len(outputs)):
            raise Unsupported(f"rule {number} does not have one entry for each column")
        try:
            passed = (
                feel.matches(s, text_of(test)).true for s, test in zip(subjects, tests, strict=True)
            )
            guard, terms = tidied(both(passed)), tuple(map(term, entries))
        except Unsupported as error:
            raise Unsupported(f"rule {number}: {error}") from None
        notes = [rule.findtext("description"), *map(text_of, rule.findall("annotationEntry"))]
        yield Row(guard, terms, " ".join(" ".join(filter(None, notes)).split()) or None)
    yield Row(True, tuple(term(output.find("defaultOutputEntry")) for output in outputs))


def _subject(clause: Element, feel: Expressions) -> Term:
    expression = clause.find("inputExpression")
    if expression is None or not text_of(expression):
        raise Unsupported("a column of the table has no input expression")
    term = feel.value(text_of(expression))
    if isinstance(term, Scalar) and term.sort == "any":
        return feel.definitions.scalar(term, SORTS.get(type_of(expression), "any"))
    return term


def _plain(scalar: Scalar, definitions: Definitions) -> object:
    settled = definitions.operand(scalar)
    return settled.cases[0].value if settled.cases else None


def _by_priority(rows: list[Row], outputs: Sequence[Element], feel: Expressions) -> list[Row]:
    lists = [text_of(output.find("outputValues")) for output in outputs]
    ranks = {i: list(map(feel.constant, feel.values(text))) for i, text in enumerate(lists) if text}
    if not ranks or any(row.values[i] not in ranks[i] for row in rows for i in ranks):
        raise Unsupported("to rank by priority, every output must be among the output values")
    return sorted(rows, key=lambda row: [ranks[i].index(row.values[i]) for i in ranks])


def _conflicts(
    rows: Sequence[Row], sorts: Sequence[Sort], policy: str, definitions: Definitions
) -> Iterator[Row]:
    """A null for each two rules that may match together, which the hit policy forbids."""
    conditions = [row.when for row in rows if not isinstance(row.when, bool)]
    constants: dict[str, list[Any]] = {}
    for test in (test for condition in conditions for test in each_name_test(condition)):
        constants.setdefault(test.name, []).extend(values_in(test))
    domains = {
        name: domain_of(definitions.column(name), found) for name, found in constants.items()
    }
    boxes = [
        (n, row, _box(row.when, domains)) for n, row in enumerate(rows, 1) if row.when is not False
    ]
    found = 0
    for (first, one, box), (second, other, other_box) in combinations(boxes, 2):
        if policy == "ANY" and one.values == other.values:
            continue
        if all(mask & other_box.get(name, -1) for name, mask in box.items()):
            if (found := found + 1) > _MOST_CONFLICTS:
                raise Unsupported(
                    f"over {_MOST_CONFLICTS:,} pairs of rules break the hit policy {policy}"
                )
            reason = f"Rules {first} and {second} both match, which the hit policy {policy} forbids"
            clash = policy != "ANY" or _differing(one, other, sorts, definitions)
            yield Row(both([one.when, other.when, clash]), (None,) * len(one.values), reason)


def _differing(one: Row, other: Row, sorts: Sequence[Sort], definitions: Definitions) -> Guard:
    """Two formulas may agree for some records."""
    pairs = (
        [NULL if value is None else fixed(sort, value) for value in values]
        for sort, *values in zip(sorts, one.values, other.values, strict=True)
        if values[0] != values[1]
    )
    return either(compared(left, "!=", right, definitions).true for left, right in pairs)


def _box(guard: Guard, domains: dict[str, Domain]) -> dict[str, int]:
    """For each name, the cells that the guard may hold on."""
    box: dict[str, int] = {}
    for part in () if isinstance(guard, bool) else preconditions(guard):
        name, *others = names_in(part) or ("", "")
        if not others and not any(isinstance(test, FormulaTest) for test in each_test(part)):
            mask = domains[name].mask_where(predicate(part, {name: domains[name].column}))
            box[name] = box.get(name, -1) & mask
    return box


def _hits(rows: Sequence[Row], definitions: Definitions, name: str) -> Scalar:
    return definitions.accumulate(name, "number", [Case(row.when, 1.0, row.reason) for row in rows])


def _total(
    rows: Sequence[Row], default: Row, aggregation: str, definitions: Definitions, name: str | None
) -> Scalar:
    """With no hit, a count is 0 but a sum is null."""
    stem, (fallback,) = name or f"{definitions.decision}.part", default.values
    if aggregation == "COUNT":
        rows = [row._replace(values=(1.0,)) for row in rows]
    elif any(row.values[0] is None for row in rows):
        raise Unsupported("COLLECT SUM of a null output is not supported")
    cases = [Case(row.when, row.values[0], row.reason) for row in rows]
    if any(row.when is True for row in rows) or (aggregation == "COUNT" and fallback is None):
        return definitions.accumulate(definitions.claim(stem), "number", cases)
    start = len(definitions.statements)
    total = hits = definitions.accumulate(definitions.fresh(f"{stem}.sum"), "number", cases)
    if not all(isinstance(case.value, float) and case.value > 0 for case in cases):
        middle = len(definitions.statements)
        hits = _hits(rows, definitions, definitions.fresh(f"{stem}.hits"))
        _merge_since(definitions, [start, middle])
    is_hit = compared(hits, ">", fixed("number", 0.0), definitions).true
    return Scalar("number", (Case(is_hit, total.cases[0].value), Case(True, fallback)))


def _lists(
    rows: Sequence[Row],
    default: Row,
    fields: Sequence[str],
    definitions: Definitions,
    name: str | None,
) -> list[Scalar]:
    """A list for each output. The defaults stand in only if no rule matches."""
    stem = name or f"{definitions.decision}.part"
    last = []
    if any(value is not None for value in default.values):
        hits = _hits(rows, definitions, definitions.fresh(f"{stem}.hits"))
        last.append(
            default._replace(when=compared(hits, "<", fixed("number", 1.0), definitions).true)
        )
    if any(v is None or isinstance(v, Name | Call) for row in (*rows, *last) for v in row.values):
        raise Unsupported("a list can hold only fixed values, and no null")
    lists, starts = [], []
    for place, field in enumerate(fields):
        starts.append(len(definitions.statements))
        cases = [Case(r.when, spelling(r.values[place]), r.reason) for r in (*rows, *last)]
        own = definitions.claim(stem if len(fields) == 1 else f"{stem}.{field}")
        lists.append(definitions.accumulate(own, "list", cases))
    _merge_since(definitions, starts)
    return lists


def _merge_since(definitions: Definitions, starts: list[int]) -> None:
    ends, statements = [*starts[1:], None], definitions.statements
    statements[starts[0] :] = merged([statements[a:b] for a, b in zip(starts, ends, strict=True)])
