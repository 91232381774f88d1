"""What people who write policies mean by them."""

import json
import warnings
from datetime import date

import pytest

import rulegen


def outcome(text, **facts):
    """The goal's value, on which both engines, the explanation and the printed rules agree."""
    rules = rulegen.parse(text)
    found = rules.decide(facts).outcome
    assert rules.predict([facts])["prediction"].item() == found
    assert rules.explain(facts).decision.outcome == found
    assert rulegen.parse(str(rules)) == rules
    json.dumps(rules.explain(facts).to_dict())
    return found


def findings(text):
    return {finding.code: finding for finding in rulegen.check(rulegen.parse(text)).findings}


def test_arithmetic_is_as_on_paper():
    ratio = "IF debt / income * 100 > 28 THEN y = refuse DEFAULT y = ok"
    assert outcome(ratio, debt=1400, income=5000) == "ok"
    assert outcome("DEFAULT cents = floor(price * 100)", price=19.99) == 1999
    assert outcome("LET tax = round((price - 100) * 0.05, 2)", price=100.10) == 0.01
    assert outcome("LET fee = round((gross - paid) * 0.5, 2)", gross=1000.01, paid=1000) == 0.01
    card = "IF a THEN s += 0.7 IF b THEN s += 0.1 IF c THEN s += 0.5 IF s >= 0.8 THEN y = hi"
    assert outcome(card, a=1, b=1, c=0) == "hi"


def test_a_conclusion_is_a_number_by_use():
    charge = "IF member = yes THEN charge = 0 DEFAULT charge = price"
    assert outcome(f"INPUT price: number {charge}", member="no", price=40) == 40
    review = rulegen.parse(f"{charge} IF price > 100 THEN review = yes")
    assert review.decide({"member": "no", "price": 40}).values["charge"] == 40
    ratio = "LET dti = debt / income IF dti > 0.4 THEN result = dti DEFAULT result = 0"
    assert outcome(ratio, debt=50, income=100) == 0.5
    rate = "IF tier = gold THEN rate = 0.1 DEFAULT rate = 0"
    assert outcome(f"{rate} LET discount = price * rate", tier="gold", price=30) == 3
    assert outcome(f"{rate} IF rate > 0 THEN y = cheap", tier="gold") == "cheap"
    assert outcome(f"{rate} DEFAULT fee = rate", tier="gold") == 0.1
    assert outcome(rate, tier="gold") == "0.1"


def test_a_number_by_use_is_no_column_beside_a_target():
    rules = rulegen.parse("TARGET y: number IF x > 1 THEN rate = 2 LET y = rate * x")
    assert "rate" not in rules.predict({"x": [2]}).columns


def test_a_word_that_spells_a_name_stays_a_word_and_check_offers_both_spellings():
    text = """OUTPUT ship_to: text INPUT billing: text INPUT shipping: text
        IF shipping IS MISSING THEN ship_to = billing DEFAULT ship_to = `shipping`"""
    assert outcome(text, shipping=None) == "billing"
    found = findings(text)
    assert found.keys() == {"word-or-name"}
    assert '`billing` for its value, or "billing"' in found["word-or-name"].help
    assert "word-or-name" not in findings(text.replace("= billing", '= "billing"'))
    fault = "IF battery < 12 THEN fault = battery DEFAULT fault = none"
    assert outcome(fault, battery=3) == "battery" and "word-or-name" in findings(fault)
    assert not findings(f"TARGET fault: {{battery, none}} {fault}")


def test_backticks_copy_a_value():
    text = "IF shipping IS MISSING THEN ship_to = `billing` DEFAULT ship_to = `shipping`"
    assert outcome(text, shipping=None, billing=" 1 High St") == "1 High St"
    assert outcome(f"{text} IF ship_to = Oslo THEN y = far", shipping="OSLO", billing="") == "far"
    assert outcome(f"TARGET ship_to: text {text}", shipping="a", billing="b") == "a"
    assert outcome("INPUT ok: boolean DEFAULT y = `ok`", ok="no") is False
    assert outcome('IF x > 1 THEN code = "1" DEFAULT y = `code`', x=2) == "1"


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("a + 1", date(2024, 3, 1)), ("a - 0.5", date(2024, 2, 28)),
        ("min(a, b)", date(2024, 2, 29)),
        ("year(a)", 2024), ("month(a + 1)", 3), ("weekday(a)", 4), ("b - a", 365),
        ("years(a, b)", 0), ("years(a, b + 1)", 1), ("months(a, b)", 11), ("months(b, a)", -11),
        ("a + 3000000", None),
    ],
)  # fmt: skip
def test_dates_are_values(formula, value):
    text = f"INPUT a: date INPUT b: date DEFAULT y = {formula} OUTPUT n: date LET n = max(a, b)"
    assert outcome(text, a="2024-02-29", b="2025-02-28") == value


