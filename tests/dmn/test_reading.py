"""Whatever loads decides as the standard says, nulls included. The rest is refused by name."""

from datetime import date, time
from itertools import product

import pytest

import rulegen
from tests.dmn.models import decision, knowledge, literal, model, output, table, text, values

TYPES = {
    "n": "number",
    "m": "number",
    "s": "string",
    "t": "string",
    "b": "boolean",
    "c": "boolean",
    "d": "date",
    "h": "time",
}


def result(logic, **record):
    return values(model(decision("D", logic), **TYPES), record)["D"]


@pytest.mark.parametrize(
    ("feel", "record", "expected"),
    [
        ("2 + 3 * 4 - 10 / 5", {}, 12),
        ("-2 ** 2", {}, 4),
        ("2 ** 3 ** 2", {}, 64),
        ("n ** -1 /* inverse */", {"n": 4.0}, 0.25),
        ("1 / 0", {}, None),
        ("null * 2", {}, None),
        ("n + 1", {}, None),
        ("max(n, 2, 3) + ceiling(0.2) + sqrt(9)", {"n": 1.0}, 7),
        ("round half up(n, 1)", {"n": -0.25}, -0.3),
        (" + ".join(["n"] * 120), {"n": 1.0}, 120),
        (r'"a\"b\u00e9\U01F642\'\d"', {}, "a\"bé🙂'\\d"),
        ("n = null", {}, True),
        ("n != 5", {}, True),
        ("n = m", {}, True),
        ("n != m", {"m": 1.0}, True),
        ("s = t", {"s": "x", "t": "X"}, False),
        ("n < 5", {}, None),
        ("not(n < 5)", {}, None),
        ("n + 1 = 2", {}, False),
        ("b = false", {}, False),
        ("n between 1 and 2 and true", {"n": 2.0}, True),
        ("n in (1, > 5, [2..3))", {"n": 3.0}, False),
        ('s in ["a", "b"]', {"s": "b"}, True),
        ('if n > 1 then "hi" else "lo"', {}, "lo"),
        ("if n > 1 then null else 2", {"n": 5.0}, None),
        ("if n > 1 then null else 2", {}, 2),
        ("if b then m > 1 else true", {"b": "True"}, None),
        ("(if n > 1 then 10 else 20) + 1", {"n": 2.0}, 11),
        ('(d - date("2024-01-01")).days', {"d": date(2024, 3, 1)}, 60),
        ('d - @"2024-01-01" > duration("P59D")', {"d": date(2024, 3, 1)}, True),
        ("decimal(n, 0)", {"n": 2.5}, 2),
        ("decimal(n, 0)", {"n": -3.5}, -4),
        ("decimal(n, 2)", {"n": 1.005}, 1),
        ("decimal(n, 2)", {"n": 1.015}, 1.02),
        ("decimal(n, 2)", {"n": 1.0051}, 1.01),
        ("decimal(n * 3, -1)", {"n": 15.0}, 40),
        ("decimal(n, 2)", {}, None),
        ("modulo(n, 5)", {"n": -12.0}, 3),
        ("if b then s else t", {"b": "True", "s": "Ann"}, "Ann"),
        ("b", {"b": "False"}, False),
        ('starts with(s, "E1")', {"s": "E11"}, True),
        ('ends with(s, "e")', {"s": "E"}, False),
        ('not(contains(s, "x"))', {}, None),
        ('contains(if b then "Ab" else "aB", "A")', {"b": "False"}, False),
        ("d.year + d.month + d.weekday", {"d": date(2024, 3, 1)}, 2032),
        ('d + duration("P30D")', {"d": date(2024, 3, 1)}, date(2024, 3, 31)),
        ('max(d, date("2025-01-01"))', {"d": date(2024, 3, 1)}, date(2025, 1, 1)),
        ('years and months duration(d, date("2024-02-29")).years', {"d": date(2006, 3, 1)}, 17),
        ('years and months duration(d, @"2024-02-29").months', {"d": date(2006, 3, 1)}, 11),
        ('years and months duration(d, @"2024-03-01") >= @"P18Y"', {"d": date(2006, 3, 1)}, True),
        ('h < time("06:00:00")', {"h": time(5)}, True),
    ],
)
def test_literal_expressions(feel, record, expected):
    assert result(literal(feel), **record) == expected


