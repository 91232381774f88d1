"""What the report says in plain words, and what it claims about the rows."""

import numpy as np
import polars as pl
import pytest

import rulegen
from tests.reporting.samples import APPLICANTS, LOANS, QUANTITY, SCORECARD, Html

RULES = "RULE flag: IF x = 1 THEN y = ill\nDEFAULT y = well\n"


def table(found, missed, alarms, cleared):
    cells = [(1, "ill")] * found + [(0, "ill")] * missed + [(1, "well")] * alarms
    return pl.DataFrame(cells + [(0, "well")] * cleared, ["x", "y"], orient="row")


def text_of(rules, rows):
    return Html(str(rulegen.report(rulegen.parse(str(rules)), rows))).text


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ((40, 10, 5, 145), "do clearly better than always giving the commonest class"),
        ((60, 440, 10, 2490), "do only a little better"),
        ((45, 5, 100, 850), "find 90.0% of “ill”, but are less accurate"),
        ((20, 180, 30, 1770), "find 10.0% of “ill”, but are less accurate"),
        ((4, 0, 0, 20), "not clearly more accurate"),  # four wins and no loss
        ((1, 0, 10, 10), "do no better than"),  # one lucky row
        ((6, 0, 0, 20), "do clearly better"),
        ((2, 2, 1, 5), "it is not clear that the rules do better"),
        ((5, 45, 15, 135), "do no better than"),
        ((0, 0, 0, 10), "do no better than"),
    ],
)
def test_it_opens_by_saying_whether_the_rules_are_any_good(counts, words):
    assert words in text_of(RULES, table(*counts)).partition("They are right")[0]


def test_it_gives_the_baseline_the_rare_class_and_the_weakest_rules():
    text = text_of(RULES, table(30, 20, 10, 140))
    assert "right on 85.0% of 200 rows. Always answering well would be right on 75.0%" in text
    assert "50 rows with ill the rules find 60.0% , and when they give that answer it is" in text
    weakest = text.partition("Where they are weakest")[2]
    assert weakest.startswith(" Rule flag , which answers ill , is wrong on 10 of the 40 rows")
    assert "wrong on 20 of the 160 rows that it decides (12.5%). That is 67% of all" in weakest


def test_it_says_when_a_count_leaves_out_rows_with_no_label():
    rows = pl.read_csv((APPLICANTS + "Oslo,9000,own,\n" * 10).encode())
    text = text_of(SCORECARD, rows)
    assert "wrong on 3 of the 7 labelled rows that it decides" in text
    assert "Labelled rows flagged" in text


def test_undecided_rows_do_not_hide_the_weakest_rule():
    rules = "RULE wide: IF x = 1 THEN y = ill\nRULE poor: IF x = 2 THEN y = ill"
    cells = [(1, "ill")] * 80 + [(1, "well")] * 20 + [(2, "ill"), (2, "well")] * 10
    rows = pl.DataFrame(cells + [(0, "well")] * 500, ["x", "y"], orient="row")
    assert "Where they are weakest Rule poor" in text_of(rules, rows)


def test_it_says_how_many_rows_have_no_probability():
    measured = "RULE flag: IF x = 1 THEN y = ill [matched 40, correct 30]\nDEFAULT y = well"
    rows = table(30, 20, 10, 140)
    assert "give no probability for 160 rows" in text_of(measured, rows)
    assert "no probability" not in text_of(f"{measured} [matched 160, correct 140]", rows)


@pytest.mark.parametrize(("least", "word"), [(0.5, "meet"), (0.9, "miss")])
def test_it_judges_by_the_aim_that_the_file_remembers(least, word):
    text = text_of(f"LEARNED min_recall {{ill: {least}}}\n{RULES}", table(30, 20, 10, 140))
    assert f"which they {word} here, with 60.0%" in text
    assert f"{word} their aim" in text


def test_a_quantity_is_set_against_its_median(files):
    text = text_of(QUANTITY, files()[1])
    assert "do no better than always giving the median" in text
    assert "On 9 rows, they are off by 2,078 on average" in text
    rows = pl.DataFrame({"housing": ["own", "rent"] * 20, "income": [5100, 1400] * 20})
    assert "do clearly better than always giving the median" in text_of(QUANTITY, rows)


