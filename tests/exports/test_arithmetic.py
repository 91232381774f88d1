"""Arithmetic is what a person gets on paper, in both engines and in each export."""

import operator
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal, localcontext
from functools import cache
from random import Random

import polars as pl
import pytest

import rulegen
from tests.exports.support import RUNNING, targets

SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
CUTS = {"round": ROUND_HALF_UP, "floor": ROUND_FLOOR, "ceil": ROUND_CEILING}
CONSTANTS = ("100", "0.05", "0.1", "0.7", "3", "1.1", "0.5", "12", "1000", "0.001", "19.99")


def short(number):
    """The number if the promise covers it: at most six decimals, and under ten million."""
    return number if abs(number) < 10**7 and number == round(number, 6) else None


def calculate(function, *numbers):
    if None in numbers or (function == "/" and not numbers[1]):
        return None
    if function in CUTS:
        places = int(numbers[1]) if numbers[1:] else 0
        return short(numbers[0].quantize(Decimal(1).scaleb(-places), CUTS[function]))
    with localcontext(prec=60):
        return short((SIGNS | {"^": pow, "min": min, "max": max})[function](*numbers))


def random_formula(random, depth):
    """Its text, and a function that gives its exact value on a record."""
    if not depth:
        word = random.choice([*"abc" * 6, *CONSTANTS])
        return word, lambda record: record[word] if word in record else Decimal(word)
    function = random.choice([*"++---***//^", "min", "max", "round", "round", "floor", "ceil"])
    parts = [random_formula(random, depth - 1), random_formula(random, random.randrange(depth))]
    if function in CUTS or function == "^":
        last = "2" if function == "^" else random.choice("0122")
        parts[1:] = [(last, lambda _: Decimal(last))] * (function in ("round", "^"))
    texts = [text for text, _ in parts]
    text = (
        f"{function}({', '.join(texts)})"
        if function.isalpha()
        else f"({f' {function} '.join(texts)})"
    )
    return text, lambda record: calculate(function, *(exact(record) for _, exact in parts))


def random_record(random):
    """Half of the time `b` is close to `a`, so that their difference loses most of its digits."""
    a, b, c = (
        Decimal(random.randrange(-(10 ** (digits - 1)), 10**digits)).scaleb(-places)
        for places in random.choices([0, 1, 2, 2, 3, 6], k=3)
        for digits in [random.randint(1, places + 7)]
    )
    near = short(a - Decimal(random.randrange(200)).scaleb(-random.choice([2, 3, 6])))
    return {"a": a, "b": near if near and random.random() < 0.5 else b, "c": c}


@cache
def trial(seed):
    """Rules, a table, and each output's exact value by row, or None where there is no promise."""
    random = Random(seed)
    formulas = [random_formula(random, 1 + k % 4) for k in range(24)]
    lines = [f"OUTPUT f{k}: number LET f{k} = {text}" for k, (text, _) in enumerate(formulas)]
    lines += ["OUTPUT s: number IF c > 0 THEN s += a IF c > 0 THEN s -= b DEFAULT s = 0.1"]
    lines += [
        "TARGET y: {same, other} IF (a - b) * c + b * c = a * c THEN y = same DEFAULT y = other"
    ]
    records, exact = [random_record(random) for _ in range(200)], []
    for record in records:
        a, b, c = record.values()
        steps = [short(a - b), short((a - b) * c), short(b * c), short(a * c)]
        total = calculate("+", calculate("-", a, b), Decimal("0.1")) if c > 0 else Decimal("0.1")
        numbers = [*(value(record) for _, value in formulas), total]
        exact.append([None if None in steps else "same", *(n and float(n) for n in numbers)])
    frame = pl.DataFrame([{name: float(n) for name, n in record.items()} for record in records])
    return rulegen.parse("\n".join(lines)), frame, exact


def assert_exact(found, exact):
    pairs = [
        pair
        for row, right in zip(found, exact, strict=True)
        for pair in zip(row, right, strict=True)
        if pair[1] is not None
    ]
    assert len(pairs) > 1000
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


@pytest.mark.parametrize("seed", range(6))
def test_the_engines_agree_with_decimal(seed):
    rules, frame, exact = trial(seed)
    names = [rules.base.goal, *rules.base.outputs]
    assert_exact(rules.predict(frame, columns=names).rows(), exact)
    decided = (rules.decide(record).values for record in frame.to_dicts())
    assert_exact([[values[name] for name in names] for values in decided], exact)


@targets(*RUNNING)
@pytest.mark.parametrize("seed", range(2))
def test_the_exports_agree_with_decimal(run, seed):
    rules, frame, exact = trial(seed)
    assert_exact([(row[0], *row[3:]) for row in run(rules.base, frame)], exact)


@targets(*RUNNING)
def test_tiny_numbers_and_endless_decimals_stay_as_they_are(run):
    for formula, value in [("x + x", 2e-12), ("1 + x", 1 + 1e-12), ("x / x / 3", 1 / 3)]:
        base = rulegen.parse(f"TARGET y: number LET y = {formula}").base
        assert run(base, pl.DataFrame({"x": [1e-12]}))[0][0] == value
