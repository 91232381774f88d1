"""A rule file to begin from: its formulas become columns, and its pinned rules stay."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from string import digits

from rulegen.data.cells import name_key
from rulegen.model.columns import Column
from rulegen.model.conditions import names_in
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.stamps import is_marked_edited, trusted_measures
from rulegen.model.statements import Declaration, Default, Let, Rule, Statement, conclusions
from rulegen.plan.scorecard import Scorecard, scorecard

_ROLES = ("TARGET", "OUTPUT", "INPUT")

LINE_NAME = re.compile("p[0-9]+")


@dataclass(frozen=True)
class Start:
    base: RuleBase
    target: Column
    adds_points: bool  # whether the rules to be learned do
    revisable: tuple[Rule, ...] = ()  # rules that add points, which may stay with other points
    is_revision: bool = False  # its sum is being revised, even if a limit leaves no old line

    @cached_property
    def score(self) -> str | None:
        """The name in the file that learned points are to be added to."""
        if not self.adds_points:
            return None
        if self.target.kind == "number":
            return self.base.floored_sum or self.target.name
        if self._scorecard:
            return self._scorecard.score
        found = self.base.lists.get("score")
        return "score" if found and (found.adds or not (found.let or found.rules)) else None

    @property
    def probability(self) -> str | None:
        return self._scorecard.probability if self._scorecard else None

    @cached_property
    def derived(self) -> dict[str, Column]:
        """What it works out from the table alone, which learned rules may then test."""
        columns = (self.base.columns[name] for name in self.base.lists if name not in self._later)
        return {column.name: column for column in columns if column.kind != "list"}

    @cached_property
    def pinned(self) -> tuple[Rule, ...]:
        """The rules that decide the class before any learned one."""
        name = self.target.name
        return () if name == self.score else self._pinned_for(name)

    @cached_property
    def pinned_points(self) -> tuple[Rule, ...]:
        return self._pinned_for(self.score)

    @cached_property
    def own_lines(self) -> tuple[Rule, ...]:
        """The revisable rules that stay, whatever their number becomes."""
        return tuple(rule for rule in self.revisable if is_own_line(rule, self.base))

    @cached_property
    def closed_sets(self) -> set[str]:
        """The inputs whose declared categories stay closed, as the user's statements use them."""
        base = self.base
        declared = {name for name, d in base.declarations.items() if d.column.kind == "category"}
        is_card = self.adds_points and not self.target.is_numeric
        if not (is_card or self.revisable):
            return declared
        others = base.with_statements(s for s in base.statements if self._stays(s))
        return declared.intersection(name for found in others.lists.values() for name in found.uses)

    def join(
        self, learned: RuleBase, columns: Mapping[str, Column], kept: Iterable[str]
    ) -> RuleBase:
        """The learned statements among those that stay, less what no result depends on.

        The formulas named in `kept` stay in any case.
        """
        staying = [self._respelt(s) for s in self.base.statements if self._stays(s)]
        # What follows from the target stands at the end; what follows from the score, before it.
        acting = [s for s in staying if defined_by(s) & self._consequences]
        after = self._after_learned([s for s in staying if s not in acting])
        new: list[Statement] = [s for s in learned.statements if not isinstance(s, Declaration)]
        *new, default = _number_on(new, staying)
        if self.target.name != self.score and self.pinned_on_score:
            # Pinned rules on the score come before its threshold, and replace it if they give its
            # class. One that refers the scores near it does not.
            deciding = [s for s in new if isinstance(s, Rule) and s.concludes == self.target.name]
            new = [s for s in new if s not in deciding]
            given = {class_given(rule, self.target) for rule in self.pinned_on_score}
            after += [rule for rule in deciding if rule.outcome not in given]
        first = (s for s in staying if s not in after and s not in acting)
        body = [*first, *new, *after, default, *acting]
        whole = self.base.with_statements([*self._declarations(learned, columns), *body])
        used = [*whole.chain, *whole.lists_behind(set(kept))]
        needed = {name for found in used for name in (found.name, *found.uses)}
        return whole.with_statements(s for s in whole.statements if defined_by(s) & needed)

    def _after_learned(self, statements: Iterable[Statement]) -> list[Statement]:
        """Those that use what is learned, and the target's rules that stand below one of those."""
        after: list[Statement] = []
        is_below = False
        for statement in statements:
            decides = isinstance(statement, Rule) and self.target.name in defined_by(statement)
            if self._uses_later(statement) or (decides and is_below):
                after.append(statement)
                is_below |= decides
        return after

    def _respelt(self, statement: Statement) -> Statement:
        """A pinned `true` must be the table's `True`, or it would be counted as another class."""
        is_class = isinstance(statement, Rule) and statement.concludes == self.target.name
        if is_class and self.target.is_boolean:
            assert isinstance(statement, Rule)
            if given := class_given(statement, self.target):
                return replace(statement, outcome=given)
        return statement

    def _declarations(self, learned: RuleBase, columns: Mapping[str, Column]) -> list[Declaration]:
        declared = {n: d for n, d in learned.declarations.items() if n not in self.derived}
        for name in self.base.columns.keys() - self.base.lists.keys() - {self.target.name}:
            column = declared[name].column if name in declared else columns[name]
            named = self.base.columns[name].categories  # perhaps one that the table lacks
            categories = tuple(dict.fromkeys([*column.categories, *named]))
            declared[name] = Declaration(replace(column, categories=categories))
        if not self.target.is_numeric:
            pinned = (*self.pinned, *self.pinned_on_score)
            referrals = [str(r.outcome) for r in pinned if class_given(r, self.target) is None]
            categories = tuple(dict.fromkeys([*self.target.categories, *referrals]))
            is_boolean = self.target.boolean and not referrals
            target = replace(self.target, categories=categories, boolean=is_boolean)
            declared[target.name] = Declaration(target, "TARGET")
        for name in (name for name in self.base.finals if name in self._consequences):
            declared[name] = Declaration(self.base.columns[name], "OUTPUT")
        for name, own in self.base.declarations.items():
            found = declared.get(name, own)
            column = own.column if own.column.kind == "text" else found.column
            declared[name] = replace(own, column=column, role=found.role)
        return sorted(declared.values(), key=_place)

    @cached_property
    def pinned_on_score(self) -> list[Rule]:
        """The pinned rules that decide the class by what is learned."""
        found = self.base.lists.get(self.target.name)
        return [r for r in found.rules if r.pinned and self._uses_later(r)] if found else []

    def _pinned_for(self, name: str | None) -> tuple[Rule, ...]:
        rules = self.base.lists[name].rules if name in self.base.lists else ()
        return tuple(rule for rule in rules if rule.pinned and not self._uses_later(rule))

    def _stays(self, statement: Statement) -> bool:
        if isinstance(statement, Declaration):
            return False
        if isinstance(statement, Let) and self.score and self.base.floored_sum:
            return True
        is_learned = defined_by(statement) & {self.target.name, self.score, self.probability}
        return not is_learned or (isinstance(statement, Rule) and statement.pinned)

    def _uses_later(self, statement: Statement) -> bool:
        lists = RuleBase((statement,)).lists.values()
        return any(name in self._later for found in lists for name in found.uses)

    @cached_property
    def _later(self) -> set[str]:
        """The names that depend on what is learned."""
        later = {self.target.name, self.score or self.target.name}
        for found in self.base.lists.values():
            if later.intersection(found.uses):
                later.add(found.name)
        return later

    @cached_property
    def _consequences(self) -> set[str]:
        """The names that depend on the target, such as an action to take."""
        names = {self.target.name}
        for found in self.base.lists.values():
            if names.intersection(found.uses):
                names.add(found.name)
        return names - {self.target.name}

    @cached_property
    def _scorecard(self) -> Scorecard | None:
        is_possible = self.adds_points and self.base.sole_goal == self.target.name
        return scorecard(self.base) if is_possible else None


