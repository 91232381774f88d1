import json
import re

import pytest

import rulegen
from tests.reporting.samples import (
    APPLICANTS,
    CHAINED,
    EXAMPLES,
    LOANS,
    QUANTITY,
    SCORECARD,
    SEVERAL,
    Html,
    many_rules,
    without_labels,
)

EDITED = LOANS.replace("5000", "2200")


def panels(post, text, **view):
    return {k: Html(v) for k, v in post("figures", text=text, **view)["panels"].items()}


def table(panel):
    return panel.rows[None][1:]


def test_an_edit_shows_its_figures_and_the_rows_that_changed(connect, files):
    post = connect(*files())
    assert "Accuracy 70.0% 95%" in panels(post, LOANS)["summary"].text
    shown = panels(post, EDITED)
    assert "2 rows 1 now right, 1 now wrong" in shown["summary"].text
    assert table(shown["rules"])[2] == ["rich", "good", "", "3", "", "1", "66.7%"]
    assert table(shown["rows"]) == [
        ["9", "✗", "bad", "bad DEFAULT", "good rich", "2500", "rent", "Rome"],
        ["10", "✓", "good", "bad DEFAULT", "good rich", "4000", "rent", "Oslo"],
    ]
    assert "80.0% ▲ 10.00 points" in panels(post, LOANS.replace("5000", "3500"))["summary"].text


@pytest.mark.parametrize(
    ("aim", "tile"),
    [
        ("balance true", "Balanced accuracy 50.0% ▼ 25.00 points"),
        ("cost {b: {a: 5}}", "Cost a row 1 ▲ 0.6"),
        ("balance false", "Accuracy 80.0% ▲ 20.00 points"),
    ],
)
def test_the_tiles_lead_with_the_files_own_aim(connect, files, aim, tile):
    saved = "IF x > 2 THEN y = b\nDEFAULT y = a"
    post = connect(*files(saved, "x,y\n1,a\n2,a\n3,a\n4,a\n5,b\n"))
    edited = f"LEARNED {aim}\n" + saved.replace("2", "9")
    assert panels(post, edited)["summary"].text.startswith(tile)


def test_the_changed_rows_are_those_of_diff(connect, files):
    rules, rows = files()
    impact = rulegen.diff(rules, rulegen.parse(CHAINED), rows).impact
    shown = table(panels(connect(rules, rows), CHAINED)["rows"])
    assert {int(row[0]) for row in shown} == {n for flow in impact.flows for n in flow.rows}


def test_after_saving_the_comparison_is_with_the_new_file(connect, files):
    post = connect(*files())
    post("save", text=EDITED, version=post("open")["version"])
    assert "0 rows" in panels(post, EDITED)["summary"].text
    assert "2 rows" in panels(post, LOANS)["summary"].text


def test_the_comparison_is_with_the_file_as_it_is_now(connect, files):
    rules, rows = files()
    post = connect(rules, rows)
    rules.write_text(EDITED)
    assert "0 rows" in panels(post, EDITED)["summary"].text


def test_a_renamed_output_changes_every_row(connect, files):
    shown = panels(connect(*files(SCORECARD)), SCORECARD.replace("score", "points"))
    assert "10 rows score is gone; points is new; 0 outcomes differ" in shown["summary"].text


def test_figures_that_are_out_of_sight_are_not_worked_out(connect, files):
    post = connect(*files())
    assert post("figures", text=EDITED, is_shown=False) == {"panels": {}}
    assert "errors" in post("figures", text="IF", is_shown=False)


def test_a_cell_that_cannot_be_read_is_mended_in_the_text(connect, files):
    post = connect(*files(rows=APPLICANTS.replace("7000", "lots")))
    [mark] = post("figures", text=LOANS)["errors"]["marks"]
    assert 'READ missing ("lots")' in mark["message"]
    assert "--" not in mark["message"]


def test_a_rules_rows_come_errors_first(connect, files):
    post = connect(*files())
    owner = table(panels(post, LOANS, list="risk", rule="owner")["rows"])
    assert [row[:2] for row in owner] == [["7", "✗"], ["5", "✓"], ["6", "✓"]]
    lost = table(panels(post, LOANS, list="risk", rule="rich", taken=True)["rows"])
    assert [row[:4] for row in lost] == [["6", "✓", "good", "good owner"]]
    assert "Rows that changed" in panels(post, LOANS, list="risk", rule="gone")["rows"].text


