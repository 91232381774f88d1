"""`READ values` and `--recode`: spellings that stand for values."""

import polars as pl
import pytest

import rulegen
from rulegen import DataError, RulegenError
from tests.data.helpers import as_csv, decoded, learned, with_class

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RULES = """
INPUT trop: number READ values {"<5": 4.9, "-1": 0}
INPUT sex: {female, male} READ values {"1": male, "2": female}
IF trop < 1 THEN y = none
IF trop < 5 AND sex = male THEN y = low_male
IF trop < 5 THEN y = low
DEFAULT y = high
"""
ROWS = [
    ("<5", "1", "low_male"),
    (" <5", "2.0", "low"),
    ("-1.0", "1", "none"),
    ("4", "MALE", "low_male"),
    ("5", "1", "high"),
    ("4", "3", "low"),
]


def test_every_engine_reads_the_spellings_alike(saved):
    rules, expected = rulegen.parse(RULES), [outcome for *_, outcome in ROWS]
    path = saved(as_csv([("trop", "sex"), *(row[:2] for row in ROWS)]))
    assert [rules.decide({"trop": t, "sex": s}).outcome for t, s, _ in ROWS] == expected
    assert rules.predict(path)["prediction"].to_list() == expected
    for target, settings in [
        ("python", {}),
        *(("sql", {"dialect": d}) for d in ("sqlite", "duckdb")),
    ]:
        assert rulegen.verify(rules, target, path, **settings), settings


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ('text READ values {"Y": eco}', ["eco", "y"]),
        ('text READ values {"Y": eco, "y": night}', ["eco", "night"]),
        ('text READ values {"Y": eco}, case any', ["eco", "eco"]),
        ('{eco, night} READ values {"Y": eco}', ["eco", "eco"]),
        ('{eco, y} READ values {"Y": eco}, case exact', ["eco", "y"]),
        ('boolean READ values {"Y": False}, case exact', [False, True]),
    ],
)
def test_a_spelling_forgives_letter_case_as_its_input_does(declaration, expected):
    rules = rulegen.parse(f"INPUT x: {declaration} DEFAULT y = `x`")
    frame = pl.DataFrame({"x": ["Y", "y"]})
    assert [rules.decide(record).outcome for record in frame.to_dicts()] == expected
    assert rules.predict(frame)["prediction"].to_list() == expected
    for dialect in ("sqlite", "duckdb"):
        assert rulegen.verify(rules, "sql", frame, dialect=dialect), dialect


def test_diff_notices_that_a_spelling_now_forgives_letter_case():
    text = 'INPUT x: text READ values {"Y": eco}%s DEFAULT y = `x`'
    assert not rulegen.diff(rulegen.parse(text % ""), rulegen.parse(text % ", case any")).equivalent


def test_a_code_that_is_stored_as_a_number_is_recoded_too():
    rules = rulegen.parse(RULES)
    frame = pl.DataFrame({"trop": [-1.0, 3.0, 3.0], "sex": [1, 1, 2]})
    expected = ["none", "low_male", "low"]
    assert rules.predict(frame)["prediction"].to_list() == expected
    assert [rules.decide(record).outcome for record in frame.to_dicts()] == expected


@pytest.mark.parametrize("name", ["a.rules", "a.json", "a.yaml"])
def test_the_file_keeps_them(name, tmp_path):
    rulegen.parse(RULES).save(tmp_path / name)
    assert rulegen.load(tmp_path / name) == rulegen.parse(RULES)
    assert 'READ values {"<5": 4.9, "-1": 0}' in str(rulegen.load(tmp_path / name))


@pytest.mark.parametrize("target", ["pmml", "dmn"])
def test_exports_that_cannot_recode_say_so(target):
    with pytest.raises(RulegenError, match=r"READ values.*'sex'"):
        rulegen.export(rulegen.parse(RULES), target)


@pytest.mark.parametrize(
    ("declaration", "fault"),
    [
        ('number READ values {"<5": low}', "not a plain number"),
        ("{a, b} READ values {1: c}", "not one of its categories"),
        ("number READ values {1: 5, 5: 1}", "itself recoded"),
        ('number READ values {1: 5, "1.0": 6}', "two values"),
        ('{eco, y} READ values {"Y": eco}', "'y' would be read as 'eco'.*case exact"),
        ('{eco, night} READ values {"Y": eco, "y": night}', "'Y' would be .*case exact"),
        ("date READ values {never: 2100-01-01}", "only numbers"),
        ("number READ values (1, 2)", "a value for each spelling"),
    ],
)
def test_a_recoding_that_cannot_be_right_is_refused(declaration, fault):
    with pytest.raises(RulegenError, match=fault):
        rulegen.parse(f"INPUT x: {declaration}\nIF x IS MISSING THEN y = a")


