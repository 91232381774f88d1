"""The report on sums, formulas, quantities and several results."""

import pytest

import rulegen
from rulegen.reporting.plots import round_numbers
from tests.reporting.samples import EXAMPLES, QUANTITY, SCORECARD, SEVERAL, Html


def page_of(*arguments, **options):
    return Html(str(rulegen.report(*arguments, **options)))


def curves(page):
    lines = (attributes["points"] for tag, attributes in page.tags if tag == "polyline")
    pairs = ([map(float, point.split(",")) for point in line.split()] for line in lines)
    return [[(x, round(1 - y, 3)) for x, y in line] for line in pairs]


def test_the_roc_curve_and_the_thresholds_are_those_of_the_written_score(files):
    page = page_of(*files(SCORECARD))
    assert curves(page)[0] == [(0, 0), (0.2, 0.2), (0.2, 0.4), (0.8, 0.8), (1, 1)]
    assert "AUC 0.560" in page.text
    in_use = [
        "score ≥ 2 as written",
        "30.0%",
        "40.0%",
        "80.0%",
        "66.7%",
        "73.1%",
        "-0.072",
        "-0.859",
    ]
    assert in_use in page.rows["ranking"]
    # No row scores 1.5, and the line still gives the threshold that the file has.
    between = page_of(*files(SCORECARD.replace(">= 2 THEN risk", ">= 1.5 THEN risk")))
    assert ["score ≥ 1.5 as written", *in_use[1:]] in between.rows["ranking"]
    assert page.rows["ranking"][1][1:3] == ["40.0%", "2 of 5"]


def test_calibration_sets_each_probability_against_what_happened(files):
    expected = [0.119, 0.5, 0.5, 0.4, 0.731, 1, 0.881, 0.5]
    drawn = [value for point in curves(page_of(*files(SCORECARD)))[-1] for value in point]
    assert drawn == pytest.approx(expected, abs=0.001)


def test_a_scorecard_can_be_filled_in_by_hand(files):
    page = page_of(files(SCORECARD)[0])
    assert [row[:2] for row in page.rows["scorecard"]] == [
        ["income Low income", "≤ 2000 +2 > 2000 0 not known* 0"],
        ["housing", "rent +1 own −1 any other 0 not known* 0"],
        ["Total: score", ""],
    ]
    assert "score ≥ 2 bad otherwise good" in page.text
    assert "tfoot" not in dict(page.tags)  # which would be printed on every page
    assert "-1 12% 0 27% 1 50% 2 73% 3 88%" in page.text


def test_a_scorecard_has_every_step_from_the_inputs_to_the_result():
    text = """TARGET y: {p, q}  LET ratio = a / b  LET limit = 2 * b
        IF ratio > 1 THEN size = big  DEFAULT size = small
        IF size = big THEN s += 2  IF c > 1 THEN s += 1
        LET net = s - c  IF net > limit THEN y = p  DEFAULT y = q"""
    sheet = page_of(rulegen.parse(text)).text.rpartition("Scorecard")[2]
    steps = ["ratio = a / b", "ratio > 1 big", "Total: s", "net = s - c", "net > limit p"]
    assert sorted(steps, key=sheet.index) == steps and "limit = 2 * b" in sheet


def test_a_scorecard_carries_the_files_preface_and_questions():
    page = page_of(EXAMPLES / "curb-65.rules")
    assert page.rows["scorecard"][0][:2] == [
        "confusion Is the patient newly confused?",
        "yes +1 no 0 not known* 0",
    ]
    assert page.rows["scorecard"][3][1] == "true +1 not true 0"
    assert "a row with OR is true as soon as one of its parts is" in page.text
    assert "not for clinical use" in page.text.rpartition("Scorecard")[2]