@pytest.mark.parametrize(("b", "c"), list(product([True, False, None], repeat=2)))
def test_logic_has_three_values(b, c):
    record = {name: str(value) for name, value in (("b", b), ("c", c)) if value is not None}
    assert result(literal("b and c"), **record) == (False if False in (b, c) else b and c)
    unsure = None if None in (b, c) else False
    assert result(literal("b or c"), **record) == (True if True in (b, c) else unsure)


@pytest.mark.parametrize(
    ("entry", "passing"),
    [
        ("-", [None, 1, 2, 3]),
        ("", [None, 1, 2, 3]),
        ("2", [2]),
        ("1, 3", [1, 3]),
        ("<2, >2", [1, 3]),
        ("[1..3)", [1, 2]),
        ("]1..3]", [2, 3]),
        ("(1..3[", [2]),
        ("null", [None]),
        ("not(null)", [1, 2, 3]),
        ("not(2)", [None, 1, 3]),
        ("not(1, 2)", [None, 3]),
        ("not(<2)", [2, 3]),
        ("not([2..3], null)", [1]),
        ("!= 2", [None, 1, 3]),
        ("> m", [3]),
        ("? * 2 > 3", [2, 3]),
    ],
)
def test_input_entries(entry, passing):
    logic = table("FIRST", "n", f"{entry}|1", "-|0")
    assert [n for n in (None, 1, 2, 3) if result(logic, n=n and float(n), m=2.0)] == passing


ROWS = (">= 1|10", ">= 2|-10", ">= 3|10")
RANKED = (output(values="-10, 10"),)
WITH_DEFAULT = (output(default="7"),)


@pytest.mark.parametrize(
    ("policy", "outputs", "expected"),
    [
        ("UNIQUE", WITH_DEFAULT, [7, 10, None, None]),
        ("ANY", WITH_DEFAULT, [7, 10, None, None]),
        ("FIRST", (output(),), [None, 10, 10, 10]),
        ("PRIORITY", RANKED, [None, 10, -10, -10]),
        ("COLLECT:SUM", (output(),), [None, 10, 0, 10]),
        ("COLLECT:SUM", WITH_DEFAULT, [7, 10, 0, 10]),
        ("COLLECT:MIN", (output(),), [None, 10, -10, -10]),
        ("COLLECT:MAX", WITH_DEFAULT, [7, 10, 10, 10]),
        ("COLLECT:COUNT", (output(),), [0, 1, 2, 3]),
        ("COLLECT", WITH_DEFAULT, [["7"], ["10"], ["10", "-10"], ["10", "-10", "10"]]),
        ("RULE ORDER", (output(),), [[], ["10"], ["10", "-10"], ["10", "-10", "10"]]),
        ("OUTPUT ORDER", RANKED, [[], ["10"], ["-10", "10"], ["-10", "10", "10"]]),
    ],
)
def test_hit_policies(policy, outputs, expected):
    logic = table(policy, "n", *ROWS, outputs=outputs)
    assert [result(logic, n=float(n)) for n in range(4)] == expected


def test_any_lets_rules_overlap_if_they_agree():
    assert result(table("ANY", "n", '>1|"a"', '>2|"a"'), n=3.0) == "a"


def test_under_any_formulas_agree_by_their_values():
    logic = table("ANY", "n", ">1|n * 2", ">2|6", ">9|null")
    assert [result(logic, n=n) for n in (2.0, 3.0, 4.0, 10.0)] == [4, 6, None, None]


def test_a_null_output_hides_the_rules_below_it():
    logic = table("FIRST", "n", ">2|null", '>1|"a"', '-|"b"')
    assert [result(logic, n=n) for n in (3.0, 2.0, None)] == [None, "a", "b"]


