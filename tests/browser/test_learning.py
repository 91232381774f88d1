"""From a spreadsheet to rules, a report, predictions and SQL, without a command line."""

from pathlib import Path
from threading import Event

import polars as pl
import pytest
from xlsxwriter import Workbook

import rulegen
from rulegen.api.learning import learn_quietly
from tests.browser.driving import press, retype, settle, text_of, until
from tests.browser.firefox import CONTROL, ENTER, HOME, RIGHT, firefox, firefox_path
from tests.reporting.samples import SCORECARD, Html


@pytest.fixture
def spreadsheet(files):
    """A loan goes bad where at least two of three things are amiss. `refund` gives it away."""
    rows = [(1000 + 37 * (n % 97), n % 5, "rent" if n % 3 else "own") for n in range(600)]
    table = pl.DataFrame(rows, ["income", "late", "housing"], orient="row")
    amiss = pl.col("income") < 2500, pl.col("late") > 2, pl.col("housing") == "rent"
    is_bad = pl.sum_horizontal(amiss) >= 2
    risk = pl.when(is_bad).then(pl.lit("bad")).otherwise(pl.lit("good"))
    table.with_columns(risk=risk, refund=is_bad).write_excel("data.xlsx")
    return Path("new.rules"), Path("data.xlsx")


def untick(page, name):
    """A former target's box is ticked only when the form comes back, which `uncheck` would miss."""
    page.get_by_role("checkbox", name=name, checked=True).click()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def test_the_whole_job(edit, spreadsheet, page, expect):
    rules, table = spreadsheet
    edit(rules, table)
    expect(page.locator(".columns tr", has_text="income")).to_contain_text("numbers")
    page.get_by_label("Column to predict").select_option("risk")
    untick(page, "refund")
    page.get_by_label("The share to find, in percent").fill("95")
    page.get_by_label("The share to find, of the class").select_option("bad")
    page.get_by_role("radio", name="A score").check()
    press(page, "Learn the rules")
    expect(page.locator("#learned")).to_contain_text("meet their aim", timeout=180_000)
    expect(page.locator("#state")).to_have_text("Saved")
    learned = rulegen.load(rules).base.learned
    assert (learned["ignore"], learned["min_recall"]) == (("refund",), {"bad": "0.95"})

    page.get_by_role("slider").press("End")
    settle(page)
    expect(page.locator("#precision")).to_have_text("100.0%")
    strict = rulegen.parse(text_of(page))
    recall = strict.evaluate(table).per_class["bad"].recall
    assert recall < 0.95
    expect(page.locator("#recall")).to_have_text(f"{recall:.1%}")
    expect(page.locator("#aim")).to_contain_text(f"{recall:.1%} missed")
    expect(page.locator("#learned")).to_be_empty()

    press(page, "Download…")
    assert f"{recall:.1%}" in Html(downloaded(page, "Report as HTML").read_text("utf-8")).text
    predictions = pl.read_excel(downloaded(page, "Predictions as Excel").read_bytes())
    assert predictions["prediction"].to_list() == strict.predict(table)["prediction"].to_list()
    for _, rows in predictions.group_by("prediction"):
        right = (rows["prediction"] == rows["risk"]).sum()
        assert rows["confidence"].to_list() == pytest.approx(
            [(right + 1) / (len(rows) + 2)] * len(rows), abs=1e-3
        )
    page.get_by_label("Table", exact=True).fill("applicants")
    with page.expect_download() as query:
        page.keyboard.press("Enter")
    assert "FROM applicants" in query.value.path().read_text().replace('"', "")
    assert downloaded(page, "Flow diagram as SVG").read_text("utf-8") == rulegen.export(
        strict, "svg"
    )

    page.keyboard.press("Escape")
    press(page, "Undo")
    page.reload()
    expect(page.locator("#learned")).to_contain_text("meet their aim")


def test_learning_shows_its_progress_and_then_any_refusal(
    edit, spreadsheet, page, expect, monkeypatch
):
    seen = Event()

    def slow_learning(*_, progress, **__):
        progress("growing trees")
        assert seen.wait(60)
        raise rulegen.RulegenError("the aim cannot be met")

    monkeypatch.setattr("rulegen.workbench.learning.learn_quietly", slow_learning)
    edit(*spreadsheet)
    expect(page.locator(".columns")).to_be_visible()
    press(page, "Learn the rules")
    expect(page.locator("#step")).to_have_text("growing trees")
    expect(page.locator("#learn")).to_be_disabled()
    seen.set()
    expect(page.locator("#refusal")).to_contain_text("the aim cannot be met")
    expect(page.locator("#learn")).to_be_enabled()
    assert not spreadsheet[0].exists()


