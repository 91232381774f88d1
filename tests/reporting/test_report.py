import hashlib
import io
import json
from pathlib import Path

import polars as pl
import pytest

import rulegen
from rulegen.api.dataset import Dataset
from rulegen.cli.main import main
from rulegen.reporting.report import report_on
from tests.reporting.samples import (
    APPLICANTS,
    CHAINED,
    EXAMPLES,
    LOANS,
    MARKUP,
    Html,
    many_rules,
    markup_files,
    without_labels,
)

EARLIER = '<meta name="generator" content="rulegen report">'


def page_of(*arguments, **options):
    return Html(str(rulegen.report(*arguments, **options)))


def test_each_rule_has_its_text_coverage_mix_and_interval(files):
    rows = page_of(*files()).rows["rules"]
    assert rows[1] == [
        "thin",
        "IF income <= 2000 AND housing != own THEN risk = bad Little to fall back on",
        "30.0% 3 rows",
        "bad: 2 good: 1",
        "66.7% 20.8% to 93.9%",
    ]
    assert rows[3][2:] == ["10.0% 1 row of 2 matched", "good: 1", "100.0% 20.7% to 100.0%"]
    assert rows[4][:3] == ["DEFAULT", "ELSE risk = bad", "30.0% 3 rows"]


def test_the_plot_adds_up_down_the_list(files):
    lines = {a["class"]: a["points"] for tag, a in page_of(*files()).tags if tag == "polyline"}
    heights = {k: [1 - float(p.split(",")[1]) for p in v.split()] for k, v in lines.items()}
    assert heights["coverage"] == pytest.approx([0.3, 0.6, 0.7, 1])
    assert heights["accuracy"] == pytest.approx([2 / 3, 4 / 6, 5 / 7, 0.7], abs=1e-4)


def test_classes_and_columns(files):
    page = page_of(*files())
    assert "Accuracy 70.0% 95% interval 39.7% to 89.2%" in page.text
    assert page.rows["classes"][1:3] == [["good", "3", "2"], ["bad", "1", "4"]]
    assert page.rows["classes"][4] == ["good", "5", "4", "75.0%", "60.0%", "66.7%"]
    assert page.rows["columns"][1:] == [
        ["housing", "category", "2", "60.0%", "0.0%"],
        ["income", "number", "2", "40.0%", "10.0%"],
    ]
    assert "not used: city." in page.text


@pytest.mark.parametrize("label", ["bad", "", "fraud"])
def test_it_agrees_with_evaluate_and_check(files, label):
    rules, rows = files(
        LOANS + "IF income > 9000 THEN risk = bad", f"{APPLICANTS}x,1,tent,{label}\n"
    )
    found = rulegen.report(rules, rows, positive="bad").to_dict()
    assert found["evaluation"] == rulegen.load(rules).evaluate(rows, positive="bad").to_dict()
    assert found["check"]["findings"] == rulegen.check(rules, rows).to_dict()["findings"] != []
    assert found["check"]["findings"][-1]["message"] in page_of(rules, rows).text
    json.dumps(found)


def test_hashes_are_those_of_the_files_and_no_folder_is_named(files, tmp_path):
    paths = [path.resolve() for path in files(LOANS.replace("\n", "\r\n"))]
    paths[1].write_bytes(APPLICANTS.replace("Bern", "Zürich").encode("cp1252"))
    html = str(rulegen.report(*paths))
    for path in paths:
        assert hashlib.sha256(path.read_bytes()).hexdigest() in html
    assert "rows.csv is not in UTF-8" in html
    assert tmp_path.name not in html


def test_rules_and_tables_in_memory_are_hashed_by_content(files):
    rules, table = rulegen.parse(LOANS), pl.read_csv(files()[1])
    whole, again, part = (rulegen.report(rules, t) for t in (table, table.clone(), table.head(9)))
    assert whole.rules_source.sha256 == hashlib.sha256(LOANS.encode()).hexdigest()
    assert whole.data_source == again.data_source != part.data_source


def test_a_chain_shows_every_list_and_follows_columns_through_it(files):
    page = page_of(*files(CHAINED + "TARGET risk: {good, bad}\nIF income > 1 THEN spare = yes"))
    assert "risk the goal" in page.text
    assert "means a step on the way" in page.text
    assert "spare not needed for the goal" in page.text
    assert "no decision (6 rows here)" in page.text
    assert page.rows["classes"][0][1:] == ["good", "bad", "no decision"]
    shares = {row[0]: row[3] for row in page.rows["columns"][1:]}
    assert shares == {"city": "20.0%", "housing": "20.0%", "income": "20.0%"}


@pytest.mark.parametrize(
    "rows", [without_labels(APPLICANTS), APPLICANTS.replace("good", "").replace("bad", "")]
)
def test_without_labels_there_is_coverage_alone(files, rows):
    page = page_of(*files(rows=rows))
    assert page.rows["rules"][1][2:] == ["30.0% 3 rows"]
    assert "classes" not in page.rows
    assert "no labels for risk" in page.text


def test_labels_under_another_name(files):
    page = page_of(*files(rows=APPLICANTS.replace("risk", "Seen")), target="seen")
    assert "Accuracy 70.0%" in page.text
    assert "target = seen" in page.text


def test_without_a_table_there_are_rules_and_findings():
    page = page_of(EXAMPLES / "car-trouble.rules")
    assert ["low_voltage", "IF battery_volts < 12.2 THEN battery = flat"] in page.rows["rules"]
    assert "No table was given" in page.text


