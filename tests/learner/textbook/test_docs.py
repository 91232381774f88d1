from tests.pages import ROOT


def test_the_picture_in_the_manual_is_current(federera):
    assert (ROOT / "docs/federera.svg").read_text("utf-8") == federera.to_svg()
