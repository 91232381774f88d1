"""A DMN model as a rule base: each decision is worked out in turn, under its own name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from rulegen.dmn.comparisons import compare
from rulegen.dmn.definitions import Definitions
from rulegen.dmn.expressions import Expressions
from rulegen.dmn.parsing import (
    CAMUNDA,
    Unsupported,
    check_language,
    find_logic,
    logic_of,
    name_of,
    parse_xml,
    text_of,
    type_of,
)
from rulegen.dmn.tables import read_table, subject_text
from rulegen.dmn.terms import (
    NULL,
    SORTS,
    Case,
    Function,
    Scalar,
    Sort,
    Structure,
    Term,
    Truth,
    Unusable,
    fixed,
)
from rulegen.language.validate import validate
from rulegen.model.columns import Column, Reading
from rulegen.model.conditions import Between, Compare, FormulaTest, each_test
from rulegen.model.formulas import NO_VALUE, Call, Name, names_used
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.statements import Comment, Declaration
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import and_text

_MOST_PARTS = 20_000  # calls and fields, which can multiply when they are written out
_PLATFORM = "{http://camunda.org/schema/modeler/1.0}executionPlatform"


def from_dmn(text: str, origin: str, notify: Callable[[str], None]) -> RuleBase:
    """`notify` is told of each name taken for an input, though the model may not mean it so."""
    reader = _Reader(parse_xml(text, origin))
    try:
        base = reader.rule_base()
        if faults := validate(base):
            raise RulegenError(f"{origin} cannot be written as rules: {faults[0].message}")
    except (Unsupported, RecursionError) as error:
        why = (
            error if isinstance(error, Unsupported) else "it is nested too deeply, or calls itself"
        )
        where = reader.definitions.decision
        raise RulegenError(f"{origin}: {f'decision {where!r}: ' if where else ''}{why}") from None
    for name, doubt in reader.doubts.items():
        if name in base.inputs:
            notify(f"{origin}: {name!r} is taken for an input, but {doubt}")
    return base


class _Reader:
    def __init__(self, root: Element) -> None:
        self._root, self._parts = root, 0
        self._decisions = {d.get("id") or name_of(d): d for d in root.findall("decision")}
        # Camunda's input data are mere labels: its expressions name the variables of a process.
        has_variables = root.find("inputData/variable") is not None
        self._is_camunda = root.get("namespace") == CAMUNDA or not has_variables
        self._is_camunda_7 = self._is_camunda and root.get(_PLATFORM) != "Camunda Cloud"
        self._is_whole: dict[str, bool] = {}  # by input: whether all its columns refuse a fraction
        self._declared = {name_of(i) for i in root.findall("inputData")}
        self.doubts: dict[str, str] = {}  # by input
        self._types = {name_of(item): item for item in root.findall("itemDefinition")}
        owners = (*root.iter("itemComponent"), *root.iter("output"), *root.iter("contextEntry"))
        self._fields = list(dict.fromkeys(map(name_of, owners)))
        self.definitions = Definitions(
            map(name_of, [*root.iter("decision"), *root.iter("inputData")])
        )
        self._functions: dict[str, Term] = {
            name_of(model): Function(name_of(model), logic)
            for model in root.findall("businessKnowledgeModel")
            if (logic := model.find("encapsulatedLogic")) is not None
        }

    def rule_base(self) -> RuleBase:
        check_language(self._root)
        inputs = self._root.findall("inputData")
        scope = self._functions | {name_of(i): self._input(name_of(i), type_of(i)) for i in inputs}
        # For each decision: its result and those that it rests on, in the order Camunda runs them.
        given: dict[Element, dict[Element, Term]] = {}
        results = []
        decisions = list(self._sort_decisions())
        if self._is_camunda:
            self._declare_columns(decisions)
        for decision in decisions:
            required = {d: t for r in self._required_by(decision) for d, t in given[r].items()}
            given[decision] = required
            if self._is_camunda and find_logic(decision) is None and len(decisions) > 1:
                continue  # a sketch, which Camunda passes over
            known = set(self.definitions.inputs)
            feel = self._feel(scope | self._bind(required), self._is_camunda)
            term, names = self._define(decision, feel)
            results += names
            if self._is_camunda:
                given[decision] = required | {decision: term}
                self._doubt(decision, self.definitions.inputs.keys() - known)
            else:
                scope[name_of(decision)] = term
        self._refuse_mixed_case()
        self.definitions.decision = ""
        if not results:
            raise Unsupported("it has no decision with a table or an expression")
        return self._assemble(results)

    def _refuse_mixed_case(self) -> None:
        """Rules forgive the letter case of an input in all its tests, or in none."""
        definitions = self.definitions
        lowered = {name for name, column in definitions.inputs.items() if column.reading.any_case}
        for names, decision in definitions.exact_tests.items():
            if all(found := [definitions.sources(name) & lowered for name in names]):
                definitions.decision = decision
                raise Unsupported(
                    f"testing {min(found[0])!r} both as it is and in lower case is not supported"
                )

    def _required_by(self, decision: Element) -> list[Element]:
        keys = (r.get("href", "").rpartition("#")[2] for r in decision.iter("requiredDecision"))
        try:
            return [self._decisions[key] for key in keys]
        except KeyError as error:
            why = f"requires the decision {error}, which is not in this file"
            raise Unsupported(f"{name_of(decision)!r} {why}") from None

    def _sort_decisions(self) -> Iterator[Element]:
        """In file order, but each after those that it requires."""
        graph = {d: self._required_by(d) for d in self._root.findall("decision")}
        try:
            yield from TopologicalSorter(graph).static_order()
        except CycleError as error:
            raise Unsupported(f"{name_of(error.args[1][0])!r} depends on itself") from None

    def _declare_columns(self, decisions: Sequence[Element]) -> None:
        """In Camunda it is the columns of tables that name the inputs and give their types."""
        for decision in decisions:
            self.definitions.decision = name_of(decision)
            for clause in decision.iter("input"):
                text, expression = subject_text(clause), clause.find("inputExpression")
                self._declared.update(_paths_in(text))
                if expression is not None and (sort := SORTS.get(type_of(expression))):
                    name = text.strip("`")
                    self.definitions.input_sorts.setdefault(name, sort)
                    # Camunda 8 does not enforce the type of a column.
                    is_whole = self._is_camunda_7 and type_of(expression) in ("integer", "long")
                    self._is_whole[name] = is_whole and self._is_whole.get(name, True)

    def _define(self, decision: Element, feel: Expressions) -> tuple[Term, list[str]]:
        """Gives the decision's term, and the names that hold it."""
        name, start = name_of(decision), len(self.definitions.statements)
        # To Camunda a name is a label, which an input or another decision may share.
        is_shared = name in self.definitions.defined or name in map(
            subject_text, decision.iter("input")
        )
        if self._is_camunda and is_shared:
            name = self.definitions.fresh(f"{name}_result")
        self.definitions.decision = name
        term, declared = self._typed_term(decision, feel, name), SORTS.get(type_of(decision))
        if declared and isinstance(term, Scalar) and term.sort not in (declared, "null", "list"):
            raise Unsupported(f"it is declared as {type_of(decision)}, but gives a {term.sort}")
        if declared and isinstance(term, Scalar) and term.sort == "null":
            term = replace(term, sort=declared)
        defined = self.definitions.define_result(name, term)
        self._add_heading(start, decision)
        return defined

    def _outputs_of(self, decision: Element) -> list[str]:
        """The names by which Camunda 7 hands on a table's results. Camunda 8 does not."""
        if not self._is_camunda_7:
            return []
        return [o.attrib["name"] for o in decision.findall("decisionTable/output") if o.get("name")]

    def _names_of(self, decision: Element) -> list[str]:
        """What a Camunda expression may call it. Camunda 8 goes by its id."""
        names = [name_of(decision), decision.get("id", ""), *self._outputs_of(decision)]
        return list(dict.fromkeys(filter(None, names)))

    def _bind(self, results: Mapping[Element, Term]) -> dict[str, Term]:
        """The variables that Camunda sets for these results, and their other names where free."""
        variables: dict[str, Term] = {}
        for decision, term in results.items():
            fields = term.fields if isinstance(term, Structure) else {}
            for name in self._outputs_of(decision):
                value = fields.get(name, term)
                variables[name] = self._overwrite(name, variables.get(name), value, decision)
            if decision.find("variable") is not None and not self._outputs_of(decision):
                variables[name_of(decision)] = term
            elif not self._is_camunda_7:
                variables[decision.get("id", "")] = term
        inputs = {name.partition(".")[0] for name in self.definitions.inputs}
        labels = {n: t for d, t in results.items() for n in self._names_of(d) if n not in inputs}
        return labels | variables

    def _overwrite(self, name: str, earlier: Term | None, value: Term, decision: Element) -> Term:
        """In Camunda 7, a variable stays as it was where a table gives no value for it."""
        definitions = self.definitions
        if earlier is None and name in definitions.inputs:
            earlier = definitions.scalar(fixed("any", Name(name)))
        if not (isinstance(earlier, Scalar) and isinstance(value, Scalar)):
            return value
        if value.sort not in (earlier.sort, "null") or value.sort == "list":
            return value
        if any(text_of(entry) == "null" for entry in decision.iter("outputEntry")):
            return Unusable(f"a table that sets {name!r} anew and has a null is not supported")
        is_given = Case(compare(value, "!=", NULL, definitions).true, value.value)
        return Scalar(
            earlier.sort, (is_given, *earlier.cases), f"{name_of(decision)}.latest_{name}"
        )

    def _doubt(self, decision: Element, new_inputs: Iterable[str]) -> None:
        """Note the inputs that may be a word without its quotes, or a decision misnamed."""
        text, here = " ".join(t.text or "" for t in decision.iter("text")), name_of(decision)
        unused = [
            required
            for required in self._required_by(decision)
            if not any(
                re.search(rf"(?<!\w){re.escape(n)}(?!\w)", text) for n in self._names_of(required)
            )
        ]
        others = (other for other in self._decisions.values() if other is not decision)
        owners = {name: other for other in others for name in self._names_of(other)}
        for name in sorted(new_inputs):
            stem = name.partition(".")[0]
            if stem in owners:
                owner = name_of(owners[stem])
                self.doubts[name] = (
                    f"it also names the decision {owner!r}, which {here!r} does not require"
                )
            elif unused:
                names = and_text([repr(n) for n in self._names_of(unused[0])])
                self.doubts[name] = (
                    f"{here!r} requires a decision that it never uses, known as {names}"
                )
            elif not {name, stem} & self._declared:
                self.doubts[name] = f"no column or input data declares it; {here!r} uses it"

    def _add_heading(self, start: int, decision: Element) -> None:
        lines = [
            name_of(decision),
            *(decision.findtext(tag) or "" for tag in ("question", "description")),
        ]
        comments = tuple(
            Comment(f" {line.strip()}")
            for text in lines
            for line in text.splitlines()
            if line.strip()
        )
        statements = self.definitions.statements
        if len(comments) > 1 or len(statements) > start + 1:
            statements[start] = replace(statements[start], comments=comments)

    def _assemble(self, results: Sequence[str]) -> RuleBase:
        defined, statements = self.definitions.defined, self.definitions.statements
        lists = RuleBase(tuple(statements)).lists
        used = {name for found in lists.values() for name in found.uses}
        finals = [name for name in results if name not in used]
        is_single = len(finals) == 1 and defined[finals[0]].kind not in ("list", "text")
        target = finals[0] if is_single else None
        operands = {name for n in lists for name in _operands(defined[n], lists[n])}
        parts = [
            n
            for n in defined
            if n not in results and n not in operands and _needs_declaring(defined[n], lists[n])
        ]
        inputs = (
            Declaration(self._narrow(column), comments=self._comment_on(name))
            for name, column in self.definitions.inputs.items()
            if name in used
        )
        declarations = [
            *([Declaration(defined[target], "TARGET")] if target else []),
            *(Declaration(defined[n], "OUTPUT") for n in [*results, *parts] if n != target),
            *inputs,
        ]
        title = " ".join(self._root.get("name", "").split())
        header = (Comment(f" From the DMN model {title}"),) if title else ()
        return RuleBase((*declarations, *statements), header)

    def _narrow(self, column: Column) -> Column:
        """As an integer if the model takes no fraction, so that `<= 2` and `>= 3` leave no gap."""
        is_whole = column.kind == "number" and self._is_whole.get(column.name, False)
        return replace(column, whole=is_whole)

    def _comment_on(self, name: str) -> tuple[Comment, ...]:
        doubt = self.doubts.get(name)
        return (Comment(f" Taken for an input, but {doubt}."),) if doubt else ()

    def _feel(self, scope: Mapping[str, Term], is_camunda: bool = False) -> Expressions:
        return Expressions(scope, self.definitions, self._invoke, self._fields, is_camunda)

    def _count(self) -> None:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise Unsupported(f"written out, the model has over {_MOST_PARTS:,} calls and fields")

    def _input(
        self,
        name: str,
        type_name: str,
        item: Element | None = None,
        within: tuple[Element, ...] = (),
    ) -> Term:
        """`item` defines its type, if the type has no name."""
        self._count()
        item = self._types.get(type_name) if item is None else item
        if item is None:
            sort = SORTS.get(type_name, "any")
            if sort == "any" and type_name not in ("", "Any"):
                why = "is defined in another file" if "." in type_name else "is not supported"
                return Unusable(f"the input {name!r} is of type {type_name}, which {why}")
            return self.definitions.scalar(fixed("any", Name(name)), sort)
        if item in within or item.get("isCollection") == "true":
            return Unusable(
                f"the input {name!r} is a collection or holds itself, which is not supported"
            )
        if parts := item.findall("itemComponent"):
            inside = (*within, item)
            return Structure(
                {name_of(p): self._input(f"{name}.{name_of(p)}", "", p, inside) for p in parts}
            )
        term = self._input(name, type_of(item), within=(*within, item))
        allowed = text_of(item.find("allowedValues")) or text_of(item.find("typeConstraint"))
        if allowed and isinstance(term, Scalar) and term.sort == "text":
            feel = self._feel({})
            items = [i for i in feel.values(allowed) if i.children != ["null"]]
            values = tuple(
                dict.fromkeys(v for i in items if isinstance(v := feel.constant(i), str))
            )
            if len(values) == len(items):
                self.definitions.inputs[name] = Column(
                    name, "category", values, Reading(exact_case=True)
                )
        return term

    def _typed_term(self, owner: Element, feel: Expressions, name: str) -> Term:
        """Of a decision or a context's entry, whose type is that of the inputs it passes on."""
        declared = SORTS.get(type_of(owner))
        term = self._term(logic_of(owner), feel, name, declared)
        if declared and isinstance(term, Scalar):
            return self.definitions.scalar(term, declared)
        return term

    def _term(
        self, logic: Element, feel: Expressions, name: str | None, declared: Sort | None = None
    ) -> Term:
        """`name` is what the result is to be called, and `declared` its type, if that is given."""
        match logic.tag:
            case "literalExpression":
                return feel.value(text_of(logic), name)
            case "decisionTable":
                return read_table(logic, feel, name, declared, self._is_camunda_7)
            case "context":
                return self._context(logic, feel, name, declared)
            case "conditional":
                parts = (logic_of(logic.find(tag)) for tag in ("if", "then", "else"))
                return feel.choice(*(self._term(part, feel, None) for part in parts))
            case "invocation":
                function = feel.value(text_of(logic_of(logic)))
                if not isinstance(function, Function):
                    raise Unsupported("only a business knowledge model can be invoked")
                arguments = {
                    name_of(parameter): self._term(logic_of(binding), feel, None)
                    if len(binding) > 1
                    else NULL
                    for binding in logic.findall("binding")
                    for parameter in binding.findall("parameter")
                }
                return self._invoke(function, [], arguments, name)
            case _:
                raise Unsupported(f"a boxed {logic.tag} is not supported")

    def _context(
        self, context: Element, feel: Expressions, name: str | None, declared: Sort | None
    ) -> Term:
        entries: dict[str, Term] = {}
        inner = feel.within(entries)
        for entry in context.findall("contextEntry"):
            if entry.find("variable") is None:
                return self._term(logic_of(entry), inner, name, declared)
            own = f"{name or self.definitions.decision}.{name_of(entry)}"
            entries[name_of(entry)] = self._give_name(self._typed_term(entry, inner, own), own)
        return Structure(entries)

    def _invoke(
        self,
        function: Function,
        placed: Sequence[Term],
        named: Mapping[str, Term],
        name: str | None,
    ) -> Term:
        self._count()
        if function.logic.get("kind", "FEEL") != "FEEL":
            raise Unsupported(
                f"{function.name!r} is written in {function.logic.get('kind')}, not in FEEL"
            )
        parameters = [name_of(p) for p in function.logic.findall("formalParameter")]
        if (placed and len(placed) != len(parameters)) or named.keys() - parameters:
            raise Unsupported(f"{function.name!r} takes {', '.join(parameters) or 'no arguments'}")
        given = {
            **dict.fromkeys(parameters, NULL),
            **dict(zip(parameters, placed, strict=False)),
            **named,
        }
        stem = name or self.definitions.decision
        scope = {key: self._give_name(term, f"{stem}.{key}") for key, term in given.items()}
        return self._term(logic_of(function.logic), self._feel(self._functions | scope), name)

    def _give_name(self, term: Term, name: str) -> Term:
        """The term with a name, so that it is written once however often it is used."""
        if isinstance(term, Structure):
            return Structure({f: self._give_name(t, f"{name}.{f}") for f, t in term.fields.items()})
        if not isinstance(term, Scalar | Truth):
            return term
        scalar = self.definitions.scalar(term)
        return scalar if scalar.name else replace(scalar, name=name)


def _paths_in(feel: str) -> list[str]:
    """Its words and dotted names."""
    return [path.replace("`", "") for path in re.findall(r"(?:`[^`]*`|[\w.])+", feel)]


def _operands(column: Column, found: RuleList) -> Iterator[str]:
    """The names that it computes with or orders, which shows them to be numbers or dates."""
    if column.is_numeric:
        yield from names_used(*found.formulas)
    for test in (test for rule in found.rules for test in each_test(rule.condition)):
        match test:
            case Between(name) | Compare(name, "<" | "<=" | ">" | ">="):
                yield name
            case FormulaTest(sides, ops):
                if ops[0] not in ("=", "!=") or any(isinstance(side, Call) for side in sides):
                    yield from names_used(*sides)


def _needs_declaring(column: Column, found: RuleList) -> bool:
    """Whether a part of a decision would get another type from its rules alone."""
    if found.let or found.adds:
        return False
    if column.is_numeric:
        return not any(isinstance(f, Name | Call) and f != NO_VALUE for f in found.formulas)
    return column.boolean and len(found.outcomes) < 2