@pytest.mark.parametrize("rules", ["DEFAULT risk = good", "TARGET risk: {good, bad}\n" + CHAINED])
def test_unusual_files_have_a_page(files, rules):
    assert "Accuracy" in page_of(*files(rules)).text


def test_many_rules_and_classes(files):
    text, rows = many_rules(1000, 300)
    page = page_of(*files(text, rows.replace("7,c7\n", "7,c8\n", 1).replace("\n9", "\n-9")))
    assert sum(row[0] != "Rule" for row in page.rows["rules"]) == 1000
    assert "full bar: 20%" in page.text  # for the 111 rows with no decision
    assert "The commonest errors" in page.text
    assert ["c8", "c7", "1"] in page.rows["classes"]
    assert "And 86 more of the kind no-rows" in page.text


def test_a_sliver_is_not_rounded_to_nothing(files):
    page = page_of(*files(rows=APPLICANTS + "Oslo,1,own,good\n" * 4000))
    assert page.rows["rules"][1][2] == "<0.1% 3 rows"
    assert "Accuracy >99.9%" in page.text


def test_markup_stays_text_and_nothing_is_fetched(files):
    page = page_of(*files(*markup_files()), title=MARKUP)
    assert {tag for tag, _ in page.tags}.isdisjoint({"script", "img", "link", "iframe"})
    links = [a[name] for _, a in page.tags for name in ("href", "src") if name in a]
    assert all(link.startswith("#") for link in links)
    assert page.rows["rules"][1][0] == f"r {MARKUP}"


def test_direction_overrides_are_spelt_out(files):
    html = str(rulegen.report(*files(rows=APPLICANTS.replace("city", "ci\u202ety"))))
    assert "ci\\u202ety" in html


def test_the_command_writes_a_file_or_standard_output(files, capsys, monkeypatch):
    files()
    assert main(["report", "loans.rules", "rows.csv", "-o", "out.html", "--title", "Q3"]) == 0
    assert main(["report", "loans.rules", "rows.csv", "-o", "out.html", "--title", "Q3"]) == 0
    assert "<h1>Q3</h1>" in Path("out.html").read_text("utf-8")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(APPLICANTS.encode())))
    assert main(["report", "loans.rules", "-"]) == 0
    assert "Accuracy 70.0%" in Html(capsys.readouterr().out).text


@pytest.mark.parametrize(
    ("rules", "rows", "more", "message"),
    [
        ("IF a > THEN b = c", APPLICANTS, [], "loans.rules:1:8: error"),
        (LOANS, APPLICANTS.replace("income", "incme"), [], "did you mean 'incme'"),
        (LOANS, "income,housing\n", [], "no rows"),
        (LOANS, APPLICANTS, ["--target", "nope"], "no column named 'nope'"),
        (LOANS, APPLICANTS, ["-o", "rows.csv"], "is an input"),
        (LOANS, APPLICANTS, ["--positive", "bda"], "no class 'bda'"),
        (LOANS, without_labels(APPLICANTS), ["--positive", "bad"], "has labels"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(files, capsys, rules, rows, more, message):
    files(rules, rows)
    Path("out.html").write_text(EARLIER)
    assert main(["report", "loans.rules", "rows.csv", "-o", "out.html", *more]) == 2
    assert message in capsys.readouterr().err
    assert (Path("out.html").read_text(), Path("rows.csv").read_text()) == (EARLIER, rows)


def test_reading_options_need_a_table(files):
    with pytest.raises(rulegen.RulegenError, match="of no use without data"):
        rulegen.report(files()[0], sheet="A")


def test_a_table_in_memory_has_its_files_hash_until_the_file_changes(files):
    rules, table = files()
    dataset, written = Dataset(table, None, {}), Path(table).read_bytes()

    def source():
        return report_on(rulegen.load(rules), dataset, None, None, {}).data_source

    assert source()[1:] == (hashlib.sha256(written).hexdigest(), "file")
    Path(table).write_bytes(written + b"Oslo,1,own,good\n")
    assert source().of == "cells"


@pytest.mark.parametrize(
    ("weight", "shares"), [(None, ["50.0%", "50.0%"]), ("w", ["25.0%", "75.0%"])]
)
def test_blanks_are_counted_on_the_same_rows_as_decisions(weight, shares):
    """The brackets are those of the three rows that have a label."""
    rules = rulegen.parse(
        "TARGET y: number\nIF x IS KNOWN THEN y += 2 * x [matched 2]\nDEFAULT y = 1 [matched 3]"
    )
    table = pl.DataFrame({"x": [1, 2, None, None], "y": [3, 5, 1, None], "w": [1, 1, 3, 3]})
    page = page_of(rules, table, weight=weight)
    assert page.rows["columns"][1][-2:] == shares
    assert ("Counts are of rows; every other figure is weighted" in page.text) == bool(weight)


def test_the_sheet_asks_whether_a_number_with_a_slope_is_known():
    rules = rulegen.parse("TARGET y: number\nIF x IS KNOWN THEN y += 2 * x\nDEFAULT y = 1")
    assert ["x", "known + (2 * x) not known 0", ""] in page_of(rules).rows["scorecard"]


def test_a_column_counts_the_rules_that_use_it_through_formulas():
    rules = rulegen.parse(
        "LET total = a + b\nLET half = total / 2\nIF total > 9 THEN y += 1\n"
        "IF half > 3 AND a > 1 THEN y += 2\nIF a > 5 THEN y += 3 * c"
    )
    counts = {row[0]: row[2] for row in page_of(rules).rows["columns"][1:]}
    assert counts == {"a": "3", "b": "2", "c": "1"}
