import json
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path
from random import Random
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given, settings

import rulegen
from rulegen.analysis.check.checker import check
from rulegen.analysis.simplify.rules import simplify
from rulegen.analysis.solver import space
from rulegen.cli.main import main
from tests.analysis.brute_force import concluded, every_record, holds, random_base
from tests.conftest import scale_examples
from tests.strategies import rule_bases


def found(text, **options):
    return rulegen.check(rulegen.parse(text), **options).findings


def codes(text, **options):
    return [finding.code for finding in found(text, **options)]


def pigeonholes(holes):
    """Rules that cover every complete record, which no search can show quickly."""
    names = [f"p{number}" for number in range(holes + 1)]
    places = [f"h{number}" for number in range(holes)]
    lines = [f"INPUT {name}: {{{', '.join(places)}}}" for name in names]
    for one, other in combinations(names, 2):
        lines += [f"IF {one} = {place} AND {other} = {place} THEN y = clash" for place in places]
    known = " AND ".join(f"{name} IN ({', '.join(places)})" for name in names)
    return "\n".join([*lines, f"RULE last: IF {known} THEN y = fits", "DEFAULT y = open"])


@pytest.mark.parametrize("most_boxes", [32, 1])
def test_findings_agree_with_trying_every_record(most_boxes, monkeypatch):
    monkeypatch.setattr(space, "MOST_BOXES", most_boxes)
    seen = set()
    for seed in range(scale_examples(200)):
        base = random_base(Random(seed))
        facts = [concluded(base, record) for record in every_record(base)]
        findings = check(base, overlaps=True).findings
        seen.update(finding.code for finding in findings)
        for name, rule_list in base.lists.items():
            own = {(f.code, f.rule): f for f in findings if f.name == name}
            _assert_list_agrees(base, rule_list, own, facts)
        gap = next((f for f in findings if f.code == "gap" and f.name == "goal"), None)
        assert (gap is not None) == any(f["goal"] is None for f in facts), seed
        if gap:
            assert concluded(base, gap.example)["goal"] is None, seed
            is_plain = any(concluded(base, r)["goal"] is None for r in every_record(base, True))
            assert ("missing or unseen" not in gap.message) == is_plain, seed
    assert seen >= {"never-true", "never-fires", "redundant-rule", "gap", "overlap"}
    assert "undecided" not in seen


def _assert_list_agrees(base, rule_list, findings, facts):
    rules, earlier = dict(zip(rule_list.rule_labels, rule_list.rules, strict=True)), {}
    for label, rule in rules.items():
        rows = {i for i, f in enumerate(facts) if holds(base, rule.condition, f)}
        is_covered = rows <= set().union(*earlier.values())
        assert (("never-true", label) in findings) == (not rows)
        assert (("never-fires", label) in findings) == (bool(rows) and is_covered)
        if cover := findings.get(("never-fires", label)):
            assert rows <= set().union(*(earlier[other] for other in cover.related))
            assert holds(base, rule.condition, concluded(base, cover.example))
        rivals = [o for o in earlier if earlier[o] & rows and rules[o].outcome != rule.outcome]
        overlap = findings.get(("overlap", label))
        assert list(overlap.related if overlap else ()) == rivals
        if overlap:
            example = concluded(base, overlap.example)
            assert all(holds(base, r.condition, example) for r in (rule, rules[rivals[0]]))
        earlier[label] = rows


def test_what_is_simplified_is_what_check_warns_of():
    removable = {"never-true", "never-fires", "redundant-rule", "redundant-condition"}
    for seed in range(scale_examples(200)):
        base = random_base(Random(seed))
        is_plain = len(base.lists) == 1 and not any(rule.pinned for rule in base.rules)
        # The last statement about a name must stay, however idle.
        if is_plain and len(simplify(base).lists["goal"].deciders) > 1:
            simple = simplify(base)
            assert (simple is base) == removable.isdisjoint(f.code for f in check(base).findings)
            assert removable.isdisjoint(finding.code for finding in check(simple).findings)


