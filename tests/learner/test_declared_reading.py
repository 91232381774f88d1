"""Durations as targets, and the reading of the columns that a start file declares."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import rulegen

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SIZES = np.random.default_rng(0).integers(1, 40, 400)
WAITS = [timedelta(minutes=10 + 2 * int(size), seconds=n % 50) for n, size in enumerate(SIZES)]
FORMS = {
    "typed": WAITS,
    "clock": list(map(str, WAITS)),
    "iso": [f"PT{wait.seconds}S" for wait in WAITS],
    "short": [f"{wait.seconds // 60}:{wait.seconds % 60:02}" for wait in WAITS],
}


def start_file(tmp_path, text):
    (path := tmp_path / "start.rules").write_text(text)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_a_duration_is_learned_as_a_quantity(form):
    table = pl.DataFrame({"size": SIZES, "wait": FORMS[form]})
    rules, summary = rulegen.learn_with_summary(table, estimate=False)
    assert "the rules give 'wait' as a number of minutes" in summary.notices
    for found in (rules, rulegen.revise(rules, table)):
        assert found.decide({"size": 20}).outcome == pytest.approx(50.4, abs=1)
        assert found.evaluate(table).mae < 1


def test_a_few_durations_are_classes():
    table = pl.DataFrame({"size": SIZES, "slot": np.where(SIZES > 20, "09:00:00", "14:30:00")})
    assert rulegen.learn(table).decide({"size": 30}).outcome == "09:00:00"


def test_a_stray_among_durations_is_named():
    table = pl.DataFrame({"size": SIZES, "wait": ["soon", *FORMS["clock"][1:]]})
    with pytest.raises(rulegen.DataError, match="'soon' is not a duration"):
        rulegen.learn(table)


@pytest.mark.parametrize("form", ["typed", "clock"])
def test_a_start_file_gives_the_unit_of_the_target(form, tmp_path):
    table = pl.DataFrame({"size": SIZES, "wait": FORMS[form]})
    rules = rulegen.learn(
        table, start=start_file(tmp_path, 'TARGET wait: number READ unit "hours"')
    )
    assert rules.base.columns["wait"].reading.unit == "hours"
    assert rules.decide({"size": 20}).outcome == pytest.approx(50.4 / 60, abs=0.02)


def test_a_start_file_gives_the_blanks_of_a_quantity(tmp_path):
    costs = [f"{3 * size}" if n % 4 else "open" for n, size in enumerate(SIZES)]
    table = pl.DataFrame({"size": SIZES, "cost": costs})
    start = start_file(tmp_path, 'TARGET cost: number READ missing ("open")')
    rules = rulegen.learn(table, start=start)
    for found in (rules, rulegen.revise(rules, table)):
        assert found.decide({"size": 20}).outcome == pytest.approx(60, abs=1)


def test_a_start_file_gives_the_blanks_and_spellings_of_classes(tmp_path):
    labels = [("open", "Y" if size > 20 else "N")[bool(n % 4)] for n, size in enumerate(SIZES)]
    table = pl.DataFrame({"size": SIZES, "late": labels})
    declared = 'TARGET late: {yes, no} READ missing ("open"), values {"Y": yes, "N": no}'
    rules = rulegen.learn(table, start=start_file(tmp_path, declared))
    assert set(rules.base.columns["late"].categories) == {"yes", "no"}
    assert rules.evaluate(table).accuracy == 1


PRICES = [f"{37 * size}" if n % 5 else "-999" for n, size in enumerate(SIZES)]
DAYS = [date(2024, 1, 1) + timedelta(days=9 * int(size)) for size in SIZES]
KINDS = [("big", "small")[int(size <= 20)] if n % 5 else "n.d." for n, size in enumerate(SIZES)]
DECLARED = [
    ("number", PRICES, {"missing": {"x": -999}}),
    ("number", PRICES, {"missing": -999}),
    ("number", PRICES, {"recode": {"X": {-999: 5000}}}),
    ("number", [f"{1 + size // 20}.{size % 20:03}" for size in SIZES], {"decimal": ","}),
    ("number", [f"{size * 97:,},5".replace(",", ".", int(size > 10)) for size in SIZES], {}),
    ("number", [f"${size}" for size in SIZES], {}),
    ("date", [f"{day:%m/%d/%Y}" for day in DAYS], {}),
    ("date", [f"{day:%m/%d/%Y}" for day in DAYS], {"dates": "month-first"}),
    ("{big, small}", KINDS, {"missing": {"x": "n.d."}}),
    ("{big, small}", KINDS, {"recode": {"x": {"n.d.": "big"}}}),
    ("text", KINDS, {"recode": {"x": {"n.d.": "big"}}}),
    ('text READ values {"n.d.": big}', KINDS, {}),
    ("text", [kind.upper() if n % 3 else kind for n, kind in enumerate(KINDS)], {}),
    ("text", [kind.upper() if n % 3 else kind for n, kind in enumerate(KINDS)], {"case": "merge"}),
]


@pytest.mark.parametrize("method", ["pooled", "points"])
@pytest.mark.parametrize(("kind", "cells", "options"), DECLARED)
def test_declared_inputs_are_scored_as_they_were_learned(kind, cells, options, method, tmp_path):
    is_late = [
        size > 20 or cell in ("-999", "n.d.") for size, cell in zip(SIZES, cells, strict=True)
    ]
    table = pl.DataFrame({"x": cells, "late": is_late})
    start = start_file(tmp_path, f"INPUT x: {kind}")
    rules = rulegen.parse(str(rulegen.learn(table, start=start, method=method, **options)))
    assert rules.evaluate(table).accuracy > 0.85
    assert str(rulegen.refresh(rules, table)) == str(rules)
    if kind in ("number", "date"):
        undeclared = rulegen.learn(table, method=method, **options)
        assert rules.base.columns["x"].reading == undeclared.base.columns["x"].reading


def test_revising_records_the_blanks_that_it_is_told_of():
    rules = rulegen.learn(pl.DataFrame({"x": 37 * SIZES, "late": SIZES > 20}))
    table = pl.DataFrame({"x": PRICES, "late": (SIZES > 20) | (np.array(PRICES) == "-999")})
    assert rulegen.revise(rules, table, missing={"x": -999}).evaluate(table).accuracy == 1


@pytest.mark.parametrize("method", ["pooled", "points"])
def test_codes_in_a_text_input_are_never_cut_like_numbers(method, tmp_path):
    table = pl.DataFrame({"pay": SIZES % 3 + 1, "late": SIZES % 3 == 1})
    rules = rulegen.learn(table, method=method, start=start_file(tmp_path, "INPUT pay: text"))
    assert rulegen.parse(str(rules)).evaluate(table).accuracy == 1
    tests = [rule.condition for rule in rules.base.rules]
    assert [rule.condition for rule in rulegen.revise(rules, table).base.rules] == tests


def test_what_looks_like_a_time_of_day_may_be_typed_as_a_duration():
    texts, typed = (pl.DataFrame({"x": FORMS[f], "late": SIZES > 20}) for f in ("clock", "typed"))
    notices = rulegen.learn_with_summary(texts, estimate=False)[1].notices
    assert any("--type x=number reads them as durations" in notice for notice in notices)
    assert str(rulegen.learn(texts, types={"x": "number"})) == str(rulegen.learn(typed))


def test_a_code_for_all_columns_is_remembered_for_an_unused_one():
    table = pl.DataFrame({"size": SIZES, "x": PRICES[::-1], "late": SIZES > 20})
    rules = rulegen.learn(table, missing=-999)
    assert "x" not in rules.inputs and rules.base.columns["x"].reading.missing == ("-999",)


def test_revising_notes_values_far_from_the_recorded_range():
    table = pl.DataFrame({"x": SIZES, "late": SIZES > 20})
    later = table.with_columns(pl.col("x") * 100)
    _, summary = rulegen.revise_with_summary(rulegen.learn(table), later, estimate=False)
    assert any("is the unit the same?" in notice for notice in summary.notices)
