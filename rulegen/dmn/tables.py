"""Decision tables, under each hit policy."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import chain
from operator import or_
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from rulegen.dmn.comparisons import compare
from rulegen.dmn.definitions import Definitions, merge_rows
from rulegen.dmn.expressions import Expressions
from rulegen.dmn.parsing import CAMUNDA, Unsupported, name_of, text_of, type_of
from rulegen.dmn.terms import (
    NULL,
    SORTS,
    Case,
    Guard,
    Scalar,
    Sort,
    Structure,
    Term,
    Truth,
    Unusable,
    both,
    either,
    fixed,
    tidy,
)
from rulegen.model.conditions import (
    OPPOSITE,
    Between,
    Condition,
    FormulaTest,
    TextTest,
    each_name_test,
    each_test,
    names_in,
    preconditions,
    values_in,
)
from rulegen.model.formulas import Call, Name
from rulegen.model.values import spelling
from rulegen.plan.lowering import predicate
from rulegen.plan.regions import Domain, bits, domain_of

_SINGLE_HIT = ("UNIQUE", "ANY", "FIRST", "PRIORITY")
_MULTIPLE_HIT = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
_MOST_CONFLICTS = 1_000


class Row(NamedTuple):
    when: Guard
    values: tuple[Any, ...]  # for each output: a constant, a formula, or None for null
    reason: str | None = None


def read_table(
    table: Element, feel: Expressions, name: str | None, declared: Sort | None, is_camunda_7: bool
) -> Term:
    """`name` and `declared` are the result's. A table with several outputs gives a structure."""
    policy, outputs = table.get("hitPolicy", "UNIQUE"), table.findall("output")
    # An editor may leave the aggregation behind when the policy is changed.
    aggregation = table.get("aggregation") if policy == "COLLECT" else None
    if policy not in (*_SINGLE_HIT, *_MULTIPLE_HIT):
        raise Unsupported(f"there is no hit policy {policy}")
    if not outputs:
        raise Unsupported("the table has no output")
    if aggregation and len(outputs) > 1:
        raise Unsupported(f"COLLECT {aggregation} takes just one output")
    fields = [name_of(output) for output in outputs]
    if len(set(fields)) < len(fields):
        raise Unsupported("two outputs of the table have the same name")
    rows = list(_read_rows(table, feel, is_list=policy in _MULTIPLE_HIT and not aggregation))
    if aggregation and is_camunda_7:  # which passes over empty entries, even in a count
        entries = map(text_of, table.findall("rule/outputEntry"))
        rows[:-1] = [row for row, entry in zip(rows[:-1], entries, strict=True) if entry]
    columns, sorts = [], []
    for place, output in enumerate(outputs):
        usual = SORTS.get(type_of(output), declared or "number")
        scalars = feel.unify([row.values[place] for row in rows], usual)
        sorts.append(next((scalar.sort for scalar in scalars if scalar.sort != "null"), usual))
        columns.append([feel.definitions.operand(scalar).value for scalar in scalars])
    *rows, default = (row._replace(values=tuple(v)) for row, *v in zip(rows, *columns, strict=True))
    if policy in ("PRIORITY", "OUTPUT ORDER"):
        rows = _sort_by_priority(rows, outputs, feel)
    elif aggregation in ("MIN", "MAX"):
        if not all(isinstance(row.values[0], float) for row in rows):
            raise Unsupported(f"COLLECT {aggregation} is supported only on fixed numbers")
        rows.sort(key=lambda row: row.values[0], reverse=aggregation == "MAX")
    elif policy in ("UNIQUE", "ANY"):
        rows = [*_find_conflicts(rows, sorts, policy, feel.definitions), *rows]
    if policy in _SINGLE_HIT or aggregation in ("MIN", "MAX"):
        # With no default, `check` is left to find the records that no rule decides.
        rows += [default] if any(value is not None for value in default.values) else []
        terms = [
            Scalar(sort, tuple(Case(row.when, row.values[i], row.reason) for row in rows))
            for i, sort in enumerate(sorts)
        ]
    elif not rows:
        raise Unsupported(f"a table under {policy} needs a rule with a result")
    elif aggregation:
        is_summed = aggregation == "SUM" or default.values != (None,)
        if aggregation not in ("SUM", "COUNT") or (is_summed and sorts != ["number"]):
            raise Unsupported(f"COLLECT {aggregation} is not supported on a {sorts[0]}")
        return _add_up(rows, default, aggregation, feel.definitions, name)
    else:
        terms = _collect(rows, default, fields, feel.definitions, name)
    return terms[0] if len(terms) == 1 else Structure(dict(zip(fields, terms, strict=True)))


