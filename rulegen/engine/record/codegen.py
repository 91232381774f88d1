"""The Python source behind `decide`, and behind the Python export."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, assert_never

from rulegen.engine.record import runtime
from rulegen.engine.record.expressions import Expressions
from rulegen.engine.record.interpreter import first_alike, record_plan
from rulegen.engine.record.runtime import Decision
from rulegen.model import arithmetic, values
from rulegen.model.columns import Column
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Outcome
from rulegen.plan.needs import Doubts
from rulegen.plan.steps import ALWAYS, Branch, Collection, Computed, FirstMatch, Plan, Step, Sum

Decide: TypeAlias = Callable[..., Decision]
_EMBEDDED = (values, arithmetic, runtime)


def compile_decide(base: RuleBase) -> Decide:
    """`decide(record, on_missing="default")`. It keeps no state, so threads may share it."""
    namespace = {name: value for module in _EMBEDDED for name, value in vars(module).items()}
    plan = record_plan(base)

    def compile_needs(*arguments: Any) -> Any:
        """Most of the source is for needs, so it waits for the first record with a blank."""
        exec(compile(_join(_needs_functions(plan)), "<rules>", "exec"), namespace)
        return namespace["_needs"](*arguments)

    namespace["_needs"] = compile_needs
    writer = _Writer(plan)
    exec(compile(_join([writer.all_rules(), *writer.running()]), "<rules>", "exec"), namespace)
    decide: Decide = namespace["decide"]
    return decide


def rules_source(base: RuleBase) -> tuple[str, str]:
    """Source that defines `decide`, in two parts: the rules themselves, and what runs them."""
    plan = record_plan(base)
    writer = _Writer(plan)
    return writer.all_rules(), _join([*writer.running(), *_needs_functions(plan)]) + "\n"


def _join(parts: Iterable[str]) -> str:
    return "\n\n\n".join(parts)


def _needs_functions(plan: Plan) -> list[str]:
    """`_needs` comes last, so that no thread can call it before the rest is defined."""
    doubts = Doubts(plan)
    ends = {end.name: end for name in doubts.steps for end in doubts.ends(name)}
    writer = _Writer(replace(doubts.plan, steps={**plan.steps, **ends}))
    functions = [writer.rules(end, "unknown") for end in ends.values()]
    functions += [writer.doubts(step, doubts) for step in doubts.steps.values()]
    texts = list(map("\n".join, [*functions, writer.needs(plan, doubts)]))
    return [*writer.constants(), *texts]


def runtime_source() -> str:
    """Source that defines all that `rules_source` uses, from the standard library alone."""
    import ast
    import inspect

    from rulegen.support import diagnostics

    errors = (diagnostics.RulegenError, diagnostics.DataError)
    hints = (diagnostics.nearest, diagnostics.did_you_mean)
    imports: dict[str, dict[str, None]] = {}
    bodies = [inspect.getsource(part) for part in (*errors, *hints)]
    for module in _EMBEDDED:
        source = inspect.getsource(module)
        found = [s for s in ast.parse(source).body if isinstance(s, ast.Import | ast.ImportFrom)]
        for statement in found:
            home = statement.module if isinstance(statement, ast.ImportFrom) else None
            imports.setdefault(home or "", {}).update((a.name, None) for a in statement.names)
        bodies.append("\n".join(source.split("\n")[found[-1].end_lineno :]))
    head = [f"import {name}" for name in sorted(imports.pop(""))] + [
        f"from {home} import {', '.join(sorted(names))}"
        for home, names in sorted(imports.items())
        if not home.startswith("rulegen")
    ]
    return "\n\n\n".join(part.strip("\n") for part in ["\n".join(head), *bodies]) + "\n"


class _Writer:
    """Each method gives the lines of one part of the source."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._expressions = Expressions(plan)
        self._variables = self._expressions.variables
        goal = None if plan.goal is None else plan.steps[plan.goal]
        self._goal = goal if isinstance(goal, FirstMatch) else None
        self._first_matches = [s for s in plan.steps.values() if isinstance(s, FirstMatch)]

    def _call(self, function: str, step: Step, *before: str) -> str:
        arguments = ", ".join([*before, *(self._variables[name] for name in step.uses)])
        return f"{function}_{self._variables[step.name]}({arguments})"

    def _definition(self, call: str) -> str:
        """The first line of the function that is called so."""
        name, _, arguments = call.removesuffix(")").partition("(")
        typed = (f"{argument}: Any" for argument in arguments.split(", ") if argument)
        return f"def {name}({', '.join(typed)}) -> Any:"

    def all_rules(self) -> str:
        return _join("\n".join(self.rules(step)) for step in self._plan.steps.values())

    def running(self) -> list[str]:
        """Write it after the rules, whose constants it defines."""
        return ["\n".join(self._tables()), "\n".join(self._decide())]

    def constants(self) -> list[str]:
        return [f"{name} = {number!r}" for name, number in self._expressions.constants.items()]

    def rules(self, step: Step, *before: str) -> Iterator[str]:
        """A function for the step's value. A first-match list gives its rule's place too."""
        value: Callable[[Outcome], str] = self._expressions.value
        yield self._definition(self._call("_value_of", step, *before))
        match step:
            case FirstMatch(name, branches):
                if not self._plan.columns[name].is_numeric:
                    value = self._expressions.category
                for place, branch in enumerate(branches):
                    yield from self._guarded(branch, f"return {place}, {value(branch.value)}")
                if not branches or branches[-1].when is not ALWAYS:
                    nothing = "math.nan" if self._plan.columns[name].is_numeric else "None"
                    yield f"    return {len(branches)}, {nothing}"
            case Sum(_, branches, is_exact=False):
                yield "    items: Any = []"
                for branch in branches:
                    yield from self._guarded(branch, f"items.append({value(branch.value)})")
                yield f"    return add_up(items, {len(branches)})"
            case Sum(_, branches):
                yield "    total = 0.0"
                for branch in branches:
                    yield from self._guarded(branch, f"total += {value(branch.value)}")
                yield "    return finite(total)"
            case Collection(_, branches, _, limit):
                yield "    items: Any = ()"
                for branch in branches:
                    yield from self._guarded(branch, f"items += ({value(branch.value)},)")
                yield f"    return items[:{limit}]" if limit else "    return items"
            case Computed(_, formula):
                yield f"    return {value(formula)}"
            case _:
                assert_never(step)

    def _guarded(self, branch: Branch, statement: str) -> Iterator[str]:
        remark = f"  # {branch.label!r}" if branch.label else ""
        if branch.when is ALWAYS:
            yield f"    {statement}{remark}"
        else:
            yield f"    if {self._expressions.of(branch.when)}:"
            yield f"        {statement}{remark}"

    def _tables(self) -> Iterator[str]:
        yield f"INPUTS = {tuple(self._plan.inputs)!r}"
        for name, column in self._plan.inputs.items():
            yield f"_INPUT_{self._variables[name].upper()} = {_input(column)}"
        yield from self.constants()
        for step in self._first_matches:
            pairs = [(step.name, label) for label in [*(b.label for b in step.branches), None]]
            yield f"_RULES_OF_{self._variables[step.name].upper()} = {pairs!r}"
        if goal := self._goal:
            yield "_DECISIONS = ("
            for _, value, label, confidence, source in goal.branches:
                outcome = self._plan.columns[goal.name].as_result(value)
                outcome = outcome if isinstance(value, str) else None
                confidence = None if confidence is None else float(confidence)
                fields = outcome, label, confidence, (), source.reason, (), ((goal.name, outcome),)
                yield f"    Decision{(*fields, ((goal.name, label),))!r},"
            nothing = ((goal.name, None),)
            yield f"    Decision(None, None, concluded={nothing!r}, decided_by={nothing!r}),"
            yield ")"

    def _decide(self) -> Iterator[str]:
        arguments = 'record: Mapping[str, Any], on_missing: OnMissing = "default"'
        yield f"def decide({arguments}) -> Decision:"
        yield '    """The Decision for a mapping with each of INPUTS, which is None if missing.'
        yield ""
        yield '    With on_missing="abstain", a record that has needs gets no outcome.'
        yield '    """'
        yield '    abstain = on_missing != "default" and abstains(on_missing)'
        if self._plan.inputs:
            yield "    try:"
            for name in self._plan.inputs:
                cell = f"nested(record, {name!r})" if "." in name else f"record[{name!r}]"
                yield f"        {self._variables[name]}: Any = {cell}"
            yield "    except (LookupError, TypeError):"
            yield "        raise refusal(record, INPUTS) from None"
        yield ""
        yield "    unknown: Unknown = {}"
        yield "    unseen: list[str] = []"
        for name, column in self._plan.inputs.items():
            yield from _checks(self._variables[name], column)
        yield ""
        for step in self._plan.steps.values():
            variable = self._variables[step.name]
            place = f"_first_{variable}, " if isinstance(step, FirstMatch) else ""
            yield f"    {place}{variable} = {self._call('_value_of', step)}"
            if step is self._goal:
                yield f"    decision: Decision = _DECISIONS[_first_{variable}]"
        yield f"    needs = {self._needs_call(self._plan)} if unknown else ()"
        yield from self._decision()
        yield "    if unknown or unseen:"
        yield "        return qualified(decision, needs, unseen, abstain)"
        yield "    return decision"

    def _needs_call(self, plan: Plan) -> str:
        values = [self._variables[name] for name in (*plan.inputs, *plan.steps)]
        firsts = (name for name, step in plan.steps.items() if isinstance(step, FirstMatch))
        places = [f"_first_{self._variables[name]}" for name in firsts]
        return f"_needs({', '.join(['unknown', *values, *places])})"

    def needs(self, plan: Plan, doubts: Doubts) -> Iterator[str]:
        yield self._definition(self._needs_call(plan))
        for name, step in doubts.steps.items():
            found = self._doubts_call(step, doubts)
            if isinstance(step, FirstMatch):
                found = f"needs_of_list({found}, _first_{self._variables[name]}, unknown)"
            else:
                found = f"needs_behind({found}, unknown)"
            yield f"    if needs := {found}:"
            yield f"        unknown[{name!r}] = needs"
            for end in doubts.ends(name):
                yield f"    {self._variables[end.name]} = {self._call('_value_of', end, 'unknown')}"
        yield f"    return needs_behind({plan.outcomes!r}, unknown)"

    def _doubts_call(self, step: Step, doubts: Doubts) -> str:
        ends = (self._variables[end.name] for name in step.uses for end in doubts.ends(name))
        return self._call("_doubts_about", step, "unknown", *ends)

    def _is_one_lookup(self) -> bool:
        """Whether `_DECISIONS` has the whole decision."""
        if self._goal is None or len(self._plan.steps) > 1:
            return False
        return all(isinstance(branch.value, str) for branch in self._goal.branches)

    def _decision(self) -> Iterator[str]:
        plan = self._plan
        if self._is_one_lookup():
            return
        yield ""
        for name in plan.steps:
            variable, column = self._variables[name], plan.columns[name]
            if column.kind == "date":
                yield f"    {variable} = as_day({variable})"
            elif column.is_numeric:
                yield f"    {variable} = {variable} if {variable} == {variable} else None  # NaN"
            elif column.boolean:
                yield f'    {variable} = {variable} and {variable}.lower() == "true"'
            elif column.kind == "text":
                yield f"    {variable} = as_typed({variable})"
        pairs = "".join(f"({name!r}, {self._variables[name]}), " for name in plan.steps)
        yield f"    concluded = ({pairs.rstrip()})"
        firsts = (self._variables[s.name] for s in plan.steps.values() if isinstance(s, FirstMatch))
        rules = "".join(f"_RULES_OF_{first.upper()}[_first_{first}], " for first in firsts)
        yield f"    decided_by = ({rules.rstrip()})"
        outcome = "None" if plan.goal is None else self._variables[plan.goal]
        of_the_rule = "decision.rule, decision.confidence, (), decision.reason"
        if not self._goal:
            of_the_rule = "None, None, (), None"
        fields = f"{outcome}, {of_the_rule}, (), concluded, decided_by"
        yield f"    decision = tuple.__new__(Decision, ({fields}))  # quicker than Decision(...)"

    def doubts(self, step: Step, doubts: Doubts) -> Iterator[str]:
        """A function for what `needs_of_list` takes, or else for the names behind the needs."""
        of = self._expressions.of
        yield self._definition(self._doubts_call(step, doubts))
        match step:
            case FirstMatch(_, branches):
                for place, (branch, alike) in enumerate(
                    zip(branches, first_alike(step), strict=True)
                ):
                    could_hold, could_fail, names, guessed = doubts.of(step.name)[place]
                    listed = f"{names!r}, {guessed!r}, {names_used(branch.value)!r}"
                    yield f"    if {of(could_hold)}:"
                    yield f"        yield {place}, {alike}, {of(could_fail)}, {listed}"
                yield f"    yield {len(branches)}, {len(branches)}, False, (), (), ()"
            case Sum(_, branches) | Collection(_, branches):
                yield "    items: Any = []"
                for branch, doubt in zip(branches, doubts.of(step.name), strict=True):
                    could_hold, could_fail, names, _ = doubt
                    if names:
                        yield f"    if ({of(could_hold)}) and ({of(could_fail)}):"
                        yield f"        items += {names!r}"
                    if used := names_used(branch.value):
                        yield from self._guarded(branch, f"items += {used!r}")
                yield "    return items"
            case Computed():
                yield f"    return {step.uses!r}"
            case _:
                assert_never(step)


