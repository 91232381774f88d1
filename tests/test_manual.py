"""The README, the manual and the examples are true."""

import doctest
import re

import pytest

import rulegen
from rulegen.cli.main import COMMANDS
from rulegen.model.options import OPTIONS
from tests.pages import ROOT, commands_of

FOLLOWED = [
    "README.md",
    *(f"docs/{n}.md" for n in ("tutorial", "learning", "trees", "steering", "maintaining")),
    *(f"docs/{n}.md" for n in ("running", "checking", "consulting", "testing", "workbench")),
    *(f"docs/{n}.md" for n in ("points", "scorecard", "rule-out", "quantities")),
]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return (ROOT / page).read_text("utf-8")


@pytest.mark.parametrize("page", FOLLOWED)
def test_commands_print_what_the_page_shows(page, tmp_path, monkeypatch):
    """A line of `...` stands for any lines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rulegen.cli.output._PATIENCE", 3600)
    for line, shown, printed in commands_of(page):
        is_true = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
        assert is_true, f"{line}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_command_name_and_learning_option_is_documented():
    assert set(re.findall(r"^\| \[`(\w+)", text_of("docs/commands.md"), re.M)) == set(COMMANDS)
    for name in rulegen.__all__:
        assert getattr(rulegen, name).__name__ == name
        assert f"`{name}`" in text_of("docs/python.md")
    learning = "".join(
        text_of(f"docs/{name}.md") for name in ("learning", "points", "steering", "trees")
    )
    for option in OPTIONS:
        assert f"`--{option.replace('_', '-')}" in learning


@pytest.mark.parametrize("name, table", [("penguins", "penguins"), ("flights", "flights-2013-h1")])
def test_example_rules_are_what_learn_gives(name, table):
    assert str(rulegen.learn(ROOT / f"examples/{table}.csv")) == text_of(f"examples/{name}.rules")


def test_the_readme_opens_with_a_learned_file():
    assert f"```rules\n{text_of('examples/flights.rules')}```" in text_of("README.md")