def _read_rows(table: Element, feel: Expressions, is_list: bool) -> Iterator[Row]:
    """With terms for values. The last holds the defaults."""
    columns = [_read_column(clause, feel) for clause in table.findall("input")]
    outputs = table.findall("output")

    @cache
    def read_value(text: str) -> Term:
        if text in ("", "-"):
            return NULL
        if (term := feel.value(text)) is NULL and is_list:
            raise Unsupported("a list cannot hold a null; an empty entry adds nothing to it")
        return term

    for number, rule in enumerate(table.findall("rule"), 1):
        tests, entries = rule.findall("inputEntry"), rule.findall("outputEntry")
        if (len(tests), len(entries)) != (len(columns), len(outputs)):
            raise Unsupported(f"rule {number} does not have one entry for each column")
        try:
            guard = both(read(text_of(test)) for read, test in zip(columns, tests, strict=True))
            terms = tuple(read_value(text_of(entry)) for entry in entries)
        except Unsupported as error:
            raise Unsupported(f"rule {number}: {error}") from None
        notes = [rule.findtext("description"), *map(text_of, rule.findall("annotationEntry"))]
        yield Row(tidy(guard), terms, " ".join(" ".join(filter(None, notes)).split()) or None)
    defaults = (text_of(output.find("defaultOutputEntry")) for output in outputs)
    yield Row(True, tuple(NULL if text == "null" else read_value(text) for text in defaults))


def input_variable(clause: Element) -> str:
    """What Camunda's entries call the value of their column."""
    return clause.get(f"{{{CAMUNDA}}}inputVariable", "").strip()


def subject_text(clause: Element) -> str:
    """With no expression, Camunda tests the variable that the column names."""
    return text_of(clause.find("inputExpression")) or input_variable(clause)


def _read_column(clause: Element, feel: Expressions) -> Callable[[str], Guard]:
    """A function from an entry of the column to its guard."""
    text, definitions = subject_text(clause), feel.definitions
    subject = feel.value(text) if text else Unusable("its column has no input expression")
    inline = {"true": subject.true, "false": subject.false} if isinstance(subject, Truth) else {}
    if isinstance(subject, Scalar | Truth):
        expression = clause.find("inputExpression")
        declared = "any" if expression is None else SORTS.get(type_of(expression), "any")
        subject = definitions.scalar(subject, declared)
        if not subject.name:  # so that a formula is written once, and not in each rule
            label = " ".join(clause.get("label", "").split()) or "input"
            subject = replace(subject, name=f"{definitions.decision}.{label}")
    if feel.is_camunda:
        feel = feel.within({input_variable(clause) or "cellInput": subject})
    return cache(
        lambda entry: inline[entry] if entry in inline else feel.matches(subject, entry).true
    )


def _sort_by_priority(rows: list[Row], outputs: Sequence[Element], feel: Expressions) -> list[Row]:
    lists = [text_of(output.find("outputValues")) for output in outputs]
    ranks = {i: list(map(feel.constant, feel.values(text))) for i, text in enumerate(lists) if text}
    if not ranks or any(row.values[i] not in ranks[i] for row in rows for i in ranks):
        raise Unsupported("to rank by priority, every output must be among the output values")
    return sorted(rows, key=lambda row: [ranks[i].index(row.values[i]) for i in ranks])


