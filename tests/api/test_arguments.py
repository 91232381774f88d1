"""What the public functions take in place of rules and files."""

import pytest

import rulegen
from tests.pages import ROOT

RULES, TABLE = ROOT / "examples/penguins.rules", ROOT / "examples/penguins.csv"
CALLS = {
    "check": lambda rules: rulegen.check(rules),
    "consult": lambda rules: rulegen.consult(rules),
    "diff": lambda rules: rulegen.diff(rules, RULES),
    "export": lambda rules: rulegen.export(rules, "sql"),
    "refresh": lambda rules: rulegen.refresh(rules, TABLE),
    "revise": lambda rules: rulegen.revise(rules, TABLE),
    "run_cases": lambda rules: rulegen.run_cases(rules, [{"expect": None}]),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.filterwarnings("ignore:the old rules were learned from these rows")
def test_a_path_serves_for_rules(call):
    assert str(call(RULES)) == str(call(rulegen.load(RULES)))
    with pytest.raises(rulegen.RulegenError, match="expected rules or the path"):
        call({"rules": []})


@pytest.mark.parametrize(
    "call",
    [
        rulegen.load,
        rulegen.Tree.from_branches,
        lambda path: rulegen.consult(RULES, path),
        lambda path: rulegen.run_cases(RULES, path),
    ],
)
def test_an_absent_file_is_a_fault_in_the_input(call, tmp_path):
    with pytest.raises(rulegen.RulegenError, match=r"absent\.yaml: No such file"):
        call(tmp_path / "absent.yaml")
