"""The rows that `revise` credits to a rule are those on which its text is true."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.learner.maintain import reselection

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("grades", ["a < b < c", "a < b"], ids=["all seen", "one unseen"])
def test_rows_found_from_bins_are_those_of_the_text(grades, monkeypatch):
    random = np.random.default_rng(0)
    town, grade = random.integers(0, 30, 1200), random.choice(["a", "b", "c", ""], 1200)
    is_bad = (town % 3 == 0) ^ (grade == "") ^ (random.random(1200) < 0.2)
    table = pl.DataFrame(
        {"town": [f"t{n}" for n in town], "grade": grade, "y": np.where(is_bad, "bad", "good")}
    )
    rules = rulegen.parse(f"INPUT grade: {{{grades}}}\nIF grade > a THEN y = bad\nDEFAULT y = good")
    searches, propose = [], reselection.Reselection.propose
    monkeypatch.setattr(
        reselection.Reselection, "propose", lambda self: searches.append(self) or propose(self)
    )
    rulegen.revise(rules, table)

    def entries(covers):
        return [(covers.places[a:b].tolist(), covers.bits[a:b].tolist()) for a, b in covers.spans]

    [search] = searches
    by_text = search._find_covers([None] * len(search._lines))
    assert len(by_text.spans) > 20
    assert entries(search._covers) == entries(by_text)