def declare_score(base: RuleBase, columns: Iterable[str]) -> RuleBase:
    """A `score` that is tested, but is neither declared nor a column, is the one to be learned."""
    is_free = "score" not in (*base.declarations, *base.lists, *map(name_key, columns))
    if not (is_free and "score" in base.columns):
        return base
    score = Declaration(Column("score", "number"), "OUTPUT")
    return base.with_statements([score, *base.statements])


def _place(found: Declaration) -> tuple[int, str]:
    return _ROLES.index(found.role), found.column.name.casefold() if found.role == "INPUT" else ""


def class_given(rule: Rule, target: Column) -> str | None:
    """As the table spells it. None if the rule refers its rows."""
    return target.class_named(str(rule.outcome))


def find_sources(base: RuleBase, names: Iterable[str]) -> set[str]:
    """The columns of the table that these are, or are worked out from."""
    used = set(names)
    used.update(name for found in base.lists_behind(used) for name in found.uses)
    return used - base.lists.keys()


def is_own_line(rule: Rule, base: RuleBase) -> bool:
    """Whether the rule adds to a quantity, and a person wrote or edited it.

    A bracket alone does not tell, since revising gives one to every rule.
    """
    is_learned = LINE_NAME.fullmatch(rule.name or "") and trusted_measures(rule, base.lets)
    return base.columns[base.goal].is_numeric and (is_marked_edited(rule) or not is_learned)


def names_of(rule: Rule) -> tuple[str, ...]:
    """Those that it tests, or computes an amount from."""
    return tuple(dict.fromkeys([*names_in(rule.condition), *names_used(rule.outcome)]))


def defined_by(statement: Statement) -> set[str]:
    if isinstance(statement, Declaration):
        return {statement.column.name}
    if isinstance(statement, Let):
        return {statement.name}
    if isinstance(statement, Rule | Default):
        return {conclusion.concludes for conclusion in conclusions(statement)}
    return set()


def _number_on(new: Iterable[Statement], others: Iterable[Statement]) -> Iterator[Statement]:
    """Rules numbered on from the highest of the others with the same letters."""
    highest: dict[str, int] = {}
    for name in (other.name for other in others if isinstance(other, Rule) and other.name):
        letters = name.rstrip(digits)
        highest[letters] = max(highest.get(letters, 0), int(name[len(letters) :][:18] or 1))
    for statement in new:
        if (
            isinstance(statement, Rule)
            and (letters := (statement.name or "").rstrip(digits)) in highest
        ):
            highest[letters] += 1
            statement = replace(statement, name=f"{letters}{highest[letters]}")
        yield statement