def _find_conflicts(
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
    boxes = [_box(row.when, domains) for row in rows]
    found: list[dict[str, int]] = []
    for first, second in _overlapping_pairs(boxes):
        one, other = rows[first], rows[second]
        if policy == "ANY" and one.values == other.values:
            continue
        clash = policy != "ANY" or _differing(one, other, sorts, definitions)
        guard = _drop_implied(both([one.when, other.when, clash]), domains)
        box = _box(guard, domains)
        if guard is False or any(_is_within(box, earlier) for earlier in found):
            continue
        if len(found) == _MOST_CONFLICTS:
            raise Unsupported(
                f"over {_MOST_CONFLICTS:,} pairs of rules break the hit policy {policy}"
            )
        is_exact = guard is True or all(_box(part, domains) for part in preconditions(guard))
        found.append(box if is_exact else {"": 0})  # nothing is within that
        reason = (
            f"Rules {first + 1} and {second + 1} both match, which the hit policy {policy} forbids"
        )
        yield Row(tidy(guard), (None,) * len(one.values), reason)


def _overlapping_pairs(boxes: Sequence[dict[str, int]]) -> Iterator[tuple[int, int]]:
    """The places of each two boxes that meet. Sets of boxes are the bits of an integer."""
    meeting = [-1] * len(boxes)
    for name in {name for box in boxes for name in box}:
        untested = 0
        in_cell: dict[int, int] = defaultdict(int)
        for place, box in enumerate(boxes):
            untested |= (name not in box) << place
            for cell in bits(box.get(name, 0)):
                in_cell[cell] |= 1 << place
        for place, box in enumerate(boxes):
            if name in box:
                meeting[place] &= reduce(or_, (in_cell[cell] for cell in bits(box[name])), untested)
    for first, met in enumerate(meeting):
        later = (1 << len(boxes)) - (2 << first)
        yield from ((first, second) for second in bits(met & later))


def _is_within(box: dict[str, int], outer: dict[str, int]) -> bool:
    return all(not box.get(name, -1) & ~mask for name, mask in outer.items())


def _drop_implied(guard: Guard, domains: dict[str, Domain]) -> Guard:
    """Without the tests that the others imply; or False, if they cannot all hold."""
    if isinstance(guard, bool):
        return guard
    bounds = (p.bounds() if isinstance(p, Between) else [p] for p in preconditions(guard))
    parts: list[Condition] = list(dict.fromkeys(chain(*bounds)))
    relations = {(p.sides, p.ops[0]) for p in parts if isinstance(p, FormulaTest)}
    is_contrary = any((sides, OPPOSITE[op]) in relations for sides, op in relations)
    if is_contrary or not all(_box(guard, domains).values()):
        return False
    for part in tuple(parts):
        others = [other for other in parts if other is not part]
        own = _box(part, domains)
        if own and _is_within(_box(both(others), domains), own):
            parts = others
    return both(parts)


def _sole_name(part: Condition) -> str | None:
    """The name that it tests, if it tests just one, and only against constants."""
    names = names_in(part)
    is_plain = not any(isinstance(test, FormulaTest | TextTest) for test in each_test(part))
    return names[0] if is_plain and len(names) == 1 else None


def _differing(one: Row, other: Row, sorts: Sequence[Sort], definitions: Definitions) -> Guard:
    """Two formulas may agree for some records."""
    pairs = (
        [NULL if value is None else fixed(sort, value) for value in values]
        for sort, *values in zip(sorts, one.values, other.values, strict=True)
        if values[0] != values[1]
    )
    return either(compare(left, "!=", right, definitions).true for left, right in pairs)


def _box(guard: Guard, domains: dict[str, Domain]) -> dict[str, int]:
    """For each name, the cells that the guard may hold on."""
    box: dict[str, int] = {}
    for part in () if isinstance(guard, bool) else preconditions(guard):
        if (name := _sole_name(part)) and name in domains:
            mask = domains[name].mask_where(predicate(part, {name: domains[name].column}))
            box[name] = box.get(name, -1) & mask
    return box


def _count_hits(rows: Sequence[Row], definitions: Definitions, name: str) -> Scalar:
    return definitions.accumulate(name, "number", [Case(row.when, 1.0, row.reason) for row in rows])


def _add_up(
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
        hits = _count_hits(rows, definitions, definitions.fresh(f"{stem}.hits"))
        _merge_since(definitions, [start, middle])
    is_hit = compare(hits, ">", fixed("number", 0.0), definitions).true
    return Scalar("number", (Case(is_hit, total.value), Case(True, fallback)))


def _collect(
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
        hits = _count_hits(rows, definitions, definitions.fresh(f"{stem}.hits"))
        last.append(
            default._replace(when=compare(hits, "<", fixed("number", 1.0), definitions).true)
        )
    if any(isinstance(v, Name | Call) for row in (*rows, *last) for v in row.values):
        raise Unsupported("a list can hold only fixed values")
    lists, starts = [], []
    for place, field in enumerate(fields):
        starts.append(len(definitions.statements))
        given = (row for row in (*rows, *last) if row.values[place] is not None)
        cases = [Case(row.when, spelling(row.values[place]), row.reason) for row in given]
        own = definitions.claim(stem if len(fields) == 1 else f"{stem}.{field}")
        lists.append(definitions.accumulate(own, "list", cases))
    _merge_since(definitions, starts)
    return lists


def _merge_since(definitions: Definitions, starts: list[int]) -> None:
    ends, statements = [*starts[1:], None], definitions.statements
    statements[starts[0] :] = merge_rows(
        [statements[a:b] for a, b in zip(starts, ends, strict=True)]
    )