def test_chains_and_rows_with_no_decision(connect, files):
    post = connect(*files(CHAINED))
    assert len(table(panels(post, CHAINED, list="means", rule="#1")["rows"])) == 4
    assert len(table(panels(post, CHAINED, list="risk", rule=None)["rows"])) == 6
    assert "Rows decided 40.0%" in panels(post, CHAINED)["summary"].text


def test_long_lists_come_in_pages(connect, files):
    text, rows = many_rules(500, 40)
    post = connect(*files(text, rows))
    shown = panels(post, "DEFAULT y = c0", rows_from=20)
    assert "21–40 of 487" in shown["rows"].text
    assert table(panels(post, text, rules_from=10**6)["rules"])[0][0] == "no decision"


def test_without_labels_or_without_a_table(connect, files):
    rules, rows = files(rows=without_labels(APPLICANTS))
    shown = panels(connect(rules, rows), EDITED)
    assert "no labels for risk" in shown["summary"].text
    assert table(shown["rows"])[0][:3] == ["9", "bad DEFAULT", "good rich"]
    assert table(panels(connect(rules), EDITED)["rules"])[0] == ["thin", "bad"]


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        (LOANS.replace("5000", ""), (17, 3), "expected a value"),
        (
            LOANS.replace("= own\n  THEN risk = good", "= onw THEN risk = good"),
            (12, 16),
            "never 'onw'",
        ),
        (LOANS.replace("income > ", "incme > "), (16, 6), "no column named 'incme'"),
        (LOANS.replace("income > ", "city > "), (16, 6), "'Oslo'"),
    ],
)
def test_errors_have_their_place(connect, files, text, place, message):
    answer = connect(*files())("figures", text=text)
    [mark] = answer["errors"]["marks"]
    assert (mark["line"], mark["column"]) == place
    assert message in mark["message"]
    assert "panels" not in answer


@pytest.mark.parametrize(
    ("saved", "words"), [("IF a >", "the saved file does not run"), ("", "nothing is saved")]
)
def test_a_file_that_does_not_run_opens_and_can_be_mended(connect, files, saved, words):
    post = connect(*files(saved))
    assert post("open")["text"] == saved
    assert "1 error" in post("findings", text=saved)["html"]
    assert words in panels(post, LOANS)["summary"].text


def test_findings_name_no_command_while_the_text_has_an_error(connect, files):
    rules, rows = files()
    text = str(rulegen.refresh(rulegen.parse(LOANS), rows)).replace("5000", "2200 AND nil > 1")
    html = connect(rules, rows)("findings", text=text)["html"]
    assert "stale-measures" in html
    assert "rulegen refresh" not in html


def test_weighted_shares_are_called_so(connect, files):
    post = connect(*files(SCORECARD, APPLICANTS.replace("Bern,,", "Bern,900,")))
    for learned in ("", "LEARNED weight income\n"):
        shown = panels(post, learned + SCORECARD)
        assert ("are weighted" in shown["summary"].text) == bool(learned)
        assert ("flagged, by weight" in shown["threshold"].text) == bool(learned)


def test_findings_are_those_of_check(connect, files):
    rules, rows = files()
    text = LOANS + "IF income > 9000 THEN risk = bad\nINPUT age: number"
    marks = connect(rules, rows)("findings", text=text)["marks"]
    found = rulegen.check(rulegen.parse(text), rows).findings
    assert {"unused-input", "never-fires"} <= {finding.code for finding in found}
    assert sorted((m["line"], m["message"].split("\n")[0]) for m in marks) == [
        (finding.span.line, finding.message) for finding in found
    ]


def test_recounting_clears_stale_brackets_and_keeps_comments(connect, files):
    rules, rows = files(rows=APPLICANTS.replace("risk", "seen"))
    post = connect(rules, rows, target="seen")
    stale = post("recount", text="# Policy\n" + LOANS)["text"].replace("5000", "2200")
    assert "Recount" in post("findings", text=stale)["html"]
    fresh = post("recount", text=stale)["text"]
    assert fresh.startswith("# Policy\n")
    assert "matched 5, correct 3, decided" in fresh
    assert "stale-measures" not in post("findings", text=fresh)["html"]
    assert rules.read_text() == LOANS


