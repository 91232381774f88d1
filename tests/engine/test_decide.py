import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulegen
from rulegen.engine.record.runtime import Decision
from rulegen.language.limits import MAX_DEPTH
from rulegen.model.conditions import Compare, all_of, any_of
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Rule


def bare(decision):
    return decision._replace(concluded=(), decided_by=())


def test_a_decision_names_its_rule_confidence_and_reason(loans, applicant):
    assert bare(loans.decide(applicant)) == Decision("bad", "r2", 199 / 214)
    unstated = {**applicant, "income": None, "opened": date(2024, 1, 1)}
    assert bare(loans.decide(unstated)) == Decision(
        "bad", "policy_1", reason="Income was not stated"
    )


def test_needs_follow_the_chain_and_abstaining_withholds_the_outcome(loans, applicant):
    applicant["months employed"] = math.nan
    assert bare(loans.decide(applicant)) == Decision("good", "DEFAULT", needs=("months employed",))
    assert bare(loans.decide(applicant, "abstain")) == Decision(
        None, None, needs=("months employed",)
    )
    assert loans.decide({**applicant, "housing": "own"}, "abstain").outcome == "good"


def test_an_unseen_category_is_unknown_but_not_missing():
    rules = rulegen.parse(
        "INPUT a: {red, blue}  IF a IS MISSING THEN y = blank  IF a != red THEN y = other"
    )
    assert bare(rules.decide({"a": "teal"})) == Decision(None, None, needs=("a",), unseen=("a",))
    assert [rules.decide({"a": a}).outcome for a in (" ", pd.NA, "BLUE")] == [
        "blank", "blank", "other",
    ]  # fmt: skip


def test_a_row_of_pandas_is_a_record(loans, applicant):
    frame = pd.DataFrame([applicant]).astype({"opened": "datetime64[ns]", "income": np.float32})
    assert loans.decide(frame.iloc[0]).rule == "r2"


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.int16, np.uint64, np.str_])
def test_numpy_scalars_decide_as_python_values(loans, applicant, kind):
    applicant["housing"] = np.str_("rent")
    found = [loans.decide({**applicant, "income": kind(n)}).rule for n in (4200, 4201)]
    assert found == ["r2", "DEFAULT"]


def test_only_an_undeclared_input_forgives_letter_case():
    text = "IF Material = Old AND Raining = False THEN Attend = Yes"
    loose, declared = rulegen.parse(text), rulegen.parse(f"INPUT Material: text {text}")
    records = [{"Material": m, "Raining": False} for m in ("Old", " Old ", "old", "New")]
    for rules, wanted in ((loose, ["Yes"] * 3 + [None]), (declared, ["Yes"] * 2 + [None] * 2)):
        assert [rules.decide(record).outcome for record in records] == wanted
        assert rules.predict(pl.DataFrame(records))["prediction"].to_list() == wanted


def test_values_that_python_calls_equal_are_not_confused():
    rules = rulegen.parse("INPUT a: {True, 1}  IF a = True THEN y = flag  IF a = 1 THEN y = one")
    found = [rules.decide({"a": a}).outcome for a in (1, True, 1.0, True, 1)]
    assert found == ["one", "flag", "one", "flag", "one"]


def test_whole_numbers_are_compared_as_floats_as_in_tables():
    rules = rulegen.parse("IF a > 9007199254740992 THEN y = over  DEFAULT y = within")
    record = {"a": 2**53 + 1}
    assert rules.decide(record).outcome == rules.predict([record])["prediction"][0] == "within"


def test_the_read_clause_applies():
    rules = rulegen.parse(
        'INPUT a: number READ missing ("-999"), decimal ","\n'
        'INPUT d: date READ dates "month-first"\n'
        "IF a < 2 AND d < 2024-02-01 THEN y = hit"
    )
    assert rules.decide({"a": "1,234", "d": "01/02/2024"}).outcome == "hit"
    for marker in (-999, -999.0, "-999", np.int16(-999)):
        assert rules.decide({"a": marker, "d": "01/02/2024"}).needs == ("a",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"income": "lots"}, "'income': 'lots' is not a number"),
        ({"income": math.inf}, "'income': inf is not a finite number"),
        ({"income": date(2024, 1, 1)}, "'income': datetime.date(2024, 1, 1) is not a number"),
        ({"opened": 3.5}, "'opened': '3.5' is not a date"),
        ({"housing": ["rent"]}, "'housing': ['rent'] is not a single value"),
    ],
)
def test_a_value_of_the_wrong_type_is_named(loans, applicant, change, message):
    with pytest.raises(rulegen.DataError) as error:
        loans.decide({**applicant, **change})
    assert str(error.value) == message


