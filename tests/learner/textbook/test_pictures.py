import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import polars as pl
import pytest

from rulegen import Tree
from tests.learner.textbook import naive

SVG = "{http://www.w3.org/2000/svg}"
NAMES = ["<script>alert(1)</script>", 'a&amp;b \\N "q"', "</text>]]>", "年齢"]
AWKWARD = {NAMES[0]: {NAMES[1]: NAMES[2], NAMES[3]: "two\nlines\x1b\uffff"}}


def texts(svg):
    return [element.text.strip() for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_names_stay_text_in_svg():
    svg = Tree.from_branches(AWKWARD, "<b>").to_svg()
    assert {*NAMES, "<b>"} <= set(texts(svg))
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "title", "rect", "circle", "path", "text"}


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_the_dot_with_names_as_text(federera):
    def drawn(tree):
        source = tree.to_dot().encode()
        return texts(
            subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
        )

    assert set(NAMES) <= set(drawn(Tree.from_branches(AWKWARD)))
    assert set(drawn(federera)) == set(texts(federera.to_svg()))


def test_text_cannot_act_on_a_terminal():
    table = pl.DataFrame({"x\x1b[2J": ["p\x1b", "q\u202e"], "y\x07": ["a\x9b", "b\r"]})
    tree = Tree.grow(table)
    assert (
        (str(tree) + tree.trace() + "".join(tree.logic().values())).replace("\n", "").isprintable()
    )


def test_boxes_lie_apart_and_within_the_picture():
    tree = Tree.grow(naive.frame(naive.random_rows(1, 150, 0.1)))
    picture = ElementTree.fromstring(tree.to_svg())
    boxes = [
        [float(rect.get(name)) for name in ("x", "y", "width", "height")]
        for rect in picture.iter(f"{SVG}rect")
        if rect.get("rx")
    ]
    assert len(boxes) == len(tree.to_dict()["nodes"]) > 100
    across, down = float(picture.get("width")), float(picture.get("height"))
    assert all(0 < x < x + w < across and 0 < y < y + h < down for x, y, w, h in boxes)
    for (x, y, w, h), (x2, y2, w2, h2) in combinations(boxes, 2):
        assert x + w < x2 or x2 + w2 < x or y + h < y2 or y2 + h2 < y


def test_a_notebook_shows_a_small_tree_whole_and_folds_a_large_one(federera):
    assert federera._repr_svg_() == federera.to_svg()
    tree = Tree.grow(naive.frame(naive.random_rows(1, 400)))
    shown = texts(tree._repr_svg_())
    folded = sum(int(text.split()[0]) for text in shown if text.endswith(" below"))
    assert folded and folded + sum(text.startswith("error") for text in shown) == tree.leaves


def test_many_unknown_branches_share_one_entry():
    rows = [("p", city, "a") for city in "ABCDEFGH"] * 2 + [("q", "A", "b"), ("q", "B", "c")] * 3
    tree = Tree.grow(pl.DataFrame(rows, schema=["x", "city", "y"], orient="row"))
    assert str(tree).endswith("└── 6 other values: unknown  (0.333 each)")
    assert "6 other values" in texts(tree.to_svg())
