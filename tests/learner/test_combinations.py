"""Options in any combination, through `learn`, an edit, `revise`, `prune` and `refresh`.

Each step must refuse clearly, or give a file whose limits hold. They are checked here by brute
force, with the reference interpreter. For more draws, name the first and the last seed:

    python -m tests.learner.test_combinations 0 1000
"""

import re
import sys
import warnings
from collections import Counter
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.language.parser import parse_rules
from rulegen.model.conditions import (
    Member,
    Missing,
    each_test,
    names_in,
    preconditions,
    size,
    values_in,
)
from rulegen.model.formulas import names_used, split_factor
from tests import reference

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NUMBERS = ("a", "b", "c")
CODE = 20  # the highest value of b, which may be declared to be no amount
LIMITS = {
    "ignore": lambda r: [r.choice([*NUMBERS, "kind"])],
    "only": lambda r: r.sample([*NUMBERS, "kind"], 2),
    "max_inputs": lambda r: r.randint(1, 3),
    "max_rules": lambda r: r.randint(0, 5),
    "max_conditions": lambda r: r.randint(1, 2),
    "min_matched": lambda r: r.choice([10, 25, 60]),
    "monotone": lambda r: {n: r.choice(["up", "down"]) for n in r.sample(NUMBERS, r.randint(1, 2))},
    "cuts": lambda r: {"a": sorted(r.sample(range(1, 20), 3))},
    "step": lambda r: {r.choice("bc"): r.choice([2, 5])},
    "missing_tests": lambda r: "never",
    "special": lambda r: {"b": [CODE]},
}
AIMS = [
    {},
    {},
    {"balance": True},
    {"cost": {"bad": {"good": 4}}},
    {"min_recall": {"bad": 0.8}},
    {"max_rate": {"bad": 0.25}},
]
CARDS = [{}, {}, {"max_points": 3}, {"scale": (600, 50, 20), "reasons": 2}]
ROLES = [{}, {}, {}, {"weight": "w"}, {"group": "g"}, {"time": "t"}, {"group": "g", "time": "t"}]


def draw_table(random, kind, effects):
    """Risk that rises, falls or peaks in each number, with blanks that tell of it."""
    numbers = np.random.default_rng(random.getrandbits(32))
    n_rows = random.choice([60, 150, 300])
    a, b, c = numbers.integers(1, 21, (3, n_rows)).astype(float)
    group = numbers.choice(list("pqr"), n_rows)
    terms = [a > 12, b < 6, (c > 6) & (c < 14), group == "p", a / b > 2, (a > 8) & (c > 12), b / 8]
    risk = np.array(effects) @ np.array(terms, float)
    risk -= np.median(risk)
    if kind == "quantity":
        y = (
            (50 + 5 * risk + effects[0] * np.abs(a - 8) + numbers.normal(0, 2, n_rows))
            .clip(0)
            .round(2)
        )
    else:
        y = np.where(risk - 1 > numbers.logistic(size=n_rows) / 2, "bad", "good")
        y[:4] = ["bad", "good"] * 2
    c[numbers.random(n_rows) < np.where(risk > 0, 0.05, 0.3)] = np.nan
    columns = {"a": a, "b": b, "c": c, "kind": group, "y": y, "w": numbers.integers(1, 5, n_rows)}
    columns |= {"g": numbers.integers(0, 30, n_rows), "t": numbers.integers(0, 50, n_rows)}
    return pl.DataFrame(columns, nan_to_null=True)


def draw_limits(random, kind, most):
    names = random.sample(sorted(LIMITS), random.randint(0, most))
    if kind == "textbook":
        names = [n for n in names if n.startswith(("ignore", "only", "max_", "min_"))]
    limits = {n: LIMITS[n](random) for n in names if (n, kind) != ("special", "quantity")}
    return limits | (random.choice(CARDS) if kind == "points" else {})


def draw_rule(random, kind):
    name = random.choice(NUMBERS)
    test = random.choice([f"{name} {random.choice(['<', '>='])} {random.choice([4, 10, 17])}"] * 5
                         + ["c IS MISSING", "kind = q", "a >= 10 AND b < 10"])  # fmt: skip
    amounts = {"quantity": ["y += 3", "y -= 3"], "points": ["score += 5", "y = bad", "y = refer"]}
    return (
        f"IF {test} THEN {random.choice(amounts.get(kind, ['y = bad', 'y = good', 'y = refer']))}"
    )


def edit(random, rules, kind):
    """Move a number, turn a test round, or add a rule. None if the text then does not load."""
    text = str(rules)
    tests = list(re.finditer(r"\b(a|b|c|ratio) (<=?|>=?) ([\d.]+)\b(?! <)", text))
    if tests and random.random() < 0.6:
        found = random.choice(tests)
        op = random.choice([found[2], found[2], "<" if ">" in found[2] else ">="])
        text = (
            f"{text[: found.start()]}{found[1]} {op} {random.randint(2, 18)}{text[found.end() :]}"
        )
    elif first := re.search(r"^(RULE|PINNED|IF|DEFAULT)", text, re.M):
        added = random.choice(["", "PINNED "]) + draw_rule(random, kind)
        text = f"{text[: first.start()]}{added}\n{text[first.start() :]}"
    try:
        return rulegen.parse(text)
    except rulegen.RulegenError:
        return None


