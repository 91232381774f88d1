import json
import random

import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import rulegen
from rulegen.data.tables import open_table
from rulegen.engine.metrics import evaluation
from rulegen.model.measures import wilson_interval
from rulegen.support.display import percent

RULES = """
INPUT colour: {red, blue}
RULE big: IF size > 5 THEN y = yes
RULE red: IF colour = red THEN y = no
"""
CSV = """size,colour,y,w
9,red,yes,1
9,blue,YES,1
7,red,no,6
1,red,no,1
,red,no,1
1,teal,yes,0
9,red,maybe,0
9,red,,1
"""
REPORT = """\
Accuracy           57.1% (4 of 7 rows; 95% interval 25.0% to 84.2%)
Balanced accuracy  44.4%
No decision        1 row, counted as errors (accuracy on the others 66.7%)
With needs         2 rows, where an unknown input could change the outcome

y      rows  predicted  precision  recall     F1
yes       3          4      50.0%   66.7%  57.1%
no        3          2     100.0%   66.7%  80.0%
maybe     1          0          -    0.0%   0.0%

actual \\ predicted  yes  no  (no decision)
yes                   2   0              1
no                    1   2              0
maybe                 1   0              0

rule  outcome  matched  correct  decided  errors  accuracy
big   yes            4        2        4       2     50.0%
red   no             5        3        2       0    100.0%
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "a.rules").write_text(RULES)
    (tmp_path / "a.csv").write_text(CSV)
    return tmp_path / "a.rules", tmp_path / "a.csv"


def test_the_report(command, files):
    status, out, err = command("evaluate", *files)
    assert (status, out) == (0, REPORT)
    assert "'teal' (1)" in err and "1 row with no label" in err and "'maybe' (1)" in err
    assert str(rulegen.load(files[0]).evaluate(files[1])) == f"{out}\n{err}".rstrip()


def test_rows_that_the_reader_leaves_out_are_reported(command, files):
    files[1].write_text(f"Sizes in March\n\n{CSV}")
    status, out, err = command("evaluate", *files)
    assert (status, out) == (0, REPORT)
    with pytest.warns(UserWarning) as seen:
        assert rulegen.load(files[0]).predict(files[1]).height == 8
    assert len(seen) == 2 and str(seen[0].message) in err


def test_json(command, files):
    found = json.loads(command("evaluate", *files, "--json", "--weight", "w")[1])
    assert (found["accuracy"], found["weighted_accuracy"]) == (0.4, 0.4)
    assert (found["rows"], found["unlabelled"], found["foreign_labels"]) == (7, 1, {"maybe": 1})
    assert found["unseen"] == {"colour": {"rows": 1, "values": {"teal": 1}}}
    assert found["confusion"] == {
        "actual": ["yes", "no", "maybe"],
        "predicted": ["yes", "no", None],
        "rows": [[2, 0, 1], [1, 2, 0], [1, 0, 0]],
    }


def test_abstaining_leaves_rows_with_needs_undecided(command, files):
    found = json.loads(command("evaluate", *files, "--json", "--on-missing", "abstain")[1])
    assert (found["undecided"], found["withheld"], found["accuracy"]) == (2, 2, 3 / 5)


def test_batches_add_up_to_the_whole(files, monkeypatch):
    rules = rulegen.load(files[0])
    whole = rules.evaluate(files[1], weight="w").to_dict()
    rows = map(open_table, pl.read_csv(files[1]).iter_slices(1))
    monkeypatch.setattr(evaluation, "open_batches", lambda *_: rows)
    assert rules.evaluate(files[1], weight="w").to_dict() == whole


def test_folds_with_different_rules_add_up_without_a_rule_table():
    table = {"a": [1, 2], "y": ["p", "q"]}
    one, two = (rulegen.parse(f"DEFAULT y = {outcome}").evaluate(table) for outcome in "pq")
    total = one + two
    assert (total.accuracy, total.rules, total.foreign_labels) == (0.5, (), {})


def test_figures_agree_with_scikit_learn():
    pick = random.Random(0)
    table = pl.DataFrame({"a": pick.choices(range(4), k=300), "label": pick.choices("012", k=300)})
    rules = rulegen.parse("IF a = 0 THEN y = 0  IF a = 1 THEN y = 1  DEFAULT y = 2")
    found = rules.evaluate(table.cast(pl.Float64), target="label")
    pair = table["label"].to_list(), rules.predict(table)["prediction"].to_list()
    assert found.to_dict()["confusion"]["rows"] == metrics.confusion_matrix(*pair).tolist()
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*pair))
    by_class = zip(*metrics.precision_recall_fscore_support(*pair), strict=True)
    for score, wanted in zip(found.per_class.values(), by_class, strict=True):
        assert (score.precision, score.recall, score.f1, score.rows) == pytest.approx(wanted)


@pytest.mark.parametrize(("correct", "rows"), [(0, 10), (10, 10), (4, 7), (9_000, 10_000)])
def test_the_interval_is_wilsons(correct, rows):
    wanted = binomtest(correct, rows).proportion_ci(method="wilson")
    assert wilson_interval(correct, rows) == pytest.approx(tuple(wanted))


def test_one_error_in_many_rows_is_not_shown_as_perfect():
    found = rulegen.parse("DEFAULT y = p").evaluate({"y": ["p"] * 9999 + ["q"]})
    assert repr(found) == "<Evaluation: accuracy >99.9% on 10,000 rows>"


def test_float_error_does_not_keep_a_share_from_being_whole():
    assert percent(sum([0.1] * 10) - 1e-16) == "100.0%"


def test_many_classes_are_shown_as_their_commonest_errors():
    rules = rulegen.parse(" ".join(f"IF a = {n} THEN y = c{n}" for n in range(40)))
    report = str(rules.evaluate({"a": [1, 1, 2], "y": ["c3", "c3", "c2"]}))
    assert "actual  predicted  rows\nc3      c1            2\n\n" in report


def test_an_input_cannot_stand_in_for_the_labels():
    with pytest.raises(rulegen.DataError, match="no column named 'Risk'"):
        rulegen.parse("IF risk = high THEN Risk = high").evaluate({"risk": ["high"]})


def test_labels_cannot_act_on_the_terminal():
    report = str(rulegen.parse("DEFAULT y = p").evaluate({"y": ["p", "a\x1b[2J\nb"]}))
    assert "\x1b" not in report and "\nb" not in report


@pytest.mark.parametrize(
    ("csv", "options", "message"),
    [
        ("size,colour\n1,red\n", [], "--target"),
        ("size,colour,y\n1,red,\n", [], "no row has a label"),
        ("size,colour,y\nlots,red,no\n", [], "lots"),
        ("size,colour,y,w\n1,red,no,-1\n", ["--weight", "w"], "0 or more"),
        ("size,colour,y,w\n1,red,no,\n", ["--weight", "w"], "0 or more"),
        ("size,colour,y\n" + "".join(f"1,red,id{n}\n" for n in range(1001)), [], "--target"),
    ],
    ids=["no labels", "empty labels", "stray text", "negative weight", "no weight", "ids"],
)
def test_bad_tables_are_refused(command, files, csv, options, message):
    files[1].write_text(csv)
    status, out, err = command("evaluate", *files, *options)
    assert (status, out) == (2, "")
    assert message in err


def test_spellings_of_one_foreign_label_are_one_class():
    table = {"a": [2, 0, 0, 0], "y": ["hit", "caf\u00e9", "caf\u00e9", "Cafe\u0301"]}
    found = rulegen.parse("IF a > 1 THEN y = hit").evaluate(table)
    assert (found.foreign_labels, found.balanced_accuracy) == ({"caf\u00e9": 3}, 0.5)
