import copy
import pickle
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulegen
from rulegen.engine.table import running
from rulegen.engine.table.unfamiliar import UnseenCategoryWarning

SCHEMA = {
    "prediction": pl.String,
    "confidence": pl.Float64,
    "rule": pl.String,
    "needs": pl.List(pl.String),
}
TWO_GOALS = "IF a > 1 THEN x = hit  IF b > 1 THEN y = hit"


def test_predict_takes_each_kind_of_table(loans, applicant, tmp_path):
    records = [applicant, {**applicant, "housing": None}]
    pl.DataFrame(records).write_csv(tmp_path / "t.csv")
    makers = (pl.DataFrame, pd.DataFrame, pa.Table.from_pylist, lambda _: tmp_path / "t.csv")
    for make in makers:
        assert loans.predict(make(records)).rows() == [
            ("bad", 199 / 214, "r2", []),
            ("good", None, "DEFAULT", ["housing"]),
        ]


@pytest.mark.parametrize("rows", [0, 1, 64, 65])
def test_predictions_are_ordinary_columns(loans, applicant, rows, tmp_path):
    found = loans.predict(pl.DataFrame([applicant] * 65).head(rows))
    assert (type(found), found.schema, found.height) == (pl.DataFrame, SCHEMA, rows)
    assert (found["prediction"] == pl.Series(["bad"] * rows, dtype=pl.String)).sum() == rows
    assert found["needs"].to_list() == [[]] * rows
    found.write_parquet(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(found)


def test_a_long_table_is_decided_in_stretches(monkeypatch):
    monkeypatch.setattr(running, "_BITS_AT_ONCE", 1)
    monkeypatch.setattr(running, "_FEWEST_ROWS_AT_ONCE", 70)
    rules = rulegen.parse("IF a > 1 THEN y = hit  DEFAULT y = miss")
    table = pl.DataFrame({"a": [0, 2, None] * 101, "y": "hit"})
    found = rules.predict(table, on_missing="abstain")
    assert found["prediction"].to_list() == ["miss", "hit", None] * 101
    assert (rules.evaluate(table).correct, rules.evaluate(table).with_needs) == (101, 101)


def test_long_lists_of_values():
    listed = ", ".join(f"v{number}" for number in range(300))
    rules = rulegen.parse(f"IF a NOT IN ({listed}) THEN y = out  DEFAULT y = within")
    found = rules.predict({"a": ["v0", "v299", "v300", None]})
    assert found["rule"].to_list() == ["DEFAULT", "DEFAULT", "#1", "DEFAULT"]


def test_unseen_categories_are_counted_in_a_warning(loans, applicant):
    records = [{**applicant, "housing": h} for h in ("boat", "RENT", "boat", "tent")]
    with pytest.warns(UnseenCategoryWarning, match=r"3 rows .*'boat' \(2\), 'tent' \(1\)") as seen:
        assert loans.predict(records)["rule"].to_list() == ["DEFAULT", "r2", "DEFAULT", "DEFAULT"]
    assert seen[0].filename == __file__


def test_an_absent_column_is_named(loans, applicant):
    with pytest.raises(rulegen.DataError, match="income"):
        loans.predict(pl.DataFrame([applicant]).drop("income"))


def test_a_default_alone_decides_everything():
    rules = rulegen.parse("DEFAULT y = always")
    assert rules and len(rules) == 0
    assert rules.decide({}).outcome == "always"
    assert rules.predict({"a": [1, 2]})["prediction"].to_list() == ["always"] * 2
    assert rules.evaluate({"y": ["always", "never"]}).accuracy == 0.5


def test_the_goal_is_asked_for_only_when_there_is_a_choice():
    with pytest.raises(rulegen.RulegenError, match="name the goal"):
        rulegen.parse(TWO_GOALS).evaluate({"a": [2], "b": [2], "y": ["hit"]})
    with pytest.raises(rulegen.RulegenError, match="no rule concludes 'z'"):
        rulegen.parse(TWO_GOALS, goal="z")
    assert rulegen.parse(TWO_GOALS, goal="y").decide({"b": 2}).rule == "#2"
    assert repr(rulegen.parse(TWO_GOALS)) == "<RuleSet: 2 rules for 'x', 'y'>"


def test_what_the_rules_take_and_give(loans):
    assert (loans.goal, loans.classes, len(loans)) == ("risk", ("good", "bad"), 3)
    assert loans.inputs == ("employer", "housing", "income", "months employed", "opened")


@pytest.mark.parametrize("name", ["a.rules", "a.json", "a.YAML", "a.yml", "a"])
def test_saved_rules_load_again_with_their_comments(loans, tmp_path, name):
    loans.save(tmp_path / name)
    again = rulegen.load(tmp_path / name)
    assert (again, hash(again), str(again)) == (loans, hash(loans), str(loans))
    assert "# a comment stays" in str(again)


@pytest.mark.parametrize(("name", "text"), [("a.json", "{"), ("a.json", "[" * 10**5), ("a", None)])
def test_a_file_that_cannot_be_loaded_is_named(tmp_path, name, text):
    if text:
        (tmp_path / name).write_text(text)
    with pytest.raises(rulegen.RulegenError, match=name):
        rulegen.load(tmp_path / name)


def test_rules_that_have_run_can_be_pickled_and_copied(loans, applicant):
    wanted = loans.decide(applicant), loans.predict([applicant]).rows()
    for again in (pickle.loads(pickle.dumps(loans)), copy.deepcopy(loans)):
        assert again == loans != rulegen.parse(TWO_GOALS)
        assert (again.decide(applicant), again.predict([applicant]).rows()) == wanted


def test_the_notebook_table_shows_markup_as_text(loans):
    assert "<code>1200 &lt; income &lt;= 4200</code>" in loans._repr_html_()
    evil = "<script>"
    rules = rulegen.parse(
        f'RULE `{evil}`: IF `{evil}1` = "{evil}" THEN `{evil}2` = "{evil}" BECAUSE "{evil}"'
    )
    assert evil not in rules._repr_html_()
    assert rules._repr_html_().count("&lt;script&gt;") == 7


def test_a_small_table_does_not_load_numba():
    program = (
        "import sys, rulegen\n"
        "rulegen.parse('IF a > 1 THEN y = hit').predict({'a': list(range(100_000))})\n"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
