"""The stamp in a bracket, which ties its counts to the rules that they were taken on.

Stored files hold these stamps, so what goes into them must never change.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, TypeAlias, assert_never
from zlib import crc32

from rulegen.model.conditions import (
    And,
    Between,
    Compare,
    Condition,
    FormulaTest,
    Member,
    Missing,
    Not,
    Or,
    TextTest,
    names_in,
)
from rulegen.model.formulas import Call, Name, names_used
from rulegen.model.measures import Measures, is_early_stamp
from rulegen.model.rulebase import RuleBase, RuleList
from rulegen.model.statements import Declaration, Default, Let, Outcome, Rule

# "edited": the counts are of another rule. "moved": they were taken under other rules.
Freshness: TypeAlias = Literal["fresh", "edited", "moved", "unstamped"]

EDITED = " Edited since it was learned"  # the comment that outlasts a new stamp
OWN_DIGITS = 4
_LETTERS = "ghijklmnopqrstuvwxyz"


def stamps(rule_list: RuleList) -> list[str]:
    """For each decider, four hex digits for itself and two letters for the rules before it.

    Of those rules only the columns and outcomes count, so a new threshold changes one stamp.
    Rule names, reasons, layout and the order of preconditions have no part in it.
    """
    found, before = [], 0
    for decider in rule_list.deciders:
        first, second = divmod(before % len(_LETTERS) ** 2, len(_LETTERS))
        found.append(f"{_own(decider, rule_list.lets)}{_LETTERS[first]}{_LETTERS[second]}")
        if isinstance(decider, Rule) and not rule_list.adds:
            before += _hash(" ".join([*sorted(names_in(decider.condition)), _given(decider)]))
    return found


def stamp_of_sum(rule_list: RuleList) -> str:
    """For all its rules together, so that the removal of one is noticed too."""
    return f"{sum(map(_hash, stamps(rule_list))) % 65536:04x}"


def freshness(rule_list: RuleList) -> list[Freshness]:
    """For each decider, what its stamp says of its counts."""
    found: list[Freshness] = []
    is_below_edit = False
    for decider, now in zip(rule_list.deciders, stamps(rule_list), strict=True):
        stamp = decider.measures.stamp if decider.measures else None
        if not stamp:
            found.append("unstamped")
        elif stamp[:OWN_DIGITS] != now[:OWN_DIGITS]:
            found.append("edited")
            is_below_edit = not rule_list.adds
        else:
            # Of a first-form stamp, only the digits for the rule itself are still understood.
            is_in_place = stamp == now or (is_early_stamp(stamp) and "unstamped" not in found)
            found.append("fresh" if is_in_place and not is_below_edit else "moved")
    return found


def is_marked_edited(rule: Rule | Default) -> bool:
    return any(comment.text == EDITED for comment in rule.comments)


def trusted_measures(decider: Rule | Default, lets: Mapping[str, Let]) -> Measures | None:
    """Its bracket, unless it or a formula that it tests has been edited since that was counted."""
    measures = decider.measures
    is_edited = measures and measures.stamp and measures.stamp[:OWN_DIGITS] != _own(decider, lets)
    return None if is_edited else measures


def referrals(base: RuleBase, more_classes: Iterable[str] = ()) -> frozenset[str]:
    """The goal's outcomes, such as `refer`, of which the brackets count no row.

    Where the brackets do not show the classes, only an outcome that just pinned rules give is one.
    """
    goal = base.lists[base.goal]
    if len({*base.columns[base.goal].categories, *more_classes}) <= 2:
        return frozenset()
    labels: set[str] = set()
    for decider in goal.deciders:
        if measures := trusted_measures(decider, goal.lets):
            labels.update(label for label, _ in measures.classes)
            labels.update([str(decider.outcome)] if measures.correct else [])
    if len(labels) < 2:
        unpinned = (d for d in goal.deciders if not (isinstance(d, Rule) and d.pinned))
        labels.update(str(decider.outcome) for decider in unpinned)
    return frozenset(map(str, goal.outcomes)) - labels


def is_other_sum(rule_list: RuleList, declarations: Mapping[str, Declaration]) -> bool:
    """Whether a line of it was added, changed or removed since its totals were counted."""
    declared = declarations.get(rule_list.name)
    return bool(declared and declared.stamp and declared.stamp != stamp_of_sum(rule_list))


def confidences(lists: Iterable[RuleList], base: RuleBase) -> Iterator[list[float | None]]:
    """By list, each after those that it uses, and by decider.

    Outdated counts give none, and nor does a list that rests on them, as a class rests on a score.
    Nor does a referral, which is neither right nor wrong.
    """
    edited: set[str] = set()
    for found in lists:
        outdated = list(_find_outdated(found))
        is_undermined = not edited.isdisjoint(found.uses)
        if is_undermined or any(outdated) or is_other_sum(found, base.declarations):
            edited.add(found.name)
        never_right = {d.outcome for d in found.deciders if _is_never_right(d.measures)}
        is_goal = never_right and found.name == base.sole_goal
        referred = referrals(base) & never_right if is_goal else frozenset()
        yield [
            d.measures.confidence(d.outcome)
            if d.measures
            and isinstance(d.outcome, str)
            and not (is_undermined or is_outdated or d.outcome in referred)
            else None
            for d, is_outdated in zip(found.deciders, outdated, strict=True)
        ]


def _find_outdated(rule_list: RuleList) -> Iterator[bool]:
    """For each decider, whether it may now decide rows that it was not counted on.

    A new rule above it only takes rows away. One that is edited, moved or removed may pass some on.
    """
    so_far: set[Freshness] = set()
    for state in freshness(rule_list):
        so_far.add(state)
        is_passed_rows = state == "moved" and ("edited" in so_far or "unstamped" not in so_far)
        yield state == "edited" or is_passed_rows


def _own(decider: Rule | Default, lets: Mapping[str, Let]) -> str:
    condition = _digest(decider.condition) if isinstance(decider, Rule) else 0
    # A LET has no bracket of its own, so it counts as part of each rule that tests it.
    waiting = list(names_in(decider.condition)) if lets and isinstance(decider, Rule) else []
    seen = set()
    while waiting:
        if (name := waiting.pop()) in lets and name not in seen:
            seen.add(name)
            waiting += names_used(lets[name].formula)
            condition += _hash(f"{name} = {_spell(lets[name].formula)}")
    return f"{_hash(f'{condition} {_given(decider)}') % 65536:04x}"


def _given(decider: Rule | Default) -> str:
    return decider.sign.removesuffix("=") + _spell(decider.outcome)


def _digest(condition: Condition) -> int:
    match condition:
        case Compare(name, op, value):
            return _hash(f"{name} {op} {_spell(value)}")
        case And(parts):
            return sum(map(_digest, parts))
        case Between():
            return sum(map(_digest, condition.bounds()))
        case Or(parts):
            return _hash(f"or {sum(map(_digest, parts))}")
        case Not(part):
            return _hash(f"not {_digest(part)}")
        case Member(name, values, negated):
            return _hash(" ".join([name, str(negated), *sorted(map(_spell, values))]))
        case Missing(name, negated):
            return _hash(f"{name} {negated}")
        case TextTest(name, where, text):
            return _hash(f"{name} {where} {text}")
        case FormulaTest(sides, ops):
            return _hash(" ".join([*ops, *map(_spell, sides)]))
        case _:
            assert_never(condition)


def _spell(value: Outcome) -> str:
    if isinstance(value, Call):
        return f"{value.function}({' '.join(map(_spell, value.arguments))})"
    if isinstance(value, Name):
        return value.name
    return str(float(value) + 0.0 if isinstance(value, float | int) else value)


def _hash(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def _is_never_right(measures: Measures | None) -> bool:
    """A counted referral has no `correct`."""
    return bool(measures and (measures.correct == 0 or (measures.classes and not measures.correct)))
