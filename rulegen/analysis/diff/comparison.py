"""Two rule bases compared by what they decide."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from rulegen.analysis.check.findings import outcome_text, record_text, result_text
from rulegen.analysis.diff.changes import Change, changes
from rulegen.analysis.results import PrintsInNotebook, plain
from rulegen.analysis.solver.equivalence import differing_point
from rulegen.analysis.solver.search import BUDGET, Search, Unconfirmed, Undecided
from rulegen.analysis.solver.space import KindConflict, Record, Space
from rulegen.engine.record.interpreter import Working
from rulegen.model.columns import Column
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import Recoding, as_typed
from rulegen.plan.lowering import lower_rules
from rulegen.plan.steps import Plan
from rulegen.support.display import and_text, printable

if TYPE_CHECKING:
    from rulegen.analysis.diff.impact import Impact

_EXAMPLE_SHARE = 10
_OUTCOME_IN_DOUBT = "the search could not tell whether the outcome changes"


@dataclass(frozen=True)
class Witness:
    """A record on which the results differ."""

    record: Record
    old_rule: str | None
    old_outcome: str | float | None
    new_rule: str | None
    new_outcome: str | float | None
    # The outputs that differ on it, each with its old and its new value.
    outputs: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"  example: {record_text(self.record)}"]
        has_goal = not self.outputs or (self.old_outcome, self.new_outcome) != (None, None)
        outcomes = _round_pair(self.old_outcome, self.new_outcome)
        for place, (side, rule) in enumerate([("old", self.old_rule), ("new", self.new_rule)]):
            parts = [result_text(n, _round_pair(*pair)[place]) for n, pair in self.outputs.items()]
            goal = [outcome_text(outcomes[place], rule)] * has_goal
            lines.append(f"  {side}: {', '.join(goal + parts)}")
        return "\n".join(map(printable, lines))


def _round_pair(*pair: Any) -> Sequence[Any]:
    """Two numbers to six digits, unless that would hide their difference."""
    short = [float(f"{v:.6g}") if isinstance(v, float) and abs(v) < 1e4 else v for v in pair]
    return short if short[0] != short[1] or pair[0] == pair[1] else pair


@dataclass(frozen=True)
class Difference(PrintsInNotebook):
    changes: tuple[Change, ...]
    equivalent: bool | None  # whether every record gets the same results; None if left open
    verdict: str  # the same in words
    witness: Witness | None = None
    impact: "Impact | None" = None
    notices: tuple[str, ...] = ()

    def __str__(self) -> str:
        verdict = "\n".join([printable(self.verdict), *map(str, filter(None, [self.witness]))])
        blocks = ["\n".join(map(str, self.changes)), verdict, str(self.impact or "")]
        return "\n\n".join(filter(None, blocks))

    def with_impact(self, impact: "Impact", notices: tuple[str, ...]) -> "Difference":
        """Rows that differ settle what the search left open."""
        found = replace(self, impact=impact, notices=notices)
        if self.equivalent is None and (impact.changed or impact.shifts):
            verdict = "Not equivalent: the results differ on rows of the table."
            return replace(found, equivalent=False, verdict=verdict)
        if impact.changed and _OUTCOME_IN_DOUBT in self.verdict:
            settled = "the outcome changes on rows of the table, and"
            return replace(
                found, verdict=self.verdict.replace(f"{_OUTCOME_IN_DOUBT}, but", settled)
            )
        return found

    def to_dict(self) -> dict[str, Any]:
        return plain({"data" if key == "impact" else key: v for key, v in vars(self).items()})


def diff(old: RuleBase, new: RuleBase, budget: int = BUDGET) -> Difference:
    was, now = lower_rules(old), lower_rules(new)
    space = None
    try:
        space = Space(was, now)
        judged = _judge(Search(space, budget), budget)
    except KindConflict as conflict:
        judged = False, f"Not equivalent: {conflict}.", None
    return Difference(tuple(changes(old, new, space.plans if space else [])), *judged)


def _judge(search: Search, budget: int) -> tuple[bool | None, str, Witness | None]:
    """The goal comes first, since a change of outcome is what matters most."""
    was, now = (boxed.plan for boxed in search.space.plans)
    goals = [(was.goal, now.goal)] if was.goal is not None and now.goal is not None else []
    shared = [(name, name) for name in now.results if name in was.results]
    doubts: dict[str, Undecided] = {}
    for names in dict.fromkeys([*goals, *shared]):
        try:
            point = differing_point(search, names, complete=False)
        except Undecided as error:
            doubts[names[1]] = error
            continue
        if not point:
            continue
        verdict = "Not equivalent."
        if goals and names not in goals:
            aside = _OUTCOME_IN_DOUBT if now.goal in doubts else "the outcome never changes"
            verdict = f"Not equivalent: {aside}, but {names[1]!r} does."
        with suppress(Undecided):
            # The verdict stands, so a better example gets only a little of the budget.
            brief = Search(search.space, budget // _EXAMPLE_SHARE + 1)
            if not (complete := differing_point(brief, names, complete=True)):
                only = "only records with a missing or unseen value differ"
                verdict = f"Not equivalent, but {only}." if len({*goals, *shared}) == 1 else verdict
            point = complete or point
        if witness := _confirm(search.space.record(point), was, now):
            return False, verdict, witness
        doubts[names[1]] = Unconfirmed()
    if complaint := _other_difference(was, now, is_proven=not doubts):
        return False, f"Not equivalent: {complaint}.", None
    if doubts:
        doubt = next(iter(doubts.values()))
        whether = f"whether {and_text([*map(repr, doubts)])} can differ"
        return (
            None,
            f"Undecided {whether}: {'; '.join(filter(None, [str(doubt), doubt.help]))}.",
            None,
        )
    return (
        True,
        f"Equivalent: every record gets the same outcome{' and outputs' * bool(now.outputs)}.",
        None,
    )


def _other_difference(old: Plan, new: Plan, is_proven: bool) -> str | None:
    """What sets apart rules that agree on all typed values, or are not known to differ on one."""
    if old.goal != new.goal and old.goal is not None and new.goal is not None:
        return f"{'the outcomes agree, but ' * is_proven}{old.goal!r} is now {new.goal!r}"
    for name in sorted({*old.results} ^ {*new.results}):
        return f"only the {'old' if name in old.results else 'new'} file gives {name!r}"
    for name in (n for n in old.results if old.columns[n].boolean != new.columns[n].boolean):
        return f"{name!r} is a boolean in one file and text in the other"
    for name in sorted(old.inputs.keys() & new.inputs.keys()):
        was, now = old.inputs[name], new.inputs[name]
        markers = [*was.reading.missing, *now.reading.missing]
        if _notation(was, markers) != _notation(now, markers):
            return f"{'the rules agree, but ' * is_proven}{name!r} is read differently"
    return None


def _notation(column: Column, markers: Sequence[str]) -> tuple[object, ...]:
    """What decides whether a cell is refused, and else which value it stands for."""
    read = column.reading
    settings = (
        column.whole,
        column.is_boolean,
        read.decimal,
        read.dates,
        read.unit,
        _recoded(column),
        column.ignores_case and any(spelt != spelt.swapcase() for spelt, _ in read.recodes),
    )
    return *settings, *map(column.refuses, markers)


def _recoded(column: Column) -> dict[object, object]:
    """What `READ values` does, whichever of the forms that read alike it is written in."""
    recoding = Recoding(column.reading.recodes, exact_case=not column.ignores_case)
    typed = {"number": float, "text": str}.get(column.kind) or column.type_reader()
    pairs = (*recoding.by_text.items(), *recoding.by_number.items())
    return {spelt: typed(value) for spelt, value in pairs}


def _confirm(record: Record, old: Plan, new: Plan) -> Witness | None:
    """What the engine makes of the record, if that differs."""
    try:
        was, now = (Working(plan, _as_read(record, plan)) for plan in (old, new))
    except ValueError:  # only one of the files takes such a value
        return None
    (old_rule, before), (new_rule, after) = (
        (None, None)
        if plan.goal is None or None in (old.goal, new.goal)  # then it is one of the outputs
        else (found.verdicts[plan.goal].rule, as_typed(found.values[plan.goal]))
        for plan, found in ((old, was), (new, now))
    )
    shared = (
        name for name in new.results if name in old.results and {old.goal, new.goal} != {name}
    )
    pairs = {name: (as_typed(was.values[name]), as_typed(now.values[name])) for name in shared}
    outputs = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    if before == after and not outputs:
        return None
    return Witness(record, old_rule, before, new_rule, after, outputs)


def _as_read(record: Record, plan: Plan) -> Record:
    """One file may read a value as missing, or as another spelling, where the other does not."""
    return {name: column.reader()(record[name]) for name, column in plan.inputs.items()}
