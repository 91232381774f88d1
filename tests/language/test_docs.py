import re
from pathlib import Path

import pytest

from rulegen.language.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_ERRORS
from rulegen.language.parser import parse_rules
from rulegen.language.printing.printer import format_rules
from rulegen.language.spelling import RESERVED
from rulegen.support.diagnostics import RuleFileError

PAGE = (Path(__file__).parents[2] / "docs" / "language.md").read_text("utf-8")


def test_the_examples_are_in_the_standard_layout():
    examples = re.findall(r"(?s)```rules\n(.*?)```", PAGE)
    assert len(examples) >= 5
    assert [format_rules(parse_rules(text)) for text in examples] == examples


def test_each_near_miss_is_refused_and_its_fix_loads():
    table = PAGE.partition("| Refused | Write |")[2].partition("\n\n")[0]
    rows = re.findall(r"\| `(.*)` \| `(.*)` \|", table)
    assert len(rows) > 10
    for refused, fixed in rows:
        parse_rules(f"IF {fixed} THEN y = a")
        with pytest.raises(RuleFileError, match="help:"):
            parse_rules(f"IF {refused} THEN y = a")


def test_the_limits_and_reserved_words_are_the_real_ones():
    text = " ".join(PAGE.split())
    assert f"`{' '.join(sorted(RESERVED))}`" in text
    for fact in (f"{MAX_CHARACTERS:,} characters", f"{MAX_DEPTH} levels", f"up to {MAX_ERRORS}."):
        assert fact in text
