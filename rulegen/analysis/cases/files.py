"""Reading test cases, from YAML or a table: facts, and what the rules should make of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from rulegen.engine.record.facts import flatten, refuse_two_readings, typed_facts
from rulegen.engine.record.interpreter import Facts
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import is_absent, spelling, trimmed
from rulegen.support.diagnostics import RulegenError, did_you_mean

if TYPE_CHECKING:
    from rulegen.data.cells import Cells

_KEYS = ("name", "facts", "expect", "rule", "needs")
_HEADERS = ("name", "expect", "rule", "needs")  # in a table, unless the rules have such a name
_SHAPE = "a case looks like `- {facts: {income: 3000}, expect: good}`"


@dataclass(frozen=True)
class Case:
    label: str  # `case 3` or `row 4`, with its name if it has one
    name: str | None
    facts: Mapping[str, Any]  # as given
    typed: Facts
    expect: Mapping[str, Any]  # by conclusion or formula; None is "no decision"
    rule: str | None
    needs: tuple[str, ...] | None


def read_cases(document: object, base: RuleBase, origin: str) -> list[Case]:
    """A list of cases, or a mapping of `cases` and the `facts` that they all start from."""
    _ = base.inputs  # with no rules, the fault lies there and not with the first case
    label, shared, cases = origin, {}, []
    try:
        if isinstance(document, Mapping) and "expect" not in document:
            _refuse_strange_keys(document, ("cases", "facts"))
            shared, document = _facts(document), document.get("cases")
            typed_facts(base, shared)
        if not isinstance(document, list | tuple) or not document:
            raise RulegenError(f"expected a list of one or more cases; {_SHAPE}")
        for number, entry in enumerate(document, 1):
            label = f"{origin}: {_label(entry, f'case {number}')}"
            cases.append(case_of(entry, f"case {number}", base, shared))
    except ValueError as error:
        raise RulegenError(f"{label}: {error}") from None
    return cases


def _label(entry: object, place: str) -> str:
    name = entry.get("name") if isinstance(entry, Mapping) else None
    return place if name is None else f"{place} ({name})"


def case_of(
    entry: object, place: str, base: RuleBase, shared: Mapping[str, Any] | None = None
) -> Case:
    if not isinstance(entry, Mapping):
        raise RulegenError(_SHAPE)
    _refuse_strange_keys(entry, _KEYS)
    if "expect" not in entry:
        raise RulegenError("it has no `expect`; for no decision write `expect: null`")
    if entry.get("rule", "") is None:
        raise RulegenError('`rule` is empty; YAML reads # as a comment, so write `rule: "#3"`')
    name, rule = (None if entry.get(k) is None else spelling(entry[k]) for k in ("name", "rule"))
    if rule is not None and base.sole_goal is None:
        raise RulegenError("`rule` is about the goal, and these rules have several; give --goal")
    facts = flatten(shared or {}, base.columns) | flatten(_facts(entry), base.columns)
    refuse_two_readings(facts, base.columns)
    expect, needs = _read_expected(entry["expect"], base), None
    if "needs" in entry:
        listed = entry["needs"] or ()
        names = listed if isinstance(listed, list | tuple) else [listed]
        needs = tuple(sorted(set(map(spelling, names))))
    return Case(_label(entry, place), name, facts, typed_facts(base, facts), expect, rule, needs)


def _refuse_strange_keys(entry: Mapping[Any, Any], known: Collection[str]) -> None:
    for key in entry:
        if key not in known:
            hint = did_you_mean(str(key), known) or f"; the keys are {', '.join(known)}"
            raise RulegenError(f"unknown key {key!r}{hint}")


def _facts(entry: Mapping[str, Any]) -> dict[str, Any]:
    facts = entry.get("facts")
    if not isinstance(facts, Mapping | None):
        raise RulegenError("`facts` maps names to values, as in {income: 3000}")
    return dict(facts or {})


def _read_expected(expect: object, base: RuleBase) -> dict[str, Any]:
    if not isinstance(expect, Mapping) and base.sole_goal is None:
        raise RulegenError(f"`expect` must name its values, as in {{{base.outputs[0]}: ...}}")
    by_name = expect if isinstance(expect, Mapping) else {base.goal: expect}
    if not by_name:
        raise RulegenError("`expect` names no conclusion")
    values, by_name = {}, flatten(by_name, base.columns)
    refuse_two_readings(by_name, base.columns)
    for name, value in by_name.items():
        if name not in base.derivable:
            hint = did_you_mean(str(name), base.derivable)
            raise RulegenError(f"{name!r} is not among what the rules work out for a case{hint}")
        column = base.columns[name]
        try:
            values[name] = items(value) if column.kind == "list" else column.reader()(value)
        except ValueError as error:
            raise RulegenError(f"the value expected of {name!r}: {error}") from None
    return values


def items(value: object) -> tuple[str, ...]:
    """A list, or one cell with `;` between its items."""
    if is_absent(value):
        return ()
    listed = value if isinstance(value, list | tuple) else spelling(value).split(";")
    return tuple(text for item in listed if (text := trimmed(spelling(item))))


def table_cases(cells: "Cells", base: RuleBase) -> list[Case]:
    """A row for each case, with a column for each fact and each expected value."""
    meanings = _meanings(cells, base)
    if not any(name in base.lists or name == "expect" for name in meanings.values()):
        results = ", ".join(map(repr, filter(None, [base.sole_goal, *base.outputs])))
        raise cells.origin.error(f"no column says what to expect; add one for {results}")
    if not cells.height:
        raise cells.origin.error("the table has no rows")
    columns = {name: _values(cells, header, name, base) for header, name in meanings.items()}
    cases = []
    for place, number in enumerate(map(int, cells.row_numbers)):
        try:
            entry = _entry({name: values[place] for name, values in columns.items()}, base)
            cases.append(case_of(entry, f"row {number}", base))
        except ValueError as error:
            raise cells.origin.error(str(error), number) from None
    return cases


def _values(cells: "Cells", header: str, name: str, base: RuleBase) -> list[Any]:
    """Numbers are read as `predict` reads them, since their notation depends on the file."""
    from rulegen.data.binding import bind

    column = base.columns.get(name) or (base.columns[base.goal] if name == "expect" else None)
    # Each case is read by the column again, which would recode a recoded value.
    if column is None or column.kind != "number" or column.reading.recodes:
        return cells.column(header).to_list()
    numbers = bind(cells, [replace(column, name=header)]).values[header].tolist()
    return [None if is_absent(number) else number for number in numbers]


def _meanings(cells: "Cells", base: RuleBase) -> dict[str, str]:
    """Each header's name or key. A strange one is an error, lest an expectation go unchecked."""
    from rulegen.data.cells import name_key  # it loads Polars, which YAML cases do not need

    known = [*_HEADERS, *base.columns]
    by_key, meanings = {name_key(name): name for name in known}, dict[str, str]()
    for header in (header for header in cells.columns if not header.startswith("#")):
        name = header if header in known else by_key.get(name_key(header))
        if name is None:
            hint = did_you_mean(header, known) or "; begin its name with # to make it a comment"
            raise cells.origin.error(f"the rules have nothing named {header!r}{hint}")
        if name in meanings.values():
            raise cells.origin.error(f"two columns stand for {name!r}")
        meanings[header] = name
    return meanings


def _entry(row: dict[str, Any], base: RuleBase) -> dict[str, Any]:
    """As a case in YAML has it."""
    own = {key: row.pop(key) for key in _HEADERS if key in row and key not in base.columns}
    if "expect" in own:
        row[base.goal] = own["expect"]
    entry: dict[str, Any] = {
        key: own[key] for key in ("name", "rule") if key in own and not _is_blank(own[key])
    }
    if "needs" in own:
        entry["needs"] = items(own["needs"])
    expect = {name: value for name, value in row.items() if name in base.lists}
    return {**entry, "expect": expect, "facts": {n: row[n] for n in row if n not in expect}}


def _is_blank(cell: Any) -> bool:
    return is_absent(cell) or not str(cell).strip()
