"""Hypothesis strategies for valid rule bases, and for records to run them on.

A record maps each input to a typed value, as `tests.reference` takes it.
"""

import math
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import partial

from hypothesis import strategies as st

from rulegen.model.columns import TYPES, Column
from rulegen.model.conditions import (
    OPPOSITE,
    Between,
    Compare,
    FormulaTest,
    Member,
    Missing,
    Not,
    TextTest,
    all_of,
    any_of,
    each_name_test,
    values_in,
)
from rulegen.model.formulas import DATE_FUNCTIONS, NO_VALUE, Call, Name, names_used
from rulegen.model.measures import Measures
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Conclusion, Declaration, Default, Let, Rule

# No two names, and no two values, differ only in case, outer spaces or Unicode form.
PLAIN_NAMES = ("a", "b", "c", "d", "e", "f", "g", "h", "i")
AWKWARD_NAMES = (
    "a", "age (years)", "age-years", "if", "order", "class", "größe", "年齢", "2nd", "it's",
    'say "hi"', "back`tick", "back\\slash", "two\nlines", "x); DROP TABLE t; --", "{0}", "%s",
    "record", "unknown", "type", "rule", "prediction", "^a.*$", "*", "<b>&",
)  # fmt: skip
PLAIN_VALUES = ("red", "green", "blue", "black", "white")
AWKWARD_VALUES = (
    "red", "0", "1", "007", "2.50", "True", "False", "NA", "None", "missing", "and", "10-19",
    "<=50K", "a,b", "it's", 'say "hi"', "back\\slash", "two\nlines", "é", "猫", "🙂", "=1+1",
    "'); --", "{x}", "%", "<i>&amp;", "#1", "2024-01-03",
)  # fmt: skip
UNSEEN = "never seen"
NUMBERS = (0.0, 1.0, 2.0, 3.0, -1.5, 0.1, 0.3, 1e-12, 4200.0, 20240103.0, 1e22)
DATES = (date(1969, 12, 31), date(2024, 1, 1), date(2024, 1, 2), date(2024, 2, 29))
TIMES = (time(0), time(6), time(9, 30, 15), time(23, 59, 59))
TEXT_OPERATORS = ("STARTS WITH", "ENDS WITH", "CONTAINS")
KINDS = ("number", "category", "date", "text")


def _some(pool, at_most, at_least=1):
    return st.lists(st.sampled_from(pool), min_size=at_least, max_size=at_most, unique=True)


def _test(draw, column):
    pool = {"number": NUMBERS, "date": DATES, "time": TIMES}.get(column.kind, column.categories)
    has_order = column.is_numeric or column.ranked
    forms = ["compare", "compare", "compare", "member", "missing"] + ["range"] * has_order
    form = draw(st.sampled_from(forms))
    if form == "missing":
        return Missing(column.name, draw(st.booleans()))
    if form == "member":
        return Member(column.name, tuple(draw(_some(pool, 3))), draw(st.booleans()))
    if form == "range":
        low, high = sorted(draw(_some(pool, 2, 2)), key=pool.index if column.ranked else None)
        less = st.sampled_from(["<", "<="])
        return Between(column.name, low, draw(less), draw(less), high)
    operator = draw(st.sampled_from(list(OPPOSITE) if has_order else ["=", "!="]))
    return Compare(column.name, operator, draw(st.sampled_from(pool)))


def _condition(draw, columns, depth, test=None):
    form = draw(st.sampled_from(["test", "test", "and", "and", "or", "not"])) if depth else "test"
    if form == "test":
        return test(draw, columns) if test else _test(draw, draw(st.sampled_from(columns)))
    if form == "not":
        return Not(_condition(draw, columns, depth - 1, test))
    parts = [_condition(draw, columns, depth - 1, test) for _ in range(draw(st.integers(2, 3)))]
    return all_of(parts) if form == "and" else any_of(parts)


@st.composite
def conditions(draw, columns, depth=2):
    """Conditions on these columns. A text column's `categories` are the values to test for."""
    return _condition(draw, list(columns), depth)


def _measures(draw, outcome, outcomes):
    if draw(st.booleans()):
        return None
    right, wrong = draw(st.integers(1, 90)), draw(st.integers(1, 9))
    counts = {c: right if c == outcome else wrong for c in outcomes}
    rows = sum(counts.values())
    return Measures(round(right / rows, 4), rows, right, rows, tuple(counts.items()))