def broken_limits(rules, table):
    """The names of the recorded limits that do not hold. Without a table, those of the text."""
    base = rulegen.parse(str(rules)).base
    record, broken = base.learned, set()
    is_card = "probability" in base.lets
    lines = [
        r
        for r in base.rules
        if r.concludes in ("y", "total") and "score" not in names_in(r.condition)
    ]
    lines += [r for r in base.rules if r.concludes == "score" and "score" in base.lists["y"].uses]
    direct = {name for r in lines for name in (*names_in(r.condition), *names_used(r.outcome))}
    inputs = direct - {"ratio"} | ({"a", "b"} if "ratio" in direct else set())
    only = set(record.get("only", inputs))
    holds = {
        "ignore": direct.isdisjoint(record.get("ignore", ())),
        "only": direct <= only | ({"ratio"} if {"a", "b"} <= only else set()),
        "max_inputs": len(inputs) <= int(record.get("max_inputs", 99)),
        "max_rules": sum(not adds_nothing(r) for r in lines) <= int(record.get("max_rules", 999)),
        "max_points": all(
            abs(r.outcome) <= int(record.get("max_points", 9999))
            for r in lines
            if r.concludes == "score"
        ),
        "special": "special" not in record or all(sets_code_apart(base, r) for r in lines),
        "max_conditions": all(
            (len(names_in(r.condition)) if is_card else length_of(r, record))
            <= int(record.get("max_conditions", 99))
            for r in lines
        ),
    }
    broken |= {name for name, is_kept in holds.items() if not is_kept}
    for rule in lines:
        for test in each_test(rule.condition):
            is_guard = isinstance(test, Missing) and test.name in names_used(rule.outcome)
            if (
                isinstance(test, Missing)
                and record.get("missing_tests") == "never"
                and not (is_guard or (rule.pinned and rule.outcome == "refer"))
            ):
                broken.add("missing_tests")
            for option in ("cuts", "step"):
                for name, grid in record.get(option, {}).items():
                    is_evaded = test.name == "ratio" and name in "ab" and values_in(test)
                    values = set(values_in(test) if test.name == name else ())
                    values -= {CODE} if is_code_test(test, record) else set()
                    if is_evaded or not all(is_on_grid(value, grid) for value in values):
                        broken.add(option)
    if not all(keeps_direction(base, *pair) for pair in record.get("monotone", {}).items()):
        broken.add("monotone")
    return broken if table is None else broken | broken_on_rows(base, lines, table)


def adds_nothing(rule):
    return rule.sign != "=" and split_factor(rule.outcome)[0] == 0


def length_of(rule, record):
    """A slope and the tests of its own input are one condition. So are a range and its codes."""
    if not (sloped := names_used(rule.outcome)):
        return size(rule.condition) - sum(
            is_code_test(t, record) for t in each_test(rule.condition)
        )
    return 1 + sum(size(test) for test in preconditions(rule.condition) if names_in(test) != sloped)


def is_code_test(test, record):
    is_equality = isinstance(test, Member) or getattr(test, "op", None) in ("=", "!=")
    return "special" in record and test.name == "b" and is_equality and CODE in values_in(test)


def sets_code_apart(base, rule):
    """A rule with a range of b either names the code, or never holds for it."""
    tests = [test for test in each_test(rule.condition) if test.name == "b"]
    if any(is_code_test(test, base.learned) for test in tests):
        return True
    ranges = (test for test in tests if not isinstance(test, Missing))
    return not any(reference.truth(test, {"b": CODE}, base.columns) for test in ranges) or not any(
        reference.truth(
            rule.condition,
            {"a": a, "b": CODE, "c": c, "kind": k, "ratio": a and a / CODE},
            base.columns,
        )
        for a, c, k in product([None, *range(22)], [None, *range(22)], [None, *"pqr"])
    )


def is_on_grid(value, grid):
    if isinstance(grid, tuple):
        return value in map(float, grid)
    return (Fraction(str(value)) / Fraction(grid)).denominator == 1


def keeps_direction(base, name, way):
    """Walk one number upwards from many starting records. A ratio rises with a and falls with b."""
    random, sign = Random(0), 1 if way == "up" else -1
    is_whole = {n for n in NUMBERS if n in base.columns and base.columns[n].whole}
    for _ in range(12):
        record = {n: random.choice([None, *map(float, range(1, 22))]) for n in NUMBERS}
        record["kind"] = random.choice([None, *"pqr"])
        moved = random.choice("ab") if name == "ratio" else name
        if name == "ratio" and "ratio" not in base.lets:
            return True
        steps = np.arange(1, 22, 1 if moved in is_whole else 0.5).tolist()
        steps = [x for x in steps if (moved, x) != ("b", CODE) or "special" not in base.learned]
        worths = []
        for value in steps[::-1] if (name, moved) == ("ratio", "b") else steps:
            found = reference.values(base, record | {moved: value})
            worth = (
                float(found["y"] == base.learned["positive"])
                if isinstance(found["y"], str)
                else found["y"]
            )
            worths.append([worth, found["probability"] if "score" in base.lists["y"].uses else 0])
        if (sign * np.diff(worths, axis=0) < -1e-9).any():
            return False
    return True