def test_a_name_is_a_date_by_use():
    stale = "INPUT opened: date IF today - opened > 30 THEN stale = yes"
    assert outcome(stale, today="2024-03-01", opened="2024-01-01") == "yes"
    assert outcome("LET age = years(born, today)", born="2000-05-02", today="2018-05-01") == 17


def test_a_conclusion_that_is_meant_to_be_empty_is_no_gap():
    text = "OUTPUT rate: number IF score >= 600 THEN y = lend, rate = 5 DEFAULT y = decline"
    assert "gap" in findings(text) and not findings(f"{text}, rate = MISSING")
    rules = rulegen.parse(f"{text}, rate = MISSING")
    decision = rules.decide({"score": 1})
    assert (decision.values["rate"], decision.rules["rate"]) == (None, "DEFAULT")
    assert outcome("IF x > 1 THEN y = MISSING DEFAULT y = a", x=2) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF a THEN s *= 2", "'\\+=', '-=' or '='"),
        ("IF a THEN y = b * 2 DEFAULT y = low", "all its other values are numbers"),
        ("INPUT d: date LET y = d * 2", "d is a date, not a number"),
        ("INPUT d: date IF a THEN y = d DEFAULT y = 1", "1 is a number, not a date"),
        ("INPUT n: number LET y = year(n)", "n is a number, not a date"),
        ("LET y = years(born)", r"years\(born, today\)"),
        ("IF a THEN s += MISSING", "is a sum"),
        ("TARGET y: {a} INPUT t: text DEFAULT y = `t`", "t can have values that 'y' cannot"),
        ("OUTPUT c: text LET c = t", "a LET gives a number or a date"),
        ("DEFAULT c = `t` IF c = `u` THEN y = a", "'c' is a copy of text"),
    ],
)
def test_what_has_no_meaning_is_refused(text, message):
    with pytest.raises(rulegen.RuleFileError, match=message):
        rulegen.parse(text)


def test_a_learned_cut_on_a_formula_splits_the_rows_as_they_were_counted():
    pairs = [(7 * share * k / 100, 7.0 * k) for share in range(20, 36) for k in range(1, 30)]
    table = {"debt": [round(d, 2) for d, _ in pairs], "income": [income for _, income in pairs]}
    table["y"] = ["bad" if share >= 28 else "good" for share in range(20, 36) for _ in range(29)]
    start = rulegen.parse("LET dti = debt / income * 100")
    with warnings.catch_warnings(action="ignore"):  # that dti gives the target away
        rules = rulegen.learn(table, "y", start=start, cuts={"dti": [28]})
    assert "dti" in str(rules.base.rules[0].condition)
    assert rules.predict(table)["prediction"].to_list() == table["y"]
    assert {rule.measures.matched for rule in rules.base.rules} == {8 * 29}


def test_a_case_may_nest_what_it_expects():
    rules = rulegen.parse("OUTPUT fee.amount: number LET fee.amount = x * 2")
    cases = [{"facts": {"x": 1}, "expect": {"fee": {"amount": amount}}} for amount in (2, 3)]
    assert [bool(r.problems) for r in rulegen.run_cases(rules, cases).results] == [False, True]


def test_one_cell_equals_itself_though_only_one_input_names_its_spelling():
    rules = rulegen.parse(
        "IF a = `b` AND b = `c` THEN y = same IF c = Foo THEN y = foo DEFAULT y = other"
    )
    assert rules.decide({"a": "foo", "b": "foo", "c": "foo"}).outcome == "same"
    assert rules.decide({"a": "bar", "b": "foo", "c": "foo"}).outcome == "foo"
    exact = "INPUT a: text IF a = `b` THEN y = same IF a = Foo THEN y = foo"
    assert outcome(exact, a="foo", b="foo") == "same"