@st.composite
def rule_bases(draw, *, awkward=True, max_lists=3, max_rules=5, kinds=KINDS, depth=2):
    """Rule bases with a TARGET, whose other lists may or may not be chained to it."""
    values = AWKWARD_VALUES if awkward else PLAIN_VALUES
    inputs, lists = draw(st.integers(1, 4)), draw(st.integers(1, max_lists))
    names = draw(_some(AWKWARD_NAMES if awkward else PLAIN_NAMES, inputs + lists, inputs + lists))
    usable, declarations, deciders = [], [], []
    for name in names[:inputs]:
        column = Column(name, draw(st.sampled_from(kinds)))
        known = () if column.is_numeric else tuple(draw(_some(values, 4)))
        usable.append(replace(column, categories=known))
        declarations.append(Declaration(usable[-1] if column.kind == "category" else column))
    for name in names[inputs:]:
        outcomes, concluded = tuple(draw(_some(values, 3, 2))), []
        for _ in range(draw(st.integers(1, max_rules))):
            outcome = draw(st.sampled_from(outcomes))
            concluded.append(
                Rule(
                    _condition(draw, usable, depth),
                    name,
                    outcome,
                    name=draw(st.sampled_from([f"r{len(deciders) + len(concluded) + 1}", None])),
                    reason=draw(st.sampled_from([None, None, *values[-4:]])),
                    measures=_measures(draw, outcome, outcomes) if name == names[-1] else None,
                )
            )
        if draw(st.integers(0, 3)) < 3:
            concluded.append(Default(name, draw(st.sampled_from(outcomes))))
        deciders += concluded
        reached = tuple(dict.fromkeys(decider.outcome for decider in concluded))
        usable += [Column(name, "category", reached)] * 2  # twice, so that chains are common
    target = Declaration(Column(names[-1], "category", outcomes), "TARGET")
    return RuleBase((target, *declarations, *deciders))


AMOUNTS = (1.0, 2.0, 3.0, 0.5, -1.5, 0.0, 10.0)
# These give the same bits everywhere. `^`, `exp` and `log` may differ in the last digit.
EXACT_FUNCTIONS = ("+", "-", "*", "/", "neg", "min", "max", "abs", "round", "floor", "ceil")
FUNCTIONS = (*EXACT_FUNCTIONS, "^", "exp", "log")


def _names(columns, kind):
    return [Name(column.name) for column in columns if column.kind == kind]


def _date(draw, columns):
    day = draw(st.sampled_from([*_names(columns, "date") * 3, DATES[3]]))
    form = draw(st.sampled_from([None, None, "+", "-", "min", "max"]))
    if form in ("+", "-"):
        return Call(form, (day, draw(st.sampled_from([*_names(columns, "number"), 30.0, 0.5]))))
    return Call(form, (day, DATES[2])) if form else day


def _formula(draw, columns, functions, depth=2, calendar=False):
    if calendar and _names(columns, "date") and not draw(st.integers(0, 3)):
        function = draw(st.sampled_from(DATE_FUNCTIONS))
        return Call(
            function, tuple(_date(draw, columns) for _ in range(1 + function.endswith("s")))
        )
    if not depth or not draw(st.integers(0, 2)):
        dates = _names(columns, "date")
        days = [Call("-", (one, other)) for one in dates for other in (*dates, DATES[1])]
        return draw(st.sampled_from([*_names(columns, "number") * 4, *days, *AMOUNTS]))
    function = draw(st.sampled_from(functions))
    count = 2 if function in "+-*/^" else draw(st.integers(2, 3)) if function[0] == "m" else 1
    arguments = [_formula(draw, columns, functions, depth - 1) for _ in range(count)]
    if function == "round":
        arguments += draw(st.sampled_from([[], [0.0], [1.0], [2.0], [-1.0]]))
    return Call(function, tuple(arguments))