def broken_on_rows(base, lines, table):
    record, broken, matched, weights = base.learned, set(), Counter(), Counter()
    for row in table.iter_rows(named=True):
        facts = row | reference.values(base, row)
        matched.update(
            n for n, r in enumerate(lines) if reference.truth(r.condition, facts, base.columns)
        )
        weights[row["y"], facts["y"]] += row["w"] if "weight" in record else 1
    is_ample = table.height >= int(record.get("rows", 0))
    # On a card it is about the bands, and not about a rule that decides the class.
    limited = (
        n for n, r in enumerate(lines) if r.concludes != "y" or "probability" not in base.lets
    )
    if is_ample and any(matched[n] < int(record.get("min_matched", 0)) for n in limited):
        broken.add("min_matched")
    if "min_recall" in record:
        caught, missed = weights["bad", "bad"], weights["bad", "good"] + weights["bad", None]
        if caught < float(record["min_recall"]["bad"]) * (caught + missed) - 1e-9:
            broken.add("min_recall")
    if "max_rate" in record:
        flagged = weights["bad", "bad"] + weights["good", "bad"]
        if flagged > float(record["max_rate"]["bad"]) * weights.total() + 1e-9:
            broken.add("max_rate")
    return broken


def run_draw(seed):
    """What happened at each step. Only a person's own rules may lead to a refusal."""
    random = Random(seed)
    kind = random.choice(["pooled", "pooled", "points", "points", "quantity", "textbook"])
    effects = [random.choice([-3, 0, 2, 4]) for _ in range(7)]
    options, roles = draw_limits(random, kind, 4), random.choice(ROLES)
    unused = {"w", "g", "t"} - set(roles.values())
    first, second = (draw_table(random, kind, e) for e in (effects, [*effects[3:], *effects[:3]]))
    first, second = first.drop(unused), second.drop(unused)
    options |= roles if kind == "quantity" else roles | random.choice(AIMS) | {"method": kind}
    start = [line for line in ("LET ratio = a / b", f"PINNED {draw_rule(random, kind)}")
             if random.random() < 0.3]  # fmt: skip
    if start[:1] == ["LET ratio = a / b"] and kind != "textbook" and random.random() < 0.5:
        options["monotone"] = {"a": "up", "b": "down"} if "monotone" in options else {}
        options["monotone"]["ratio"] = "up"
    if start:
        options["start"] = rulegen.RuleSet(parse_rules("\n".join(start), unfinished=True))
    has_own_rules, log = any("PINNED" in line for line in start), []

    def step(name, run, table, on_rows):
        try:
            rules = run()
        except rulegen.RulegenError as error:
            is_expected = has_own_rules or (name == "prune" and kind == "quantity")
            assert is_expected, f"{name} refused: {error}"
            log.append(f"{name}: {error}")
            return None
        broken = broken_limits(rules, table if on_rows else None)
        assert not broken, f"{broken} after {name}:\n{rules}"
        log.append(name)
        return rules

    rules = step("learn", lambda: rulegen.learn(first, "y", **options), first, True)
    if rules is None:
        return log
    if random.random() < 0.5 and (edited := edit(random, rules, kind)):
        rules, has_own_rules = edited, True
        findings = (f.message for f in rulegen.check(rules).findings if f.code == "broken-limit")
        reported = {message.split()[2] for message in findings}
        # A few records may miss a fault of direction that `check` finds, but never the reverse.
        found = broken_limits(rules, None)
        assert found <= reported <= found | {"monotone"}, f"check on:\n{rules}"
    more = draw_limits(random, "quantity" if kind == "quantity" else "pooled", 1)
    rules = step("revise", lambda: rulegen.revise(rules, second, **more), second, True) or rules
    rules = step("prune", lambda: rulegen.prune(rules, first), first, False) or rules
    order = kind != "quantity" and random.random() < 0.5
    step("refresh", lambda: rulegen.refresh(rules, second, order=order), second, False)
    return log


@pytest.mark.parametrize("seed", [*range(12), 9157, 9283, 10317, 10527, 11665, 12007])
def test_each_step_keeps_every_limit_or_refuses(seed):
    assert run_draw(seed)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    outcomes = Counter()
    for number in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        try:
            outcomes.update(re.sub(r"\d+|'\w+'", "_", line)[:70] for line in run_draw(number))
        except Exception as fault:
            print(f"seed {number}: {fault!r}"[:200], flush=True)
    for outcome, times in sorted(outcomes.items()):
        print(f"{times:6} {outcome}")