@pytest.mark.parametrize(
    ("lines", "boxes"),
    [
        (
            ["x < 3", "3 <= x < 9", "x >= 9", "x IS MISSING"],
            "< 3 +1 3 to < 9 +2 ≥ 9 +4 not known +8",
        ),
        (
            ["x <= 67", "x <= 80", "x > 63"],
            "≤ 63 +3 > 63 to 67 +7 > 67 to 80 +6 > 80 +4 not known* 0",
        ),
        (["x < 3 OR x IS MISSING", "x >= 3"], "< 3 +1 ≥ 3 +2 not known +1"),
        (["x = 0", "x = 1", "x >= 2"], "0 +1 1 +2 ≥ 2 +4 any other 0 not known* 0"),
        (["x = -7", "x < 5 AND x != -7", "x >= 5"], "< 5 and not -7 +2 -7 +1 ≥ 5 +4 not known* 0"),
        (["x IN (a, b)", "x NOT IN (a, b)"], "a, b +1 any other +2 not known* 0"),
        (["x IS MISSING"], "known 0 not known +1"),
        (["x > 2024-01-31"], "≤ 2024-01-31 0 > 2024-01-31 +1 not known* 0"),
    ],
)
def test_an_input_gets_one_tick_whatever_its_lines(files, lines, boxes):
    text = "".join(f"IF {line} THEN score += {2**n}\n" for n, line in enumerate(lines))
    assert page_of(files(text)[0]).rows["scorecard"][0][1] == boxes


def test_the_audit_trail_has_a_long_record_on_one_line(files):
    ignored = ", ".join(f"a_long_column_name_{n}" for n in range(12))
    text = page_of(files(f"LEARNED ignore ({ignored}), rows 9\n{SCORECARD}")[0]).text
    assert f"ignore ({ignored}), rows 9" in text and "\\u0" not in text


def test_a_card_has_the_evidence_of_each_input(files):
    page = page_of(*files(SCORECARD))
    assert page.rows["bands"][1:3] == [
        ["income ≤ 2000", "4", "50.0%", "0.000", "+2"],
        ["(no line holds)", "6", "50.0%", "0.000", "0"],
    ]
    assert "Gini 0.120" in page.text and ["3", "2", "88.1%", "50.0%"] in page.rows["ranking"]


def test_a_sum_counts_every_row_that_a_rule_adds_to(files):
    page = page_of(*files(SCORECARD))
    assert page.rows["rules"][2] == [
        "tenant",
        "IF housing = rent THEN score += 1",
        "60.0% 6 rows",
        "good: 3 bad: 3",
    ]
    assert {row[0]: row[3] for row in page.rows["columns"][1:]} == {
        "housing": "90.0%",
        "income": "40.0%",
    }


def test_a_quantity_is_drawn_against_its_labels(files):
    page = page_of(*files(QUANTITY))
    dots = [(a["cx"], a["cy"]) for tag, a in page.tags if tag == "circle"]
    assert len(dots) == 9
    assert ("100.00%", "93.00%") in dots  # 8,000 predicted as 1,500, on a scale from 1,000
    assert page.rows["scorecard"][0][:2] == ["Start with", "1500"]


def test_several_results_have_coverage_and_say_how_to_get_accuracy(files):
    page = page_of(*files(SEVERAL))
    assert "LET yearly = 12 * income On this table: from 12,000 to 96,000" in page.text
    assert ["#1", 'IF yearly < 20000 THEN reasons += "Low income"', "30.0% 3 rows"] in page.rows[
        "rules"
    ]
    assert "no single goal" in page.text


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.rules")), ids=lambda path: path.stem)
def test_every_example_names_each_of_its_rules(path):
    labels = {row[0].removesuffix(" pinned") for row in page_of(path).rows["rules"]}
    assert {n for found in rulegen.load(path).base.lists.values() for n in found.labels} <= labels


@pytest.mark.parametrize(
    ("low", "high", "numbers"),
    [
        (-7, 23, [0, 10, 20]),
        (0.11, 0.42, [0.2, 0.3, 0.4]),
        (5, 5, [5]),
        (0, 4e5, [0, 1e5, 2e5, 3e5, 4e5]),
    ],
)
def test_an_axis_has_round_numbers(low, high, numbers):
    assert round_numbers(low, high, 5) == numbers
