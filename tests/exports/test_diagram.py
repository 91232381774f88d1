from xml.etree import ElementTree

import rulegen
from rulegen.cli.main import main
from tests.reporting.conftest import files
from tests.reporting.samples import LOANS, MARKUP, SCORECARD, markup_files

__all__ = ["files"]


def texts(rules):
    picture = ElementTree.fromstring(rulegen.export(rules, "svg"))
    return [element.text for element in picture.iterfind(".//{*}text")]


def test_a_list_is_drawn_in_order_with_the_rows_that_reach_each_rule(files):
    assert texts(rulegen.refresh(rulegen.parse(LOANS), files()[1]))[2:] == [
        *(
            "n = 10",
            "thin",
            "income ≤ 2000",
            "AND housing ≠ own",
            "yes",
            "bad",
            "n = 3, 66.7% right",
        ),
        *("no, n = 7", "owner", "housing = own", "yes", "good", "n = 3, 66.7% right"),
        *("no, n = 4", "rich", "income > 5000", "yes", "good", "n = 1, 100.0% right"),
        *("no, n = 3", "bad", "n = 3, 66.7% right"),
    ]


def test_counts_from_before_an_edit_are_not_shown(files):
    counted = str(rulegen.refresh(rulegen.parse(LOANS), files()[1]))
    assert not any("n = " in text for text in texts(rulegen.parse(counted.replace("5000", "1"))))


def test_a_sum_has_its_points_and_a_list_without_a_default_says_so():
    drawn = texts(rulegen.parse(SCORECARD.replace("DEFAULT risk = good", "")))
    assert [text for text in drawn if text[0] in "+−"] == ["+2", "+1", "−1"]
    assert drawn[-2:] == ["no", "No decision"]


def test_users_text_stays_as_it_is():
    assert 'a b = "x <= y"' in texts(rulegen.parse('IF `a b` = "x <= y" THEN c = d'))
    assert MARKUP.replace(" ", "") in "".join(texts(rulegen.parse(markup_files()[0]))).replace(
        " ", ""
    )


def test_a_huge_list_of_values_is_cut_short():
    values = ", ".join(f"v{n}" for n in range(5000))
    drawn = texts(rulegen.parse(f"IF a IN ({values}) THEN b = c"))
    assert "…" in drawn
    assert len(drawn) < 20


def test_the_command_replaces_its_own_picture_and_cannot_verify_it(files, capsys):
    command = ["export", str(files()[0]), "--to", "svg", "-o", "flow.svg"]
    assert [main(command), main(command), main([*command, "--verify"])] == [0, 0, 2]
    assert "svg" in capsys.readouterr().err


def test_no_points_have_no_sign():
    picture = rulegen.export(rulegen.parse("IF a > 1 THEN score -= 0"), "svg")
    assert ">0<" in picture
