import json
from dataclasses import asdict

import pytest
import yaml
from hypothesis import given, settings

import rulegen
from rulegen.exports.document_reader import from_document
from rulegen.exports.documents import to_document, to_json, to_yaml
from tests.conftest import scale_examples
from tests.exports.support import EVERY_FEATURE, LOANS
from tests.strategies import policies, rule_bases

POLICY = EVERY_FEATURE.read_text("utf-8")
SMALL_POLICY = """
LEARNED ignore (id), min_recall {bad: 0.9}
OUTPUT fee: integer
INPUT grade: {A < B} ASK "Grade?"
INPUT debt: number READ unit "$" [low 1, high 2]
INPUT own: boolean
LET half = debt / 2
IF own AND 1 < half + 1 < 3 AND hour < 06:00 AND grade > A THEN y = a, fee += round(half)
"""
AWKWARD = r"""
INPUT a: {"no", "null", "~", "1e3", "007", " x ", "y", "<<", "\u0085\u2028\u001b"} READ case exact
INPUT b: number READ decimal ","
INPUT c: date READ dates "day-first"
IF a IN ("null", "1e3") AND b IN (0, 1e-300, 1e22, 0.30000000000000004) AND c != 0001-01-01
THEN `null` = "" BECAUSE "" [accuracy 0, matched 0, classes {"<<": 0, "~": 1}]
"""


def saved(rules, folder, form):
    path = folder / f"rules.{form}"
    path.write_bytes(rulegen.export(rules, form).encode())
    return rulegen.load(path)


@pytest.mark.parametrize("form", ["json", "yaml"])
@pytest.mark.parametrize("text", [LOANS, AWKWARD, POLICY], ids=["loans", "awkward", "policy"])
def test_nothing_is_lost(tmp_path, form, text):
    rules = rulegen.parse(text)
    read = saved(rules, tmp_path, form)
    assert read == rules
    assert str(read) == str(rules)  # which shows comments and stamps too


@pytest.mark.parametrize("form", ["json", "yaml"])
@settings(max_examples=scale_examples(40))
@given(base=rule_bases() | policies())
def test_random_rules_read_back(tmp_path_factory, form, base):
    read = saved(rulegen.RuleSet(base), tmp_path_factory.getbasetemp(), form)
    assert list(map(asdict, read.base.statements)) == list(map(asdict, base.statements))


def test_chosen_goal_is_kept(tmp_path):
    rules = rulegen.parse("IF x > 1 THEN a = p IF x > 2 THEN b = q", goal="b")
    assert saved(rules, tmp_path, "json").goal == "b"


@pytest.mark.parametrize("text", [LOANS, AWKWARD, POLICY], ids=["loans", "awkward", "policy"])
def test_other_parsers_see_the_same_document(text):
    rules = rulegen.parse(text)
    assert json.loads(to_json(rules.base)) == to_document(rules.base)
    assert yaml.safe_load(to_yaml(rules.base)) == to_document(rules.base)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def edited(document, path, value):
    if not path:
        return value
    copy = document.copy()
    copy[path[0]] = edited(document[path[0]], path[1:], value) if path[1:] else value
    return copy


@pytest.mark.parametrize(
    "value", [None, "", "x\ny", -1, 1e400, True, [], [[]], {}, {1: 2}], ids=repr
)
@pytest.mark.parametrize("text", [LOANS, SMALL_POLICY], ids=["loans", "policy"])
def test_any_edit_is_refused_or_gives_rules_that_can_be_saved(value, text):
    document = to_document(rulegen.parse(text).base)
    refused = 0
    for path in places(document):
        try:
            rules = rulegen.RuleSet(from_document(edited(document, path, value)))
        except rulegen.RulegenError:
            refused += 1
        else:
            assert rulegen.parse(str(rules)) == rules, path
    assert refused > 50


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("format",), "other", "not rules exported by rulegen"),
        (("version",), 2, "version 2"),
        (("statements", 6, "outcom"), "x", r"statements\[6\]: unknown key 'outcom'; did you mean"),
        (("statements", 6, "condition", "any", 0, "value"), "6,5", r"any\[0\].value: expected a n"),
        (("statements", 8, "outcome"), "ugly", "'risk' is never 'ugly'"),
        (("statements", 7, "outcome"), {"number": 5}, "'stability'"),
        (("statements", 8, "also"), [{"concludes": "z", "outcome": {"number": 5}}], "declare 'z'"),
        (("statements", 8, "also"), [{"concludes": "risk", "outcome": "good"}], "concluded twice"),
        (("header", 0, "text"), "\nDEFAULT x = y", "one line"),
    ],
)
def test_faults_are_named(path, value, message):
    document = to_document(rulegen.parse(LOANS).base)
    with pytest.raises(rulegen.RulegenError, match=message):
        from_document(edited(document, path, value))


def test_endless_nesting_is_refused():
    document = to_document(rulegen.parse("IF x > 1 THEN y = a").base)
    document["statements"][0]["condition"] = loop = {}
    loop["not"] = loop
    with pytest.raises(rulegen.RulegenError, match="nested"):
        from_document(document)
