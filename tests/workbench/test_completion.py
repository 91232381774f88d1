import pytest

import rulegen
from rulegen.api.dataset import Dataset
from rulegen.language.parser import keywords
from rulegen.model.formulas import NAMED_FUNCTIONS
from rulegen.workbench.completion import complete
from tests.reporting.samples import LOANS

TEXT = (
    LOANS
    + """\
INPUT `first job`: {1 < 2}
LET yearly = 12 * income
IF ctiy = Olso OR city = Olso THEN reasons += "Odd"
"""
)
NAMES = ["risk", "income", "housing", "`first job`", "yearly", "reasons", "city"]
TESTS = [*NAMES, "NOT", *NAMED_FUNCTIONS, "top"]
OPERANDS = ["income", "yearly", *NAMED_FUNCTIONS, "top"]
HOUSING = ["own", "rent", '"with parents"']


@pytest.mark.parametrize(
    ("before", "typed", "labels"),
    [
        ("IF in", "in", TESTS),
        ("IF a = 1 # why\n AND (`fir", "`fir", TESTS),
        ("IF 1 < ", "", OPERANDS),
        ("IF income = ", "", OPERANDS),
        ("LET x = max(1, 2*inc", "inc", OPERANDS),
        ("LET x = max(1, ", "", OPERANDS),
        ("IF housing = ", "", HOUSING),
        ("IF housing!=o", "o", HOUSING),
        ('IF housing NOT IN (own,\n  "with p', '"with p', HOUSING),
        ("IF `first job` IN (", "", ["1", "2"]),
        ("IF `first job` > 1", "1", ["1", "2"]),
        ("IF city = ", "", ["Oslo", "Rome", "Bern"]),
        ("IF City = ", "", ["Oslo", "Rome", "Bern"]),
        ("IF a = 1 THEN r", "r", ["risk", "reasons"]),
        ("IF a = 1 THEN risk = bad, r", "r", ["risk", "reasons"]),
        ("IF a = 1 THEN reasons += ", "", ['"Odd"']),
        ("DEFAULT risk = ", "", ["good", "bad"]),
        ("INPUT ", "", NAMES),
        ("OUTPUT a: n", "n", ["number", "integer", "boolean", "date", "time", "text", "list"]),
        ("IF income IS ", "", ["MISSING", "KNOWN"]),
        ("IF city starts ", "", ["WITH"]),
        ("IF housing NOT ", "", ["IN"]),
        ("IF income > 1 th", "th", [*keywords()]),
        ("IF income <= 1", "1", []),
        ("IF `\\x` IN (", "", []),
        ("RULE th", "th", []),
        ('BECAUSE "IF ho', '"IF ho', []),
        ('INPUT a: number ASK "Ho', '"Ho', []),
        ("# IF ho", "ho", []),
        ("DEFAULT risk = bad [acc", "acc", []),
    ],
)
def test_what_may_come_next(files, before, typed, labels):
    dataset = Dataset(files()[1], None, {})
    found = complete(before, f"\n{TEXT}", rulegen.parse(TEXT).base, dataset)
    assert found.typed == typed
    assert sorted(option.label for option in found.options) == sorted(labels)


@pytest.mark.parametrize(
    ("before", "after", "labels"),
    [
        ("IF colo", " = red THEN a = b", {"colour", "a"}),
        ("IF colour = re", " THEN a = b", {"red"}),
        ("IF colour = red THEN a = ye", "", {"yes"}),
    ],
)
def test_without_a_table_the_word_being_typed_is_not_offered(before, after, labels):
    before = f"IF colour = red THEN a = yes\n{before}"
    found = complete(before, after, rulegen.parse(before + after).base, None)
    assert {o.label for o in found.options if o.type in ("variable", "constant")} == labels


@pytest.mark.parametrize(
    ("before", "after", "tail"),
    [
        ("IF hou", "sing=own", "sing"),
        ('IF a = "wi', 'th p" THEN', 'th p"'),
        ('IF a = "wi', "\n", ""),
    ],
)
def test_the_rest_of_the_word_is_known(before, after, tail):
    assert complete(before, after, None, None).tail == tail


def test_names_outlast_a_syntax_error(connect, files):
    post = connect(files()[0])
    post("figures", text=LOANS + "IF hou")
    options = post("complete", before=LOANS + "IF hou")["options"]
    assert "housing" in [option["label"] for option in options]


@pytest.mark.parametrize(
    ("before", "typed", "label"),
    [
        ("IF x-ba", "x-ba", "`x-bar`"),
        ("IF kind = self-e", "self-e", '"self-employed"'),
        ("IF x2bar-x2", "x2", "x2bar"),
    ],
)
def test_a_hyphen_is_part_of_the_word_only_if_there_is_such_a_word(files, before, typed, label):
    dataset = Dataset(files(rows="x-bar,x2bar,kind\n1,2,self-employed\n")[1], None, {})
    found = complete(before, "", None, dataset)
    assert found.typed == typed
    assert label in [option.label for option in found.options]


@pytest.mark.parametrize("name", ["due", "hour"])
def test_dates_and_times_are_not_offered_as_texts(files, name):
    dataset = Dataset(files(rows="due,hour\n2024-01-31,14:30\n")[1], None, {})
    options = complete(f"IF {name} > ", "", None, dataset).options
    assert {option.type for option in options} == {"variable", "function"}
