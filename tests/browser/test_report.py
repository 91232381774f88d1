import re
import shutil
import subprocess
from pathlib import Path

import pytest

import rulegen
from tests.browser.driving import lightness
from tests.reporting.samples import MARKUP, QUANTITY, SCORECARD, many_rules, markup_files


def show(page, *arguments, **options):
    rulegen.report(*arguments, **options).save("report.html")
    page.goto(Path("report.html").resolve().as_uri())


def test_it_opens_offline_with_its_bars_drawn(page, files):
    page.context.set_offline(True)
    show(page, *files())
    bar = page.locator(".rules .bar").first
    width, filled = (part.bounding_box()["width"] for part in (bar, bar.locator(".decided")))
    assert filled / width == pytest.approx(0.3, abs=0.01)
    assert bar.locator(".decided").bounding_box()["height"] == 10


def test_markup_stays_text(page, files, expect):
    show(page, *files(*markup_files()), title=MARKUP)
    expect(page).to_have_title(MARKUP)
    expect(page.locator(".matrix")).to_contain_text(f"a {MARKUP}")
    expect(page.locator("script, img")).to_have_count(0)


LONG = [f"{word}_hypothyroidism_of_an_unusually_long_name" for word in ("a", "b", "c", "d")]
LONG_NAMES = (
    "".join(
        f"RULE {name}: IF {LONG[0]}_level = {n} THEN y = {name}\n" for n, name in enumerate(LONG)
    ),
    f"{LONG[0]}_level,y\n" + "".join(f"{n % 4},{LONG[n % 3]}\n" for n in range(5000)),
)
SAMPLES = {
    "loans": (),
    "long names": LONG_NAMES,
    "markup": markup_files(),
    "26 classes": many_rules(26, 26),
    "scorecard": (SCORECARD,),
    "quantity": (QUANTITY,),
}
# Whatever holds text and is cut off by the page or by a box that scrolls.
CUT_OFF = """[...document.querySelectorAll("html, .scroll, th, td")]
  .filter((e) => e.clientWidth && e.scrollWidth > e.clientWidth + 1)
  .map((e) => e.outerHTML.slice(0, 80))"""


@pytest.mark.parametrize("sample", SAMPLES)
def test_it_fits_a_sheet_of_paper(page, files, sample):
    show(page, *files(*SAMPLES[sample]))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 700})
    assert page.evaluate(CUT_OFF) == []


# Words, as underscores and spaces part them, that start on one line and end on another.
BROKEN_WORDS = """[...document.querySelectorAll("th, td")].flatMap((cell) => {
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/[a-z]+/gi)) {
    const range = new Range();
    range.setStart(texts.currentNode, word.index);
    range.setEnd(texts.currentNode, word.index + word[0].length);
    if (range.getClientRects().length > 1) broken.push(word[0]);
  }
  return broken;
})"""


def test_in_print_long_names_break_no_word(page, files):
    show(page, *files(*LONG_NAMES))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 700})
    assert page.evaluate(BROKEN_WORDS) == []


def card_of(inputs):
    bands = ("{} < 40", "40 <= {} < 60", "{} >= 60")
    lines = (
        f"IF {band.format(f'x{n}')} THEN score += {points}\n"
        for n in range(inputs)
        for points, band in enumerate(bands)
    )
    chance = "LET probability = 1 / (1 + exp(-(score - 6) / 2))\n"
    return "".join(lines) + chance + "IF score >= 4 THEN y = ill\nDEFAULT y = well\n"


def test_a_small_card_takes_half_a_page_and_a_long_one_has_one_total(page, files):
    if not shutil.which("pdftotext"):
        pytest.skip("Poppler is not installed")
    show(page, files(card_of(6))[0])
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 700})
    assert page.locator("#scorecard").bounding_box()["height"] < 1000 / 2  # A4 inside its margins
    show(page, files(card_of(26))[0])
    page.pdf(path="report.pdf", format="A5")
    text = subprocess.check_output(["pdftotext", "report.pdf", "-"], text=True)
    card = text.rpartition("Tick one box")[2]
    assert card.count("Total:") == 1 and "\f" in card.partition("Total:")[0]


def test_in_print_the_text_keeps_its_size_and_the_matrix_its_place(page, files):
    if not shutil.which("pdftotext"):
        pytest.skip("Poppler is not installed")
    show(page, *files(*LONG_NAMES))
    page.pdf(path="report.pdf", format="A4")
    words = subprocess.check_output(["pdftotext", "-bbox", "report.pdf", "-"], text=True)

    def box(word):
        before, found = words.partition(f">{word}</word>")[:2]
        assert found
        top, bottom = re.findall(r'y(?:Min|Max)="([\d.]+)"', before)[-2:]
        return before.count("<page"), float(top), float(bottom)

    _, top, bottom = box("answering")
    assert bottom - top >= 10
    assert box("Confusion") < box("number.") < box("F1")


@pytest.mark.parametrize("sample", SAMPLES)
def test_on_a_phone_nothing_is_cut_off_and_every_figure_has_its_heading(page, files, sample):
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, *files(*SAMPLES[sample]))
    assert page.evaluate(CUT_OFF) == []
    cells = page.locator(".cards td:is(.number, .figure):not([colspan])")
    headings = cells.evaluate_all("(all) => all.map((e) => getComputedStyle(e, ':before').content)")
    assert '"Coverage"' in headings
    assert "none" not in headings


def test_it_opens_with_its_verdict_and_leads_to_the_weakest_rule(page, files, expect):
    show(page, *files())
    expect(page.locator("h2").first).to_contain_text("always giving the commonest class")
    expect(page.locator(".verdict")).to_contain_text("does not say what table the rules came from")
    page.locator("#summary li a").first.click()
    expect(page.locator("tr:target th")).to_have_text("thin")


def test_no_text_of_the_diagram_leaves_its_box(page, files):
    show(page, *files(*LONG_NAMES))
    firsts = page.locator(".diagram rect + text")
    overflows = firsts.evaluate_all("""(all) => all.flatMap((first) => {
      const room = first.previousSibling.getBBox().width - 8;
      const widths = [];
      for (let e = first; e?.tagName === "text"; e = e.nextSibling) widths.push(e.getBBox().width);
      return widths.map((width) => width > room);
    })""")
    assert len(overflows) > 16
    assert not any(overflows)


def test_it_is_dark_on_a_dark_screen_but_never_on_paper(page, files):
    show(page, *files())
    page.emulate_media(color_scheme="dark")
    assert lightness(page, "body", "backgroundColor") < 0.2 < 0.8 < lightness(page, "body", "color")
    page.emulate_media(media="print")
    assert lightness(page, "body", "color") < 0.2