def test_an_edited_card_is_counted_and_fitted_again_though_it_misses_its_aim(connect, tmp_path):
    table, path = EXAMPLES / "loans.csv", tmp_path / "card.rules"
    rulegen.learn(table, method="points", min_recall={"bad": 0.9}).save(path)
    post = connect(path, table)
    strict = re.sub(r"IF score >= \d+", "IF score >= 40", path.read_text())
    counted = post("recount", text=strict)["text"]
    findings = Html(post("findings", text=counted)["html"]).text
    assert "broken-limit" in findings and "stale" not in findings and "rulegen" not in findings
    shifted = counted.replace("(score - ", "(score + ")
    assert "Fit again" in post("findings", text=shifted)["html"]
    fitted = post("recount", text=shifted, calibrate=True)["text"]
    assert "stale" not in post("findings", text=fitted)["html"]


def test_the_chosen_layout_outlasts_the_workbench_while_it_suits_the_table(connect, files):
    rules, rows = files()
    connect(rules, rows)("table", header_row="3")
    assert connect(rules, rows)("layout") == {"header_row": "3"}
    assert connect(rules, rows, header_row=1)("layout") == {}
    rows.write_text("income,risk\n1,bad\n")
    assert connect(rules, rows)("layout") == {}


def test_a_sum_shows_each_rules_points_and_rows(connect, files):
    post = connect(*files(SCORECARD))
    shown = panels(post, SCORECARD, list="score", rule="owner")
    assert "from -1 to 3, 1.1 on average" in shown["rules"].text
    assert table(shown["rules"])[3][:4] == ["owner housing = own", "−1", "", "3"]
    assert [row[:5] for row in table(shown["rows"])] == [
        ["7", "✗", "bad", "good DEFAULT", "-1"],
        ["5", "✓", "good", "good DEFAULT", "1"],
        ["6", "✓", "good", "good DEFAULT", "-1"],
    ]
    shown = panels(post, SCORECARD.replace("-= 1", "-= 2"))
    assert "3 rows only in the other outputs" in shown["summary"].text
    assert table(shown["rows"])[0][5] == "-1 -2"


@pytest.mark.parametrize("test", ["score >= 2", "score > 1", "1.5 < score"])
def test_the_threshold_is_found_in_the_text_with_its_trade_off(connect, files, test):
    text = SCORECARD.replace("score >= 2", test)
    shown = panels(connect(*files(text)), text)["threshold"]
    assert "30.0% of all rows are flagged 40.0% of bad are found 66.7% of the flags" in shown.text
    [slider] = [attributes for tag, attributes in shown.tags if tag == "input"]
    line, column = json.loads(slider["data-place"])
    assert float(text.split("\n")[line - 1][column - 1 :].split()[0]) == float(slider["value"])


@pytest.mark.parametrize("test", ["score <= 598", "score < 599"])
def test_a_score_that_falls_as_the_risk_rises_has_the_same_trade_off(connect, files, test):
    text = SCORECARD.translate(str.maketrans("+-", "-+")).replace("score >= 2", test)
    text = re.sub("LET .*", "DEFAULT score = 600", text)
    shown = panels(connect(*files(text)), text)["threshold"]
    assert "30.0% of all rows are flagged 40.0% of bad are found 66.7% of the flags" in shown.text


def test_the_share_flagged_says_that_it_leaves_out_rows_with_no_label(connect, files):
    post = connect(*files(SCORECARD, APPLICANTS + "Oslo,9000,own,\n" * 10))
    assert "30.0% of the labelled rows are flagged" in panels(post, SCORECARD)["threshold"].text


def test_a_quantity_has_its_error_and_the_largest_come_first(connect, files):
    post = connect(*files(QUANTITY))
    shown = panels(post, QUANTITY.replace("3500", "1500"), list="income", rule="owner")
    assert "Mean absolute error 1,856 ▼ 222" in shown["summary"].text
    assert re.search(r"RMSE [\d,]+ [▲▼] ", shown["summary"].text)
    assert [row[1:3] for row in table(shown["rows"])] == [
        [n, "3000"] for n in ("7000", "1200", "3000")
    ]


def test_several_results_need_no_goal(connect, files):
    shown = panels(connect(*files(SEVERAL)), SEVERAL.replace("20000", "15000"))
    assert "Changed since saved 1 row" in shown["summary"].text
    assert "yearly = 12 * income · from 12,000 to 96,000" in shown["rules"].text
    assert table(shown["rows"])[0][:4] == ["4", "Low income none", "south", "low high"]


