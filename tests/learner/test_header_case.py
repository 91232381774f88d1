import polars as pl
import pytest

import rulegen
from tests.pages import ROOT


@pytest.mark.parametrize("method", ["pooled", "textbook"])
def test_a_header_in_other_letter_case_gives_the_same_rules(method):
    table = pl.read_csv(ROOT / "examples/penguins.csv")
    mixed = table.rename({"island": "Island", "sex": "SEX", "year": "Year"})

    def rules(table):
        lines = str(rulegen.learn(table, method=method)).lower().splitlines()
        return [line.partition(", stamp")[0] for line in lines]  # a stamp digests the spelling

    assert rules(mixed) == rules(table)


@pytest.mark.parametrize("target", ["species: {Adelie, Chinstrap, Gentoo}", "body_mass_g: number"])
def test_a_start_file_keeps_its_own_spelling_of_a_header(target, tmp_path):
    table = pl.read_csv(ROOT / "examples/penguins.csv").drop_nulls()
    (start := tmp_path / "start.rules").write_text(f"TARGET {target}\nINPUT island: text")
    upper = table.rename({name: name.upper() for name in ("species", "body_mass_g", "island")})
    wanted = rulegen.learn(table, start=start, only=["island"])
    assert str(rulegen.learn(upper, start=start, only=["island"])) == str(wanted)