def _input(column: Column) -> str:
    reading, read = column.reading, column.type_reader()
    settings: dict[str, Any] = {"missing": reading.missing, "exact_case": reading.exact_case}
    settings |= {"verbatim": column.is_verbatim, "keeps_spelling": column.keeps_spelling}
    kind, arguments = "NumberInput", []
    if not column.is_numeric:
        kind, arguments = "CategoryInput", [repr(list(column.categories))]
        arguments += ["closed=False"] if column.kind == "text" else []
    if isinstance(read, partial):
        settings = read.keywords
        arguments.append(f"read={read.func.__name__}")
    settings = settings | {"recodes": reading.recodes, "reports": bool(reading.usual)}
    settings["exact_recodes"] = bool(reading.recodes) and not column.ignores_case
    arguments += [f"{name}={value!r}" for name, value in settings.items() if value]
    return f"{kind}({column.name!r}, {', '.join(arguments)})"


def _checks(variable: str, column: Column) -> Iterator[str]:
    """The usual values pass with a test or two; all others go to the input's reader."""
    reader = f"_INPUT_{variable.upper()}"
    read = (
        f"{variable} = {reader}.read({variable}, unknown{'' if column.is_numeric else ', unseen'})"
    )
    usual: list[tuple[str, str]] = []  # a test, and what it makes of the value
    if not column.is_numeric:
        if column.is_boolean and not (column.reading.missing or column.reading.recodes):
            usual = [(f"{variable} is {c.lower() == 'true'}", repr(c)) for c in column.categories]
        unusual = f"type({variable}) is not str or {variable} not in {reader}.known"
    elif column.reading.missing or column.reading.recodes:
        yield f"    {read}"
        return
    elif column.kind == "date":
        usual, unusual = [(f"type({variable}) is date", f"float({variable}.toordinal())")], ""
    elif column.kind == "time":
        seconds = f"{variable}.hour * 3600.0 + {variable}.minute * 60 + {variable}.second"
        usual, unusual = [(f"type({variable}) is time and not {variable}.microsecond", seconds)], ""
    else:
        is_small = f"-1_000_000_000 < {variable} < 1_000_000_000"
        usual = [(f"type({variable}) is int and {is_small}", f"float({variable})")]
        is_fit = f"{variable}.is_integer()" if column.whole else f"-1e308 < {variable} < 1e308"
        unusual = f"type({variable}) is not float or not {is_fit}"
    for place, (test, value) in enumerate(usual):
        yield f"    {'elif' if place else 'if'} {test}:"
        yield f"        {variable} = {value}"
    yield f"    {'elif' if usual else 'if'} {unusual}:" if unusual else "    else:"
    yield f"        {read}"
