"""The type of each column, and what is left out of learning."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rulegen import DataError, learn, read_table
from rulegen.api.tables import read_for_learning
from rulegen.model.columns import Column, Reading
from tests.data.helpers import as_csv, bound, decoded, learned, with_class


@pytest.fixture
def read(saved):
    """The column that some cells make, its values, and the notices. Scoring must agree."""

    def read_cells(cells, separator=",", name="v", **reading):
        path = saved(with_class(cells, separator, name))
        found = learned(path, **reading)
        values = decoded(found.table)
        assert bound(path, *found.table.columns.values(), types=reading.get("types")) == values
        return found.table.columns.get(name), values.get(name), " ".join(found.notices)

    return read_cells


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "US", "None", "null", "?", "-"],
        ["01234", "90210", "1234"],
        ["00000", "00000", "00000", *(f"0{n}" for n in range(1200, 1215))],
        ["9007199254740993", "9007199254740992"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["2", "3", "4", "5more"],
        ["10-19", "20-29", "1-2"],
        ["AA", "Aa", "aa"],
        ["mW", "MW", "kW"],
        ["36 months", "60 months"],
    ],
)
def test_these_are_categories_as_written(cells, read):
    column, values, _ = read(cells * 3)
    assert (column.kind, values) == ("category", cells * 3)


def test_long_integers_in_a_typed_column_are_codes():
    frame = pl.DataFrame({"v": [2**53, 2**53 + 1] * 2, "y": list("abab")})
    assert learned(frame).inputs[0].categories == ("9007199254740992", "9007199254740993")


def test_padded_amounts_are_numbers(read):
    amounts = [0] * 9 + [20 * n for n in range(1, 15)]
    assert read([f"{amount:05}" for amount in amounts])[1] == amounts


def test_padded_ages_are_numbers(read):
    ages = [n * 7 % 90 for n in range(40)]
    assert read([f"{age:02}" for age in ages])[1] == ages
    assert read([f"{age:02}" for age in ages * 9], name="area code")[0].kind == "category"


@pytest.mark.parametrize(
    "cells",
    [
        ["09:30", "14:05:10", ""],
        ["9:30 AM", "2:05:10 pm", "NA"],
        ["2024-05-06 09:30", "2024-05-06T14:05:10", ""],
    ],
)
def test_clock_times_and_the_timestamps_of_one_day_are_times(cells, read):
    column, values, _ = read(cells)
    assert (column.kind, values) == ("time", [time(9, 30), time(14, 5, 10), None])


@pytest.mark.parametrize("is_typed", [False, True])
def test_dropping_the_time_of_day_is_noted(is_typed):
    moments = [datetime(2024, 5, 6, 9, 30), datetime(2024, 5, 7, 14, 0)]
    frame = pl.DataFrame({"at": moments if is_typed else list(map(str, moments)), "y": ["a", "b"]})
    assert "without the time of day (--type at=time" in learned(frame).notices[0]
    assert decoded(learned(frame, types={"at": "time"}).table)["at"] == [time(9, 30), time(14)]
    one_day = frame.with_columns(at=pl.Series([moment.replace(day=6) for moment in moments]))
    assert decoded(learned(one_day).table)["at"] == [time(9, 30), time(14)]


@pytest.mark.parametrize(
    "cells",
    [
        [timedelta(hours=36), timedelta(days=3), timedelta(days=10)],
        ["36:00:00", "72:00:00", "240:00:00"],
        ["1 days 12:00:00", "3 days", "10 days, 0:00:00"],
        ["P1DT12H", "P3D", "PT240H"],
    ],
)
def test_durations_are_numbers_in_a_recorded_unit(cells):
    frame = pl.DataFrame({"wait": cells, "y": list("aba")})
    found = learned(frame)
    (column,) = found.inputs
    assert column.reading.unit == "days"
    assert decoded(found.table)["wait"] == bound(frame, column)["wait"] == [1.5, 3, 10]
    assert list(map(column.reader(), cells)) == [1.5, 3, 10]
    assert read_table(frame)["wait"][0] == timedelta(hours=36)


def test_a_fraction_first_seen_late_is_kept(read):
    assert read([1, 2] * 25_000 + [1.5])[1][-2:] == [2, 1.5]


@pytest.mark.parametrize(
    ("late", "value"), [("007", "007"), ("1,234.5", 1234.5), (" 8 ", 8), ("N/A", None)]
)
def test_a_late_cell_decides_for_the_earlier_batches_too(late, value, read, small_blocks):
    _, values, _ = read(["1", "2"] * 1000 + [late])
    assert (values[0], values[-1]) == ("1" if late == "007" else 1, value)


@pytest.mark.parametrize("stray", ["<5 mg", "n.d.", "#DIV/0!", "approx. 12", "inf", "1e999"])
@pytest.mark.parametrize("rows", [13, 3000])
def test_a_stray_cell_is_named_with_its_row(stray, rows, read, small_blocks):
    cells = [n % 50 * 1.5 for n in range(rows)]
    with pytest.raises(DataError) as raised:
        read([*cells, stray, 1])
    assert f"row {rows + 2}, column 'v': '{stray}' is not a" in str(raised.value)
    assert read([*cells, stray, 1], missing={"v": stray})[1] == [*cells, None, 1]


def test_a_frequent_marker_among_measurements_is_named_too(read):
    with pytest.raises(DataError, match=r"'n.d.' is not a number \(30 cells.*--missing v=n.d."):
        read([*range(10, 70), *["n.d."] * 30])


def test_many_numbers_with_one_odd_sign_are_named(read):
    with pytest.raises(DataError, match="row 2, column 'v': '1-' is not a number"):
        read([f"{n}{sign}" for n in range(1, 30) for sign in ("-", "")])


def test_a_rare_word_among_a_few_numbers_is_a_category_with_a_notice(read):
    column, _, notices = read([1, 2, 3] * 10 + ["4+"] * 2)
    assert column.categories == ("1", "2", "3", "4+")
    assert "'4+' in row 32 is not a number" in notices


def test_a_stray_date(read):
    with pytest.raises(DataError, match=r"row 22, column 'v': '2024-02-30' is not a date"):
        read([date(2024, 1, day) for day in range(1, 21)] + ["2024-02-30"])


def test_numbers_with_a_unit_are_named(read):
    with pytest.raises(DataError, match=r"row 2, column 'v': '0.5 kg' is a number with a unit"):
        read([f"{n}.5 kg" for n in range(20)])


@pytest.mark.parametrize("cells", [["$5", "7", "€5"], ["5%", "0", "0.05"]])
def test_numbers_on_different_scales_are_named(cells, read):
    with pytest.raises(DataError, match=f"row 4, column 'v': '{cells[2]}' is not in"):
        read(cells)
    assert read(cells, types={"v": "number"})[1][0] == 5


def test_pandas_intervals_and_periods_keep_their_spelling():
    band, month = pd.cut([1, 7], [0, 5, 10]), pd.period_range("2024-01", periods=2, freq="M")
    values = decoded(learned(pd.DataFrame({"band": band, "month": month})).table)
    assert values == {"band": ["(0, 5]", "(5, 10]"], "month": ["2024-01", "2024-02"]}


def test_a_date_that_no_rule_could_hold():
    frame = pl.DataFrame({"v": pl.Series([0, 10**8]).cast(pl.Date), "y": ["a", "b"]})
    with pytest.raises(DataError, match="row 2, column 'v': the date is outside the years"):
        learned(frame)


def test_an_infinity_in_a_typed_column():
    frame = pl.DataFrame({"v": [1.0, None, -np.inf], "y": list("aba")})
    with pytest.raises(DataError, match="row 3, column 'v': -inf is not a finite number"):
        learned(frame)
    assert decoded(learned(frame, missing="-inf").table)["v"] == [1, None, None]


@pytest.mark.parametrize(
    ("cells", "separator", "option", "settings"),
    [
        (["1.234", "5"], ";", "decimal", {".": 1.234, ",": 1234}),
        (["1,234", "5"], ";", "decimal", {".": 1234, ",": 1.234}),
        ([f"1.2{n}" for n in range(34, 50)] + ["5"], "\t", "decimal", {".": 1.234, ",": 1234}),
        (["1,234", "5"], "\t", "decimal", {".": 1234, ",": 1.234}),
        (
            ["01/02/2024", "03/03/2024"],
            ",",
            "dates",
            {"day-first": date(2024, 2, 1), "month-first": date(2024, 1, 2)},
        ),
    ],
)
def test_an_ambiguous_column_names_the_option(cells, separator, option, settings, read):
    with pytest.raises(DataError, match=f"row 2, column 'v': .* is ambiguous.*--{option} v="):
        read(cells, separator)
    for setting, value in settings.items():
        column, values, _ = read(cells, separator, **{option: setting})
        assert (values[0], column.reading) == (value, Reading(**{option: setting}))


@pytest.mark.parametrize(
    ("cells", "separator", "first", "reading"),
    [
        (["1.234", "5"], ",", 1.234, Reading()),
        ([f"1.2{n}" for n in range(34, 50)], "\t", 1.234, Reading()),
        (["1,234", "5"], ",", 1234, Reading(decimal=".")),
        (["1.234", "0.5"], ";", 1.234, Reading()),
        (["2,5", "3"], ";", 2.5, Reading(decimal=",")),
        (["1.234", "0,5"], ";", 1234, Reading(decimal=",")),
        (["01.02.2024", "03.04.2024"], ";", date(2024, 2, 1), Reading()),
        (["01/02/2024", "01/13/2024"], ",", date(2024, 1, 2), Reading(dates="month-first")),
    ],
)
def test_only_what_next_time_needs_is_stored(cells, separator, first, reading, read):
    column, values, _ = read(cells, separator)
    assert (values[0], column.reading) == (first, reading)


def test_another_column_settles_the_notation(saved):
    path = saved("n;m;d;e;y\n1.234;0,5;01/02/2024;13/02/2024;a\n5;1;01/02/2024;;b\n")
    values = decoded(learned(path).table)
    assert (values["n"][0], values["d"][0]) == (1234, date(2024, 2, 1))


@pytest.mark.parametrize("cells", [["1.5", "2.5", "3,5"], ["13/01/24", "14/01/24", "01/15/24"]])
def test_mixed_notations_are_named(cells, read):
    with pytest.raises(DataError, match=r"row 4, column 'v': .* but other rows"):
        read(cells)


def test_many_distinct_amounts_and_timestamps(read):
    amounts = [n * 123.25 for n in range(3000)]
    german = str.maketrans(",.", ".,")
    assert read([f"{n:,.2f} €".translate(german) for n in amounts], ";")[1] == amounts
    days = [date(2020, 1, 1) + timedelta(n // 5) for n in range(3000)]
    assert read([f"{day} 0{n % 5}:30:00" for n, day in enumerate(days)])[1] == days


def test_merged_spellings_are_reported(read):
    column, values, notices = read(["Yes", "yes ", "Yes", "No", "NO", "No", " "])
    assert values == ["Yes", "Yes", "Yes", "No", "No", "No", None]
    assert column.categories == ("No", "Yes")
    assert "'NO' as 'No' and 'yes ' as 'Yes' (--case v=exact" in notices


def test_the_user_settles_case_either_way(read):
    column, _, notices = read(["AA", "Aa", "aa", "aa"])
    assert column.reading.exact_case
    assert "--case v=merge" in notices
    assert read(["AA", "Aa", "aa", "aa"], case="merge")[0].categories == ("aa",)
    assert read(["Yes", "yes"], case={"v": "exact"})[0].categories == ("Yes", "yes")


def test_na_beside_booleans_is_missing(read):
    assert read(["TRUE", "NA", "false"])[1] == ["True", None, "False"]


def test_types_and_markers_can_be_given(read):
    assert read([1, 2, 1], types={"v": "category"})[1] == ["1", "2", "1"]
    assert read(["007", "010"], types={"V": "number"})[1] == [7, 10]
    assert read([20240131, 20240201], types={"v": "date"})[1][0] == date(2024, 1, 31)
    column, values, _ = read([5, "-999.0", -999], missing=-999)
    assert (values, column.reading.missing) == ([5, None, None], ("-999",))
    assert read(["a", "Unknown"], missing={"v": ["unknown"]})[1] == ["a", None]
    assert read(["2024-01-01", "9999-12-31"], missing="9999-12-31")[1][1] is None


def test_a_declared_category_of_digits_stays_one():
    frame = pd.DataFrame({"v": pd.Categorical([1, 2, None]), 0: [0, 1, 0]})
    assert decoded(learned(frame).table) == {"v": ["1", "2", None], "0": ["0", "1", "0"]}


@pytest.mark.parametrize("labels", [["0", "1"], [0, 1], [0.0, 1.0]])
def test_a_target_of_zeros_and_ones_is_a_class(labels):
    assert learned(pl.DataFrame({"v": [1, 2], "y": labels})).target.categories == ("0", "1")


def test_a_target_of_many_numbers_is_a_quantity():
    frame = pl.DataFrame({"v": [1] * 901, "y": [*range(300)] * 3 + [None]})
    found = learned(frame)
    assert (found.target.kind, decoded(found.table)["y"]) == ("number", [*range(300)] * 3)
    assert "1 row with no value for the target" in found.notices[0]
    with pytest.raises(DataError, match=r"300 different numbers, but .*--method points"):
        learned(frame, how={"classes_only": True})
    assert len(learned(frame, types={"y": "category"}).target.categories) == 300


@pytest.mark.parametrize("marks", [[*range(99, 39, -1), *range(60, 80)], [*range(40, 10, -2)]])
def test_numbers_that_hardly_repeat_are_a_quantity(marks):
    found = learned(pl.DataFrame({"v": [n % 3 for n in marks], "y": marks}))
    assert found.target.kind == "number"


def test_a_few_numbers_are_a_quantity_on_request(saved):
    path = saved("v,y\n1,$3\n2,$4\n3,NA\n4,$9\n")
    assert learned(path).target.kind == "category"
    for found in (
        learned(path, how={"prefer_quantity": True}),
        learned(path, types={"y": "number"}),
    ):
        assert decoded(found.table) == {"v": [1, 2, 4], "y": [3, 4, 9]}
    with pytest.raises(DataError, match="row 3, column 'y': 'many' is not a number"):
        learned(saved("v,y\n1,3\n2,many\n"), types={"y": "number"})


def test_declared_inputs_are_read_as_declared():
    frame = pl.DataFrame(
        {"ID": range(20), "grade": ["b", "a"] * 10, "y": ["p", "q", None, "q"] * 5}
    )
    declared = (Column("id", "number"), Column("grade", "category", ("c", "b", "a"), ranked=True))
    found = learned(frame, how={"declared": declared})
    assert found.inputs == declared
    assert decoded(found.table)["id"] == [n for n in range(20) if n % 4 != 2]


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_ordered_categories_keep_their_order(library):
    sizes, order = ["M", "S", "L", None], ["S", "M", "L"]
    frame = pd.DataFrame({"v": pd.Categorical(sizes, order, ordered=True), "y": list("abab")})
    if library == "polars":
        frame = pl.DataFrame({"v": pl.Series(sizes, dtype=pl.Enum(order)), "y": list("abab")})
    found = learned(pa.Table.from_pandas(frame) if library == "arrow" else frame)
    assert found.inputs == (Column("v", "category", ("S", "M", "L"), ranked=True),)
    assert decoded(found.table)["v"] == sizes


def test_rows_with_no_target_are_left_out_and_counted(saved):
    found = learned(saved("v,w,y\n1,p,0\nnote,z,\n3,q,1\n4,z,NA\n"))
    assert decoded(found.table) == {"v": [1, 3], "w": ["p", "q"], "y": ["0", "1"]}
    assert found.inputs[1].categories == ("p", "q")
    assert found.notices == (
        "left out 2 rows with no value for the target 'y' (the first is row 3)",
    )


def test_nan_is_no_class():
    assert learned(pl.DataFrame({"v": [1, 2, 3], "y": [0.0, np.nan, 1.0]})).table.height == 2


ROWS = 60
SHUFFLED = np.random.default_rng(0).permutation(ROWS).tolist()


def inputs_beside_noise(name, cells, **how):
    found = learned(pl.DataFrame({name: cells, "z": [1, 1, 2] * 20, "y": list("ab") * 30}), **how)
    return [column.name for column in found.inputs], " ".join(found.notices)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("id", [n * 77 for n in SHUFFLED], "row id"),
        ("PassengerId", SHUFFLED, "row id"),
        ("Unnamed: 0", SHUFFLED, "row id"),
        ("rownames", SHUFFLED, "row id"),
        ("loan no", [n + 5000 for n in SHUFFLED], "row id"),
        ("patient", list(range(1, ROWS + 1)), "row id"),
        ("phone", [2_025_550_101 + 99_999_989 * n for n in SHUFFLED], "row id"),
        ("ref", [f"C-{n}" for n in SHUFFLED], "row id"),
        ("ref", [f"{n:05}" for n in SHUFFLED], "row id"),
        ("remark", [f"called back on day {n % 55}" for n in SHUFFLED], "free text"),
        ("blank", [None] * ROWS, "no values"),
        ("tags", [[1]] * ROWS, "single values"),
    ],
)
def test_these_are_left_out_with_a_notice(name, cells, reason):
    inputs, notices = inputs_beside_noise(name, cells)
    assert inputs == ["z"]
    assert reason in notices
    assert name in notices


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", [20_000 + 317 * n for n in SHUFFLED]),
        ("rank", SHUFFLED),
        ("seen", [1_700_000_001 + 977 * n for n in SHUFFLED]),
        ("revenue", [10**8 + 1 + 7**7 * n * n for n in SHUFFLED]),
        ("age", list(range(ROWS))),
        ("price index", [100 + 7 * n for n in SHUFFLED]),
        ("store_id", [n % 5 for n in SHUFFLED]),
        ("paid", [n / 7 for n in SHUFFLED]),
        ("day", [date(2024, 1, 1) + timedelta(n) for n in range(ROWS)]),
    ],
)
def test_these_are_no_ids(name, cells):
    assert inputs_beside_noise(name, cells) == ([name, "z"], "")


def test_an_id_is_kept_if_asked_for():
    assert inputs_beside_noise("id", SHUFFLED, types={"id": "number"})[0] == ["id", "z"]
    frame = pl.DataFrame(
        {"z": [1] * ROWS, "y": list("ab") * 30, "ID": list(map("g{}".format, SHUFFLED))}
    )
    found = learned(frame, aside=["id"])
    assert (found.target.name, len(found.table.columns["id"].categories)) == ("y", ROWS)
    assert [column.name for column in found.inputs] == ["z"]


def test_an_ignored_column_is_not_read():
    assert inputs_beside_noise("v", [1.0] * 59 + [np.inf], ignore=["v"]) == (["z"], "")


@pytest.mark.parametrize("cells", [["paid", "lost"] * 30, [3.5, None] * 30, [1, 9, 2, 8] * 15])
def test_a_column_that_gives_away_the_target_is_pointed_out(cells):
    inputs, notices = inputs_beside_noise("outcome", cells)
    assert inputs == ["outcome", "z"]
    assert notices.startswith("'outcome' alone gives away the target")
    nearly = inputs_beside_noise("outcome", [*cells[:-2], cells[-1], cells[-2]])[1]
    assert nearly.startswith("'outcome' alone nearly gives away the target, in 96.7% of the rows")
    assert inputs_beside_noise("outcome", [*cells[:48], *cells[:47:-1]])[1] == ""


def test_a_rare_class_is_not_given_away_by_being_rare():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 50 == 0
    frame = pl.DataFrame(
        {"noise": rng.random(2000), "refund": labels ^ (np.arange(2000) == 7), "y": labels}
    )
    (notice,) = learned(frame).notices
    assert notice.startswith("'refund' alone nearly")


def test_a_copy_of_a_quantity_is_pointed_out():
    price = np.random.default_rng(0).random(100)
    frame = pl.DataFrame({"tax": (0.2 * price).round(3), "size": price[::-1], "price": price})
    (notice,) = learned(frame).notices
    assert notice.startswith("'tax' is nearly a copy of the target")


def families(shares_class):
    rng = np.random.default_rng(0)
    ticket = np.repeat(np.arange(200), rng.choice([1, 1, 2, 4], 200))
    labels = rng.integers(0, 2, 200)[ticket] if shares_class else rng.integers(0, 2, len(ticket))
    return ticket, {"sex": rng.choice(["f", "m"], len(ticket)), "y": labels}


@pytest.mark.parametrize("shares_class", [True, False])
@pytest.mark.parametrize(("name", "spell"), [("booking", "T{}".format), ("family_id", int)])
def test_a_near_id_stays_out_and_may_suggest_a_group(name, spell, shares_class):
    ticket, others = families(shares_class)
    frame = pl.DataFrame({name: list(map(spell, ticket)), **others})
    found = learned(frame)
    assert [column.name for column in found.inputs] == ["sex"]
    assert "nearly an id, with 200 values" in found.notices[0]
    assert found.group == (name if shares_class else None)
    assert learned(frame, aside=[name]).notices == ()


def visits(name, numbers):
    """Eight rows for each of 200 people, whose age and class never change."""
    rng = np.random.default_rng(0)
    people = {name: numbers, "years": rng.integers(20, 90, 200), "y": rng.integers(0, 2, 200)}
    return pl.DataFrame({key: np.repeat(values, 8) for key, values in people.items()})


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("patient", np.arange(1, 201)), ("bus", np.arange(200) + 4100), ("id", np.arange(200) * 37)],
)
def test_numbered_cases_are_an_id_as_named_ones_are(name, numbers):
    found = learned(visits(name, numbers))
    assert ([column.name for column in found.inputs], found.group) == (["years"], name)
    assert "each of its 200 values has few rows, and one 'years'" in found.notices[0]
    assert len(learned(visits(name, numbers), types={name: "number"}).inputs) == 2


def test_a_measurement_that_fixes_another_is_no_id():
    in_inches = (pl.col("cm") / 2.54).round(1).alias("years")
    for frame in (
        visits("salary", np.arange(200) * 37),
        visits("day", np.arange(200)),
        visits("cm", np.arange(200)).with_columns(in_inches),
    ):
        assert len(learned(frame).inputs) == 2


def test_many_categories_with_many_rows_each_stay_in():
    frame = pl.DataFrame({"store": [f"s{n % 600}" for n in range(3600)], "y": [0, 1, 1] * 1200})
    assert len(learned(frame).inputs[0].categories) == 600


def test_thousands_of_categories(read):
    cells = [f"shop {n * 7919 % 5000}" for n in range(20_000)]
    column, values, _ = read(cells)
    assert (len(column.categories), values) == (5000, cells)


@pytest.mark.parametrize("name", ["^a.*$", "*", "", "a\nb"])
@pytest.mark.parametrize("rows", [3, 4000])
def test_a_name_is_never_a_pattern(name, rows, saved):
    for cells in (
        ["p", None, "q"],
        ["1,5", None, "2"],
        [date(2024, 1, 1), None, None],
        [1, 2, None],
    ):
        frame = pl.DataFrame({name: cells * rows, "ab": [1] * 3 * rows, "y": list("aab") * rows})
        table = learned(frame).table
        assert bound(frame, *table.columns.values()) == decoded(table)
        if name:
            path = saved(as_csv([frame.columns, *frame.rows(), []], ";"))
            assert decoded(learned(path).table) == decoded(table)


@pytest.mark.parametrize(
    ("name", "cell", "reason", "kind"),
    [
        ("note", "rang about the bill for {} pounds", "looks like free text", "category"),
        ("customer", "C{:04}", "looks like a row id", "category"),
        ("customer_id", "7{}", "looks like a row id", "number"),
        ("customer", "{}", "looks like a row id", "number"),
    ],
)
def test_an_id_or_free_text_is_the_target_only_on_request(name, cell, reason, kind):
    table = pl.DataFrame({"x": [1, 2, 3] * 100, name: [cell.format(n) for n in range(300)]})
    with pytest.raises(DataError, match=f"{name}' {reason}.*--type {name}={kind}"):
        learn(table)
    assert read_for_learning(table, name, (), types={name: kind}).target.kind == kind


@pytest.mark.parametrize(("name", "inputs"), [("patient", ["z"]), ("age", ["age", "z"])])
def test_a_column_counts_the_rows_though_some_have_no_target(name, inputs):
    labels = [None, "a", "b", "a", "b"] * 12
    found = learned(pl.DataFrame({name: range(1, 61), "z": [1, 1, 2] * 20, "y": labels}))
    assert [column.name for column in found.inputs] == inputs
