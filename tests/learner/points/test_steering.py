"""Each constraint holds in the written file, for records that the table never had."""

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen import RulegenError
from rulegen.cli.main import main
from rulegen.learner.pipeline import learn_rules
from rulegen.learner.steering.stability import measure_stability
from rulegen.model.conditions import Between, Compare, Missing, values_in
from tests.learner.points.tables import adding, every_test, points, risks, tangled

# Records reach beyond the table's range on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:.*outside the range that the rules were measured")

KINDS = {
    "list": ({}, "prediction"),
    "aimed list": ({"min_recall": {"bad": 0.9}}, "prediction"),
    "score": ({"method": "points"}, "score"),
    "quantity": ({}, "prediction"),
}
every_kind = pytest.mark.parametrize("kind", KINDS)
every_seed = pytest.mark.parametrize("seed", range(3))


def learned(kind, seed, **options):
    table = tangled(seed, quantity=kind == "quantity")
    rules = rulegen.learn(table, seed=seed, **KINDS[kind][0], **options)
    assert rules.base.rules
    return rulegen.parse(str(rules))


def outcomes(kind, rules, records):
    found = rules.predict(records)[KINDS[kind][1]]
    return (found == "bad").to_numpy() * 1 if "list" in kind else found.to_numpy()


def is_under_a_slope(kind, test):
    """`IF x IS KNOWN THEN y += 2 * (x - 5)` gives a blank nothing, as any other rule does."""
    return kind == "quantity" and test.negated


def is_monotone(kind, rules, name, sign):
    random = np.random.default_rng(0)
    cells = np.where(random.random((4, 4000)) < 0.2, np.nan, random.uniform(-2, 12, (4, 4000)))
    records = pl.DataFrame(dict(zip("abcd", cells, strict=True)), nan_to_null=True)
    more = records.with_columns(pl.col(name) + random.exponential(2, 4000))
    return (sign * (outcomes(kind, rules, more) - outcomes(kind, rules, records)) > -1e-9).all()


@every_kind
@every_seed
def test_monotone(kind, seed):
    wanted = {"a": "up", "b": "down", "c": "up"}
    rules = learned(kind, seed, monotone=wanted)
    assert rules.base.learned["monotone"] == wanted
    assert is_monotone(kind, rules, "a", 1) and is_monotone(kind, rules, "c", 1)
    assert is_monotone(kind, rules, "b", -1)
    assert {"a", "b"} <= set(rules.base.inputs)


@every_kind
def test_the_table_does_tempt_a_free_learner(kind):
    rules = learned(kind, 0)
    assert not all(is_monotone(kind, rules, name, 1) for name in "ac")
    assert len(rules.base.inputs) > 2
    assert any(isinstance(test, Missing) for test in every_test(rules))


@every_kind
@every_seed
def test_cuts_steps_and_blanks(kind, seed):
    rules = learned(kind, seed, cuts=["A=1,3.5,7"], step={"b": 0.7}, missing_tests="never")
    assert rules.base.learned["missing_tests"] == "never"
    allowed = {"a": {1, 3.5, 7}, "b": {round(0.7 * n, 1) for n in range(15)}}
    for test in every_test(rules):
        assert not isinstance(test, Missing) or is_under_a_slope(kind, test)
        if test.name in allowed:
            assert set(values_in(test)) <= allowed[test.name]
            bounds = test.bounds() if isinstance(test, Between) else [test]
            assert all(bound.op in (">=", "<") for bound in bounds)
    assert {"a", "b"} <= set(rules.base.inputs)


@pytest.mark.parametrize("start", [None, "INPUT x: integer\nDEFAULT y = good"])
@pytest.mark.parametrize(
    ("limit", "alone", "band"),
    [
        ({"cuts": "x=0.5,1.5"}, 1, "0.5 <= x < 1.5"),
        ({"step": "x=1.5"}, 2, "1.5 <= x < 3"),
        ({"cuts": "x=1,2"}, 1, "x = 1"),
    ],
)
def test_a_band_of_one_whole_number_keeps_to_the_cuts(start, limit, alone, band):
    x = np.arange(600) % 6
    table = pl.DataFrame({"x": x, "y": np.where(x == alone, "bad", "good")})
    assert f"IF {band} THEN" in str(points(table, start=start and rulegen.parse(start), **limit))


@every_kind
def test_only_and_max_inputs(kind):
    assert set(learned(kind, 0, only=["a", "d"]).base.inputs) <= {"a", "d"}
    assert 1 <= len(learned(kind, 0, max_inputs=2).base.inputs) <= 2


