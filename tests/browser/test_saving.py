import pytest

from tests.browser.driving import come_back, press, retype, select, settle, text_of, until
from tests.reporting.samples import LOANS

MINE, THEIRS = LOANS.replace("5000", "3500"), LOANS.replace("2000", "2222")


def edit_and_wait_until_kept(page, workbench):
    select(page, "5000")
    page.keyboard.insert_text("3500")
    until(lambda: MINE in [edit.text for edit in workbench.session.unsaved.read().values()])


def test_an_unedited_page_follows_the_file(edit, files, page, expect):
    rules, rows = files()
    edit(rules, rows)
    rules.write_text(LOANS.replace("5000", "3500"))
    come_back(page)
    expect(page.locator("#accuracy")).to_have_text("80.0%")
    expect(page.locator("#state")).to_have_text("Saved")


def test_a_deleted_file_leaves_the_text_unsaved(edit, files, page, expect):
    rules, rows = files()
    edit(rules, rows)
    rules.unlink()
    come_back(page)
    press(page, "Save")
    expect(page.locator("#state")).to_have_text("Saved")
    assert rules.read_text() == LOANS


def test_a_broken_file_opens_and_is_saved_broken_only_on_request(edit, files, page, expect):
    rules, rows = files(LOANS.replace("5000", "?"))
    edit(rules, rows)
    retype(page, "?", "??")
    press(page, "Save")
    expect(page.locator("#alert-errors")).to_be_visible()
    assert "??" not in rules.read_text()
    press(page, "Save anyway")
    expect(page.locator("#state")).to_have_text("Saved")
    assert "??" in rules.read_text()
    retype(page, "??", "5000")
    expect(page.locator("#accuracy")).to_have_text("70.0%")


def test_rules_that_do_not_run_on_the_table_are_saved_only_on_request(edit, files, page, expect):
    rules, rows = files()
    edit(rules, rows)
    retype(page, "income > 5000", "ctiy = 1")
    expect(page.locator("#findings")).to_contain_text("1 error")
    page.keyboard.press("Control+s")
    expect(page.locator("#alert-errors")).to_be_visible()
    assert rules.read_text() == LOANS


@pytest.mark.parametrize(("choice", "result"), [("Keep mine", MINE), ("Take theirs", THEIRS)])
def test_a_conflict_shows_the_lines_that_differ(edit, files, page, expect, choice, result):
    rules, rows = files()
    edit(rules, rows)
    retype(page, "5000", "3500")
    rules.write_text(THEIRS)
    page.keyboard.press("Control+s")
    expect(page.locator("#differences .theirs")).to_contain_text(["2222", "5000"])
    expect(page.locator("#differences .mine")).to_contain_text(["2000", "3500"])
    assert rules.read_text() == THEIRS
    with page.expect_download() as download:
        press(page, "Download my text")
    assert download.value.path().read_text() == MINE
    press(page, choice)
    expect(page.locator("#state")).to_have_text("Saved")
    assert rules.read_text() == text_of(page) == result


@pytest.mark.parametrize("was_saved", [True, False])
def test_undo_cannot_erase_their_change_unasked(edit, files, page, expect, was_saved):
    rules, rows = files()
    edit(rules, rows)
    retype(page, "5000", "3500")
    if was_saved:
        page.keyboard.press("Control+s")
        expect(page.locator("#state")).to_have_text("Saved")
    rules.write_text(THEIRS)
    come_back(page)
    if was_saved:
        expect(page.locator("#alert-followed")).to_be_visible()
    else:
        press(page, "Take theirs")
    page.locator(".cm-content").press("Control+z")
    assert text_of(page) == MINE
    retype(page, "Little", "Less")
    page.keyboard.press("Control+s")
    expect(page.locator("#differences .theirs").first).to_contain_text("2222")
    assert rules.read_text() == THEIRS


def test_unsaved_text_survives_a_reload(edit, files, page, expect):
    workbench = edit(*files())
    edit_and_wait_until_kept(page, workbench)
    page.reload()
    expect(page.locator("#alert-restored")).to_be_visible()
    expect(page.locator("#accuracy")).to_have_text("80.0%")
    press(page, "Discard my changes")
    expect(page.locator("#alert-restored")).to_be_hidden()
    until(lambda: not workbench.session.unsaved.read())
    page.reload()
    settle(page)
    assert text_of(page) == LOANS


@pytest.mark.parametrize("on_disk", [LOANS, THEIRS])
def test_unsaved_text_survives_a_restart(edit, files, page, expect, on_disk):
    rules, rows = files()
    first = edit(rules, rows)
    edit_and_wait_until_kept(page, first)
    first.stop()
    press(page, "Save")
    expect(page.locator("#alert-stopped")).to_contain_text("no longer running")
    expect(page.locator("#state")).to_have_text("Unsaved changes")
    rules.write_text(on_disk)
    edit(rules, rows)
    expect(page.locator("#their-changes")).to_contain_text("3500")
    press(page, "Open them here")
    expect(page.locator("#alert-changed")).to_be_visible(visible=on_disk == THEIRS)
    assert (text_of(page), rules.read_text()) == (MINE, on_disk)


@pytest.mark.parametrize("workbenches", [1, 2])
def test_each_page_keeps_its_own_text(edit, launch, files, page, open_page, expect, workbenches):
    rules, rows = files()
    first = edit(rules, rows)
    edit_and_wait_until_kept(page, first)
    other = open_page()
    other.goto((first if workbenches == 1 else launch(rules, rows)).url)
    expect(other.locator("#alert-elsewhere")).to_be_visible()
    assert text_of(other) == LOANS
    retype(other, "2000", "2222")
    expect(other.locator("#alert-elsewhere")).to_be_hidden()
    press(other, "Save")
    expect(other.locator("#state")).to_have_text("Saved")
    page.reload()
    expect(page.locator("#alert-changed")).to_be_visible()
    assert (text_of(page), rules.read_text()) == (MINE, THEIRS)


def test_a_conflict_outlasts_a_reload_undo_and_redo(edit, files, page, expect):
    rules, rows = files()
    edit(rules, rows)
    retype(page, "5000", "3500")
    rules.write_text(THEIRS)
    page.reload()
    settle(page)
    for keys in ("Control+z", "Control+Shift+z"):
        page.keyboard.press(keys)
    with page.expect_response("**/save"):
        page.keyboard.press("Control+s")
    assert (text_of(page), rules.read_text()) == (MINE, THEIRS)
    retype(page, "Little", "Less")
    expect(page.locator("#differences .mine")).to_contain_text(["Less"])


def test_a_banner_goes_with_its_cause(edit, files, page, expect):
    rules, rows = files()
    edit(rules, rows)
    banners = page.locator("#alerts > :visible")
    rules.write_text(THEIRS)
    come_back(page)
    expect(banners).to_contain_text(["this is its new text"])
    retype(page, "5000", "?")
    expect(banners).to_have_count(0)
    press(page, "Save")
    expect(banners).to_contain_text(["the rules have errors"])
    retype(page, "?", "3500")
    expect(banners).to_have_count(0)
    rules.write_text(LOANS)
    come_back(page)
    expect(banners).to_contain_text(["These lines differ"])
    rules.write_text(THEIRS)
    come_back(page)
    expect(banners).to_have_count(0)