def test_a_rule_covered_by_several_names_them_and_has_a_place_and_an_example():
    [finding] = found(
        "RULE low: IF x <= 5 THEN y = a\nRULE high: IF x > 5 THEN y = b\n"
        "RULE late: IF 2 < x < 9 THEN y = c\nDEFAULT y = c"
    )
    assert (finding.code, finding.rule, finding.span.line) == ("never-fires", "late", 3)
    assert finding.related == ("low", "high")
    assert 2 < finding.example["x"] < 9


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("IF d > 2024-01-01 AND d < 2024-01-02 THEN y = a", ["never-true"]),
        ("IF d > 2024-01-01 AND d < 2024-01-03 THEN y = a", []),
        ("IF x > 1 AND x < 1.0000000000000002 THEN y = a", ["never-true"]),
        ("IF x > 1 AND x < 1.0000000000000004 THEN y = a", []),
        ("IF d > 9999-12-31 THEN y = a", ["never-true"]),
        ('INPUT x: number READ missing ("-999") IF x = -999 THEN y = a', ["never-true"]),
        ('IF c = "" THEN y = a', ["never-true"]),
        ('INPUT c: text IF c = " " THEN y = a', ["never-true"]),
        ('INPUT c: {p, none} READ missing ("none") IF c = none THEN y = a', ["never-true"]),
        ('INPUT c: text READ values {"old": "new"} IF c = old THEN y = a', ["never-true"]),
        ('INPUT c: text READ values {"old": "new"} IF c = new THEN y = a', []),
        ('IF x > 1 THEN s = "" DEFAULT s = some IF s = "" THEN y = a', []),
        ("INPUT c: {p, q} IF c != p AND c != q THEN y = a", ["never-true"]),
        ("IF c != p AND c != q THEN y = a", []),
        ("INPUT c: {p} IF c = p OR c IS MISSING THEN y = a IF c IS KNOWN THEN y = b", []),
        ("IF x > 3 AND x > 5 THEN y = a", ["redundant-condition"]),
        ("IF x IS KNOWN AND x > 5 THEN y = a", ["redundant-condition"]),
        ("IF x > 3 OR (x > 5 AND w = 1) THEN y = a", ["redundant-condition"]),
        ("IF x <= 5 THEN y = a IF 5 < x <= 9 THEN y = b", []),
        ("IF x > 1 THEN s = big DEFAULT s = small IF s = big AND x < 0 THEN y = a", ["never-true"]),
        ("IF x > 1 THEN y = z", ["redundant-rule"]),
        ("INPUT n: integer IF 1 < n < 2 THEN y = a", ["never-true"]),
        ("INPUT n: integer IF 1.5 < n < 2.5 THEN y = a", []),
        ("IF t < 00:00 THEN y = a", ["never-true"]),
        ("INPUT g: {A < B < C} IF g > A THEN y = a IF g = C THEN y = b", ["never-fires"]),
        ("INPUT f: boolean IF f AND NOT f THEN y = a", ["never-true"]),
        ("IF a > 1 THEN s += 2 IF a < 0 THEN s += 2 IF s > 2 THEN y = p", ["never-true"]),
        ("IF a > 1 THEN s += 2 IF a > 5 THEN s += 2 IF s > 2 THEN y = p", []),
        ("IF a / b > 2 THEN y = p IF a / b > 3 THEN y = q", ["never-fires"]),
        ("IF a > b THEN y = p IF b < a THEN y = q", ["never-fires"]),
        ("IF a > 0 AND b > 0 AND a * b < 0 THEN y = p", ["never-true"]),
        ("IF a ^ 2 + b ^ 2 = 25.3 THEN y = p", []),
        ("TARGET y: {a, z} LET spare = x + 1 IF x > 2 THEN y = a", ["unused-conclusion"]),
        ("TARGET y: {a, z} OUTPUT f: number IF x > 1 THEN y = z, f = 1 DEFAULT f = 0", []),
        ("INPUT w: number IF x > 1 THEN y = a", ["unused-input"]),
        ("TARGET y: {a, z} IF x > 1 THEN other = b IF x > 2 THEN y = a", ["unused-conclusion"]),
        ("IF height > 1 AND weight > 2 AND x1 > 0 AND x2 > 0 AND x12 > 0 THEN y = a", []),
        ("IF min_age > 1 AND max_age > 2 AND pos_x > 0 AND pos_y > 0 THEN y = a", []),
        ('IF c IN ("Class I", "Class II", Iran, Iraq, AA, AAA, male, female) THEN y = a', []),
    ],
)
def test_codes(rules, expected):
    assert codes(f"{rules}\nDEFAULT y = z") == expected