def test_max_inputs_keeps_what_matters_most():
    assert set(points(risks(), max_inputs=1).base.inputs) == {"x"}


@pytest.fixture
def start(tmp_path):
    def written(text):
        (tmp_path / "start.rules").write_text(text)
        return tmp_path / "start.rules"

    return written


@pytest.mark.parametrize("method", ["pooled", "points"])
def test_ordered_categories_are_cut(method, start):
    order = ["low", "fair", "high", "top"]
    declared = start('INPUT grade: {low < fair < high < top} ASK "Grade?"')
    by_type = risks(4000).cast({"grade": pl.Enum(order)})
    for table, options in ((risks(4000), {"start": declared}), (by_type, {})):
        rules = rulegen.learn(table, method=method, monotone=["grade=up"], balance=True, **options)
        tests = [test for test in every_test(rules) if test.name == "grade"]
        tests = [test for test in tests if not isinstance(test, Missing)]
        assert tests
        if method == "pooled":
            assert all(t.op[0] in "<>" or t.value in ("low", "top") for t in tests)
        assert "INPUT grade: {low < fair < high < top}" in str(rules)
        assert ('ASK "Grade?"' in str(rules)) == bool(options)


def ratios(n=1500):
    debt, income = np.random.default_rng(0).uniform(1, 100, (2, n)).round()
    y = np.where(debt / income > 2, "bad", "good")
    return pl.DataFrame({"debt": debt, "income": income, "other": np.arange(n) % 7, "y": y})


@pytest.mark.parametrize("method", ["pooled", "points"])
def test_formulas_become_columns(method, start):
    begun = start("# the usual measure\nLET dti = debt / income\nLET unused = other * 0")
    rules = rulegen.learn(ratios(), method=method, start=begun, only=["dti", "other"], max_inputs=2)
    assert {test.name for test in every_test(rules)} <= {"dti", "score"}
    assert "# the usual measure\n" in str(rules) and "unused" not in str(rules)
    assert rules.evaluate(ratios()).accuracy > 0.99
    alone = rulegen.learn(ratios(), method=method, start=begun, max_inputs=1)
    assert list(alone.base.inputs) == ["income"]  # which tells more than debt does


@pytest.mark.parametrize("method", ["pooled", "points"])
def test_pinned_rules_come_first_and_count_towards_the_aim(method, start):
    begun = start("PINNED RULE r1: IF x < 20 THEN y = good\nIF x > 90 THEN y = good")
    table = risks()
    rules = rulegen.learn(table, method=method, start=begun, min_recall={"bad": 0.8})
    first, *others = rules.base.lists["y"].rules
    assert first.pinned and first.measures.matched == (table["x"] < 20).sum()
    assert Compare("x", ">", 90.0) not in [rule.condition for rule in others]
    found = rulegen.parse(str(rules)).predict(table)["prediction"]
    assert (found == "bad").filter(table["y"] == "bad").mean() >= 0.8


def test_pinned_points_stay_and_are_not_learned_again(start):
    rules = points(risks(6000), start=start("PINNED IF x > 60 THEN score += 15"))
    first, *others = adding(rules)
    assert first.pinned and first.outcome == 15
    assert all(rule.outcome < 3 for rule in others if "x" in repr(rule.condition).split("'"))


@pytest.mark.parametrize(
    "options, text, message",
    [
        ({"only": ["color"]}, None, "only names 'color', which is not a.*mean 'colour'"),
        ({"monotone": ["colour=up"]}, None, "categories have no order"),
        ({"monotone": ["x=sideways"]}, None, "monotone must be"),
        ({"monotone": ["x=up"], "target": "colour"}, None, "needs two classes"),
        ({"cuts": ["colour=1"]}, None, "for numbers"),
        ({"special": ["colour=1"]}, None, "special codes are for numbers"),
        ({"cuts": ["x=1"], "step": ["x=2"]}, None, "not both"),
        ({"step": ["x=0"]}, None, "step must be"),
        ({"method": "textbook", "monotone": ["x=up"]}, None, "textbook"),
        ({"monotone": ["x=up"]}, "PINNED IF x > 5 THEN y = good", "#1 can turn 'y' from bad"),
        ({"missing_tests": "never"}, "PINNED IF x IS MISSING THEN y = bad", "missing_tests"),
        ({"step": ["x=10"]}, "PINNED IF x >= 15 THEN y = bad", "cuts 'x'"),
        ({"only": ["x"]}, "PINNED IF noise > 1 THEN y = bad", "only"),
        ({"max_inputs": 1}, "PINNED IF x > 5 AND noise > 1 THEN y = bad", "use 'noise' and 'x'"),
        ({}, "PINNED IF x > 5 THEN y = badd", "no class 'badd'"),
        ({}, "LET z = absent * 2", "use 'absent', which is not an input"),
        ({}, "# nothing yet", "no declaration, formula or rule"),
        ({}, "LET z = colour * 2", "take 'colour' for number"),
        ({}, "INPUT grade: {low < high}", "that the rules do not declare"),
    ],
)
def test_what_cannot_hold_is_refused(options, text, message, start):
    with pytest.raises(RulegenError, match=message):
        rulegen.learn(risks(200), **options, **({"start": start(text)} if text else {}))