def test_an_absent_input_never_falls_through_to_the_default(loans, applicant):
    applicant["Incme"] = applicant.pop("income")
    with pytest.raises(rulegen.DataError, match="no 'income'; did you mean 'Incme'"):
        loans.decide(applicant)


@pytest.mark.parametrize("record", [None, [3000], "income", np.zeros(3), pl.Series([1])], ids=type)
def test_a_record_must_be_a_mapping(loans, record):
    for call in (loans.decide, loans.explain):
        with pytest.raises(rulegen.DataError, match="maps names to values"):
            call(record)


def test_a_strange_on_missing_is_refused(loans, applicant):
    for call, given in ((loans.decide, applicant), (loans.predict, [applicant])):
        with pytest.raises(rulegen.RulegenError, match="'default' or 'abstain'"):
            call(given, on_missing="skip")


def test_names_and_values_are_never_code():
    text = "'''\"\"\"\n__import__('sys').exit(1) # \\"
    names = [text, "first", "needs", "float", "_isnan", "INPUTS", "A", "a", "a_2", "", "None"]
    condition = all_of(Compare(name, "!=", text) for name in names)
    rules = rulegen.RuleSet(RuleBase((Rule(condition, "decide", text, text, text),)))
    assert bare(rules.decide(dict.fromkeys(names, "x"))) == Decision(text, text, reason=text)
    for name in names:
        assert rules.decide({**dict.fromkeys(names, "x"), name: None}).needs == (name,)


def test_the_deepest_condition_runs():
    condition = Compare("a", "=", 0.0)
    for depth in range(MAX_DEPTH):
        condition = (any_of, all_of)[depth % 2]([Compare("b", ">", depth % 2 * -9.0), condition])
    rules = rulegen.RuleSet(RuleBase((Rule(condition, "y", "hit"),)))
    records = [{"a": a, "b": -1} for a in (0, 1, None)]
    assert [rules.decide(record).outcome for record in records] == ["hit", None, None]
    assert rules.predict(records)["needs"].to_list() == [[], [], ["a"]]


def test_ten_thousand_rules():
    first = Rule(Compare("a", "<=", 0.0), "y", "even")
    rules = rulegen.RuleSet(
        RuleBase(
            tuple(replace(first, condition=Compare("a", "<=", float(n))) for n in range(10_000))
        )
    )
    values = [0, 254, 255, 256, 8191, 9999, 10_000]
    wanted = [f"#{value + 1}" for value in values[:-1]] + [None]
    assert [rules.decide({"a": value}).rule for value in values] == wanted
    assert rules.predict({"a": values})["rule"].to_list() == wanted


def test_threads_share_a_rule_set(loans_path, applicant):
    rules = rulegen.load(loans_path)
    records = [{**applicant, "housing": h} for h in ("Rent", None, "own", "boat")] * 500
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(rules.decide, records))
    finally:
        sys.setswitchinterval(interval)
    assert found == list(map(rules.decide, records[:4])) * 500


def test_one_record_needs_no_heavy_library(loans_path, applicant):
    program = (
        "import sys, rulegen, rulegen.cli.main as cli\n"
        f"rulegen.load({loans_path!r}).decide({applicant!r})\n"
        f"assert cli.main(['explain', {loans_path!r}, 'income=1']) == 0\n"
        "sys.exit(' '.join({'numpy', 'polars', 'numba', 'pandas'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_rule_that_only_guesses_at_a_blank_is_no_all_clear():
    guess = rulegen.parse("IF tsh <= 6 OR tsh IS MISSING THEN y = well  DEFAULT y = ill")
    policy = rulegen.parse("IF tsh IS MISSING THEN y = well  IF tsh > 6 THEN y = ill")
    for rules, wanted in ((guess, (None, ["tsh"])), (policy, ("well", []))):
        decision = rules.decide({"tsh": None}, "abstain")
        assert (decision.outcome, list(decision.needs)) == wanted
        assert rules.explain({}, "abstain").decision == decision
        found = rules.predict(
            {"tsh": [None]}, columns=["prediction", "needs"], on_missing="abstain"
        )
        assert found.row(0) == wanted