@pytest.mark.parametrize(
    ("rules", "code", "meant"),
    [
        ("INPUT income: number IF incme > 1 THEN y = a", "misspelt-name", "income"),
        ("INPUT age: number IF age > 1 AND Age < 9 THEN y = a", "misspelt-name", "age"),
        ("IF income > 1 AND incmoe < 9 THEN y = a", "misspelt-name", "income"),
        ("IF city = Paris THEN y = a IF city = Pariss THEN y = b", "misspelt-category", "Paris"),
        ("IF x > 1 THEN y = Yes IF w > 1 THEN y = yes", "misspelt-category", "Yes"),
    ],
)
def test_misspellings_come_with_a_suggestion(rules, code, meant):
    [finding] = found(f"{rules}\nDEFAULT y = z")
    assert finding.code == code
    assert f"did you mean {meant!r}?" in finding.help


def test_a_policy_that_repeats_a_later_rule_is_only_noted():
    rules = rulegen.parse("PINNED IF x > 5 THEN y = a IF x > 1 THEN y = a DEFAULT y = b")
    report = rulegen.check(rules)
    assert [(f.code, f.severity) for f in report.findings] == [("redundant-rule", "note")]
    assert report.ok


def test_the_budget_leaves_a_hard_question_open_and_says_so():
    rules = rulegen.parse(pigeonholes(5))
    report = rulegen.check(rules, budget=20)
    assert "last" in [finding.rule for finding in report.undecided]
    assert "left undecided" in str(report)
    assert [(f.code, f.rule) for f in rulegen.check(rules).findings][-1] == ("never-fires", "last")
    with pytest.raises(rulegen.RulegenError, match="budget"):
        rulegen.check(rules, budget=0)


@pytest.mark.parametrize(
    ("text", "status", "code"),
    [
        ("IF x > 1 THEN y = a DEFAULT y = b", 0, None),
        ("IF d > 2024-01-01 THEN y = a", 1, "gap"),
        ("INPUT c: {own, rent} IF c = rnet THEN y = a DEFAULT y = b", 1, "unknown-category"),
        ("IF x > THEN", 2, None),
    ],
)
def test_the_command(text, status, code, tmp_path, capsys):
    path = tmp_path / "some.rules"
    path.write_text(text)
    assert main(["check", str(path), "--json"]) == status
    report = json.loads(capsys.readouterr().out)
    assert report["ok"] == (status == 0)
    assert main(["check", str(path)]) == status
    if code:
        assert [finding["code"] for finding in report["findings"]] == [code]
        assert "some.rules:1:" in capsys.readouterr().out


