"""Models as Camunda 7 and 8 write them, which declare their inputs only in their columns."""

import warnings
from datetime import date

import pytest

import rulegen
from tests.dmn.models import camunda, decision, literal, output, table, values

BANDS = table("FIRST", "age:integer", '< 18|"child"', '-|"adult"', outputs=[output("band")])
AGE_GROUP = f'<decision id="ageGroup" name="Age group">{BANDS}</decision>'


def fare(head, *required):
    return decision("Fare", table("FIRST", f"{head}:string", '"child"|5', "-|10"), *required)


def result(logic, **record):
    return values(camunda(decision("D", logic)), record)["D"]


@pytest.mark.parametrize("head", ["band", "ageGroup", "Age group"])
def test_a_required_decision_is_known_by_its_output_id_or_name(head):
    found = values(camunda(fare(head, "ageGroup"), AGE_GROUP), {"age": 7.0})
    assert found == {"Age group": "child", "Fare": 5}


@pytest.mark.parametrize("head", ["band", "ageGroup.band"])
def test_each_output_of_a_required_table_is_handed_on(head):
    outputs = [output("band"), output("years")]
    first = decision("ageGroup", table("FIRST", "age", '< 18|"child"|18 - age', outputs=outputs))
    between = decision("Left", literal("years"), "ageGroup")
    assert values(camunda(first, between, fare(head, "Left")), {"age": 7.0})["Fare"] == 5


@pytest.mark.parametrize(
    ("document", "name", "doubt"),
    [
        (camunda(AGE_GROUP, fare("band")), "band", "which 'Fare' does not require"),
        (camunda(AGE_GROUP, fare("bnad", "ageGroup")), "bnad", "never uses"),
        (
            camunda(AGE_GROUP, fare("band", "ageGroup"), platform="Camunda Cloud"),
            "band",
            "known as 'Age group' and 'ageGroup'",
        ),
        (camunda(decision("D", table("FIRST", "risk:string", "low|1"))), "low", "no column"),
    ],
    ids=["not required", "misspelt", "an output's name in Camunda 8", "no quotes"],
)
def test_a_name_that_nothing_binds_is_no_input_in_silence(document, name, doubt, tmp_path):
    (tmp_path / "m.dmn").write_text(document)
    with pytest.warns(rulegen.ReadingNotice, match=f"'{name}' is taken for an input.*{doubt}"):
        rules = rulegen.load(tmp_path / "m.dmn")
    assert f"\nINPUT {name}: text" in str(rules).partition(doubt)[2]


@pytest.mark.parametrize("action", ["default", "ignore", "error"])
def test_a_command_gives_that_warning_in_a_line_under_any_filter(action, tmp_path, command):
    warnings.simplefilter(action)
    (tmp_path / "m.dmn").write_text(camunda(AGE_GROUP, fare("band")))
    [line] = command("fmt", "m.dmn")[2].splitlines()
    assert "warning: m.dmn: 'band' is taken for an input" in line


@pytest.mark.parametrize("name", ["m.dmn.xml", "m.dmn11.xml"])
def test_camundas_file_names_are_read_and_never_overwritten(name, tmp_path):
    (tmp_path / name).write_text(camunda(AGE_GROUP))
    rules = rulegen.load(tmp_path / name)
    assert rules.decide({"age": 7}).outcome == "child"
    with pytest.raises(rulegen.RulegenError, match="--to dmn"):
        rules.save(tmp_path / name)


@pytest.mark.parametrize(
    ("head", "entry"),
    [
        ("amount:double@v", "v > 10"),
        ("amount:double", "cellInput > 10"),
        ("amount:number", "amount > 10"),
        (":double@amount", "> 10"),
        ("amount == 11:boolean", "true"),
        ("amount|", "> 10|"),
        ("amount|", "-|amount > 10"),
    ],
)
def test_columns_and_their_entries(head, entry):
    rest = "|".join("-" * len(head.split("|")))
    logic = table("FIRST", head, f'{entry}|"big"', f'{rest}|"small"')
    assert [result(logic, amount=amount) for amount in (11.0, 10.0)] == ["big", "small"]


def test_input_data_are_labels_and_a_decision_may_be_a_sketch():
    label = '<inputData id="i" name="Outside temperature"/>'
    dish = decision("Dish", table("UNIQUE", "weather.temp", '< 10|"Stew"'))
    document = camunda(label, decision("Sketch", ""), dish)
    assert values(document, {"weather.temp": 4.0}) == {"Dish": "Stew"}


def test_a_decision_may_be_named_as_its_input():
    document = camunda(decision("age", BANDS))
    assert values(document, {"age": 7.0}) == {"age_result": "child"}


def test_text_is_passed_to_an_output():
    logic = table("FIRST", "owner:string|n", "-|>1|owner", '-|-|"nobody"')
    assert [result(logic, owner="Ann", n=n) for n in (2.0, 1.0)] == ["Ann", "nobody"]


@pytest.mark.parametrize("kind", ["date", "dateTime"])
def test_timestamps_are_tested_by_whole_days(kind):
    january = '[date and time("2025-01-01T00:00:00")..date and time("2025-01-31T23:59:59")]'
    logic = table("FIRST", f"d:{kind}", f"{january}|1", "-|0")
    days = (date(2024, 12, 31), date(2025, 1, 1), date(2025, 1, 31), date(2025, 2, 1))
    assert [result(logic, d=day) for day in days] == [0, 1, 1, 0]


def test_an_aggregation_counts_only_under_collect():
    assert result(table("UNIQUE:SUM", "n", ">0|400", "<=0|5"), n=1.0) == 400