def test_a_table_reads_as_a_person_would_write_it(tmp_path, command):
    outputs = (output("Status", default='"Refer"'), output("Fee", default="0"))
    rows = ('[18..65)|"A","B"|true|"Accept"|Monthly Pay * 0.01', '<18|not("A","C")|-|"Decline"|0')
    logic = table("UNIQUE", "Age|Grade|Employed", *rows, outputs=outputs)
    logic = logic.replace("<rule>", "<rule><description>Usual case</description>", 1)
    inputs = {"Age": "number", "Grade": "string", "Employed": "boolean", "Monthly_Pay": "number"}
    (tmp_path / "m.dmn").write_text(model(decision("Offer", logic), **inputs))
    assert command("fmt", "m.dmn")[:2] == (
        0,
        """\
# From the DMN model m
OUTPUT Offer.Status: {Accept, Decline, Refer}
OUTPUT Offer.Fee: number
INPUT Age: number
INPUT Grade: text
INPUT Employed: boolean
INPUT `Monthly Pay`: number

# Offer
IF 18 <= Age < 65
  AND Grade IN (A, B)
  AND Employed
  THEN Offer.Status = Accept, Offer.Fee = `Monthly Pay` * 0.01
  BECAUSE "Usual case"

IF Age < 18 AND (Grade NOT IN (A, C) OR Grade IS MISSING) THEN Offer.Status = Decline, Offer.Fee = 0
DEFAULT Offer.Status = Refer, Offer.Fee = 0
""",
    )
    record = {"Age": 30, "Grade": "B", "Employed": True, "Monthly Pay": 2000}
    assert rulegen.load("m.dmn").decide(record).values == {
        "Offer.Status": "Accept",
        "Offer.Fee": 20,
    }


def test_decisions_rest_on_decisions_structures_and_knowledge_models():
    person = (
        '<itemDefinition name="tPerson"><itemComponent name="net pay"><typeRef>number</typeRef>'
        '</itemComponent><itemComponent name="friends" isCollection="true"/></itemDefinition>'
    )
    entries = (
        f'<contextEntry><variable name="twice"/>{literal("x * 2")}</contextEntry>'
        f"<contextEntry>{literal('twice + twice + y')}</contextEntry>"
    )
    bindings = (
        f'<binding><parameter name="{p}"/>{literal(v)}</binding>'
        for p, v in (("y", "1"), ("x", "Pre-tax"))
    )
    document = model(
        person,
        decision(
            "Total", f"<invocation>{literal('scale')}{''.join(bindings)}</invocation>", "Pre-tax"
        ),
        decision("Pre-tax", literal("scale(Person.net pay, 0) + scale(y: 1, x: 0)")),
        knowledge("scale", "xy", f"<context>{entries}</context>"),
        Person="tPerson",
    )
    found = values(document, {"Person.net pay": 10.0})
    assert (found["Pre-tax"], found["Total"]) == (41, 165)


@pytest.mark.parametrize(
    "namespace",
    [
        "http://www.omg.org/spec/DMN/20151101/dmn.xsd",
        "http://www.omg.org/spec/DMN/20151101/dmn11.xsd",
        "https://www.omg.org/spec/DMN/20191111/DMN13.xsd",
        "http://www.omg.org/spec/DMN/20180521/MODEL/",
        "https://www.omg.org/spec/DMN/20211108/MODEL/",
        "https://www.omg.org/spec/DMN/20230324/MODEL/",
    ],
)
def test_every_version_is_read(namespace):
    document = model(decision("D", literal("n * 2")), namespace=namespace, n="feel:number")
    assert values(document, {"n": 2.0}) == {"D": 4}


def test_text_is_joined_where_its_values_are_listed():
    allowed = text("allowedValues", '"A", "B"')
    grade = f'<itemDefinition name="tG"><typeRef>string</typeRef>{allowed}</itemDefinition>'
    document = model(grade, decision("D", literal('"Grade " + g')), g="tG")
    assert [values(document, {"g": g})["D"] for g in ("B", None)] == ["Grade B", None]


