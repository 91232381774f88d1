"""A whole rule file, and what follows from it: its lists, its goal and its inputs."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from graphlib import TopologicalSorter
from operator import is_
from typing import Any, NamedTuple

from rulegen.model.columns import Column
from rulegen.model.conditions import names_in
from rulegen.model.formulas import NO_VALUE, Call, Formula, Name, Top, names_used, top_of
from rulegen.model.kinds import infer_types
from rulegen.model.statements import (
    Comment,
    Declaration,
    Default,
    Learned,
    Let,
    Rule,
    Setting,
    Statement,
    conclusions,
    one_for_each,
)
from rulegen.model.values import folded
from rulegen.support.diagnostics import RulegenError, did_you_mean
from rulegen.support.display import and_text

DEFAULT_LABEL = "DEFAULT"


class Vocabulary(NamedTuple):
    """What is known of a file's names, which spares quotes and backticks or calls for them."""

    closed: Container[str] = ()  # categories, so `"1"` can be written as `1`
    numeric: Container[str] = ()  # declared or defined as such: a bare word beside one is a name
    texts: Container[str] = ()  # declared as text: a value that spells an input needs quotes
    inputs: Container[str] = ()
    # For each conclusion that is neither a declared set nor declared numeric: its values that
    # need quotes, lest they be read as names or numbers.
    lookalikes: Container[tuple[str, str]] = ()


@dataclass(frozen=True)
class RuleList:
    """What defines one name: its rules in file order and its default, or else its LET.

    A statement with several conclusions stands here as one with only this name's.
    """

    name: str
    rules: tuple[Rule, ...]
    rule_labels: tuple[str, ...]  # each rule's name, or its position in the file as `#3`
    default: Default | None
    let: Let | None = None
    lets: Mapping[str, Let] = field(default_factory=dict, compare=False, repr=False)  # the file's

    @cached_property
    def deciders(self) -> tuple[Rule | Default, ...]:
        """The rules, then the default if there is one."""
        return (*self.rules, self.default) if self.default else self.rules

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """One label for each of `deciders`."""
        return (*self.rule_labels, DEFAULT_LABEL) if self.default else self.rule_labels

    @cached_property
    def adds(self) -> bool:
        """Whether every true rule counts, and not only the first."""
        return any(rule.sign != "=" for rule in self.rules)

    @property
    def top(self) -> Top | None:
        return top_of(self.let.formula) if self.let else None

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """The categories, or the items of a list, that it concludes."""
        return tuple(dict.fromkeys(d.outcome for d in self.deciders if isinstance(d.outcome, str)))

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        """The numbers, dates, names and formulas that can give it its value."""
        if self.let:
            return () if self.top else (self.let.formula,)
        outcomes = (decider.outcome for decider in self.deciders)
        return tuple(o for o in outcomes if not isinstance(o, str) and o != NO_VALUE)

    @cached_property
    def uses(self) -> tuple[str, ...]:
        """The inputs and conclusions that it tests or computes with."""
        tested = (name for rule in self.rules for name in names_in(rule.condition))
        formulas = [self.let.formula] if self.let else [d.outcome for d in self.deciders]
        return tuple(dict.fromkeys([*tested, *names_used(*formulas)]))


