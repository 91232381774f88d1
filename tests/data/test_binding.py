"""Scoring reads by the declared types."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulegen import DataError
from rulegen.data.binding import bind
from rulegen.data.columns.distinct import factorize
from rulegen.data.columns.notation import readings_of
from rulegen.model.columns import Column, Reading
from tests.conftest import scale_examples
from tests.data.helpers import bound, with_class

NUMBER = Column("v", "number")
DAY_FIRST = Column("v", "date", reading=Reading(dates="day-first"))
COMMA = Column("v", "number", reading=Reading(decimal=","))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["b", "A ", "z", "", "a"])])
@pytest.mark.parametrize("times", [1, 3000])
def test_categories_are_matched_and_the_others_counted(dtype, times):
    frame = pl.DataFrame({"v": pl.Series(["b", "A ", None, "z", "", "a"] * times, dtype=dtype)})
    table = bind(frame, [Column("v", "category", ("a", "b"))])
    assert table.values["v"].tolist() == [1, 0, -1, -2, -1, 0] * times
    assert table.unseen == {"v": {"z": times}}


def test_unseen_categories_add_up_over_batches(saved, small_blocks):
    table = bind(saved(with_class(["p", "z"] * 900)), [Column("v", "category", ("p",))])
    assert (table.height, table.unseen) == (1800, {"v": {"z": 900}})


def test_text_is_exact_but_for_spaces_and_booleans():
    column = Column("v", "text", ("Acme", "True", "é 1"))
    others = [f"other {n}" for n in range(9000)]
    frame = pl.DataFrame({"v": [" Acme ", "acme", "TRUE", "é 1", " ", None, *others]})
    expected = ["Acme", "<other>", "True", "é 1", None, None, *["<other>"] * 9000]
    assert bound(frame, column)["v"] == expected


@pytest.mark.parametrize(
    ("cells", "categories", "expected"),
    [
        ([True, None], ("False", "True"), ["True", None]),
        ([1.0, float("nan"), 2.5], ("1", "2.5"), ["1", None, "2.5"]),
        ([7, 1], ("007", "1"), ["<other>", "1"]),
    ],
)
def test_typed_cells_match_their_spelling(cells, categories, expected):
    assert bound(pl.DataFrame({"v": cells}), Column("v", "category", categories))["v"] == expected


def test_numbers_are_not_copied():
    frame = pl.DataFrame({"v": np.arange(10.0)})
    assert np.shares_memory(bind(frame, [NUMBER]).values["v"], frame["v"].to_numpy())


def test_a_declared_number_is_never_a_code(saved):
    assert bound(saved(with_class(["007", "?", "1e3"])), NUMBER)["v"] == [7, None, 1000]


@pytest.mark.parametrize(
    ("cells", "column", "message"),
    [
        (["1", "high"], NUMBER, "row 2, column 'v': 'high' is not a number"),
        (["1", "-inf"], NUMBER, "row 2, column 'v': '-inf' is not a finite number"),
        (["yes"], NUMBER, "row 1, column 'v': 'yes' is not a number"),
        ([date(2024, 1, 1)], NUMBER, "'2024-01-01' is not a number"),
        ([45301], DAY_FIRST, "'45301' is not a date"),
        ([[1]], NUMBER, "not single values"),
        (["01/02/2024"], Column("v", "date"), "ambiguous.*--dates v=day-first"),
    ],
)
def test_a_cell_of_another_type_is_an_error(cells, column, message):
    with pytest.raises(DataError, match=message):
        bound(pl.DataFrame({"v": cells}), column)


def test_what_the_rule_file_stores_settles_a_lone_row(saved):
    assert bound(saved(with_class(["01/02/2024"])), DAY_FIRST)["v"] == [date(2024, 2, 1)]
    assert bound(saved(with_class(["1.234"], ";")), COMMA)["v"] == [1234]
    assert bound(saved(with_class(["1.234"], ";")), COMMA, decimal=".")["v"] == [1.234]


def test_a_stored_notation_that_the_file_contradicts_is_not_applied_silently(saved):
    with pytest.raises(DataError, match="ambiguous"):
        bound(saved(with_class(["1.234"])), COMMA)
    with pytest.raises(DataError, match=r"row 2.*ambiguous.*--decimal v=,"):
        bound(saved(with_class(["1.234", "2,5"])), NUMBER)


def test_no_other_column_changes_a_reading(saved):
    assert bound(saved("v,w\n01/02/2024,01/31/2024\n"), DAY_FIRST)["v"] == [date(2024, 2, 1)]
    assert bound(saved('v,w\n1.234,"1,2"\n'), NUMBER)["v"] == [1.234]


@pytest.mark.parametrize("rows", [1, 500])
def test_a_cell_against_the_declared_order_is_an_error(rows, saved, small_blocks):
    path = saved(with_class(["01/02/2024"] * rows + ["01/13/2024"]))
    with pytest.raises(DataError, match=f"row {rows + 2}.*'01/13/2024'.*--dates v=month-first"):
        bound(path, DAY_FIRST)
    assert bound(path, DAY_FIRST, dates="month-first")["v"][0] == date(2024, 1, 2)


def test_a_cell_that_contradicts_the_option(saved):
    with pytest.raises(DataError, match="cannot be read with dates 'day-first'"):
        bound(saved(with_class(["01/13/2024"])), DAY_FIRST, dates="day-first")


def test_columns_bind_by_name():
    frame = pd.DataFrame({"junk": [object()], " Income": [1], "A": [2], "a": [3]})
    columns = [Column(name, "number") for name in ("a", "income", "A")]
    assert bound(frame, *columns) == {"a": [3], "income": [1], "A": [2]}
    assert bind(frame, []).height == 1
    with pytest.raises(DataError, match="no column named 'incme'; did you mean ' Income'"):
        bound(frame, Column("incme", "number"))
    with pytest.raises(DataError, match="no column named 'A'"):
        bound(frame.drop(columns="A"), *columns)


def test_type_cannot_overrule_the_rules():
    with pytest.raises(DataError, match="the rules read it as number"):
        bound(pl.DataFrame({"v": [1]}), NUMBER, types={"v": "category"})


@pytest.mark.parametrize("distinct", [1, 300, 70_000])
@pytest.mark.parametrize("dtype", [pl.String, pl.Int64, pl.Categorical])
def test_factorize_keeps_every_value_apart(distinct, dtype):
    numbers = np.sort(np.random.default_rng(0).integers(0, distinct + 1, 100_000))
    cells = pl.Series(numbers).replace(1, None).cast(pl.String).cast(dtype)
    values, index = factorize(cells)
    assert len(values) == cells.drop_nulls().n_unique()
    assert (
        values.gather(pl.Series(index).replace(-1, None)).to_list()
        == cells.cast(pl.String).to_list()
    )


NUMBERS = st.from_regex(r"[-+ ]?[$€]?[019]{0,4}([., ][019]{1,4}){0,3} ?[%€]?|NA", fullmatch=True)
DATES = st.from_regex(
    r"([02]02[34]-[01][023]-[0-3][019]|[01][23]/[01][23]/24|NA)([T ][02][34]:[06]0(:00)?Z?)?",
    fullmatch=True,
)


@settings(max_examples=scale_examples(15))
@given(st.lists(NUMBERS, min_size=10, max_size=30), st.lists(DATES, min_size=10, max_size=30))
def test_many_texts_are_read_as_each_is_alone(numbers, dates):
    for kind, texts in (("number", numbers), ("date", dates)):
        few, many = readings_of(pl.Series(texts), kind), readings_of(pl.Series(texts * 30), kind)
        np.testing.assert_array_equal(many.values[:, : len(texts)], few.values)
        np.testing.assert_array_equal(many.is_missing[: len(texts)], few.is_missing)


@pytest.mark.parametrize("longest", [12, 45, 100])
def test_long_columns_tell_apart_strings_that_differ_in_any_one_byte(longest):
    texts = ["x" * length for length in range(1, longest + 1)]
    texts += [f"{text[:at]}y{text[at + 1 :]}" for text in texts for at in range(len(text))]
    drawn = pl.Series([*texts, None, "", "é" * 6, "x\0"]).sample(
        20_000, with_replacement=True, seed=0
    )
    cells = pl.concat([drawn[3:700], drawn[:0], drawn[701:]], rechunk=False)
    values, index = factorize(cells)
    assert values.is_unique().all()
    assert [None if place < 0 else values[place] for place in index.tolist()] == cells.to_list()