@pytest.mark.parametrize(
    "logic",
    [
        literal("n > 1 and b"),
        literal("if n > 1 then null else if b then 2 else 3"),
        literal("(if n > 1 then 10 else 20) + decimal(m, 2)"),
        literal("null"),
        literal("s"),
        table("FIRST", "n|b", ">1|true|null", "-|-|2"),
        table("UNIQUE", "n|b", "[1..5]|-|1", ">3|true|2", outputs=WITH_DEFAULT),
        table("UNIQUE", "n - m", "<0|1", ">=0|2", outputs=WITH_DEFAULT),
        table("UNIQUE", "n", "<m|1", ">=m|2", outputs=WITH_DEFAULT),
        table("COLLECT:SUM", "n", *ROWS),
        table("COLLECT:SUM", "n", "-|5", *ROWS),
        table("COLLECT", "n", '>1|"a"', '-|"b"'),
    ],
    ids=range(12),
)
def test_check_finds_nothing_in_what_the_reader_adds(logic, tmp_path, command):
    (tmp_path / "m.dmn").write_text(model(decision("D", logic), **TYPES))
    status, printed, *_ = command("check", "m.dmn")
    assert status == 0, printed


def refusal(document):
    with pytest.raises(rulegen.RulegenError) as caught:
        values(document)
    return str(caught.value)


@pytest.mark.parametrize(
    ("logic", "named"),
    [
        (literal("for i in 1..3 return i"), "a for loop"),
        (literal("some x in [1] satisfies x > 0"), "a quantified expression"),
        (literal("{a: 1}"), "a context in braces"),
        (literal("string length(s)"), "the function string length"),
        (literal("if n > 1 then n else round up(n, 2)"), "the function round up is"),
        (literal("n = null or is defined(n)"), "the function is defined is"),
        (literal("if n > 1 then (n else 2"), "this FEEL is"),
        (literal("if n then 1 else 2"), "the test of an if is a number"),
        (literal("calendar.season(d)"), "a Java method"),
        (literal("${n > 1}"), "JUEL"),
        (literal('d <= date and time("2025-01-31T00:00:00")'), "a timestamp as its date"),
        (literal('d = date and time("2025-01-31T09:30:00")'), "a timestamp as its date"),
        (literal("contains(s, t)"), "fixed text"),
        (literal("d - d"), "a duration"),
        (literal('"Hi " + s'), "the text in 's'"),
        (literal("[1, 2]"), "a list"),
        (literal("d.day"), "the property day"),
        (literal("h"), "a time"),
        (literal('s < "b"'), "< on a text"),
        (literal('s = ""'), "blank text"),
        (literal('n = "1"'), "a number cannot be compared with a text"),
        (literal("nn + 1"), "nothing is called 'nn'"),
        (literal("(" * 5000 + "1" + ")" * 5000), "nested too deeply"),
        (text("literalExpression", "n", 'expressionLanguage="javascript"'), "javascript"),
        ("<relation/>", "a boxed relation"),
        ("", "no expression"),
        (table("FIRST", "n", '1|"a"', "2|3"), "both a number and a text"),
        (table("FIRST", "n", "1|2", "1 +|2"), "rule 2: this FEEL"),
        (table("FIRST", "n", "1"), "rule 1 does not have one entry"),
        (table("PRIORITY", "n", "1|2"), "among the output values"),
        (table("COLLECT:MIN", "n", "1|m"), "fixed numbers"),
        (table("COLLECT", "n", "1|m"), "only fixed values"),
    ],
    ids=lambda value: value[:24],
)
def test_what_rules_cannot_say_is_refused_with_its_decision(logic, named):
    message = refusal(model(decision("D", logic), **TYPES))
    assert message.startswith("m.dmn: decision 'D': ")
    assert named in message