def _policy_test(draw, columns, functions, searched):
    column, form = draw(st.sampled_from(columns)), draw(st.integers(0, 5))
    ops = st.sampled_from(list(OPPOSITE) if column.is_numeric else ["=", "!="])
    peers = [c for c in columns if c.kind == column.kind and c.name != column.name]
    if form == 0 and peers and column.kind != "category":
        return FormulaTest(
            (Name(column.name), Name(draw(st.sampled_from(peers)).name)), (draw(ops),)
        )
    if form in (1, 2) and column.name in searched:
        value = draw(st.sampled_from(column.categories))
        text = draw(st.sampled_from([value[:1], value[-2:], value, "e", "E", "_"]))
        return TextTest(column.name, draw(st.sampled_from(TEXT_OPERATORS)), text)
    if form in (1, 2) and column.kind == "number":
        middle = Call(
            draw(st.sampled_from("+-*/")),
            (Name(column.name), _formula(draw, columns, functions, 1)),
        )
        if form == 1:
            return FormulaTest((middle, _formula(draw, columns, functions, 1)), (draw(ops),))
        return FormulaTest((draw(st.sampled_from(AMOUNTS)), middle, 3.0), ("<", "<="))
    return _test(draw, column)


def _input(draw, name, values):
    word = draw(st.sampled_from([*KINDS, "number", "integer", "boolean", "time", "ranked"]))
    if word in ("category", "ranked", "text"):
        kind = "text" if word == "text" else "category"
        return Column(name, kind, tuple(draw(_some(values, 4, 2))), ranked=word == "ranked")
    return replace(TYPES[word], name=name)


def _define(draw, name, usable, test, values):
    """A rule that gives the first value, then a rule and a default that give any, or none."""
    later = st.sampled_from([*values, NO_VALUE])
    rules = [Rule(_condition(draw, usable, 0, test), name, v) for v in (values[0], draw(later))]
    return [*rules, Default(name, draw(later))]


@st.composite
def policies(
    draw, *, awkward=True, functions=EXACT_FUNCTIONS, max_steps=4, max_rules=4, depth=1, without=()
):
    """Rule bases with every type, formulas, sums, lists, outputs and several conclusions.

    Most have a TARGET, which is a category or a number. They may be `without` "dates" that are
    worked out, "copies" or "text tests", which some exports refuse.
    """
    values = AWKWARD_VALUES if awkward else PLAIN_VALUES
    inputs, steps = draw(st.integers(2, 5)), draw(st.integers(1, max_steps))
    names = draw(_some(AWKWARD_NAMES if awkward else PLAIN_NAMES, inputs + steps, inputs + steps))
    usable = [_input(draw, name, values) for name in names[:inputs]]
    declarations = [
        Declaration(replace(c, categories=()) if c.kind == "text" else c) for c in usable
    ]
    booleans = [c for c in usable if set(c.categories) & {"True", "False"}]
    if any(c.kind == "text" for c in booleans):  # text that is compared with one becomes one
        booleans += [c for c in usable if c.kind == "text"]
    texts = [c.name for c in usable if not c.is_numeric and c not in booleans]
    searched = () if "text tests" in without else texts
    test, statements, earlier = (
        partial(_policy_test, functions=functions, searched=searched),
        [],
        [],
    )
    for name in names[inputs:]:
        form = draw(
            st.sampled_from(["category", "category", "number", "sum", "sum", "list", "let"])
        )
        sources = [c for c in usable if c.kind in ("category", "text") and not c.is_boolean]
        if name != names[-1] and not draw(st.integers(0, 3)):
            if "dates" not in without and _names(usable, "date"):
                statements += _define(draw, name, usable, test, [_date(draw, usable)] * 3)
                declarations.append(Declaration(Column(name, "date"), "OUTPUT"))
                usable, earlier = [*usable, *[Column(name, "date")] * 2], []
                continue
            if "copies" not in without and sources:
                source = draw(st.sampled_from(sources))
                options = [Name(source.name), source.categories[0]]
                statements += _define(draw, name, usable, test, options)
                declarations.append(Declaration(Column(name, "text"), "OUTPUT"))
                copy = Column(name, "category", source.categories)  # so tested only with values
                usable, earlier = [*usable, copy, copy], []
                continue
        outcomes = tuple(draw(_some(values, 3, 2)))
        column = Column(name, form if form in ("category", "list") else "number")
        is_target = name == names[-1] and form != "list" and draw(st.integers(0, 3)) < 3
        if is_target or form == "number" or (form != "let" and draw(st.booleans())):
            declared = replace(column, categories=outcomes) if form == "category" else column
            declarations.append(Declaration(declared, "TARGET" if is_target else "OUTPUT"))
        if form == "let":
            statements.append(
                Let(name, _formula(draw, usable, functions, calendar="dates" not in without))
            )
            usable, earlier = [*usable, column, column], []
            continue

        has_top = form == "sum" and draw(st.booleans())

        def outcome(column=column, outcomes=outcomes, usable=usable, has_top=has_top):
            if has_top:
                return draw(st.sampled_from(AMOUNTS))
            if column.is_numeric:
                return _formula(draw, usable, functions, draw(st.integers(0, 1)))
            return draw(st.sampled_from(outcomes))

        signs = st.sampled_from({"sum": ["+=", "+=", "-="], "list": ["+="]}.get(form, ["="]))
        own = [
            Conclusion(name, outcome(), draw(signs)) for _ in range(draw(st.integers(1, max_rules)))
        ]
        reached = [conclusion.outcome for conclusion in own]
        if earlier and draw(st.booleans()):  # as a further conclusion of an earlier rule
            place = draw(st.sampled_from(earlier))
            if not set(names_used(own[0].outcome)) - set(names[:inputs]):
                statements[place] = replace(statements[place], also=(own.pop(0),))
        earlier = list(range(len(statements), len(statements) + len(own)))
        statements += [
            Rule(_condition(draw, usable, depth, test), name, c.outcome, sign=c.sign) for c in own
        ]
        if form in ("category", "number") and not draw(st.integers(0, 5)):
            statements.append(Default(name, NO_VALUE))
        elif form != "list" and draw(st.booleans()):
            statements.append(Default(name, outcome()))
            reached.append(statements[-1].outcome)
        if has_top:
            reasons = f"top_{len(statements)}"
            declarations.append(Declaration(Column(reasons, "list"), "OUTPUT"))
            statements.append(
                Let(reasons, Call("top", (Name(name), float(draw(st.integers(1, 2))))))
            )
        if form == "category":
            column = replace(column, categories=tuple(dict.fromkeys(reached)))
        usable = [*usable, *[column] * (0 if form == "list" else 2)]
    return RuleBase((*declarations, *statements))