@given(rule_bases(), rule_bases(max_lists=1))
@settings(max_examples=scale_examples(25))
def test_awkward_names_and_values_stay_text_in_every_report(base, other):
    rules = rulegen.parse(str(rulegen.RuleSet(base)))
    consultation = rulegen.consult(rules)
    reports = [rulegen.check(rules, overlaps=True), rulegen.diff(rules, rulegen.RuleSet(other))]
    while question := consultation.question:
        assert "\n" not in str(question)
        consultation.answer(question.choices[0] if question.choices else None)
    for report in [*reports, consultation]:
        assert str(report).replace("\n", "").isprintable()
        assert json.dumps(report.to_dict(), allow_nan=False)
    for finding in reports[0].findings:
        if finding.code == "gap" and finding.name == rules.goal:
            assert rules.decide(finding.example).outcome is None
    if witness := reports[1].witness:
        assert rules.decide(witness.record).outcome == witness.old_outcome
        assert rulegen.RuleSet(other).decide(witness.record).outcome == witness.new_outcome


def test_a_freshly_learned_file_has_no_findings():
    table = Path(__file__).parents[2] / "examples" / "penguins.csv"
    rules = rulegen.parse(str(rulegen.learn(table, target="species")))
    assert rulegen.check(rules).findings == ()
    report = rulegen.check(rules, table)
    assert (report.findings, report.usage.familiarity) == ((), "same")
    assert rulegen.check(rules, rulegen.read_table(table)[1:]).usage.familiarity == "different"
    edited = rulegen.parse(f"{rules}\nIF year > 3000 THEN species = Adelie")
    assert rulegen.check(edited, table).usage.familiarity == "same"


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("target", ["sex", "body_mass_g"])
def test_a_freshly_learned_points_file_has_no_findings(target):
    table = Path(__file__).parents[2] / "examples" / "penguins.csv"
    rules = rulegen.parse(str(rulegen.learn(table, target=target, method="points")))
    report = rulegen.check(rules, table)
    assert len(rules.base.rules) > 2
    assert (report.findings, report.usage.is_counted_here) == ((), True)


def test_a_misspelt_conclusion_is_not_also_told_to_get_a_default():
    text = "IF a > 1 THEN risk = good\nIF a < 0 THEN rsik = bad\nDEFAULT risk = bad"
    assert codes(text) == ["misspelt-name"]


def test_a_word_and_its_opposite_are_both_meant():
    rules = "IF pain = typical THEN y = a\nIF pain = {} THEN y = b\nDEFAULT y = c"
    assert codes(rules.format("atypical")) == []
    assert codes(rules.format("typicall")) == ["misspelt-category"]


def test_one_letter_is_no_misspelling_of_empty_text():
    assert codes('IF weeks > 1 THEN marker = ""\nDEFAULT marker = X') == []


def test_a_spent_budget_still_answers_the_easy_questions():
    hard = pigeonholes(5)
    report = rulegen.check(rulegen.parse("IF z > 1 AND z < 0 THEN y = fits\n" + hard), budget=1)
    assert report.undecided and "never-true" in [finding.code for finding in report.findings]


@pytest.mark.parametrize(
    ("kind", "has_gap"), [("integer", False), ("number", True)], ids=["integer", "number"]
)
def test_only_fractions_fall_between_whole_bounds(kind, has_gap):
    text = f"INPUT n: {kind} IF n <= 2 OR n IS MISSING THEN y = a IF n >= 3 THEN y = b"
    assert codes(text) == ["gap"] * has_gap


def test_a_gap_in_a_formula_comes_with_a_record_or_is_undecided():
    rules = rulegen.parse("LET r = debt / income IF r < 0.4 THEN y = a IF r > 0.4 THEN y = b")
    [gap] = rulegen.check(rules).findings
    assert None not in gap.example.values() and rules.decide(gap.example).outcome is None
    cycle = "IF a <= b OR b <= c OR c <= a OR a IS MISSING OR b IS MISSING OR c IS MISSING"
    [open_question] = [f for f in found(f"{cycle} THEN y = p") if f.code != "redundant-condition"]
    assert (open_question.code, open_question.severity) == ("undecided", "note")


