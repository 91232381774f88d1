"""examples/tax.rules agrees with exact decimal arithmetic, to the penny, wherever it runs."""

from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from random import Random

import polars as pl

import rulegen
from tests.exports.support import RUNNING, targets
from tests.pages import ROOT

RULES = ROOT / "examples/tax.rules"


def to_pence(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def assess(salary, pension_paid, born, year_end, paid_on, code):
    """The total, the tax, whether it was late, the interest and the penalty."""
    income = max(0, salary - pension_paid)
    age = year_end.year - born.year - ((year_end.month, year_end.day) < (born.month, born.day))
    if code.startswith("BR"):
        allowance = 0
    elif income > 100_000:
        allowance = max(0, 12_570 - (income - 100_000) // 2)
    else:
        allowance = 13_570 if age >= 66 else 12_570
    taxable = max(0, income - allowance)
    brackets = [(0, 37_700, "0.2"), (37_700, 125_140, "0.4"), (125_140, 10**9, "0.45")]
    tax = to_pence(sum(Decimal(r) * max(0, min(taxable, high) - low) for low, high, r in brackets))
    due = year_end + timedelta(30)
    while due.isoweekday() > 5:
        due += timedelta(1)
    interest = to_pence(tax * Decimal("0.0002") * max(0, (paid_on - due).days))
    months = (paid_on.year - due.year) * 12 + paid_on.month - due.month - (paid_on.day < due.day)
    penalty = min(500, 25 * max(0, months))
    return float(tax + interest + penalty), float(tax), paid_on > due, float(interest), penalty


@cache
def returns():
    """A table of tax returns, many with a half penny in their tax, and the exact results."""
    random, records = Random(0), []
    for _ in range(400):
        year_end = date(2023, 1, 1) + timedelta(random.randrange(800))
        records.append({
            "salary": Decimal(random.randrange(2_500_000)) / random.choice([10, 10, 100]),
            "pension_paid": Decimal(random.randrange(50_000)) / 10,
            "born": year_end - timedelta(random.choice([24_107, 9000]) + random.randint(-2, 2)),
            "year_end": year_end,
            "paid_on": year_end + timedelta(random.choice([random.randrange(700), 31, 55])),
            "code": random.choice(["1257L", "BR1", "br", "K-BR"]),
        })  # fmt: skip
    frame = pl.DataFrame(
        {name: float(v) if isinstance(v, Decimal) else v for name, v in record.items()}
        for record in records
    )
    return frame, [assess(**record) for record in records]


def test_the_engines_give_the_exact_amounts():
    rules, (frame, exact) = rulegen.load(RULES), returns()
    names = [rules.goal, *rules.base.outputs]
    assert rules.predict(frame, columns=names).rows() == exact
    for decide in (rules.decide, lambda record: rules.explain(record).decision):
        decided = (decide(record).values for record in frame.to_dicts())
        assert [tuple(values[name] for name in names) for values in decided] == exact


@targets(*RUNNING, "json", "yaml")
def test_the_exports_give_the_exact_amounts(run):
    frame, exact = returns()
    assert [(row[0], *row[3:]) for row in run(rulegen.load(RULES).base, frame)] == exact