@dataclass(frozen=True)
class RuleBase:
    """Statements in file order. They are taken to be valid: `language` checks that on load."""

    statements: tuple[Statement, ...]
    header: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    footer: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    chosen_goal: str | None = field(default=None, compare=False)

    @cached_property
    def declarations(self) -> dict[str, Declaration]:
        return {s.column.name: s for s in self.statements if isinstance(s, Declaration)}

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(s for s in self.statements if isinstance(s, Rule))

    @cached_property
    def target(self) -> str | None:
        return next((name for name, d in self.declarations.items() if d.is_target), None)

    @cached_property
    def floored_sum(self) -> str | None:
        """The sum under the target, if that is written as in `LET price = max(total, 0)`."""
        return self.floor[0] if self.floor else None

    @cached_property
    def floor(self) -> tuple[str, float] | None:
        """That sum, and the least that the target can be."""
        match self.lets.get(self.target or ""):
            case Let(_, Call("max", (Name(total), float(least)) | (float(least), Name(total)))):
                if (found := self.lists.get(total)) and (found.adds or not found.uses):
                    return total, least
        return None

    @cached_property
    def lets(self) -> dict[str, Let]:
        return {s.name: s for s in self.statements if isinstance(s, Let)}

    @cached_property
    def learned(self) -> Mapping[str, Setting]:
        """What the LEARNED statement records, if there is one."""
        return next((s.settings for s in self.statements if isinstance(s, Learned)), {})

    def special_codes(self, name: str) -> list[float]:
        """The numbers of an input that the LEARNED statement records as codes, and no amounts."""
        by_name, codes = self.learned.get("special"), []
        by_name = by_name if isinstance(by_name, Mapping) else {}
        # As in every option, a column may be named in another letter case.
        alike = (key for key in by_name if key not in self.columns and folded(key) == folded(name))
        listed = by_name.get(next(alike, name), ())
        for text in listed if isinstance(listed, tuple) else [listed]:
            with suppress(ValueError):  # only learning refuses a faulty record
                codes.append(float(str(text)))
        return codes

    @cached_property
    def lists(self) -> dict[str, RuleList]:
        """Every list, each after those that it uses. A cycle raises `graphlib.CycleError`."""
        rules: dict[str, list[Rule]] = defaultdict(list)
        labels: dict[str, list[str]] = defaultdict(list)
        for position, rule in enumerate(self.rules, 1):
            for single in one_for_each(rule, self.target):
                rules[single.concludes].append(single)
                labels[single.concludes].append(f"#{position}" if rule.name is None else rule.name)
        written = (s for s in self.statements if isinstance(s, Default))
        defaults = {d.concludes: d for s in written for d in one_for_each(s, self.target)}
        lets = self.lets
        results = [name for name, declared in self.declarations.items() if declared.role != "INPUT"]
        lists = {
            n: RuleList(n, tuple(rules[n]), tuple(labels[n]), defaults.get(n), lets.get(n), lets)
            for n in [*lets, *rules, *defaults, *results]
        }
        graph = {name: [u for u in found.uses if u in lists] for name, found in lists.items()}
        return {name: lists[name] for name in TopologicalSorter(graph).static_order()}

    @cached_property
    def finals(self) -> tuple[str, ...]:
        """The names that are defined, and that nothing uses. To list a sum's reasons is no use."""
        used = {name for found in self.lists.values() if not found.top for name in found.uses}
        return tuple(name for name in self.lists if name not in used)

    @cached_property
    def goals(self) -> tuple[str, ...]:
        """The TARGET, else the final conclusions. An OUTPUT or a LET gives way to any other."""
        if self.target is not None:
            return (self.target,)
        others = (n for n in self.finals if n not in self.declarations and not self.lists[n].let)
        singles = [name for name in self.finals if self.columns[name].kind != "list"]
        return tuple(name for name in others if name in singles) or tuple(singles)

    @cached_property
    def sole_goal(self) -> str | None:
        """The goal, unless the file leaves a choice or gives only lists."""
        return self.goal if self.chosen_goal is not None or len(self.goals) == 1 else None

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """What is given by name: each OUTPUT and, with no TARGET, the other final conclusions.

        A goal that the user chose stands alone, so that it needs only its own inputs.
        """
        if self.chosen_goal is not None and self.chosen_goal != self.target:
            return ()
        declared = [name for name, d in self.declarations.items() if d.role == "OUTPUT"]
        others = [] if self.target is not None else [n for n in self.finals if n != self.sole_goal]
        return tuple(dict.fromkeys([*declared, *others]))

    @cached_property
    def goal(self) -> str:
        """The conclusion that a decision is about."""
        if self.chosen_goal is not None:
            if self.chosen_goal not in self.lists:
                hint = did_you_mean(self.chosen_goal, self.lists)
                raise RulegenError(f"no rule concludes {self.chosen_goal!r}{hint}")
            if self.columns[self.chosen_goal].kind == "list":
                raise RulegenError(f"{self.chosen_goal!r} is a list, which cannot be the goal")
            return self.chosen_goal
        if not self.goals:
            only_lists = "this needs a conclusion with one value, but the rules give only lists"
            raise RulegenError(only_lists if self.lists else "there are no rules")
        if len(self.goals) > 1:
            raise RulegenError(
                f"the rules conclude {and_text([repr(name) for name in self.goals])}: "
                "name the goal with --goal (goal= in Python) or a TARGET line"
            )
        return self.goals[0]

    @cached_property
    def chain(self) -> tuple[RuleList, ...]:
        """The lists that the goal and the outputs depend on, in the order to run them."""
        return self.lists_behind([*([] if self.sole_goal is None else [self.goal]), *self.outputs])

    @cached_property
    def derivable(self) -> tuple[str, ...]:
        """Every name that follows from the inputs that a decision requires."""
        known = dict.fromkeys(self.inputs)
        for name, found in self.lists.items():
            if all(used in known for used in found.uses):
                known[name] = None
        return tuple(name for name in known if name in self.lists)

    def lists_behind(self, names: Iterable[str]) -> tuple[RuleList, ...]:
        """The lists of these names and those that they depend on, in the order to run them."""
        wanted = set(names)
        for found in reversed(self.lists.values()):
            if found.name in wanted:
                wanted.update(found.uses)
        return tuple(found for found in self.lists.values() if found.name in wanted)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The type of every name that is declared, concluded or tested."""
        declared = {name: found.column for name, found in self.declarations.items()}
        columns = infer_types(declared, self.lists, (rule.condition for rule in self.rules))
        for name, column in columns.items():
            if usual := column.reading.usual:
                known = tuple(dict.fromkeys([*usual, *column.categories]))
                columns[name] = replace(column, categories=known)
        return columns

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """The columns that a decision requires, by sorted name."""
        used = {name for found in self.chain for name in found.uses if name not in self.lists}
        return {name: self.columns[name] for name in sorted(used)}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        deciders = (s for s in self.statements if isinstance(s, Rule | Default))
        every = [conclusion for decider in deciders for conclusion in conclusions(decider)]
        declared = {name: d.column for name, d in self.declarations.items()}
        closed = {c.concludes for c in every if isinstance(c.outcome, str)}
        closed |= {name for name, column in declared.items() if column.kind == "category"}
        numeric = {name for name, column in declared.items() if column.is_numeric}
        numeric |= {rule.concludes for rule in self.rules if rule.sign != "="} - closed
        texts = {name for name, column in declared.items() if column.kind == "text"}
        free = [c for c in every if c.concludes in texts or c.concludes not in declared]
        copies = {c.concludes for c in free if isinstance(c.outcome, Name)}
        copies |= {c.outcome.name for c in every if isinstance(c.outcome, Name)}  # and sources
        names = {*declared, *self._names_in_use()} if free else ()
        lookalikes = {
            (name, word)
            for name, word, _ in free
            if isinstance(word, str) and (word in names or name in copies)
        }
        return Vocabulary(closed, numeric | self.lets.keys(), texts, declared, lookalikes)

    def _names_in_use(self) -> Iterator[str]:
        for statement in self.statements:
            if isinstance(statement, Let):
                yield from (statement.name, *names_used(statement.formula))
            elif isinstance(statement, Rule | Default):
                yield from names_in(statement.condition) if isinstance(statement, Rule) else ()
                for name, outcome, _ in conclusions(statement):
                    yield from (name, *names_used(outcome))

    @cached_property
    def plans(self) -> dict[object, Any]:
        """The plans and steps that `lower_rules` has made, which a command may ask for again."""
        return {}

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached: a copy of a plan would have its own `ALWAYS` and `NEVER`."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def with_statements(self, statements: Iterable[Statement]) -> "RuleBase":
        new = tuple(statements)
        is_same = len(new) == len(self.statements) and all(map(is_, new, self.statements))
        return self if is_same else replace(self, statements=new)  # which keeps what is cached
