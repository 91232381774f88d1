"""`learn --method textbook`, against the method as it is stated."""

import re
from itertools import product
from pathlib import Path

import polars as pl
import pytest

import rulegen
from rulegen import Tree
from rulegen.model.conditions import Between, preconditions, size
from tests import reference
from tests.learner.tables import loans
from tests.learner.textbook import naive
from tests.learner.textbook.conftest import TENNIS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def learn(table, **options):
    return rulegen.learn(table, method="textbook", **options)


def parts(condition):
    wholes = preconditions(condition)
    return [p for w in wholes for p in (w.bounds() if isinstance(w, Between) else [w])]


def naive_rules(leaves, rows):
    def scored(tests, outcome):
        true = [r for r in rows if all(reference.truth(t, r, leaves.columns) for t in tests)]
        return (sum(row["y"] == outcome for row in true) / len(true) if true else None), len(true)

    rules = {}
    for rule in leaves.rules:
        tests = sorted(parts(rule.condition), key=lambda test: test.name)
        while len(tests) > 1 and (now := scored(tests, rule.outcome)[0]) is not None:
            shorter = [[other for other in tests if other != test] for test in tests]
            best = max(shorter, key=lambda left: scored(left, rule.outcome)[0])
            if scored(best, rule.outcome)[0] < now:
                break
            tests = best
        rules.setdefault((frozenset(tests), rule.outcome), scored(tests, rule.outcome))
    in_order = sorted(rules.items(), key=lambda r: (r[1][0] is None, -(r[1][0] or 0), -r[1][1]))
    return [(*rule, accuracy and round(accuracy, 4)) for rule, (accuracy, _) in in_order]


def can_fire(rule, earlier, leaves):
    """Tries each value beside every cut, in the rule's own columns; blanks serve best elsewhere."""
    tests = [test for found in [rule, *earlier] for test in found[0]]

    def values(name):
        cuts = {test.value for test in tests if test.name == name}
        return leaves.columns[name].categories or {cut + step for cut in cuts for step in (0, 1e-6)}

    def holds(found, record):
        return all(reference.truth(test, record, leaves.columns) for test in found[0])

    names = sorted({test.name for test in rule[0]})
    blank = dict.fromkeys(leaves.inputs)
    records = (
        blank | dict(zip(names, cells, strict=True)) for cells in product(*map(values, names))
    )
    return any(holds(rule, r) and not any(holds(other, r) for other in earlier) for r in records)


@pytest.mark.parametrize("missing", [0.0, 0.15])
@pytest.mark.parametrize("seed", range(4))
def test_it_matches_the_naive_method(seed, missing, monkeypatch):
    monkeypatch.setattr("rulegen.learner.prune.written_rules._RULES_AT_ONCE", 4)
    rows, held = naive.random_rows(seed, 90, missing), naive.random_rows(seed + 50, 150, missing)
    table = naive.frame(rows)
    leaves = Tree.grow(table.select(sorted(table.columns))).rules().base
    base = learn(table, validation=naive.frame(held), min_matched=0).base
    found = [(frozenset(parts(r.condition)), r.outcome, r.measures.validation) for r in base.rules]
    expected = naive_rules(leaves, held)
    assert found == [
        rule for n, rule in enumerate(expected) if can_fire(rule, expected[:n], leaves)
    ]
    assert [rule.name for rule in base.rules] == [f"r{n + 1}" for n in range(len(found))]


def test_the_default_is_the_commonest_class_of_the_rows_left_over():
    rows = [("p", "a")] * 9 + [("q", "b")] * 3 + [(None, "c")] * 2
    table = pl.DataFrame(rows, schema=["x", "y"], orient="row")
    default = learn(table, validation=table).base.lists["y"].default
    assert (default.outcome, default.measures.validation, default.measures.decided) == ("c", 1, 4)


def test_a_third_is_held_out_and_the_order_of_columns_does_not_matter():
    table, working = naive.frame(naive.random_rows(0, 300, 0.1)), []
    rules, _ = rulegen.learn_with_summary(
        table, method="textbook", trace=working.append, estimate=False
    )
    assert working[1].startswith("200 rows to grow on, 100 to validate")
    assert str(rules) == str(learn(table.select(table.columns[::-1]), target="y"))
    assert rules != learn(table, seed=1)
    assert rulegen.parse(str(rules)) == rules
    listed = re.findall(r"^(r\d+) .*?(\d\.\d{4}|no row) +IF", working[-2], re.M)
    accuracies = [(rule.name, rule.measures.validation) for rule in rules.base.rules]
    assert [(name, None if a == "no row" else float(a)) for name, a in listed] == accuracies


