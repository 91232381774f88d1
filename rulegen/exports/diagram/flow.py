"""What a flow diagram shows: a box for each rule, in the order that they run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple, assert_never

from rulegen.exports.diagram.shapes import (
    OUTCOME_WIDTH,
    TEST_WIDTH,
    Box,
    Strip,
    heading,
    picture,
    stage,
)
from rulegen.language.parsing.syntax import tokens
from rulegen.language.printing.conditions import format_formula
from rulegen.language.printing.printer import format_preconditions
from rulegen.language.spelling import unquoted
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Default, Rule
from rulegen.plan.lowering import lowered
from rulegen.plan.steps import Collection, Computed, FirstMatch, Step, Sum
from rulegen.support.display import and_text, percent, share_of
from rulegen.support.svg import COLOURS, LINE

_COLOURS = [COLOURS[n] for n in (0, 4, 3, 5, 2, 1, 6, 7)]  # in the order of the report's bars
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}


class Traffic(NamedTuple):
    """The rows that a rule decides or adds to, and the share of them that it gets right."""

    rows: int
    accuracy: float | None = None


def to_svg(base: RuleBase) -> str:
    """With the counts in a list's brackets, if they are all up to date."""
    drawn = picture(f"Rules for {and_text(lowered(base).results)}", strips(base))
    return f"<!-- Written by rulegen export -->\n{drawn}"


def strips(
    base: RuleBase, traffic: Mapping[str, Sequence[Traffic]] | None = None
) -> Iterator[Strip]:
    """`traffic` is for each step's branches, and then for the rows that none of them decides."""
    for place, (name, step) in enumerate(lowered(base).steps.items()):
        own = _read_traffic(step) if traffic is None else traffic[name]
        match step:
            case FirstMatch():
                yield heading(name, "The first rule that holds decides", is_first=not place)
                yield from _chain(base, step, own)
            case Collection(limit=int()):
                yield heading(name, "The rules that moved a sum most", is_first=not place)
                formula = format_formula(base.lets[name].formula)
                yield stage("", Box(TEST_WIDTH, LINE).add(formula))
            case Sum() | Collection():
                yield heading(name, "Every rule that holds adds to it", is_first=not place)
                yield from _additions(base, step, own)
            case Computed():
                yield heading(name, "A formula", is_first=not place)
                yield stage("", Box(TEST_WIDTH, LINE).add(format_formula(base.lets[name].formula)))
            case _:
                assert_never(step)


def outcome_text(decider: Rule | Default) -> str:
    """A class or a reason with no quotes, a number or formula, or points with their sign."""
    outcome, adds = decider.outcome, decider.sign == "+="
    if isinstance(outcome, str):
        return outcome
    if decider.sign == "=":
        return format_formula(outcome)
    if isinstance(outcome, float):
        return f"{'+' if adds == (outcome >= 0) else '−'}{format_formula(abs(outcome))}"
    return f"{'+' if adds else '−'} ({format_formula(outcome)})"


def _read_traffic(step: Step) -> Sequence[Traffic]:
    found = []
    for branch in step.branches if isinstance(step, FirstMatch) else ():
        measures = branch.source.measures
        if branch.confidence is None or measures is None or measures.decided is None:
            return ()
        correct = measures.correct if measures.decided == measures.matched else None
        if measures.classes:
            correct = dict(measures.classes).get(str(branch.value), 0)
        found.append(Traffic(measures.decided, share_of(correct, measures.decided)))
    return found


def _chain(base: RuleBase, step: FirstMatch, traffic: Sequence[Traffic]) -> Iterator[Strip]:
    classes = base.columns[step.name].categories
    colours = dict(zip(classes, _COLOURS, strict=False)) if len(classes) <= len(COLOURS) else {}
    remaining = sum(own.rows for own in traffic)
    for place, (branch, own) in enumerate(zip_longest([*step.branches, None], traffic)):
        arrival = ", ".join(["no"] * bool(place) + [f"n = {remaining:,}"] * bool(traffic))
        value = "No decision" if branch is None else outcome_text(branch.source)
        outcome = _outcome(value, own, colours.get(value, LINE))
        if branch is None or not isinstance(branch.source, Rule):
            yield stage(arrival, outcome)
            return
        yield stage(arrival, _test(base, branch.label, branch.source), outcome)
        remaining -= own.rows if own else 0


def _additions(
    base: RuleBase, step: Sum | Collection, traffic: Sequence[Traffic]
) -> Iterator[Strip]:
    if start := base.lists[step.name].default:
        yield stage("", _outcome(f"Start with {outcome_text(start)}"))
    for branch, own in zip_longest(step.branches, traffic):
        if isinstance(rule := branch.source, Rule):
            yield stage("", _test(base, branch.label, rule), _outcome(outcome_text(rule), own))
    yield stage("", _outcome("The total" if isinstance(step, Sum) else "The list"))


def _test(base: RuleBase, label: str, rule: Rule) -> Box:
    box = Box(TEST_WIDTH).add(label, "small")
    for place, test in enumerate(format_preconditions(rule.condition, base.vocabulary)):
        box.add(f"{'AND ' if place else ''}{typeset(test)}")
    return box


def _outcome(text: str, traffic: Traffic | None = None, colour: str = LINE) -> Box:
    box = Box(OUTCOME_WIDTH, colour).add(text, "bold")
    if traffic:
        right = "" if traffic.accuracy is None else f", {percent(traffic.accuracy)} right"
        box.add(f"n = {traffic.rows:,}{right}", "small")
    return box


def typeset(text: str) -> str:
    """With a mathematician's signs, and names without their backticks."""
    for token in reversed(list(tokens(text))):
        shown = unquoted(token.value) if token.type == "QUOTED_NAME" else _SIGNS.get(token.value)
        if shown is not None:
            text = text[: token.start_pos] + shown + text[token.end_pos :]
    return text
