"""What a learned file remembers."""

from datetime import time

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.api.dataset import Dataset
from rulegen.data.encoded import table_hash
from rulegen.learner.record import recall_options
from rulegen.model.options import learn_options
from tests.learner.tables import accuracy, loans

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = loans(200).with_columns(pl.col("age").alias("a b"), **{"AND": 1.5, "12": pl.col("age")})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "textbook", "seed": 3, "max_rules": 0},
        {"balance": True, "ignore": ["a b", "AND", "12"], "size": 0.25, "min_matched": 0},
        {"cost": {"bad": {"good": 2.5}, "good": {"bad": 1e-7}}, "weight": "AND", "group": "12"},
        {"min_recall": {"bad": 0.9}, "time": "opened", "max_conditions": 2, "ignore": "a b"},
        {"max_rate": {"bad": 0.1}},
    ],
)
def test_options_come_back_from_the_file(options):
    base = rulegen.parse(str(rulegen.learn(TABLE, "risk", threads=1, **options))).base
    assert learn_options(**recall_options(base)) == learn_options(**{"method": "pooled", **options})
    assert base.learned["rows"] == "200"


def test_classes_are_remembered_as_the_table_spells_them():
    base = rulegen.learn(loans(200), max_rate="BAD=0.2", cost={"Bad": {"GOOD": 2}}).base
    assert (base.learned["max_rate"], base.learned["cost"]) == (
        {"bad": "0.2"},
        {"bad": {"good": "2"}},
    )


def test_what_is_given_overrides_the_file_but_ignored_columns_stay_ignored():
    rules = "LEARNED balance true, min_recall {b: 0.9}, ignore (p), group g, size 2\nDEFAULT y = a"
    given = {"balance": False, "max_rate": "b=0.1", "ignore": "q", "group": "t", "size": None}
    assert learn_options(**recall_options(rulegen.parse(rules).base, **given)) == learn_options(
        max_rate="b=0.1", ignore=["p", "q"], group="t", size=2
    )
    assert recall_options(rulegen.parse("DEFAULT y = a").base, seed=2) == {"seed": 2}


def test_a_mistake_in_the_statement_is_named():
    with pytest.raises(rulegen.RulegenError, match=r"LEARNED statement.*'balance'"):
        recall_options(rulegen.parse("LEARNED balanse true\nDEFAULT y = a").base)


def test_the_hash_knows_the_table_in_any_form_and_no_other(tmp_path):
    table = loans(300)
    base = rulegen.learn(table).base

    def hashed(source):
        return table_hash(base, Dataset(source, None, {}).table_for(base))

    unlabelled = table[:2].with_columns(risk=pl.lit(None, pl.String))
    pl.concat([table, unlabelled]).select(table.columns[::-1]).write_csv(tmp_path / "a.csv")
    assert base.learned["hash"] == hashed(table) == hashed(tmp_path / "a.csv")
    for name, value in [("income", 101), ("housing", None), ("risk", None)]:
        changed = table.clone()
        changed[7, name] = value
        assert hashed(changed) != hashed(table)


def test_times_are_cut_at_a_round_time():
    minutes = np.random.default_rng(0).integers(1440, size=300).tolist()
    minutes = [n for n in minutes if not 352 < n < 371]
    table = pl.DataFrame(
        {"at": [time(*divmod(n, 60)) for n in minutes], "night": [n < 360 for n in minutes]}
    )
    rules, summary = rulegen.learn_with_summary(table)
    [rule] = rulegen.parse(str(rules)).base.rules
    assert (rule.condition.value, accuracy(rules, table)) == (time(6), 1)
    assert "Times       at" in str(summary)


def test_a_file_has_the_range_of_each_number():
    table = loans(300)
    income = rulegen.learn(table).base.declarations["income"]
    assert (income.low, income.high) == (table["income"].min(), table["income"].max())
