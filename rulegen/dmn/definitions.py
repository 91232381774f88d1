"""The statements that a model becomes, gathered as its terms are given names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from rulegen.dmn.parsing import Unsupported
from rulegen.dmn.terms import (
    NULL,
    SORTS,
    Case,
    Function,
    Lowered,
    Scalar,
    Sort,
    Structure,
    Term,
    Truth,
    Unusable,
    both,
    fixed,
    tidy,
)
from rulegen.model.columns import FALSE, TRUE, TYPES, Column, Reading
from rulegen.model.conditions import Compare, FormulaTest
from rulegen.model.formulas import NO_VALUE, Call, Name
from rulegen.model.statements import Default, Let, Rule, Sign, conclusions

Definition = Let | Rule | Default

_ALWAYS = FormulaTest((1.0, 1.0), ("=",))  # a list has no default
# Rules read a timestamp as its date.
_COLUMNS = TYPES | {
    "timestamp": TYPES["date"],
    "duration": TYPES["number"],
    "period": TYPES["number"],
}


class Definitions:
    def __init__(self, taken: Iterable[str]) -> None:
        self.inputs: dict[str, Column] = {}
        self.input_sorts: dict[str, Sort] = {}
        self.defined: dict[str, Column] = {}
        self.statements: list[Definition] = []
        self.exact_tests: dict[tuple[str, ...], str] = {}  # the texts of each, and its decision
        self._sources: dict[str, set[str]] = {}  # the inputs that each copy of text may come from
        self._words: dict[str, set[str]] = {}  # the fixed texts that it may hold instead
        self.decision = ""  # the one being read, after which unnamed parts are called
        self._taken = set(taken)
        self._settled: dict[Scalar, Scalar] = {}
        self._typed: dict[Scalar, Scalar] = {}  # kept, so that a choice is defined only once

    def column(self, name: str) -> Column:
        return self.defined.get(name) or self.inputs[name]

    def scalar(self, term: Term, wanted: Sort = "any") -> Scalar:
        """The term as a single value. An input of unknown type becomes the `wanted` one."""
        match term:
            case Truth(true, false):
                cases = Case(tidy(true), TRUE), Case(tidy(false), FALSE), Case(True, None)
                return Scalar("boolean", cases)
            case Scalar("any"):
                return self._typed.get(term) or self._give_type(term, wanted)
            case Scalar():
                return term
            case Unusable(why):
                raise Unsupported(why)
            case Lowered():
                raise Unsupported("a text in lower case can be tested, but not used as a value")
            case Structure() | Function():
                raise Unsupported(f"a {type(term).__name__.lower()} cannot be used as one value")

    def _give_type(self, scalar: Scalar, wanted: Sort) -> Scalar:
        """It is an input, or a choice among inputs. All get the type that any of them has."""
        names = [case.value.name for case in scalar.cases if isinstance(case.value, Name)]
        known = (self.input_sorts[name] for name in names if name in self.input_sorts)
        sort = common_sort(known, wanted)
        if sort not in SORTS.values():
            return scalar
        for name in names:
            self.note_input(name, sort)
            self.input_sorts[name] = sort
        self._typed[scalar] = replace(scalar, sort=sort)
        return self._typed[scalar]

    def note_input(self, name: str, sort: Sort = "text") -> None:
        """Its type may yet change, until it is in `input_sorts`."""
        if name in self.defined:
            raise Unsupported(f"{name!r} is a decision that this one does not require")
        if name not in self.inputs or name not in self.input_sorts:
            self.inputs[name] = replace(_COLUMNS[sort], name=name)

    def operand(self, term: Term, wanted: Sort = "any") -> Scalar:
        """As `scalar`, and either fixed or null. Rules get a name for it, if they need one."""
        scalar = self.scalar(term, wanted)
        if scalar.sort == "any":
            raise Unsupported("an input that is only passed on needs a typeRef")
        cases = _reachable(scalar.cases)
        if all(case.value is None for case in cases):
            return NULL
        is_plain = len(cases) == 1 and cases[0].when is True
        if is_plain and not (scalar.name and isinstance(cases[0].value, Call)):
            return Scalar(scalar.sort, cases)
        if scalar not in self._settled:
            self._settled[scalar] = self._define(self.fresh(scalar.name), scalar)
        return self._settled[scalar]

    def sources(self, name: str) -> set[str]:
        """The inputs whose text it may hold."""
        return self._sources.get(name, {name})

    def lower(self, term: Term) -> Term:
        text = self.operand(term, "text")
        if text is NULL:
            return NULL
        if not isinstance(text.value, Name) or self.column(text.value.name).kind != "text":
            raise Unsupported("lower case is supported only on an input of free text")
        for name in self.sources(text.value.name):
            self.inputs[name] = replace(self.inputs[name], reading=Reading(any_case=True))
        return Lowered(text, frozenset(self._words.get(text.value.name, ())))

    def fresh(self, wanted: str | None) -> str:
        stem = wanted or f"{self.decision}.part"
        name = next(n for i in count(1) if (n := stem + f"_{i}" * (i > 1)) not in self._taken)
        self._taken.add(name)
        return name

    def claim(self, name: str) -> str:
        """The name itself, if it is for the decision or one of its outputs and is still free."""
        return self.fresh(name) if name in self.defined else name

    def define_result(self, name: str, term: Term) -> tuple[Term, list[str]]:
        """Define a decision under its own name. Gives its term, and the names that hold it."""
        if name in self.inputs:
            raise Unsupported(f"an input and a result would both be called {name!r}")
        if not isinstance(term, Structure):
            scalar = self.scalar(term, "number")
            if scalar.sort in ("duration", "period"):
                raise Unsupported(
                    "a duration is not supported as a result; its .days or .years are"
                )
            held = self._settled.get(scalar, scalar)
            is_done = held.is_fixed and held.value == Name(name)
            return held if is_done else self._define(name, scalar), [name]
        fields, names, groups = {}, [], []
        for field, value in term.fields.items():
            start = len(self.statements)
            fields[field], own = self.define_result(f"{name}.{field}", value)
            names += own
            groups.append(self.statements[start:])
            del self.statements[start:]
        self.statements += merge_rows(groups)
        return Structure(fields), names

    def accumulate(self, name: str, sort: Sort, cases: Sequence[Case]) -> Scalar:
        """Define a sum or a list, to which every true case adds."""
        live = [case for case in cases if case.when is not False and case.value is not None]
        if not live:
            return self._define(name, fixed(sort, 0.0) if sort == "number" else NULL)
        start = next((c for c in live if c.when is True and sort == "number"), None)
        for case in live:
            if case is not start:
                self._add(name, case._replace(when=_ALWAYS) if case.when is True else case, "+=")
        if start:
            self._add(name, start)
        self._taken.add(name)
        self.defined[name] = replace(TYPES[sort], name=name)
        return fixed(sort, Name(name))

    def spell_out(self, scalar: Scalar) -> tuple[Case, ...]:
        """Its cases with constants for values: rules cannot build text."""
        cases: list[Case] = []
        for case in scalar.cases:
            if not isinstance(case.value, Name):
                cases.append(case)
                continue
            column = self.column(case.value.name)
            if column.kind != "category":
                why = "rules cannot build text, and the model does not list its values"
                raise Unsupported(f"the text in {column.name!r} cannot be joined: {why}")
            tests = ((Compare(column.name, "=", value), value) for value in column.categories)
            cases += [Case(both([case.when, test]), value, case.reason) for test, value in tests]
        return tuple(cases)

    def _define(self, name: str, scalar: Scalar) -> Scalar:
        if name in self.defined:
            raise Unsupported(f"two results would both be called {name!r}")
        if scalar.sort in ("time", "timestamp", "list"):
            raise Unsupported(f"a {scalar.sort} cannot be worked out or passed on, only tested")
        cases = _reachable(scalar.cases) or (Case(True, None),)
        first = cases[0]
        self.defined[name] = self._column_for(name, scalar.sort, cases)
        if self.defined[name].is_numeric and first.when is True and first.value is not None:
            assert not isinstance(first.value, str)
            self.statements.append(Let(name, first.value))
        else:
            for case in cases:
                self._add(name, case)
        is_null = all(case.value is None for case in cases)
        return NULL if is_null else fixed(scalar.sort, Name(name))

    def _column_for(self, name: str, sort: Sort, cases: Sequence[Case]) -> Column:
        """Text is a set of categories, unless some case copies free text."""
        if sort != "text":
            return replace(_COLUMNS.get(sort, TYPES["number"]), name=name)
        sources = [self.column(case.value.name) for case in cases if isinstance(case.value, Name)]
        values = [case.value for case in cases if isinstance(case.value, str)]
        values += [category for source in sources for category in source.categories]
        if not values or any(source.kind == "text" for source in sources):
            free = [source.name for source in sources if source.kind == "text"]
            self._words[name] = set(values).union(*(self._words.get(n, ()) for n in free))
            self._sources[name] = {found for source in free for found in self.sources(source)}
            return Column(name, "text")
        return Column(name, "category", tuple(dict.fromkeys(values)))

    def _add(self, name: str, case: Case, sign: Sign = "=") -> None:
        value = NO_VALUE if case.value is None else case.value
        if isinstance(case.when, bool):
            self.statements.append(Default(name, value, case.reason))
        else:
            self.statements.append(Rule(case.when, name, value, reason=case.reason, sign=sign))


def common_sort(sorts: Iterable[Sort], usual: Sort) -> Sort:
    """The one type of alternative values: the `usual` one if none of them tells."""
    found = sorted({sort for sort in sorts if sort not in ("any", "null")})
    if len(found) > 1:
        raise Unsupported(f"a result cannot be both a {' and a '.join(found)}")
    return found[0] if found else usual


def _reachable(cases: Iterable[Case]) -> tuple[Case, ...]:
    kept = []
    for case in cases:
        if case.when is not False:
            kept.append(case)
        if case.when is True:
            break
    return tuple(kept)


def merge_rows(groups: Sequence[Sequence[Definition]]) -> list[Definition]:
    """The statements of several names: as rows with several conclusions, if their tests agree."""
    separate = [statement for group in groups for statement in group]
    shapes = {tuple(s.condition if isinstance(s, Rule) else type(s) for s in g) for g in groups}
    if len(shapes) != 1:
        return separate
    rows: list[Definition] = []
    for first, *others in zip(*groups, strict=True):
        if isinstance(first, Let):
            return separate
        also = (c for other in others if not isinstance(other, Let) for c in conclusions(other))
        rows.append(replace(first, also=(*first.also, *also)))
    return rows
