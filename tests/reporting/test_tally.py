from collections import Counter

import polars as pl
from hypothesis import given, settings

import rulegen
from rulegen.api.dataset import Dataset
from rulegen.api.ruleset import RuleSet
from rulegen.reporting.plots import Palette
from rulegen.reporting.tally import Tally
from tests.conftest import scale_examples
from tests.reporting.samples import APPLICANTS, LOANS
from tests.strategies import bases_with_records, frame_of


def tally_of(rules, table):
    return Tally(rules.base, Dataset(table, None, {}).table_for(rules.base))


@settings(max_examples=scale_examples(40))
@given(bases_with_records())
def test_any_rules_have_a_page_whose_counts_are_those_of_decide(case):
    base, records = case
    rules, table = RuleSet(base), frame_of(base, records)
    if not table.height:
        return
    report = rulegen.report(rules, table)
    decided = Counter(rules.decide(record).rule for record in records)
    figures = report.tally.figures[base.goal]
    assert [rule.rows for rule in figures] == [decided[x] for x in base.chain[-1].labels]
    assert report.tally.undecided(base.goal) == decided[None]
    assert str(report).endswith("</html>")


def test_a_table_of_several_stretches(files):
    table = pl.concat([pl.read_csv(files()[1])] * 14_000).rechunk()
    tally = tally_of(rulegen.parse(LOANS), table)
    assert (tally.score.correct, tally.score.rows) == (98_000, 140_000)
    assert tally.matches("risk", 2).sum() == 28_000


def test_rows_without_a_label_count_for_coverage_but_not_accuracy(files):
    tally = tally_of(rulegen.parse(LOANS), files(rows=APPLICANTS + "Oslo,1,rent,\n")[1])
    score, rows, classes, *_ = tally.figures["risk"][0]
    assert (score.matched, rows, classes) == (4, 4, {"good": 1, "bad": 2})
    assert (score.decided_correct, score.decided) == (2, 3)
    assert (tally.score.correct, tally.score.rows) == (7, 10)


def test_a_bar_of_many_classes_still_adds_up():
    classes = {f"c{n}": n + 1 for n in range(20)}
    segments = Palette([*classes]).segments("c3", classes)
    assert [part.label for part in segments] == ["c3", "c19", "c18", "c17", None]
    assert sum(part.rows for part in segments) == 210