def test_true_means_of_amounts_that_are_mostly_zero_beat_the_mean():
    cost = [1000] * 300 + [0] * 700 + [1000] * 50 + [0] * 950
    rows = pl.DataFrame({"age": [20] * 1000 + [50] * 1000, "cost": cost})
    text = text_of("TARGET cost: number IF age < 25 THEN cost += 250 DEFAULT cost = 50", rows)
    assert "do only a little better than always giving the mean" in text
    assert "(RMSE) is 359 , and that of the mean is 380" in text


def test_a_constant_does_not_beat_the_best_constant():
    rows = pl.DataFrame({"cost": np.random.default_rng(0).lognormal(4.5, 1.2, 400)})
    text = text_of("TARGET cost: number DEFAULT cost = 100", rows)
    assert "do no better than always giving the median" in text


@pytest.mark.parametrize(
    ("aim", "opening"),
    [
        ("cost {ill: {well: 20}}", "the cheapest answer. Their mistakes cost 0.2 a row. Always"),
        ("balance true", "every class counts alike. Their balanced accuracy"),
        ("min_recall {ill: 0.8}", "clearly better than guessing. The aim was recall of ill"),
    ],
)
def test_it_leads_with_the_aim_and_not_with_accuracy(aim, opening):
    text = text_of(f"LEARNED {aim}\n{RULES}", table(45, 5, 100, 850))
    assert opening in text and "commonest class" not in text


def test_it_claims_only_what_the_file_remembers():
    training, other = table(200, 50, 40, 410), table(100, 30, 20, 150)
    rules = rulegen.learn(training)
    assert "These are the training rows" in text_of(rules, training)
    nearly = text_of(rules, training.head(699))
    assert "a table of 700 rows that is not identical to this one" in nearly
    assert "fair test only if none of these rows helped to shape the rules" in nearly
    refreshed = rulegen.refresh(rules, other)
    assert "training rows" not in text_of(refreshed, other)
    assert "These are the training rows" in text_of(refreshed, training)


def test_without_a_record_it_says_what_it_cannot_tell(files):
    rows = files(rows=APPLICANTS)[1]
    assert "does not say what table the rules came from" in text_of(LOANS, rows)
    counted = text_of(rulegen.refresh(rulegen.parse(LOANS), rows), rows)
    assert "does not say whether the rules were also learned from them" in counted
    assert "training rows" not in counted


@pytest.mark.filterwarnings("ignore::rulegen.MaintenanceNotice")
def test_referred_rows_are_not_among_those_that_recall_is_of():
    referred = pl.DataFrame({"x": [2] * 25, "y": ["ill"] * 25})
    rows = pl.concat([table(30, 20, 10, 140), referred])
    rules = rulegen.refresh(rulegen.parse("PINNED IF x = 2 THEN y = refer\n" + RULES), rows)
    assert "given a class and labelled ill the rules find 60.0%" in text_of(rules, rows)


@pytest.mark.filterwarnings("ignore::rulegen.MaintenanceNotice")
def test_no_picture_takes_a_referred_row_for_an_error():
    rows = pl.concat([table(30, 20, 10, 140), pl.DataFrame({"x": [2] * 25, "y": ["ill"] * 25})])
    rules = rulegen.refresh(rulegen.parse("PINNED IF x = 2 THEN y = refer\n" + RULES), rows)
    text = text_of(rules, rows)
    assert "n = 25" in text and "n = 25, 0.0% right" not in text
    assert "DEFAULT: 85.0%" in text  # the accuracy down the whole list


def test_rows_that_a_rule_decides_above_a_card_are_not_called_unmeasured():
    card = """TARGET y: {ill, well} OUTPUT probability: number
        PINNED IF x = 2 THEN y = ill
        IF x = 1 THEN score += 2
        LET probability = 1 / (1 + exp(-(score - 1)))
        IF score >= 1 THEN y = ill DEFAULT y = well"""
    rows = pl.concat([table(30, 20, 10, 140), pl.DataFrame({"x": [2] * 3, "y": ["ill"] * 3})])
    text = text_of(card, rows)
    assert "leaves out 3 rows that the score does not decide" in text
    assert "no probability" not in text


def test_a_narrow_miss_does_not_print_as_the_bound():
    rules = rulegen.parse("LEARNED max_rate {ill: 0.15}\nIF x = 1 THEN y = ill DEFAULT y = well")
    rows = table(200, 100, 101, 1599)
    assert "miss here, with 15.05%" in text_of(rules, rows)
    assert "MISSED, with 15.05%" in str(rules.evaluate(rows))
    assert "give 15.05%" in str(rulegen.check(rules, rows))