def test_a_gap_that_the_engine_does_not_confirm_is_undecided(monkeypatch):
    text = "IF x > 1 OR x IS MISSING THEN y = a"
    assert codes(text) == ["gap"]
    monkeypatch.setattr(space.Space, "record", lambda *_: {"x": 2.0})
    assert codes(text) == ["undecided"]


def test_a_rule_with_several_conclusions_is_reported_once():
    head, end = "TARGET y: {a, b} OUTPUT f: number\n", "\nDEFAULT y = b, f = 0"
    rule = "IF x > 1 THEN y = a, f = 1\n"
    assert codes(head + rule + rule + end) == ["never-fires"]
    [finding] = found(f"{head}IF x > 0 THEN f = 2\n{rule}{end}")
    assert "can never decide 'f'" in finding.message


SHADOWED = "IF x > 1 THEN y = a\n{}IF x > 2 THEN y = b{}\nDEFAULT y = c"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SHADOWED.format("# check: ignore never-fires (kept for the audit)\n", ""), []),
        (SHADOWED.format("", "  # check: ignore gap, never-fires"), []),
        ("# check: ignore never-fires\n\n" + SHADOWED.format("", ""), []),
        (SHADOWED.format("", "  # check: ignore gap"), ["never-fires"]),
        (SHADOWED.format("", "") + "  # check: ignore never-fires", ["never-fires"]),
        (SHADOWED.format("", "  # check: ignore never-fire"), ["unknown-code", "never-fires"]),
        ("TARGET y: {a}  # check: ignore gap\nIF x > 1 THEN y = a", []),
    ],
)
def test_a_comment_silences_just_the_finding_that_it_names(text, expected):
    report = rulegen.check(rulegen.parse(text))
    assert [finding.code for finding in report.findings] == expected
    assert ("1 ignored by comments" in str(report)) == (not expected)


def test_overlaps_can_be_made_an_error(tmp_path, capsys):
    path = tmp_path / "a.rules"
    path.write_text("IF x > 1 THEN y = a IF w > 1 THEN y = b DEFAULT y = c")
    assert main(["check", str(path), "--overlaps"]) == 0
    assert main(["check", str(path), "--error", "overlap"]) == 1
    assert "error[overlap]" in capsys.readouterr().out
    assert main(["check", str(path), "--error", "overlaps"]) == 2
    assert "did you mean 'overlap'" in capsys.readouterr().err


def test_many_files_are_all_checked_and_the_worst_status_counts(tmp_path, capsys):
    good, gap, absent = (str(tmp_path / f"{name}.rules") for name in ("good", "gap", "absent"))
    Path(good).write_text("IF x > 1 THEN y = a DEFAULT y = b")
    Path(gap).write_text("IF x > 1 THEN y = a")
    assert main(["check", gap, good]) == 1
    assert "good.rules: no findings" in capsys.readouterr().out
    assert main(["check", absent, gap, good, "--json"]) == 2
    assert [report["ok"] for report in json.loads(capsys.readouterr().out)] == [False, False, True]


def test_a_value_that_the_table_never_has_is_marked_and_the_near_one_offered():
    text = 'IF origin IN (EWR, # JKF too\n  "JKF", Boston) THEN y = a DEFAULT y = b'
    data = pl.DataFrame({"Origin": ["EWR", "JFK", "LGA"]})
    slip, other = found(text, data=data)
    assert (slip.code, slip.severity, slip.span, slip.fix) == (
        "absent-value",
        "warning",
        (2, 3, 5),
        "JFK",
    )
    assert (other.code, other.severity, other.fix) == ("absent-value", "note", None)
    assert found(text.replace('"JKF", Boston', slip.fix), data=data) == ()


def test_the_fix_for_a_misspelt_name_replaces_just_the_name():
    text = "INPUT income: number IF 2 * incme > 1 THEN y = a DEFAULT y = b"
    [finding] = found(text)
    start, length = finding.span.column - 1, finding.span.length
    assert found(text[:start] + finding.fix + text[start + length :]) == ()


