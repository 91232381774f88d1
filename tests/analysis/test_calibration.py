"""Whether a card's probability fits the labels."""

import polars as pl
import pytest

import rulegen

pytestmark = pytest.mark.filterwarnings("ignore::rulegen.api.maintaining.MaintenanceNotice")

CARD = """
IF x >= 1 THEN score += 2
LET probability = 1 / (1 + exp(-(score - 2) / 1))
IF score >= 2 THEN y = yes
DEFAULT y = no
"""


def patients(n_yes, n_no, x=1, visits=1):
    labels = ["yes"] * n_yes + ["no"] * n_no
    rows = [(f"p{number}", x, 2.0, label) for number, label in enumerate(labels)] * visits
    schema = {"patient": pl.String, "x": pl.Int64, "w": pl.Float64, "y": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def misfits(head, table):
    """What `check` says of the card, which `refresh` must say too."""
    rules = rulegen.parse(head + CARD)
    findings = rulegen.check(rules, table).findings
    found = [f.message for f in findings if f.code == "stale-probability"]
    notices = rulegen.refresh_with_summary(rules, table)[1].notices
    assert [n.partition(";")[0] for n in notices if "--calibrate" in n] == found
    return found


@pytest.mark.parametrize(
    ("head", "other_x", "rows"),
    [
        ("", 1, "these rows, but 40.0% of them"),
        ("LEARNED weight w", 1, "these rows, but 40.0% of them by weight"),
        (
            "LEARNED missing_tests never",
            None,
            "the 500 rows with no blank that 'score' decides, but 80.0% of them",
        ),
        ("PINNED IF x > 5 THEN y = no", 9, "the 500 rows that 'score' decides, but 80.0% of them"),
    ],
)
def test_a_misfit_names_the_rows_that_it_is_about(head, other_x, rows):
    table = pl.concat([patients(400, 100), patients(0, 500, other_x)])
    assert misfits(head, table) == [f"'probability' is 50.0% on average on {rows} are 'yes'"]


def test_the_visits_of_a_patient_are_no_further_evidence_of_a_misfit():
    by_luck, real = patients(30, 20, visits=20), patients(45, 5, visits=20)
    assert misfits("", by_luck)
    assert not misfits("LEARNED group patient", by_luck)
    assert misfits("LEARNED group patient", real)
    assert misfits("LEARNED group patient", by_luck.drop("patient"))
