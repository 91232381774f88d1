"""`needs`, lowered: predicates that say where an unknown input could change a step's value.

An input needs itself where it is unknown. A branch is in doubt where it both `could_hold` and
`could_fail`. In a first-match step, a branch is within reach if all those before it could fail. A
"rival" is a branch within reach that could hold, and has another value than the one that is taken.
No branch at all counts as a last one.

1. A rival in doubt passes on the needs of its `names`, since those could make it hold.
2. Any other branch in doubt that stands before a rival passes on those of its `guessed` names,
   since those could clear the way. Its other names could only confirm the present value.

In a sum or a collection, each branch in doubt passes on the needs of its `names`. In any step, a
value that is taken passes on the needs of the names in its formula.

`could_fail` holds wherever the branch is not taken for certain, so also where it is plainly false.

A sum also has a lowest and a highest value, and so has a formula of a sum. A test of it is in doubt
only if it could go both ways between those ends. The ends are themselves lowered to sums, which an
engine works out as soon as it has the needs of their step.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias, assert_never

from rulegen.model.arithmetic import add_up, as_float
from rulegen.model.columns import Column
from rulegen.model.conditions import Condition, Operator
from rulegen.model.formulas import NO_VALUE, Call, Formula, Name, names_used
from rulegen.model.statements import Default, Rule
from rulegen.plan.lowering import predicate
from rulegen.plan.regions import MISSING, bits, domain_of
from rulegen.plan.steps import (
    ALWAYS,
    NEVER,
    AllOf,
    Among,
    AnyOf,
    Bound,
    Branch,
    Computed,
    HasNeeds,
    IsMissing,
    Matches,
    Plan,
    Predicate,
    Relation,
    Step,
    Sum,
    atoms,
    conjoin,
    constants_in,
    disjoin,
    names_of,
)

_Term: TypeAlias = tuple[Predicate, Formula]  # of a sum: where it counts, and its amount

_RISING = ("sum", "+", "min", "max", "exp", "log", "round", "floor", "ceil")


class Doubt(NamedTuple):
    """What unknown values could make of one branch."""

    could_hold: Predicate
    could_fail: Predicate
    names: tuple[str, ...]  # the inputs and steps whose needs it passes on
    guessed: tuple[str, ...]  # those of them that could make it fail though it held without them


class _Range(NamedTuple):
    """The ends of a formula. Where one is missing, or `void` holds, it could have any value."""

    low: Formula
    high: Formula
    void: Predicate = NEVER


class Doubts:
    """All that an engine must work out for the needs of a plan. Each part is lowered on demand.

    With `every_step` that is for each step, and otherwise only for those behind the outcome.
    """

    def __init__(self, plan: Plan, every_step: bool = False) -> None:
        wanted = set(plan.steps if every_step else plan.outcomes)
        used: set[str] = set()
        for step in reversed(list(plan.steps.values())):
            if step.name in wanted or step.name in used:
                used.update(step.uses)
        self.steps = {n: step for n, step in plan.steps.items() if n in wanted or n in used}
        self._end_names: dict[str, tuple[str, str]] = {}
        columns = dict(plan.columns)
        for name, step in self.steps.items():
            follows_sum = isinstance(step, Computed) and self._end_names.keys() & set(step.uses)
            is_ranged = isinstance(step, Sum) or (follows_sum and columns[name].kind == "number")
            if is_ranged and (every_step or name in used):
                low, high = (_add_column(f"{name} {end}", columns) for end in ("low", "high"))
                self._end_names[name] = low, high
        self.plan = replace(plan, columns=columns)  # which has the types of the ends too
        self._doubts: dict[str, list[Doubt]] = {}
        self._ends: dict[str, tuple[Sum, ...]] = {}

    def of(self, name: str) -> list[Doubt]:
        """One for each branch of a step."""
        if name not in self._doubts:
            step = self.steps[name]
            branches = () if isinstance(step, Computed) else step.branches
            self._doubts[name] = [self._doubt(branch, self.steps) for branch in branches]
        return self._doubts[name]

    def ends(self, name: str) -> tuple[Sum, ...]:
        """The steps for the lowest and the highest value of a step, if it has them."""
        if name in self._end_names and name not in self._ends:
            step = self.steps[name]
            self._ends[name] = tuple(
                _sum_of(end_name, self._terms(step, is_high))
                for end_name, is_high in zip(self._end_names[name], (False, True), strict=True)
            )
        return self._ends.get(name, ())

    def could_turn(self, condition: Condition, truth: bool) -> Predicate:
        """Where unknown values could take this truth from a condition."""
        opposite = predicate(condition, self.plan.columns, truth=not truth)
        return self._possibly(opposite, self.plan.columns)

    def _doubt(self, branch: Branch, unsettled: Container[str]) -> Doubt:
        """Of the `unsettled` names, even whether they are missing could change."""
        if not isinstance(branch.source, Rule):
            return Doubt(ALWAYS, NEVER, (), ())
        fails = predicate(branch.source.condition, self.plan.columns, truth=False, for_needs=True)
        tested = ((name, atom) for atom in atoms(branch.when) for name in names_of(atom))
        compared = (n for n, atom in tested if n in self.steps or type(atom) is not IsMissing)
        names, tests = tuple(dict.fromkeys(compared)), set(atoms(branch.when))
        return Doubt(
            self._possibly(branch.when, unsettled),
            self._possibly(_with_blanks_in_doubt(fails), unsettled),
            names,
            tuple(name for name in names if name in self.steps or IsMissing(name) in tests),
        )

    def _possibly(self, held: Predicate, unsettled: Container[str]) -> Predicate:
        """Where it holds, is unknown, or could hold with other values of the steps in it."""
        match held:
            case AllOf(parts):
                return conjoin([self._possibly(part, unsettled) for part in parts])
            case AnyOf(parts):
                return disjoin([self._possibly(part, unsettled) for part in parts])
            case Bound(name) | Among(name) | Matches(name):
                could = conjoin([HasNeeds(name), self._within_range(held)])
                return disjoin([held, could, IsMissing(name) if name in self.steps else NEVER])
            case Relation(left, op, right):
                could = conjoin([_any_needs(names_of(held)), self._could_be(left, op, right)])
                # 0 / 0 is unknown though every name in it is known.
                return disjoin([replace(held, or_unknown=True), could])
            case IsMissing(name):
                return disjoin([held, HasNeeds(name)]) if name in unsettled else held
            case HasNeeds():
                return held
            case _:
                assert_never(held)

    def _within_range(self, atom: Bound | Among | Matches) -> Predicate:
        if atom.name not in self._end_names or (isinstance(atom, Among) and atom.negated):
            return ALWAYS
        op: Operator = atom.op if isinstance(atom, Bound) else "="
        numbers = map(as_float, constants_in(atom))
        return disjoin(self._could_be(Name(atom.name), op, number) for number in numbers)

    def _could_be(self, left: Formula, op: Operator, right: Formula) -> Predicate:
        """Where the ranges of two sides allow this comparison, or leave it open."""
        if op == "!=" or self._end_names.keys().isdisjoint(names_used(left, right)):
            return ALWAYS
        one, other = self._range(left), self._range(right)
        tests = []
        if op in ("<", "<=", "="):
            tests.append(Relation(one.low, "<" if op == "<" else "<=", other.high))
        if op in (">", ">=", "="):
            tests.append(Relation(one.high, ">" if op == ">" else ">=", other.low))
        # No low end is above its high end, so this holds only where one of them is missing.
        no_ends = (
            Relation(side.low, ">", side.high, or_unknown=True)
            for side in (one, other)
            if names_used(side.low)
        )
        return disjoin([conjoin(tests), one.void, other.void, *no_ends])

    def _range(self, formula: Formula) -> _Range:
        if isinstance(formula, Name) and formula.name in self._end_names:
            low, high = self._end_names[formula.name]
            return _Range(Name(low), Name(high))
        if not isinstance(formula, Call) or (directions := _directions(formula)) is None:
            return _Range(formula, formula, _any_needs(names_used(formula)))
        parts = list(zip(map(self._range, formula.arguments), directions, strict=True))
        return _Range(
            Call(formula.function, tuple(p.low if rises else p.high for p, rises in parts)),
            Call(formula.function, tuple(p.high if rises else p.low for p, rises in parts)),
            disjoin(part.void for part, _ in parts),
        )

    def _terms(self, step: Step, is_high: bool) -> Iterator[_Term]:
        """Those of one end of a step. For a sum: its value, and how far each part could move it."""
        if isinstance(step, Computed):
            low, high, void = self._range(step.formula)
            yield from ((ALWAYS, high if is_high else low), (void, NO_VALUE))
            return
        assert isinstance(step, Sum)
        yield ALWAYS, Name(step.name)
        # An input that the sum only tests with IS MISSING is never needed, so it stays blank,
        # unless it is needed through a step that the sum uses.
        unsettled = {name for doubt in self.of(step.name) for name in doubt.names}
        for earlier in reversed(self.steps.values()):
            unsettled.update(earlier.uses if earlier.name in unsettled else ())
        unsettled.update(self.steps)
        bands: dict[str, list[Branch]] = defaultdict(list)
        for branch in step.branches:
            if (name := band_of(branch)) is None:
                yield from self._terms_of_branch(branch, unsettled, is_high)
            elif name in unsettled:
                bands[name].append(branch)
        for name, branches in bands.items():
            yield from self._terms_of_bands(name, branches, is_high)

    def _terms_of_branch(
        self, branch: Branch, unsettled: Container[str], is_high: bool
    ) -> Iterator[_Term]:
        """A branch in doubt adds its amount or nothing, whichever is nearer to this end."""
        could_hold, could_fail, *_ = self._doubt(branch, unsettled)
        in_doubt, amount = conjoin([could_hold, could_fail]), branch.value
        assert not isinstance(amount, str)
        low, high, void = self._range(amount)
        end = high if is_high else low
        yield conjoin([could_hold, void]), NO_VALUE
        if end != amount:
            yield from ((branch.when, end), (branch.when, _negative(amount)))
        yield conjoin([branch.when, in_doubt]), _negative(end)
        if isinstance(end, float):
            yield in_doubt, (max if is_high else min)(end, 0.0)
        else:
            yield in_doubt, Call("max" if is_high else "min", (end, 0.0))

    def _terms_of_bands(self, name: str, bands: Sequence[Branch], is_high: bool) -> Iterator[_Term]:
        """The branches that test this name alone, tried on every value that they can tell apart."""
        tests = (atom for band in bands for atom in atoms(band.when))
        domain = domain_of(self.plan.columns[name], [v for t in tests for v in constants_in(t)])
        added: dict[int, list[float]] = {cell: [] for cell in bits(domain.everything)}
        for band in bands:
            assert isinstance(band.value, float)
            mask = domain.mask_where(band.when)
            for cell in bits(mask):
                added[cell].append(band.value)
            if name in self.steps or mask & ~domain.known:  # it may hold while the name has needs
                yield conjoin([HasNeeds(name), band.when]), 0.0 - band.value

        def end(cells: int) -> float:
            totals = (add_up(added[cell], len(bands)) for cell in bits(cells))
            return max(totals) if is_high else min(totals)

        # The name may become any known value, or stay as it is: blank, or an unseen category.
        unseen = domain.everything & ~(domain.known | domain.missing)
        if name in self.steps or not unseen:
            yield HasNeeds(name), end(domain.known | MISSING)
        else:
            is_unseen = conjoin([HasNeeds(name), IsMissing(name, negated=True)])
            yield IsMissing(name), end(domain.known | MISSING)
            yield is_unseen, end(domain.known | unseen)


def band_of(branch: Branch) -> str | None:
    """The name, if the branch gives a fixed amount and tests that one name against constants."""
    names = names_of(branch.when)
    is_plain = all(isinstance(atom, Bound | Among | IsMissing) for atom in atoms(branch.when))
    return names[0] if is_plain and len(names) == 1 and isinstance(branch.value, float) else None


def _add_column(name: str, columns: dict[str, Column]) -> str:
    """Add a number under this name, or one like it that is free."""
    while name in columns:
        name += "_"
    columns[name] = Column(name, "number")
    return name


def _sum_of(name: str, terms: Iterable[_Term]) -> Sum:
    branches = tuple(
        Branch(when, amount, "", None, Default(name, amount))
        for when, amount in terms
        if when is not NEVER and amount != 0.0
    )
    uses = (n for b in branches for n in (*names_of(b.when), *names_used(b.value)))
    return Sum(name, branches, tuple(dict.fromkeys(uses)))


def _negative(amount: Formula) -> Formula:
    return 0.0 - amount if isinstance(amount, float) else Call("neg", (amount,))


def _any_needs(names: Iterable[str]) -> Predicate:
    return disjoin(map(HasNeeds, names))


def _directions(call: Call) -> Sequence[bool] | None:
    """For each argument, whether the result rises or falls with it. None if it may do both."""
    match call.function, call.arguments:
        case function, arguments if function in _RISING:
            return [True] * len(arguments)
        case "neg", _:
            return [False]
        case "-", _:
            return [True, False]
        case ("*", (float(factor), _)) | ("*" | "/", (_, float(factor))):
            return [factor >= 0] * 2
        case "/", (float(dividend), Call("+", (float(positive), Call("exp")))) if positive > 0:
            return [True, dividend < 0]  # the logistic function that gives a card's probability
    return None


def _with_blanks_in_doubt(fails: Predicate) -> Predicate:
    """`x > 5 OR x IS MISSING` only guesses at a blank, so it can fail just as `x > 5` can."""
    if isinstance(fails, AnyOf):
        return disjoin(map(_with_blanks_in_doubt, fails.parts))
    if not isinstance(fails, AllOf):
        return fails
    alone = (_compared_alone(part) for part in fails.parts)
    guesses = {IsMissing(name, negated=True) for name in alone if name is not None}
    return conjoin(_with_blanks_in_doubt(part) for part in fails.parts if part not in guesses)


def _compared_alone(part: Predicate) -> str | None:
    """The name, if this compares one name and does nothing else."""
    names = names_of(part)
    compares = not any(isinstance(atom, IsMissing) for atom in atoms(part))
    return names[0] if compares and len(names) == 1 else None
