"""Stale measurements, and `check` with data."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy

import rulegen
from rulegen.cli.main import main
from rulegen.data.binding import bind
from rulegen.engine.metrics.brackets import measure_brackets
from rulegen.model.statements import Rule
from tests.analysis.brute_force import every_record, random_base
from tests.strategies import frame_of

TEXT = """
TARGET risk: {good, bad}
INPUT age: number
INPUT housing: {own, rent}
RULE young: IF age < 25 THEN risk = bad
RULE owner: IF housing = own THEN risk = good
RULE middle: IF age < 45 THEN risk = bad
DEFAULT risk = good
"""


def population(seed, rows=2000, oldest=70):
    random = Random(seed)
    people = [(random.randint(18, oldest), random.choice(["own", "rent"])) for _ in range(rows)]
    is_bad = [(age < (25 if h == "own" else 45)) != (random.random() < 0.1) for age, h in people]
    frame = pl.DataFrame(people, schema=["age", "housing"], orient="row")
    return frame.with_columns(risk=pl.Series(["bad" if bad else "good" for bad in is_bad]))


def measured_on(base, frame):
    return measure_brackets(base, bind(frame, [*base.inputs.values(), base.columns[base.goal]]))


@pytest.fixture(scope="module")
def rules():
    return rulegen.RuleSet(measured_on(rulegen.parse(TEXT).base, population(0)))


def findings(rules, data=None, **options):
    return [(f.code, f.rule or f.name) for f in rulegen.check(rules, data, **options).findings]


def edit(rules, old, new):
    assert old in str(rules)
    return rulegen.parse(str(rules).replace(old, new, 1))


def reordered(base, *names):
    others = [s for s in base.statements if not isinstance(s, Rule)]
    by_name = {rule.name: rule for rule in base.rules}
    return rulegen.RuleSet(base.with_statements([*others, *map(by_name.get, names)]))


def test_fresh_measurements_are_never_stale():
    for seed in range(50):
        random = Random(seed)
        base = random_base(random)
        frame = frame_of(base, random.choices(every_record(base), k=60))
        if base.inputs:
            frame = frame.with_columns(goal=pl.Series(random.choices("pqr", k=60)))
            fresh = rulegen.parse(str(rulegen.RuleSet(measured_on(base, frame))))
            assert "stale-measures" not in dict(findings(fresh, frame)), seed


def test_an_edit_shows_without_data(rules):
    assert findings(edit(rules, "age < 25", "age < 26")) == [("stale-measures", "young")]
    assert findings(edit(rules, "RULE young", "RULE renamed")) == []
    added = edit(rules, "RULE young", "PINNED RULE old: IF age > 65 THEN risk = bad\nRULE young")
    assert findings(added) == [("stale-measures", "young")]
    moved = reordered(rules.base, "young", "middle", "owner")
    assert ("stale-measures", "middle") in findings(moved)
    assert findings(reordered(rules.base, "owner", "middle")) == [("stale-measures", "owner")]
    blanked = [
        replace(s, measures=None) if s is rules.base.rules[0] else s for s in rules.base.statements
    ]
    assert findings(rulegen.RuleSet(rules.base.with_statements(blanked))) == []


@pytest.mark.parametrize("rows", [1, 10, 2000, 20_000])
def test_another_sample_of_the_same_population_passes(rules, rows):
    for seed in range(1, 6):
        assert rulegen.check(rules, population(seed, rows)).ok


def test_shifts_show_without_labels(rules):
    data = population(1).drop("risk")
    assert ("firing-rate", "young") in findings(rules, population(1, oldest=40).drop("risk"))
    holes = data.with_columns(age=pl.when(pl.int_range(pl.len()) >= 100).then("age"))
    assert findings(rules, holes) == [("missing-rate", "age")]
    novel = pl.concat([data, pl.DataFrame({"age": [30, 31], "housing": ["rented"] * 2})])
    [finding] = rulegen.check(rules, novel).findings
    assert (finding.code, finding.rows) == ("new-category", 2)
    assert "'rent'" in finding.help


def test_a_rule_that_has_stopped_working_shows_with_labels(rules):
    flipped = pl.when(pl.col("age") < 25).then(pl.lit("good")).otherwise("risk")
    data = population(1).with_columns(label=flipped).drop("risk")
    assert findings(rules, data) == []
    assert ("accuracy-drop", "young") in findings(rules, data, target="label")


def test_findings_get_real_row_counts(tmp_path, capsys):
    (tmp_path / "a.rules").write_text(
        "IF x > 5 THEN y = a\nIF x > 7 THEN y = b\nIF x < -5 THEN y = b\n"
    )
    (tmp_path / "a.csv").write_text("x,note\n1,p\n,q\n6,r\n8,s\n9,t\n2,u\n")
    words = ["check", str(tmp_path / "a.rules"), "--data", str(tmp_path / "a.csv"), "--overlaps"]
    assert main([*words, "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    rows = {finding["code"]: finding["rows"] for finding in report["findings"]}
    assert rows == {"never-fires": 2, "overlap": 2, "gap": 3, "no-rows": None}
    assert [(r["matched"], r["decided"]) for r in report["data"]["rules"]] == [
        (3, 3),
        (2, 0),
        (0, 0),
    ]
    assert report["data"]["inputs"][0]["missing_rate"] == pytest.approx(1 / 6)
    main(words)
    assert "in the data: 3 rows" in capsys.readouterr().out


def test_bad_data_is_an_error(rules):
    with pytest.raises(rulegen.DataError, match="age"):
        rulegen.check(rules, population(1).drop("age"))
    with pytest.raises(rulegen.DataError, match="no rows"):
        rulegen.check(rules, population(1).head(0))
    with pytest.raises(rulegen.RulegenError, match="without data"):
        rulegen.check(rules, sheet="2024")
    with pytest.raises(rulegen.RulegenError, match="no option 'overlap'"):
        rulegen.check(rules, overlap=True)


@pytest.mark.parametrize("edits", [1, 2, 3])
def test_on_the_measured_rows_edits_are_only_stale(rules, edits):
    for old, new in [("< 25", "< 40"), ("< 45", "< 65"), ("= own", "= rent")][:edits]:
        rules = edit(rules, old, new)
    assert {code for code, _ in findings(rules, population(0))} == {"stale-measures"}


def test_an_edit_is_not_taken_for_a_shift_in_other_rows(rules):
    edited = edit(rules, "age < 25", "age < 40")
    assert findings(edited, population(1)) == [("stale-measures", "young")]
    owners = population(1).with_columns(housing=pl.lit("own")).drop("risk")
    assert ("firing-rate", "owner") in findings(edited, owners)


def test_a_file_with_no_record_knows_only_whether_its_counts_are_of_this_table(rules):
    usages = [rulegen.check(rules, population(seed)).usage for seed in (0, 1)]
    assert [(u.familiarity, u.is_counted_here) for u in usages] == [
        ("unknown", True),
        ("unknown", False),
    ]


def test_sums_lists_and_formulas_are_counted():
    rules = rulegen.parse("""
        OUTPUT why: list
        LET twice = 2 * age
        RULE young: IF twice < 50 THEN points += 2, why += "young"
        RULE ancient: IF age > 200 THEN points += 1
        IF points > 1 THEN risk = bad
        DEFAULT risk = good
    """)
    data = population(0)
    report, young = rulegen.check(rules, data), (data["age"] < 25).sum()
    assert {usage.decided for usage in report.usage.rules if usage.rule == "young"} == {young}
    assert [(finding.code, finding.rule) for finding in report.findings] == [("no-rows", "ancient")]
    assert "points += 2" in str(report)


CARD = """
TARGET risk: {good, bad}
OUTPUT score: number
RULE young: IF age < 25 THEN score += 4
RULE middle: IF 25 <= age < 45 THEN score -= 1.5
RULE old: IF age >= 45 THEN score -= 3
RULE renter: IF housing = rent THEN score += 2
IF score >= 1 THEN risk = bad
DEFAULT risk = good
"""


@pytest.fixture(scope="module")
def card():
    return rulegen.parse(str(rulegen.refresh(rulegen.parse(CARD), population(0))))


def indices(rules, table):
    found = rulegen.check(rules, table).to_dict()["data"]["stability"]
    return {one["name"]: one["psi"] for one in found}


def test_a_card_has_stability_indices_without_labels(card):
    tables = population(0), population(1, rows=900, oldest=50).drop("risk")

    def psi(bands_of):
        before, now = (np.unique(bands_of(table), return_counts=True)[1] for table in tables)
        return entropy(before, now) + entropy(now, before)

    assert indices(card, tables[1]) == pytest.approx(
        {
            "score": psi(lambda table: card.predict(table)["score"]),
            "age": psi(lambda table: np.digitize(table["age"], [25, 45])),
            "housing": psi(lambda table: table["housing"] == "rent"),
        }
    )
    assert set(indices(card, tables[0]).values()) == {0}
    assert "stability of" in str(rulegen.check(card, tables[1]))


def test_what_was_edited_has_no_stability_index(card):
    table = population(1)
    assert [*indices(edit(card, "age >= 45", "age >= 50"), table)] == ["housing"]
    kept = card.base.with_statements(s for s in card.base.statements if s != card.base.rules[3])
    assert [*indices(rulegen.RuleSet(kept), table)] == ["age"]
    overlapping = rulegen.refresh(edit(card, "age >= 45", "age >= 40"), table)
    assert [*indices(overlapping, table)] == ["score", "housing"]


def test_the_ranges_of_a_score_survive_every_form_and_are_no_change(card, tmp_path):
    assert card.base.declarations["score"].up_to[0][0] == -3
    card.save(tmp_path / "card.json")
    assert str(rulegen.load(tmp_path / "card.json")) == str(card)
    assert rulegen.diff(card, rulegen.parse(CARD)).to_dict()["changes"] == []
    for wrong in ("5", "{low: 3}", "{1: 2.5}"):
        with pytest.raises(rulegen.RulegenError, match="bad-measure"):
            rulegen.parse(CARD.replace("score: number", f"score: number [up_to {wrong}]"))


def test_the_unlabelled_rows_of_the_measured_table_are_no_drift(card):
    blanks = pl.DataFrame({"age": [None] * 700, "housing": "own", "risk": None})
    table = pl.concat([population(0), blanks], how="vertical_relaxed")
    assert findings(card, table) == findings(card, population(0))
    assert "without the 700 that have no label" in str(rulegen.check(card, table))
    assert ("firing-rate", "old") in findings(card, table.drop("risk"))


def test_new_categories_of_the_unlabelled_rows_are_said_to_be_counted():
    schools = ["north"] * 20 + ["south"] * 20 + ["east"] * 50
    table = pl.DataFrame({"school": schools, "left": ["yes"] * 20 + ["no"] * 20 + [None] * 50})
    rules, _ = rulegen.learn_with_summary(table, target="left")
    caveat = "`unseen` also counts the rows that have no label"
    assert caveat in str(rulegen.check(rules, table))
    assert "'east' (50)" in str(rulegen.check(rules, table))
    assert caveat not in str(
        rulegen.check(rules, table.with_columns(pl.col("school").replace("east", "north")))
    )


def test_an_edited_formula_is_not_blamed_on_the_rule_alone():
    text = "LET b = a * 2\nRULE r1: IF b > 6 THEN y = p\nDEFAULT y = q"
    counted = rulegen.refresh(rulegen.parse(text), {"a": [9, 5, 0], "y": ["p", "p", "q"]})
    [found] = rulegen.check(rulegen.parse(str(counted).replace("a * 2", "a * 3"))).findings
    assert found.message.startswith("rule r1 or a formula that it tests was edited")


@pytest.mark.parametrize("learned", ["", "LEARNED weight w"])
def test_check_and_evaluate_say_which_of_a_rules_accuracies_is_weighted(learned):
    rules = rulegen.parse(f"{learned}\nRULE high: IF x > 1 THEN y = bad\nDEFAULT y = good")
    rows = pl.DataFrame({"x": [0, 2, 2], "y": ["good", "bad", "good"], "w": [1, 3, 1]})
    checked, evaluated = str(rulegen.check(rules, rows)), str(rules.evaluate(rows))
    assert "50.0%" in checked and ("count rows, not weights" in checked) == bool(learned)
    head, high, _ = evaluated.splitlines()[-3:]
    assert head.endswith("weighted accuracy") == bool(learned)
    assert high.endswith("75.0%" if learned else "50.0%")


@pytest.mark.parametrize("has_labels", [True, False])
def test_repeated_visits_are_no_evidence_of_a_shift(has_labels):
    def visits(seed, **options):
        people = population(seed, rows=300, **options).with_row_index("patient")
        is_asked = pl.Series(np.random.default_rng(seed).random(300) < 0.9)
        return pl.concat([people.with_columns(housing=pl.when(is_asked).then("housing"))] * 20)

    def shifts(rules, data):
        found = findings(rules, data if has_labels else data.drop("risk"))
        return {code for code, _ in found} & {"firing-rate", "missing-rate", "accuracy-drop"}

    plain = rulegen.refresh(rulegen.parse(TEXT), visits(0))
    grouped = rulegen.refresh(rulegen.parse(f"LEARNED group patient\n{TEXT}"), visits(0))
    assert any(shifts(plain, visits(seed)) for seed in range(1, 6))
    assert not any(shifts(grouped, visits(seed)) for seed in range(1, 6))
    assert "firing-rate" in shifts(grouped, visits(1, oldest=40))
    assert "missing-rate" in shifts(grouped, visits(1).with_columns(age=None))