def test_an_empty_entry_adds_nothing_to_a_list():
    logic = table("COLLECT", "n", '>0|"a"|', '>1||"b"', outputs=[output("p"), output("q")])
    assert values(camunda(decision("D", logic)), {"n": 2.0}) == {"D.p": ["a"], "D.q": ["b"]}


def setting(name, head, row, *required):
    return decision(name, table("FIRST", head, row, outputs=[output("rate")]), *required)


USES_RATE = table("FIRST", "rate:double", "-|rate")


@pytest.mark.parametrize(("required", "rests_on"), [("AB", ""), ("BA", "A")])
def test_a_later_table_replaces_an_output_only_where_it_gives_one(required, rests_on):
    first, second = setting("A", "n", ">0|1"), setting("B", "n", ">5|2", *rests_on)
    document = camunda(first, second, decision("D", USES_RATE, *required))
    assert [values(document, {"n": n})["D"] for n in (0.0, 3.0, 9.0)] == [None, 1, 2]


def test_an_input_stays_where_an_output_of_its_name_has_no_value():
    document = camunda(setting("Cap", "rate:double", ">5|5"), decision("D", USES_RATE, "Cap"))
    assert [values(document, {"rate": rate})["D"] for rate in (3.0, 9.0)] == [3, 5]


def test_a_null_that_may_replace_a_value_is_refused():
    document = camunda(setting("Cap", "rate:double", ">5|null"), decision("D", USES_RATE, "Cap"))
    with pytest.raises(rulegen.RulegenError, match="sets 'rate' anew"):
        values(document)


@pytest.mark.parametrize(
    ("platform", "head"), [("Camunda Platform", "rate"), ("Camunda Cloud", "first")]
)
def test_a_label_does_not_hide_an_input(platform, head):
    first = setting("first", "age:integer", ">0|2").replace('name="first"', 'name="age"')
    last = decision("D", table("FIRST", f"{head}|age", f"-|-|{head} * age"), "first")
    assert values(camunda(first, last, platform=platform), {"age": 30.0})["D"] == 60


@pytest.mark.parametrize(("way", "expected"), [("COUNT", 2), ("SUM", 7), ("MIN", 3), ("MAX", 4)])
def test_camunda_7_aggregates_no_empty_entry(way, expected):
    assert result(table(f"COLLECT:{way}", "n", ">0|3", ">1|", ">2|4"), n=5.0) == expected


CHOICE = "if age > 18 then own else parents"
AS_TEXT = '<variable name="code" typeRef="string"/>'


@pytest.mark.parametrize(
    "logic",
    [
        table("FIRST", "age:integer", f"-|{CHOICE}", outputs=['<output typeRef="string"/>']),
        AS_TEXT + table("FIRST", "age:integer", f"-|{CHOICE}"),
        AS_TEXT + table("FIRST", "age:integer", "> 18|own", "-|parents"),
        AS_TEXT + literal(CHOICE),
        AS_TEXT + literal(f"if age < 0 then null else {CHOICE}"),
        literal(f'if age < 0 then "none" else {CHOICE}'),
        f"<context><contextEntry>{AS_TEXT}{literal(CHOICE)}</contextEntry>"
        f"<contextEntry>{literal('code')}</contextEntry></context>",
    ],
)
@pytest.mark.filterwarnings("ignore::rulegen.ReadingNotice")
def test_inputs_that_are_passed_on_take_the_type_of_the_result(logic, tmp_path):
    (path := tmp_path / "m.dmn").write_text(camunda(decision("code", logic)), "utf-8")
    rules, codes = rulegen.load(path), {"own": "007", "parents": "A1"}
    assert rules.decide({"age": 30, **codes}).values["code"] == "007"
    assert rules.decide({"age": 10, **codes}).values["code"] == "A1"


@pytest.mark.parametrize(
    "feel", ["if bonus = null then 0 else bonus * 2", "if null != bonus then bonus * 2 else 0"]
)
@pytest.mark.filterwarnings("ignore::rulegen.ReadingNotice")
def test_a_test_for_null_leaves_the_type_of_an_input_open(feel, tmp_path):
    (path := tmp_path / "m.dmn").write_text(camunda(decision("pay", literal(feel))), "utf-8")
    rules = rulegen.load(path)
    assert [rules.decide({"bonus": bonus}).outcome for bonus in (None, "2.5")] == [0, 5]


@pytest.mark.parametrize(
    ("platform", "first", "second", "kind"),
    [
        ("Camunda Platform", "integer", "long", "integer"),
        ("Camunda Platform", "integer", "double", "number"),
        ("Camunda Platform", "double", "integer", "number"),
        ("Camunda Cloud", "integer", "integer", "number"),
    ],
)
def test_whole_numbers_leave_no_gap_between_bands(platform, first, second, kind, tmp_path):
    logic = table("UNIQUE", f"days:{first}|days:{second}", "<= 2|-|0", "-|>= 3|1", "null|-|0")
    (path := tmp_path / "m.dmn").write_text(camunda(decision("D", logic), platform=platform))
    assert f"INPUT days: {kind}" in str(rulegen.load(path))
    codes = [finding.code for finding in rulegen.check(path).findings]
    assert codes == ([] if kind == "integer" else ["gap"])


def test_inputs_with_no_type_are_dates_if_the_days_between_them_are_counted():
    logic = table("FIRST", "(payday - started).days:number", '>= 182|"yes"', '-|"no"')
    started = date(2024, 1, 1)
    assert result(logic, started=started, payday=date(2024, 7, 1)) == "yes"
    assert result(logic, started=started, payday=date(2024, 6, 30)) == "no"


def test_an_input_with_no_type_is_not_called_a_number_beside_a_period():
    with pytest.raises(rulegen.RulegenError, match="on a date and a period is not supported"):
        result(literal('born + duration("P22Y")'))