def test_calls_that_never_end_or_multiply_are_refused():
    assert "calls itself" in refusal(
        model(decision("D", literal("f(1)")), knowledge("f", "x", literal("f(x)")))
    )
    doubling = [knowledge(f"f{i}", "x", literal(f"f{i + 1}(x) + f{i + 1}(x)")) for i in range(40)]
    document = model(
        decision("D", literal("f0(1)")), *doubling, knowledge("f40", "x", literal("x"))
    )
    assert "calls and fields" in refusal(document)
    assert "depends on itself" in refusal(
        model(decision("A", literal("B"), "B"), decision("B", literal("A"), "A"))
    )


def test_entities_are_never_expanded():
    document = '<!DOCTYPE d [<!ENTITY e "1">]>' + model(decision("D", literal("1"))).replace(
        ">1<", ">&e;<"
    )
    assert "DOCTYPE" in refusal(document)


@pytest.mark.parametrize(
    ("document", "named"),
    [
        ("", "as XML"),
        ("<a/>", "not a DMN"),
        ('<Definitions xmlns="http://www.omg.org/spec/DMN/20130901"/>', "version 1.0"),
        (model(), "no decision"),
    ],
)
def test_other_files_are_refused(document, named):
    assert named in refusal(document)


def test_a_model_is_never_rewritten_as_rules(tmp_path, command):
    document = model(decision("D", table("FIRST", "n", '>1|"a"', '-|"b"')), n="number")
    (tmp_path / "m.dmn").write_text(document)
    (tmp_path / "t.csv").write_text("n,D\n1,b\n2,a\n")
    assert command("refresh", "m.dmn", "t.csv", "--write")[0] == 2
    assert command("fmt", "m.dmn", "--write")[0] == 2
    assert (tmp_path / "m.dmn").read_text() == document


def test_a_column_in_lower_case_forgives_letter_case(tmp_path):
    logic = table("UNIQUE", "lower case(s)", '"ab", "c"|1', 'not("ab", "c", null)|2', "null|3")
    (tmp_path / "m.dmn").write_text(model(decision("D", logic), s="string"))
    decide = rulegen.load(tmp_path / "m.dmn").decide
    assert [decide({"s": s}).outcome for s in ("AB", "c", "D", None)] == [1, 1, 2, 3]


@pytest.mark.parametrize(
    ("feel", "why"),
    [
        ("lower case(s)", "not used as a value"),
        ('lower case(s) = "A"', "fixed text in lower case"),
        ("lower case(s) = t", "fixed text in lower case"),
        ('lower case(if b then s else "A") = "a"', "a result that may be 'A'"),
        ('lower case(n) = "a"', "free text"),
        ('s = "b" or lower case(s) = "a"', "'s' both as it is and in lower case"),
        ('lower case(s) = "a" or contains(s, "B")', "'s' both as it is and in lower case"),
        ('lower case(s) = "a" or (if b then s else t) = "B"', "both as it is and in lower case"),
    ],
)
def test_lower_case_is_refused_where_rules_would_decide_otherwise(feel, why):
    with pytest.raises(rulegen.RulegenError, match=why):
        result(literal(feel))


@pytest.mark.parametrize("kind", ["string", "boolean", "date"])
def test_a_table_that_gives_only_null_has_the_type_of_its_decision(kind):
    assert result(f'<variable typeRef="{kind}"/>' + table("FIRST", "n", "> 1|null"), n=2.0) is None


@pytest.mark.parametrize(
    ("feel", "expected"),
    [
        ("n * (if b then 0.5 else 1)", 2),
        ("n * (if b then -1 else null)", -4),
        ("max(n, if b then 5 else 1)", 5),
        ("(if b then 5 else 1) > 2", True),
        ("(if b then 5 else 1) > n", True),
        ("(if b then 5 else 1) in [2..6]", True),
        ('(if b then date("2025-01-01") else date("2026-01-01")).year', 2025),
    ],
)
def test_a_step_that_is_computed_with_is_no_result(feel, expected, tmp_path):
    (tmp_path / "m.dmn").write_text(model(decision("D", literal(feel)), **TYPES))
    rules = rulegen.load(tmp_path / "m.dmn")
    assert "OUTPUT" not in str(rules)
    assert rulegen.parse(str(rules)) == rules
    assert rules.decide({"n": 4, "b": True}).outcome == expected