def test_a_deep_chain_is_settled_within_the_usual_budget():
    links = (f"IF s{n} = a AND x{n} > 1 THEN s{n + 1} = a DEFAULT s{n + 1} = b" for n in range(300))
    text = "\n".join(["IF x > 1 THEN s0 = a DEFAULT s0 = b", *links])
    assert codes(text) == []
    witness = rulegen.diff(
        rulegen.parse(text), rulegen.parse(text.replace("x > 1", "x > 2"))
    ).witness
    assert 1 < witness.record["x"] <= 2
    assert (witness.old_outcome, witness.new_outcome) == ("a", "b")


def test_a_file_with_several_results_is_checked_and_compared_on_data():
    text, data = "IF x > 1 THEN a = p IF x > 2 THEN b = q", pl.DataFrame({"x": [1, 3]})
    assert {(f.code, f.name, f.rows) for f in found(text, data=data)} == {
        ("gap", "a", 1),
        ("gap", "b", 1),
    }
    impact = rulegen.diff(rulegen.parse(text), rulegen.parse(text.replace("2", "3")), data).impact
    assert (impact.changed, [(shift.name, shift.rows) for shift in impact.shifts]) == (
        1,
        [("b", (2,))],
    )


def test_a_rule_that_hides_a_dead_one_is_not_called_removable():
    text = "IF x > 0 THEN y = a\n# check: ignore never-fires\nIF x > 5 THEN y = b\nDEFAULT y = a"
    assert codes(text) == []
    assert codes("IF x > 0 THEN y = a\nDEFAULT y = a") == ["redundant-rule"]


def test_any_of_the_rules_called_removable_can_be_removed_without_the_others():
    choices = 0
    for seed in range(150):
        base = random_base(Random(seed))
        findings = (f for f in check(base).findings if "remove" in (f.help or "").split(";")[0])
        labels = {f.rule for f in findings if f.code != "redundant-condition" and f.name == "goal"}
        idle = [base.rules[int(label[1:]) - 1] for label in sorted(labels - {None})]
        idle = [rule for rule in idle if not rule.pinned]
        records = every_record(base) if len(idle) > 1 else []
        before = [concluded(base, record)["goal"] for record in records]
        for gone in [*combinations(idle, 1), *combinations(idle, 2), idle]:
            rest = base.with_statements(s for s in base.statements if all(s is not g for g in gone))
            assert [concluded(rest, record)["goal"] for record in records] == before, seed
            choices += bool(records)
    assert choices > 100


def test_a_dead_rule_is_not_to_be_removed_if_the_file_would_not_load():
    text = "IF x > 1 AND x < 0 THEN a = p\nDEFAULT a = q\nIF a = p THEN y = b\nDEFAULT y = c"
    assert "cannot just be removed" in found(text)[0].help


@pytest.mark.parametrize(
    ("head", "dead", "other", "default", "tested", "is_needed"),
    [
        ("", "MISSING", "p", "q", "p", False),
        ("OUTPUT a: {p, q}", "p", "q", "q", "p", False),
        ("OUTPUT a: text", "p", "q", "q", "p", True),
        ("OUTPUT a: boolean", "True", "False", "False", "True", False),
        ("OUTPUT a: number", "1", "MISSING", "0", "1", False),
        ("", "x * 2", "MISSING", "0", "4", True),
        ("", "x * 2", "1", "0", "4", True),
        ("LET z = a * 2", "1", "MISSING", "0", "1", False),
        ("INPUT c: {p, q}", "`c`", "MISSING", "q", "p", True),
        ("INPUT c: {p, q} INPUT d: {q, r}", "`c`", "`d`", "q", "p", True),
    ],
)
def test_the_help_says_whether_the_file_loads_without_a_dead_rule(
    head, dead, other, default, tested, is_needed
):
    rest = f"{head}\nIF x > 5 THEN a = {other}\nDEFAULT a = {default}\nIF a = {tested} THEN y = b"
    findings = found(f"IF x > 1 AND x < 0 THEN a = {dead}\n{rest}")
    [help] = [finding.help for finding in findings if finding.rule == "#1"]
    assert ("cannot just be removed" in help) == is_needed
    with pytest.raises(rulegen.RuleFileError) if is_needed else nullcontext():
        rulegen.parse(rest)


