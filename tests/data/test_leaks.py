"""Inputs that give away one class, or a quantity in another scale."""

import numpy as np
import polars as pl
import pytest

from tests.data.helpers import learned

RANDOM = np.random.default_rng(0)
IS_ILL = RANDOM.random(1500) < 0.07
IS_RECORDED = IS_ILL & (RANDOM.random(1500) < 0.75)
AGES = RANDOM.integers(20, 80, 1500).astype(float)


def notices(cells, target):
    return " ".join(learned(pl.DataFrame({"x": cells, "y": target}, nan_to_null=True)).notices)


@pytest.mark.parametrize(
    "cells",
    [
        np.where(IS_RECORDED, AGES, 0),
        np.where(IS_RECORDED, AGES, np.nan),
        np.where(IS_RECORDED, np.nan, AGES),
        np.where(IS_RECORDED, "closed", np.where(AGES > 50, "open", "new")),
    ],
)
def test_an_input_that_is_filled_in_for_most_of_one_class_is_pointed_out(cells):
    expected = f"'x' alone gives away {IS_RECORDED.sum()} of the {IS_ILL.sum()} rows of 'ill'"
    assert expected in notices(cells, np.where(IS_ILL, "ill", "well"))


def test_a_strong_but_overlapping_input_is_not():
    assert not notices(AGES + 25 * IS_ILL, np.where(IS_ILL, "ill", "well"))


def test_the_logarithm_of_a_quantity_is_pointed_out():
    logarithms = RANDOM.normal(4, 1, 500)
    assert "nearly a copy of the target" in notices(logarithms, np.exp(logarithms))
    assert not notices(logarithms + RANDOM.normal(0, 0.5, 500), np.exp(logarithms))