def test_learning_again_is_an_edit_that_can_be_undone(edit, spreadsheet, page, expect):
    rules, table = spreadsheet
    rules.write_text(SCORECARD)
    edit(rules, table)
    press(page, "Learn…")
    expect(page.locator("#target")).to_have_value("risk")
    press(page, "Learn the rules")
    expect(page.locator("#state")).to_have_text("Unsaved changes", timeout=180_000)
    assert rules.read_text() == SCORECARD
    expect(page.locator("#learned .verdict")).to_be_visible()
    page.keyboard.press("Control+z")
    assert text_of(page) == SCORECARD
    expect(page.locator("#learned")).to_be_empty()


def test_learning_outlasts_a_reload_and_asks_before_it_replaces_an_edit(
    edit, spreadsheet, page, expect, monkeypatch
):
    may_end, calls = Event(), []

    def slow_learning(*arguments, **options):
        calls.append(options["balance"])
        assert may_end.wait(60)
        return learn_quietly(*arguments, **options)

    monkeypatch.setattr("rulegen.workbench.learning.learn_quietly", slow_learning)
    spreadsheet[0].write_text(SCORECARD)
    edit(*spreadsheet)
    press(page, "Learn…")
    page.get_by_role("radio", name="same weight").check()
    press(page, "Learn the rules")
    until(lambda: calls)
    page.reload()
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("[value=balance]")).to_be_checked()
    press(page, "Go to the editor")
    retype(page, "2000", "2100")
    may_end.set()
    expect(page.locator("#alert-learned")).to_be_visible(timeout=180_000)
    page.reload()
    settle(page)
    assert text_of(page) == SCORECARD.replace("2000", "2100")
    press(page, "Use the new rules")
    assert "balance true" in text_of(page)
    assert calls == [True]


def test_choices_outlast_another_target_and_a_reload(edit, spreadsheet, page, expect):
    edit(*spreadsheet)
    target = page.get_by_label("Column to predict")
    target.select_option("risk")
    untick(page, "refund")
    page.get_by_label("The share to flag, in percent").fill("25")
    target.focus()
    for key in ["ArrowUp"] * 3:
        page.keyboard.press(key)
    expect(page.locator(".columns .values").first).to_have_text("the column to predict")
    expect(target).to_have_value("income")
    expect(target).to_be_focused()
    target.select_option("risk")
    page.reload()
    expect(page.get_by_role("radio", name="Flagging")).to_be_checked()
    expect(page.get_by_label("The share to flag, in percent")).to_have_value("25")
    expect(page.get_by_role("checkbox", name="refund")).not_to_be_checked()


