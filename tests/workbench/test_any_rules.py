"""Whatever the language can say, every panel and the report can show."""

import re
from xml.etree import ElementTree

import polars as pl
import pytest
from hypothesis import assume, given, settings

import rulegen
from rulegen.api.dataset import Dataset
from rulegen.api.ruleset import RuleSet
from rulegen.exports.diagram.flow import to_svg
from rulegen.reporting.tally import Tally
from rulegen.workbench.consulting import Dialogue, dialogue_panel
from rulegen.workbench.panels import View
from rulegen.workbench.panels.figures import rule_list_panel, summary_panel, threshold_panel
from rulegen.workbench.panels.rows import changed_rows_panel, find_change, rule_rows_panel
from tests.conftest import scale_examples
from tests.reporting.samples import Html
from tests.strategies import FUNCTIONS, bases_with_records, frame_of, policies

POLICIES = bases_with_records(rows=12, bases=policies, functions=FUNCTIONS)


@settings(max_examples=scale_examples(25))
@given(POLICIES)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_pages_show_the_values_that_decide_gives(case):
    base, records = case
    assume(base.inputs)
    rules, table = rulegen.parse(str(RuleSet(base))), frame_of(base, records)
    base, decisions = rules.base, [rules.decide(record) for record in records]
    if base.sole_goal:  # labels that are right on some rows and wrong on others
        outcomes = [decision.outcome for decision in decisions]
        table = table.with_columns(pl.Series(base.goal, outcomes[:4] + outcomes[:3:-1]))
    dataset = Dataset(table, None, {})
    tally = Tally(base, dataset.table_for(base))
    for name in tally.plan.steps:
        expected = [dict(decision.concluded)[name] for decision in decisions]
        for row, value in enumerate(expected):
            assert tally.value(name, row) == pytest.approx(value)

    changed, view = find_change(tally, tally), View(order="errors")
    assert not len(changed.rows)
    everything = changed._replace(rows=pl.arange(12, eager=True).to_numpy(), in_goal=None)
    answers = [(n, None if n in decisions[0].unseen else v) for n, v in records[0].items()]
    pages = [
        str(rulegen.report(rules, table)),
        summary_panel(tally, tally, changed, view, is_training=False),
        rule_list_panel(base, tally, view),
        threshold_panel(rules.text, tally),
        changed_rows_panel(dataset, tally, tally, everything, view),
        dialogue_panel(rules, Dialogue(answers))["html"],
        *(
            rule_rows_panel(dataset, tally, found, View(found.name, label))
            for found in base.chain
            for label in found.labels[:1] + found.labels[-1:]
        ),
    ]
    assert 'id="outcome"' in pages[5]
    assert re.findall(r".{0,60}\b(?:nan|inf)%.{0,30}", "".join(pages)) == []
    assert ElementTree.fromstring(to_svg(base)).tag.endswith("svg")


@pytest.mark.parametrize(
    ("answer", "outcome", "probability"),
    [(2, "high", "80.7%"), (0, "low", "19.3%"), (None, "low", "19.3%")],
)
def test_a_card_with_every_question_answered_shows_its_probability(answer, outcome, probability):
    rules = rulegen.parse(
        "OUTPUT score: number  OUTPUT probability: number\n"
        "IF a > 1 THEN score += 20\n"
        "LET probability = 1 / (1 + exp(-(score - 10) / 7))\n"
        "IF score >= 10 THEN risk = high  DEFAULT risk = low"
    )
    page = dialogue_panel(rules, Dialogue([("a", answer)]))["html"]
    assert re.search(f'id="outcome"[^>]*>{outcome}<', page)
    assert f"<dt>probability</dt><dd>{probability}</dd>" in page


@pytest.mark.parametrize("tested", ["score", "twice", "2 * score"])
def test_a_value_that_counts_an_unasked_input_as_blank_is_never_shown(tested):
    rules = rulegen.parse(
        "TARGET risk: {high, low}  LET twice = 2 * score\n"
        "IF a > 1 THEN score += 20  IF b > 1 THEN score += 7  IF b IS MISSING THEN score += 3\n"
        f"IF {tested} >= 15 THEN risk = high  DEFAULT risk = low"
    )
    shown = Html(dialogue_panel(rules, Dialogue([("a", 2)]))["html"]).text
    assert "score is between 20 and 27" in shown
    assert not re.search("23|46", shown)