def test_recoding_turns_a_cut_into_a_category(command, saved):
    path = saved(as_csv([("sex", "y"), *[(1, 0), (2, 1)] * 40]))
    _, text, _ = command(
        "learn", path, "--recode", "sex=1:male,2:female", "--recode", "y=0:no,1:yes"
    )
    assert 'INPUT sex: {female, male} READ values {"1": male, "2": female}' in text
    rules = rulegen.parse(text)
    assert rules.decide({"sex": 2}).outcome == "yes"
    assert rules.evaluate(path).accuracy == 1
    assert rules == rulegen.learn(
        path, recode={"sex": {1: "male", 2: "female"}, "y": {0: "no", 1: "yes"}}
    )


@pytest.mark.parametrize(
    ("censored", "step", "value"),
    [("<5", 1, 4.9), ("< 5", 0.5, 4.99), ("≤5", 1, 5), (">100", 1, 100.1)],
)
def test_a_censored_result_is_learned_as_just_beyond_its_limit(censored, step, value, saved):
    cells = [5 + n * step for n in range(30)]
    found = learned(saved(with_class([censored, *cells, censored])))
    assert decoded(found.table)["v"] == [value, *cells, value]
    assert found.inputs[0].reader()(censored) == value
    assert f"read '{censored}' as {value}" in found.notices[0]


@pytest.mark.parametrize(("true", "false"), [("WAHR", "FALSCH"), ("VRAI", "FAUX")])
def test_rules_from_excels_words_for_booleans_read_its_workbook_too(true, false, saved):
    truths = [True, False, False] * 20
    table = pl.DataFrame({"v": truths, "class": ["a" if truth else "b" for truth in truths]})
    spelt = table.with_columns(pl.col("v").replace_strict({True: true, False: false}))
    with pytest.warns(rulegen.ReadingNotice, match=f"read {true} and {false} as True and False"):
        rules = rulegen.parse(str(rulegen.learn(saved(spelt.write_csv()))))
    for rows in (table, spelt):
        assert rules.predict(rows)["prediction"].to_list() == table["class"].to_list()
    assert rules.decide({"v": True}).outcome == rules.decide({"v": true}).outcome == "a"


def test_a_censored_result_may_have_a_decimal_comma(saved):
    cells = [f"{n},5" for n in range(1, 30)]
    path = saved(with_class(["<0,5", *cells], ";"))
    assert decoded(learned(path).table)["v"][:2] == [0.49, 1.5]
    assert decoded(learned(path, recode={"v": {"<0,5": 0.25}}).table)["v"][:2] == [0.25, 1.5]


@pytest.mark.parametrize("dash", [" -   ", "$ -", "-"])
def test_an_accountants_dash_is_zero_or_refused(dash, saved):
    amounts = [f"{n},200.00" for n in range(1, 15)]
    path = saved(with_class([*amounts, dash]))
    assert decoded(learned(path).table)["v"][-1] == 0
    text = "IF v <= 0 THEN y = settled\nDEFAULT y = owing"
    with pytest.raises(DataError, match=r"row 16.*may be zero"):
        rulegen.parse(text).predict(path)
    declared = rulegen.parse(f'INPUT v: number READ values {{"{dash.strip()}": 0}}\n{text}')
    assert declared.predict(path)["prediction"][-1] == "settled"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"missing": {"v": "nil"}}, [None, 1, 5]),
        ({"missing": "NIL"}, [None, 1, 5]),
        ({"missing": {"v": -1.0}}, [0, None, 5]),
        ({"missing": {"v": 5}}, [0, 1, None]),
        ({"recode": {"v": {"NIL": 7}}}, [7, 1, 5]),
    ],
)
def test_an_option_overrides_a_stored_recode(options, expected):
    rules = rulegen.parse('INPUT v: number READ values {"nil": 0, "-1": 1}\nDEFAULT y = v + 0')
    table = pl.DataFrame({"v": ["nil", "-1", "5"]})
    assert rules.predict(table, **options)["prediction"].to_list() == expected


def test_a_dash_beside_zeros_or_plain_numbers_is_missing(saved):
    assert decoded(learned(saved(with_class([*range(1, 15), "-"]))).table)["v"][-1] is None
    found = learned(saved(with_class([*(f"${n}" for n in range(15)), "-"])))
    assert decoded(found.table)["v"][-1] is None
    assert found.inputs[0].reading.missing == ("-",)