def telling_values(base, column):
    """Missing, and values at, just under and just over all that the rules mention."""
    every = [test for rule in base.rules for test in each_name_test(rule.condition)]
    if not column.is_numeric:
        searches = (t for t in every if isinstance(t, TextTest) and t.name == column.name)
        found = [f"<{t.text}>" if t.op == "CONTAINS" else f"{t.text}~{t.text}" for t in searches]
        found = [text for text in found if text == text.strip() and not column.is_boolean]
        return [None, *column.categories, *found, *([] if column.is_boolean else [UNSEEN])]
    mentioned = sorted({v for test in every if test.name == column.name for v in values_in(test)})
    if column.kind == "date":
        near = [day + timedelta(step) for day in mentioned or DATES[:2] for step in (0, -1, 1)]
    elif column.kind == "time":
        moments = [datetime.combine(DATES[1], moment) for moment in mentioned or TIMES[:2]]
        near = [(m + timedelta(seconds=step)).time() for m in moments for step in (0, -1, 1)]
    elif column.whole:
        near = [
            float(math.floor(n) + step) for n in mentioned or NUMBERS[:3] for step in (0, -1, 1)
        ]
        near = [number for number in near if abs(number) < 2**53] or [0.0]
    elif not mentioned:
        near = list(AMOUNTS)
    else:
        near = [
            # The neighbours of zero are subnormal, which some databases refuse.
            math.nextafter(number, number + step * 1e300) if number else step * 1e-30
            for number in mentioned
            for step in (0, -1, 1)
        ]
    return [None] * (1 + len(near) // 4) + near


def records(base):
    """One record with every input that the rule base requires."""
    return st.fixed_dictionaries(
        {name: st.sampled_from(telling_values(base, c)) for name, c in base.inputs.items()}
    )


@st.composite
def bases_with_records(draw, *, rows=40, bases=rule_bases, **shape):
    """A rule base and that many records. `shape` is as for `bases`, which may be `policies`."""
    base = draw(bases(**shape))
    random = draw(st.randoms(use_true_random=True))
    choices = {name: telling_values(base, column) for name, column in base.inputs.items()}
    return base, [{n: random.choice(pool) for n, pool in choices.items()} for _ in range(rows)]


def frame_of(base, records):
    """The records as a typed Polars frame."""
    import polars as pl

    types = {"number": pl.Float64, "date": pl.Date, "time": pl.Time}
    return pl.DataFrame(
        {
            name: pl.Series(
                [record[name] for record in records], dtype=types.get(c.kind, pl.String)
            )
            for name, c in base.inputs.items()
        }
    )