@pytest.mark.parametrize("method", ["pooled", "points"])
def test_stability_tells_true_inputs_from_noise(method):
    options = {"method": method, "balance": True, "estimate": False, "stability": 10}
    _, summary = rulegen.learn_with_summary(risks(8000), **options)
    found = {entry["input"]: entry for entry in summary.to_dict()["stability"]["inputs"]}
    assert found["x"]["share"] == 1 and found["x"]["cuts"]["60"] >= 0.5
    assert max(found.get("noise", {}).get("cuts", {}).values(), default=0) < 0.5


def test_stability_counts_an_input_of_a_pinned_rule_as_used(start):
    pinned = start("PINNED IF x > 90 THEN y = bad")
    task = rulegen.learn_with_summary(risks(), start=pinned, balance=True, estimate=False)[1].task
    written = rulegen.parse("PINNED IF x > 90 THEN y = bad\nDEFAULT y = good").base
    found = measure_stability(task, written, 2, learn_rules)
    assert {entry.input for entry in found.inputs if entry.is_used} == {"x"}


def test_the_command_takes_every_option(tmp_path, start, capsys):
    tangled(0).write_csv(tmp_path / "t.csv")
    words = "--method points --positive bad --only a --only b --only c --max-inputs 2 --monotone"
    words += " a=up --cuts a=2,4 --step b=2.5 --missing-tests never --stability 2 --no-estimate"
    begun = ["--start", str(start("INPUT a: number"))]
    assert main(["learn", str(tmp_path / "t.csv"), *words.split(), *begun]) == 0
    printed = capsys.readouterr()
    record = rulegen.parse(printed.out).base.learned
    assert {"positive", "only", "max_inputs", "monotone", "cuts", "step"} <= set(record)
    assert "Stability" in printed.err


def test_without_missing_tests_a_blank_scores_as_a_usual_value_does():
    table = risks(4000).with_columns(
        x=pl.when((pl.col("y") == "good") | (pl.col("noise") < 0)).then("x")
    )
    rules = points(table, only=["x"], missing_tests="never", max_conditions=1)
    blank, usual = (rules.decide({"x": x}).values["score"] for x in (None, table["x"].median()))
    assert adding(rules) and blank == usual == 0


def test_the_columns_of_a_formula_are_read_and_declared_as_any_other(start, tmp_path):
    table = ratios().with_columns(pl.format("${}", "debt").alias("debt"))
    table.write_csv(tmp_path / "t.csv")
    rules = rulegen.learn(tmp_path / "t.csv", start=start("LET dti = debt / income"), only="dti")
    assert rules.base.declarations["debt"].column.reading.unit == "$"


def test_a_pinned_rule_may_name_a_category_that_the_table_lacks(start):
    rules = rulegen.learn(
        risks(), start=start("PINNED IF colour = black THEN y = bad"), balance=True
    )
    assert "colour" in repr(rules.base.rules[1:])
    record = risks(1).row(0, named=True) | {"colour": "black"}
    assert rulegen.parse(str(rules)).decide(record).outcome == "bad"


@every_kind
def test_revising_keeps_to_what_the_file_remembers(kind):
    limits = {"monotone": {"a": "up", "b": "down"}, "step": {"a": 2}, "missing_tests": "never"}
    old = learned(kind, 0, max_inputs=2, **limits)
    table = tangled(1, 3000, kind == "quantity").rename({"a": "b", "b": "a"})
    new = rulegen.revise(old, table)
    assert new.base.rules != old.base.rules and len(new.base.inputs) <= 2
    assert is_monotone(kind, new, "a", 1) and is_monotone(kind, new, "b", -1)
    for test in every_test(new):
        assert not isinstance(test, Missing) or is_under_a_slope(kind, test)
        assert test.name != "a" or all(cut % 2 == 0 for cut in values_in(test))
