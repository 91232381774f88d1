import json
from pathlib import Path

import pytest
from hypothesis import given

import rulegen
from rulegen.cli.main import main
from tests import reference
from tests.strategies import bases_with_records

ROOT = Path(__file__).parents[2]
RULES = """\
TARGET risk: {good, bad}
INPUT housing: {own, rent}
IF months < 6 THEN settled = no
DEFAULT settled = yes
RULE thin: IF income <= 4200 AND settled = no THEN risk = bad
IF housing = own THEN risk = good
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(cases, *options, rules=RULES):
        Path("loans.rules").write_text(rules)
        Path("cases.yaml").write_text(cases)
        status = main(["test", "loans.rules", "cases.yaml", *options])
        return status, *capsys.readouterr()

    return run


def test_the_example_passes_reaches_every_rule_and_is_formatted(capsys):
    rules, cases = (
        str(ROOT / "examples" / f"car-trouble.{end}") for end in ("rules", "cases.yaml")
    )
    assert main(["test", rules, cases, "--reach-all"]) == 0
    assert capsys.readouterr().out == "12 cases: 12 passed, 0 failed; every rule reached\n"
    assert main(["fmt", "--check", rules]) == 0


def test_rules_that_no_case_reaches_are_listed(run):
    cases = "- {facts: {income: 100, months: 1}, expect: bad, rule: thin}"
    assert run(cases)[:2] == (
        0,
        "No case reaches:\n  DEFAULT (line 4): settled = yes\n  #3 (line 6): risk = good\n\n"
        "1 case: 1 passed, 0 failed; 2 rules not reached\n",
    )
    assert run(cases, "--reach-all")[0] == 1


def test_a_failure_is_explained(run):
    status, out, _ = run(
        "- {name: low, facts: {income: 4201, months: 1, housing: own}, expect: bad}"
    )
    assert status == 1
    assert out.startswith("FAILED case 1 (low)\n  expected risk = bad, but got risk = good by #3\n")
    assert "income <= 4200 is false" in out


@pytest.mark.parametrize(
    ("expectation", "problem"),
    [
        ("expect: bad, rule: '#3'", "expected #3 to decide, but thin did"),
        ("expect: bad, rule: thinn", "did you mean 'thin'?"),
        ("expect: badd", "'risk' is never 'badd'; did you mean 'bad'?"),
        ("expect: null", "expected no value for risk"),
        ("expect: {settled: yes, risk: bad}", "expected settled = yes, but got settled = no by #1"),
        ("expect: bad, needs: housing", "expected needs [housing], but got []"),
    ],
)
def test_each_expectation_can_fail(run, expectation, problem):
    status, out, _ = run(f"- {{facts: {{income: 1, months: 1}}, {expectation}}}")
    assert status == 1
    assert problem in out


def test_facts_are_shared_overridden_and_missing_if_left_out(run):
    cases = """
    facts: {income: 1, months: 1}
    cases:
      - {expect: BAD, needs: []}
      - {facts: {months: null}, expect: null, needs: [months, housing]}
    """
    assert run(cases)[0] == 0


def test_yaml_scalars_keep_their_spelling(run):
    rules = 'IF a = no AND b = "007" AND c = True AND d >= 2024-01-01 THEN y = 1'
    assert run("- {facts: {a: no, b: 007, c: true, d: 2024-01-01}, expect: 1}", rules=rules)[0] == 0


def test_abstaining(run):
    cases = "- {facts: {months: 1, housing: own}, expect: null, needs: [income]}"
    assert (run(cases)[0], run(cases, "--on-missing", "abstain")[0]) == (1, 0)


def test_a_fact_outside_the_declared_set_is_pointed_out(run):
    status, out, _ = run("- {facts: {housing: onw2}, expect: null}")
    assert status == 0
    assert "note: case 1: 'onw2' is not a category of 'housing'" in out


def test_an_unseen_value_gets_one_note_however_many_cases_have_it(run):
    _, out, _ = run("- {facts: {housing: boat}, expect: null}\n" * 9)
    assert out.count("note:") == 1
    assert "note: case 1, case 2, case 3 and 6 more: 'boat' is not a category" in out


def test_json(run):
    _, out, _ = run("[{facts: {housing: own}, expect: good}, {expect: good}]", "--json")
    report = json.loads(out)
    assert (report["ok"], report["passed"], report["failed"]) == (False, 1, 1)
    assert [case["rule"] for case in report["cases"]] == ["#3", None]
    assert report["unreached"][1] == {
        "rule": "thin",
        "concludes": "risk",
        "outcome": "bad",
        "line": 5,
        "conclusion": "risk = bad",
    }


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ("", "cases.yaml: expected a list of one or more cases"),
        ("cases: []", "expected a list"),
        ("expect: good", "expected a list"),
        ("- [", "bad YAML"),
        ("- good", "case 1: a case looks like"),
        ("case: [{expect: good}]", "did you mean 'cases'?"),
        ("- {expect: good}\n- {name: two, expected: good}", "case 2 (two): unknown key 'expected'"),
        ("- {facts: {income: 1}}", "no `expect`"),
        ("- {facts: {incme: 1}, expect: good}", "did you mean 'income'?"),
        ("facts: {incme: 1}\ncases: [{expect: good}]", "cases.yaml: the rules have no input"),
        ("- {facts: {income: lots}, expect: good}", "'lots' is not a number"),
        ("- {facts: {settled: no}, expect: good}", "concluded by the rules"),
        ("- {facts: [income], expect: good}", "`facts` maps names"),
        ("- {expect: [good, bad]}", "not a single value"),
        ("- {expect: {}}", "names no conclusion"),
        ("- {expect: {setled: no}}", "did you mean 'settled'?"),
        ("- expect: good\n  rule: #3", '`rule: "#3"`'),
    ],
)
def test_cases_that_cannot_be_read_are_bad_input(run, cases, message):
    status, out, err = run(cases)
    assert (status, out) == (2, "")
    assert message in err


def test_a_name_cannot_act_on_the_terminal():
    report = rulegen.run_cases(rulegen.parse(RULES), [{"name": "\x1b[2J", "expect": "good"}])
    assert not report
    assert "\x1b" not in str(report)


@given(bases_with_records(rows=5))
def test_cases_written_by_the_reference_interpreter_pass(drawn):
    base, records = drawn
    cases = []
    for record in records:
        outcome, rule, needs = reference.decide(base, record)
        cases.append({"facts": record, "expect": outcome, "needs": list(needs)})
        cases[-1].update({"rule": rule} if rule else {})
    assert rulegen.run_cases(rulegen.RuleSet(base), cases).failures == ()


POLICY = """
TARGET decision: {approve, refer}
OUTPUT fee: number
OUTPUT reasons: list
LET dti = debt / income
RULE high: IF dti > 0.4 THEN risk += 3, reasons += "High debt"
RULE young: IF age < 21 THEN risk += 1, reasons += "Young"
RULE risky: IF risk >= 3 THEN decision = refer, fee = debt * 0.001 + 0.2
DEFAULT decision = approve, fee = 0
"""
TABLE = """name,debt,income,Age,decision,fee,reasons,risk,# remark
both,100,200,18,refer,0.3,High debt; Young,4,
none,10,200,40,approve,0,,0,the usual case
"""


def from_table(tmp_path, text):
    (tmp_path / "cases.csv").write_text(text)
    return rulegen.run_cases(rulegen.parse(POLICY), tmp_path / "cases.csv")


def test_a_table_holds_cases_that_expect_any_output(tmp_path):
    report = from_table(tmp_path, TABLE)
    assert (report.ok, len(report.results), report.unreached) == (True, 2, ())


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("0.3,", "0.31,", "expected fee = 0.31, but got fee = 0.3"),
        ("High debt; Young", "Young; High debt", 'but got reasons = ("High debt", "Young")'),
        ("18,refer", "18,", "expected no value for decision"),
    ],
)
def test_each_cell_of_a_table_can_fail(tmp_path, old, new, problem):
    [failure] = from_table(tmp_path, TABLE.replace(old, new)).failures
    assert failure.case.label == "row 2 (both)"
    assert problem in failure.problems[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace(",fee,", ",fees,"), "did you mean 'fee'"),
        (TABLE.replace("10,200", "ten,200"), "row 3.*not a number"),
        ("debt,income\n1,2\n", "no column says what to expect"),
        ("debt,decision\n", "no rows"),
    ],
)
def test_a_table_that_would_test_less_than_it_seems_to_is_refused(tmp_path, text, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        from_table(tmp_path, text)


def test_a_rule_that_adds_is_reached_where_it_holds_and_is_listed_once():
    case = {"facts": {"debt": 1, "income": 2, "age": 30}, "expect": {"reasons": ["High debt"]}}
    report = rulegen.run_cases(rulegen.parse(POLICY), [case])
    assert report.ok
    assert [rule.rule for rule in report.unreached] == ["young", "DEFAULT"]


@pytest.mark.parametrize("cases", ["loan.cases.yaml", "curb-65.cases.csv"])
def test_the_examples_pass_their_cases_which_reach_every_rule(cases):
    examples = Path(__file__).parents[2] / "examples"
    rules = examples / f"{cases.partition('.')[0]}.rules"
    report = rulegen.run_cases(rules, examples / cases)
    assert (report.failures, report.unreached) == ((), ())
    assert rulegen.check(rules).findings == ()


def test_a_case_changes_one_field_of_a_shared_record(tmp_path):
    rules = rulegen.parse("IF p.age > 17 AND p.size > 2 THEN y = a DEFAULT y = b")
    (path := tmp_path / "cases.yaml").write_text(
        "facts: {p: {age: 10, size: 3}}\n"
        "cases: [{facts: {p: {age: 30}}, expect: a}, {facts: {p: null}, expect: b}]"
    )
    assert "2 passed" in str(rulegen.run_cases(rules, path))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("loans.csv.cases.yaml", "- {facts: {housing: own}, expect: good}"),
        ("loans.cases.JSONL", '{"housing": "own", "expect": "good"}'),
    ],
)
def test_the_last_ending_of_a_name_tells_a_table_from_yaml(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert rulegen.run_cases(rulegen.parse(RULES), tmp_path / name).ok


def test_a_failure_speaks_truly_of_a_copy_and_of_an_output_left_empty():
    rules = rulegen.parse("TARGET y: text OUTPUT fee: number DEFAULT y = `a`, fee = MISSING")
    report = str(rulegen.run_cases(rules, [{"facts": {"a": "p"}, "expect": "q"}]))
    assert "expected y = q, but got y = p" in report and "never" not in report
    assert str(rules.explain({"a": "p"})).startswith("y = p\nfee is missing\n")


@pytest.mark.parametrize(
    ("amount", "expected", "passes"),
    [
        (1, 0.3333333333, True),
        (1, 0.333, False),
        (75_000_000.33, 25_000_000.11, True),
        (75_000_000.33, 25_000_000.10, False),
        (1e18, 3.33333333333333e17, True),
    ],
)
def test_numbers_agree_to_nine_digits_and_to_the_penny(amount, expected, passes):
    rules = rulegen.parse("LET share = amount / 3")
    cases = [{"facts": {"amount": amount}, "expect": expected}]
    assert rulegen.run_cases(rules, cases).ok == passes


COMMAS = 'TARGET bill: number INPUT m3: number READ decimal "," DEFAULT bill = m3 * 2'


def test_a_typed_number_with_two_readings_is_refused(run, capsys):
    run("[{facts: {m3: 1125}, expect: 2250}, {facts: {m3: '1,125'}, expect: 2.25}]", rules=COMMAS)
    assert rulegen.run_cases("loans.rules", "cases.yaml").failures == ()
    Path("cases.json").write_text('[{"facts": {"m3": 1.125}, "expect": 2.25}]')
    with pytest.raises(rulegen.RulegenError, match=r"case 1: '1.125' could be 1,125 or 1125"):
        rulegen.run_cases("loans.rules", "cases.json")
    assert main(["explain", "loans.rules", "m3=1.125"]) == 2
    assert "could be 1,125 or 1125" in capsys.readouterr().err


def test_a_table_of_cases_has_its_numbers_read_as_any_table(tmp_path):
    rules, cases = rulegen.parse(COMMAS), tmp_path / "cases.csv"
    cases.write_text("m3,bill\n1.125,2.25\n2.5,5\n")
    with pytest.raises(rulegen.DataError, match="ambiguous"):
        rulegen.run_cases(rules, cases)
    cases.write_text("m3;expect\n1.125;2250\n2,5;5\n;\n")
    assert not rulegen.run_cases(rules, cases).failures