def test_a_sheet_is_chosen_and_its_columns_put_right(edit, files, page, expect):
    rows = [(-999 if n % 9 == 0 else n % 50, n % 3, n % 50 // 10) for n in range(300)]
    with Workbook("book.xlsx") as book:
        pl.DataFrame({"a": [1, 2] * 9, "b": [1, 2] * 9}).write_excel(book, "First")
        pl.DataFrame(rows, ["age", "ward", "days"], orient="row").write_excel(book, "Stays")
    page.set_viewport_size({"width": 390, "height": 700})
    edit("new.rules", "book.xlsx")
    expect(page.locator("#choices")).to_contain_text("“Sheet” under “Table…” chooses from 'Stays'")
    press(page, "Table…")
    page.get_by_label("Header row").fill("999")
    page.keyboard.press("Enter")
    expect(page.locator("#table-refusal")).to_contain_text("read as before")
    page.get_by_label("Sheet").select_option("Stays")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Column to predict")).to_have_value("days")
    page.get_by_label("Predict it as").select_option("as a quantity")
    press(page, "Settings of age")
    page.get_by_label("Blank if").fill("-999")
    page.get_by_label("Direction").select_option("up")
    expect(page.locator(".columns .values").first).to_contain_text("0 to 49")
    expect(page.locator(".columns .values").first).to_be_visible()
    press(page, "Settings of ward")
    expect(page.get_by_label("Blank if")).to_have_value("")
    page.get_by_label("Read as").select_option("category")
    expect(page.locator(".columns")).to_contain_text("3 categories")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_label("Most rules").fill("few")
    press(page, "Learn the rules")
    expect(page.locator("#refusal")).to_contain_text("“Most rules” must be a whole number")
    page.get_by_label("Most rules").fill("3")
    press(page, "Learn the rules")
    outcome = page.locator("#error, #refusal:visible")
    expect(outcome).to_be_visible(timeout=180_000)
    expect(outcome).to_have_id("error")
    options = {"missing": {"age": -999}, "monotone": {"age": "up"}, "max_rules": 3}
    types = {"ward": "category", "days": "number"}
    assert text_of(page) == str(rulegen.learn("book.xlsx", sheet="Stays", types=types, **options))
    page.reload()
    expect(page.locator("#error")).to_be_visible()


def test_the_slider_and_the_text_follow_each_other(edit, files, page, expect):
    edit(*files(SCORECARD))
    slider = page.get_by_role("slider")
    for _ in range(3):
        slider.press("ArrowLeft")
    expect(page.locator("#flagged")).to_have_text("100.0%")
    assert text_of(page) == SCORECARD.replace(">= 2", ">= -1")
    retype(page, ">= -1", ">= 3")
    expect(slider).to_have_value("3")
    expect(page.locator("#recall")).to_have_text("20.0%")

    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] - 8, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share, flagged in ((0.75, "30.0%"), (0.5, "80.0%")):  # the figures follow during the drag
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        expect(page.locator("#flagged")).to_have_text(flagged)
    page.mouse.up()
    assert text_of(page) == SCORECARD.replace(">= 2", ">= 1")


@pytest.mark.parametrize(
    ("typed", "key", "reached"),
    [
        ("1.5", "ArrowRight", "2"),
        ("1.5", "ArrowLeft", "1"),
        ("1.2", "ArrowLeft", "1"),
        ("2.5", "ArrowRight", "3"),
    ],
)
def test_the_slider_steps_from_a_fraction_to_its_neighbour(edit, files, page, typed, key, reached):
    edit(*files(SCORECARD.replace(">= 2", f"> {typed}")))
    page.get_by_role("slider").press(key)
    settle(page)
    assert text_of(page) == SCORECARD.replace(">= 2", f"> {reached}")


def test_on_a_phone_the_slider_stays_under_the_finger(edit, files, page):
    page.set_viewport_size({"width": 360, "height": 600})
    edit(*files(SCORECARD))
    slider = page.get_by_role("slider")
    slider.press("ArrowLeft")
    settle(page)
    assert 0 < slider.bounding_box()["y"] < 600
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_main_path_in_firefox(launch, spreadsheet, tmp_path):
    pytest.importorskip("websockets", reason="websockets is not installed")
    if firefox_path() is None:
        pytest.skip("there is no Firefox on the PATH")
    rules, table = spreadsheet
    with firefox(tmp_path) as tab:
        tab.goto(launch(rules, table, target="risk").one_time_url)
        tab.click(".columns label", "refund")
        tab.click(".option", "A score")
        tab.click("#learn")
        tab.find("#learned", "clearly better")
        tab.find("#state", "Saved")
        learned = rules.read_text()

        tab.find("#slider")
        tab.evaluate("document.getElementById('slider').focus()")
        tab.press(RIGHT)
        tab.find("#state", "Unsaved changes")
        tab.click(".cm-line", "TARGET")
        tab.press(CONTROL, HOME)
        tab.type(f"# Checked{ENTER}")
        tab.press(CONTROL, "s")
        tab.find("#state", "Saved")
        assert rules.read_text().startswith("# Checked\n")
        assert rulegen.load(rules) != rulegen.parse(learned)

        tab.click("[popovertarget=downloads]")
        tab.click("[value=report]")
        report = tmp_path / "downloads" / "new-report.html"
        until(lambda: report.exists() and report.read_text("utf-8").endswith("</html>"))

        tab.click("[role=tab]", "Consult")
        tab.click("#dialogue button", "I don’t know")
        tab.find(".answers", "not known")
        tab.goto(report.as_uri())
        tab.find("h2", "Scorecard")
        assert tab.errors == []