def test_a_score_that_is_not_final_counts_no_blank_for_what_was_not_asked(connect, files):
    text = (
        "OUTPUT score: number  OUTPUT probability: number\n"
        "IF a > 1 THEN score += 20  IF b > 1 THEN score += 7  IF b IS MISSING THEN score += 3\n"
        "LET probability = 1 / (1 + exp(-(score - 10) / 7))\n"
        "IF score >= 10 THEN risk = high  DEFAULT risk = low"
    )
    answer = connect(files()[0])("consult", text=text, answers=[["a", 2]], reply=None)
    shown = Html(answer["html"]).text
    assert "score is between 20 and 27" in shown
    assert "probability between 80.7% and 91.9%" in shown
    assert "adds 20" in shown
    assert "adds 3" not in shown


def test_a_consultation_outlasts_bad_answers_and_edits(connect, files):
    post = connect(files()[0])

    def step(answers, text=LOANS, **reply):
        answer = post("consult", text=text, answers=answers, reply=reply or None)
        return answer["answers"], Html(answer["html"]).text

    housing = [["housing", "rent"]]
    assert "income?" in step(housing)[1]
    assert "'lots'" in step(housing, name="income", value="lots")[1]
    assert step(housing, name="housing", value="1")[0] == housing
    answers, shown = step(housing, name="income", value="1500")
    assert "risk bad Little to fall back on" in shown
    assert "✓ income <= 2000 income is 1500" in shown
    assert "The default gives" in step(answers, LOANS.replace("2000", "1000"))[1]
    kept, shown = step(answers, LOANS.replace("rent", "let"))
    assert kept == answers
    assert "housing? Answer own let" in shown
    assert step(answers, "IF")[0] == answers


def test_a_rule_that_was_not_asked_about_is_not_said_to_have_failed(connect, files):
    text = SCORECARD.replace("+= 2", "+= 5")
    post = connect(*files(text))
    shown = Html(post("consult", text=text, answers=[["income", 1000]])["html"]).text
    assert "score is between 4 and 6 Rule poor adds 5" in shown
    assert "did not hold" not in shown


def test_a_consultation_asks_in_the_files_words_and_shows_every_output(connect):
    path = EXAMPLES / "loan.rules"
    given = {"debt": 500, "income": 1000, "homeowner": "yes", "grade": "A", "hour": "12:00"}
    given |= {"applied": "2024-06-01", "opened": "2020-01-01"}
    answer = connect(path)("consult", text=path.read_text("utf-8"), answers=[*given.items()])
    shown = Html(answer["html"]).text
    assert "Monthly income after tax? 1000" in shown
    assert "decision refer fee 20" in shown
    assert "Rule high_debt adds 3 ✓ dti > 0.4 dti is 0.5" in shown
    assert "dti = debt / income is 0.5" in shown


@pytest.mark.parametrize("mark", [",", "."])
def test_predictions_keep_the_tables_semicolons_and_decimal_mark(launch, tmp_path, mark):
    text = f'INPUT engine: number READ decimal "{mark}"\nLET price = engine * 2'
    (tmp_path / "cars.rules").write_text(text)
    (tmp_path / "cars.csv").write_text(f"make;engine\nVW;1{mark}6\nKia;2\n")
    workbench = launch(tmp_path / "cars.rules", tmp_path / "cars.csv")
    answer = workbench.app.test_client().post(
        workbench.url + "download",
        json={"text": text, "kind": "csv"},
        headers={"Origin": workbench.url.rsplit("/", 2)[0]},
    )
    assert answer.text.splitlines()[1:] == [f"VW;1{mark}6;3{mark}2;;;", "Kia;2;4;;;"]


def test_a_wild_label_is_pointed_out_beside_the_error(connect, tmp_path):
    text = "TARGET price: number\nDEFAULT price = 10"
    (tmp_path / "cars.rules").write_text(text)
    (tmp_path / "cars.csv").write_text("\n".join(map(str, ["price", *range(30), 123456])))
    shown = panels(connect(tmp_path / "cars.rules", tmp_path / "cars.csv"), text)
    assert "far from all its other values (123,456)" in shown["summary"].text


def test_a_referred_row_is_neither_right_nor_wrong(connect, tmp_path):
    text = "PINNED RULE ask: IF x = 2 THEN y = refer\nIF x = 1 THEN y = b\nDEFAULT y = a"
    (tmp_path / "my.rules").write_text(text)
    (tmp_path / "rows.csv").write_text("x,y\n0,a\n1,b\n2,a\n2,b\n")
    shown = panels(
        connect(tmp_path / "my.rules", tmp_path / "rows.csv"), text, list="y", rule="ask"
    )
    assert table(shown["rules"])[0][-2:] == ["0", "–"]
    assert [row[1] for row in table(shown["rows"])] == ["", ""]