def card(*bands, head=""):
    return "\n".join([head, *(f"IF {test} THEN score += {n}" for n, test in enumerate(bands))])


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (card("x < 3", "3 <= x < 5", "x >= 5", "x IS MISSING"), []),
        (card("x <= 3", "3 <= x < 5", "x >= 5"), ["rule #2 and rule #1 both count x = 3"]),
        (card("x < 3", "3 < x < 5", "x >= 5"), ["no band of 'score' counts x = 3"]),
        (card("x = 0", "x = 1", "x >= 2", head="INPUT x: integer"), []),
        (
            card("x = 0", "x = 1", head="INPUT x: integer [low 0, high 9]"),
            ["no band of 'score' counts x = 2"],
        ),
        (card("x < 3 AND x != -7", "x >= 3", "x = -7"), []),
        (card("x < 3", "x >= 3", "x = -7"), ["rule #3 and rule #1 both count x = -7"]),
        (
            card("x < 3 OR x IS MISSING", "x >= 3", "x IS MISSING"),
            ["rule #3 and rule #1 both count a blank x"],
        ),
        (card("c = a", "c = b", head="INPUT c: {a, b, d}"), ["no band of 'score' counts c = d"]),
        (card("c IN (a, b)", "c NOT IN (a, b)"), []),
        (card("r <= 2", "r >= 3", head="LET r = round(x)"), []),
        (
            card("r <= 2", "r >= 2", head="LET r = round(x)"),
            ["rule #2 and rule #1 both count r = 2"],
        ),
        ("IF x <= 67 THEN s += 3\nIF x <= 80 THEN s += 2\nIF x > 63 THEN s -= 2", []),
    ],
)
def test_bands_of_one_input_count_each_value_once(rules, expected):
    assert [finding.message for finding in found(rules)] == expected


def test_overlapping_bands_get_the_rows_that_both_count():
    [finding] = found(card("x <= 3", "x >= 3"), data=pl.DataFrame({"x": [1, 3, 3, 4]}))
    assert (finding.code, finding.rows) == ("band-overlap", 2)


def test_check_and_diff_show_in_a_notebook_as_they_print():
    old, new = (rulegen.parse(f"IF x > {cut} THEN y = a") for cut in (1, 2))
    for result in (rulegen.check(old), rulegen.diff(old, new)):
        shown = []
        result._repr_pretty_(SimpleNamespace(text=shown.append), False)
        assert shown == [str(result)]


@pytest.mark.parametrize(
    ("test", "codes"),
    [
        ('ENDS WITH "x "', ["never-true"]),
        ('STARTS WITH " x"', ["never-true"]),
        ('STARTS WITH "x "', []),
        ('CONTAINS " "', []),
    ],
)
def test_no_text_has_outer_spaces(test, codes):
    rules = rulegen.parse(f"INPUT code: text IF code {test} THEN y = a DEFAULT y = b")
    assert [finding.code for finding in rulegen.check(rules).findings] == codes


@pytest.mark.parametrize(
    "text",
    ["IF x IS KNOWN AND x < 6 THEN y = bad", "IF x IS MISSING THEN y = good IF x < 6 THEN y = bad"],
)
def test_what_says_that_a_blank_is_no_need_is_not_simply_called_redundant(text):
    [finding] = rulegen.check(rulegen.parse(f"{text} DEFAULT y = good")).findings
    assert finding.severity == "note" and "a blank 'x' may then be a need" in finding.help