def test_the_limits_hold_in_the_file():
    table = naive.frame(naive.random_rows(0, 600, 0.1))
    free = learn(table).base.rules
    assert len(free) > 5 and max(size(r.condition) for r in free) > 2
    assert min(rule.measures.matched for rule in free) < 20
    limited = learn(table, max_rules=5, max_conditions=2, min_matched=20)
    assert len(limited) == 5
    assert all(size(r.condition) <= 2 and r.measures.matched >= 20 for r in limited.base.rules)
    assert (
        limited.evaluate(table).accuracy > learn(table, max_rules=0).evaluate(table).accuracy + 0.1
    )


def test_weights_count_as_repeated_rows():
    rows, held = naive.random_rows(3, 60), naive.random_rows(4, 80)
    weighted = [[row | {"k": 1 + n % 3} for n, row in enumerate(part)] for part in (rows, held)]
    repeated = [[row for row in part for _ in range(row["k"])] for part in weighted]

    def learned(parts, **options):
        base = learn(
            naive.frame(parts[0]), target="y", validation=naive.frame(parts[1]), **options
        ).base
        return [(rule.condition, rule.outcome, rule.measures.validation) for rule in base.rules]

    assert learned(weighted, weight="k") == learned(repeated, ignore="k")


@pytest.mark.parametrize(
    "options", [{"balance": True}, {"cost": {"a": {"b": 5}}}, {"time": "t"}, {"group": "u"}]
)
def test_it_learns_under_other_options(options):
    table = naive.frame([row | {"t": n // 7} for n, row in enumerate(naive.random_rows(2, 400))])
    assert learn(table, target="y", **options).evaluate(table).accuracy > 0.7


def test_two_rows(command):
    Path("two.csv").write_text("x,y\np,a\nq,b\n")
    status, out, err = command("learn", "two.csv", "--method", "textbook", "--trace")
    assert status == 0 and "DEFAULT y = a" in out and "only a default" in err


def test_with_its_own_rows_to_validate_it_keeps_quinlans_rules(tennis):
    assert tennis.equivalent(learn(TENNIS, validation=TENNIS))


def test_the_trace_and_the_summary_name_the_rules_that_could_never_fire(command):
    naive.frame(naive.random_rows(0, 600)).write_csv("t.csv")
    words = "learn", "t.csv", "--method", "textbook", "--no-estimate", "--trace", "-o", "t.rules"
    _, out, err = command(*words)
    leaves = re.findall(r"^  leaf (\d+) +after", out, re.M)
    first = min(leaves, key=int)
    assert f"left out {len(leaves)} rules that could never fire: leaves {first}," in err
    assert "never-" not in str(rulegen.check("t.rules"))


def test_the_criterion_chooses_the_splits_and_is_recorded():
    rows = [(f"k{n % 8}", "pq"[n % 8 < 4], "ab"[n % 8 < 4]) for n in range(64)]
    table = pl.DataFrame(rows, schema=["many", "two", "y"], orient="row")
    assert learn(table).inputs == ("many",)
    rules = learn(table, criterion="gain-ratio")
    assert (rules.inputs, rules.base.learned["criterion"]) == (("two",), "gain-ratio")
    assert rulegen.revise(rules, table).base.learned["criterion"] == "gain-ratio"
    with pytest.raises(rulegen.RulegenError, match="--method textbook"):
        rulegen.learn(table, criterion="gini")


def test_refresh_keeps_the_validation_accuracy_of_a_rule_until_it_is_edited():
    rules = learn(TENNIS, validation=TENNIS)
    edited = rulegen.parse(str(rules).replace("Wind = Strong", "Temperature = Hot"))
    counted = rulegen.refresh(edited, TENNIS).base.rules
    assert [r.measures.validation is None for r in counted] == ["Hot" in str(r) for r in counted]


@pytest.mark.parametrize("aim", [{"min_recall": {"bad": 0.95}}, {"max_rate": {"bad": 0.35}}])
def test_under_a_bound_the_brackets_follow_from_their_counts(aim):
    base = learn(loans(600), max_rules=4, **aim).base
    assert base.rules
    for decider in base.lists[base.goal].deciders:
        found = decider.measures
        assert found.validation is None
        assert found.merit == pytest.approx((found.correct + 1) / (found.matched + 2), abs=1e-4)
