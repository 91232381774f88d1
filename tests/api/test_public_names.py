"""What an engineer imports, and catches."""

import pickle
import re
import tomllib

import polars as pl
import pytest

import rulegen
from tests.pages import ROOT


def test_the_version_is_the_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert rulegen.__version__ == project["version"]


def test_every_warning_and_error_in_the_manual_can_be_imported():
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    named = set(re.findall(r"`([A-Z]\w+(?:Warning|Notice|Error))`", manual)) - {"ValueError"}
    assert named <= set(rulegen.__all__)


@pytest.mark.parametrize(
    ("table", "row"), [({"age": ["7", "old"]}, 2), ({"years": ["7", "8"]}, None)]
)
def test_a_data_error_names_its_field(table, row):
    rules = rulegen.parse("IF age > 5 THEN y = a")
    with pytest.raises(rulegen.DataError) as raised:
        rules.predict(pl.DataFrame(table))
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.field, copy.row, str(copy)) == ("age", row, str(raised.value))
