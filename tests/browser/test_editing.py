import pytest

import rulegen
from tests.browser.driving import consult, lightness, press, retype, select, settle, text_of
from tests.reporting.samples import APPLICANTS, EXAMPLES, LOANS, MARKUP, many_rules, markup_files


def test_edit_see_an_error_see_the_figures_change_consult_and_save(edit, files, page, expect):
    rules, rows = files()
    edit(rules, rows)
    expect(page.locator("#accuracy")).to_have_text("70.0%")
    expect(page.locator(".tok-keyword").first).to_have_text("TARGET")
    expect(page.locator("#save")).to_be_disabled()

    retype(page, "5000", "3,500")
    expect(page.locator(".cm-lintRange-error")).to_have_text("3,500")
    expect(page.locator("#findings")).to_contain_text("error, line 16")
    expect(page.locator("#stale")).to_be_visible()

    retype(page, "3,500", "3500")
    expect(page.locator(".cm-lintRange-error")).to_have_count(0)
    expect(page.locator("#stale")).to_be_hidden()
    expect(page.locator("#accuracy")).to_have_text("80.0%")
    expect(page.locator("#changed")).to_have_text("1 row")
    expect(page.locator("#rows tbody tr")).to_contain_text(["4000"])

    consult(page)
    page.get_by_role("textbox", name="income?").fill("lots")
    page.keyboard.press("Enter")
    expect(page.locator("#dialogue")).to_contain_text("lots")
    page.get_by_role("textbox", name="income?").fill("1500")
    page.keyboard.press("Enter")
    press(page, "own")
    expect(page.locator("#outcome")).to_have_text("good")
    press(page, "Back")
    press(page, "with parents")
    expect(page.locator("#outcome")).to_have_text("bad")
    expect(page.locator(".step")).to_contain_text("income is 1500")

    assert rules.read_text() == LOANS
    press(page, "Save")
    expect(page.locator("#state")).to_have_text("Saved")
    assert rules.read_text() == LOANS.replace("5000", "3500")
    page.get_by_role("tab", name="Figures").click()
    expect(page.locator("#changed")).to_have_text("0 rows")


def test_clicking_a_rule_shows_its_rows_errors_first(edit, files, page, expect):
    edit(*files())
    press(page, "owner")
    expect(page.locator("#rows .mark")).to_have_text(["✗", "✓", "✓"])
    expect(page.locator(".cm-activeLine")).to_have_text("RULE owner:")
    press(page, "rich")
    press(page, "1 more goes to earlier rules")
    expect(page.locator("#rows tbody tr")).to_contain_text(["7000"])


def test_names_and_categories_are_completed(edit, files, page, expect):
    edit(*files())
    select(page, "housing = own")
    for typed, offered in (("hou", "housing"), (" = wi", '"with parents"')):
        page.keyboard.type(typed)
        expect(page.locator(".cm-completionLabel")).to_have_text([offered])
        page.locator(".cm-completionLabel").click()
    expect(page.locator(".cm-activeLine")).to_have_text('IF housing = "with parents"')


def test_a_warning_is_in_place_after_wide_characters(edit, files, page, expect):
    edit(files('IF mood = "😀😀" AND age > 1 AND age > 2 THEN a = b\nDEFAULT a = c\n')[0])
    expect(page.locator(".cm-lintRange")).to_have_text("age > 1")


def test_recounting_is_an_edit(edit, files, page, expect):
    edit(*files(LOANS + '[matched 1, correct 1, decided 1, stamp "000000"]'))
    press(page, "Recount on this table")
    expect(page.locator("#findings")).not_to_contain_text("stale-measures")
    expect(page.locator("#state")).to_have_text("Unsaved changes")


def test_markup_stays_text(edit, files, page, expect):
    edit(*files(*markup_files()))
    press(page, f"r {MARKUP}")
    expect(page.locator("#rows tbody")).to_contain_text(f"c {MARKUP}")
    page.locator(".cm-lint-marker").last.hover()
    expect(page.locator(".cm-tooltip-lint")).to_contain_text(MARKUP)
    consult(page)
    press(page, f"a {MARKUP}")
    expect(page.locator("#outcome")).to_have_text(f"a {MARKUP}")
    expect(page.locator("main script, main img[src=x]")).to_have_count(0)


def test_ten_thousand_rules(edit, files, page, expect):
    edit(*files(*many_rules(10_000, 50)))
    select(page, "x = 9999")
    page.keyboard.insert_text("x = -1")
    expect(page.locator("#changed")).to_have_text("1 row")
    expect(page.locator("#rules .edited th")).to_have_text("r9999")
    page.locator("#rules").get_by_label("Previous page").click()
    expect(page.locator("#rules .pager")).to_contain_text("9,901–9,950 of 10,001")
    settle(page)
    expect(page.locator("#findings")).to_contain_text("rule r9999 decides no row")


def test_it_fits_a_narrow_screen(edit, files, page):
    page.set_viewport_size({"width": 360, "height": 700})
    edit(*files())
    retype(page, "5000", "3500")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_misspelt_value_is_marked_and_the_right_one_offered(edit, files, page, expect):
    edit(*files())
    select(page, "DEFAULT")
    page.keyboard.insert_text("IF city IN (Rome, Olso) THEN risk = good\nDEFAULT")
    expect(page.locator(".cm-lintRange")).to_have_text("Olso")
    page.locator(".cm-lintRange").hover()
    page.locator(".cm-diagnosticAction", has_text="Change to Oslo").click()
    expect(page.locator("#findings")).to_contain_text("none")
    assert "IN (Rome, Oslo)" in text_of(page)


def test_a_misspelt_declared_category_is_mended_from_the_findings(edit, files, page, expect):
    edit(*files(LOANS.replace("housing = own", 'housing = "with parnets"')))
    press(page, 'Change to "with parents"')
    assert text_of(page) == LOANS.replace("housing = own", 'housing = "with parents"')


def test_a_misspelt_column_is_mended_from_the_findings(edit, files, page, expect):
    edit(*files(LOANS.replace("IF income > 5000", "IF ctiy = Oslo")))
    press(page, "Change to city")
    expect(page.locator("#accuracy")).to_have_text("80.0%")
    assert "IF city = Oslo" in text_of(page)


def test_completion_offers_no_half_typed_word_and_opens_on_any_column(edit, files, page, expect):
    edit(*files())
    offered = page.locator(".cm-completionLabel")
    select(page, "income > 5000")
    page.keyboard.insert_text("cit = O")  # this loads, so both words are now in the rules
    settle(page)
    select(page, "cit")
    page.keyboard.type("cit")
    expect(offered).to_have_text(["city"])
    offered.click()
    page.keyboard.press("End")
    settle(page)
    page.keyboard.type("s")
    expect(offered).to_have_text(["Oslo"])


def test_a_completion_replaces_the_whole_word(edit, page, expect):
    # The editor hides the list unless the cursor is in view, so show the whole file.
    page.set_viewport_size({"width": 1280, "height": 2400})
    edit(EXAMPLES / "car-trouble.rules")
    before = text_of(page)
    select(page, "= cranks_normally")
    page.keyboard.insert_text("= cranks_nrmally")
    for _ in "rmally":
        page.keyboard.press("ArrowLeft")
    page.keyboard.press("Control+Space")
    page.locator(".cm-completionLabel", has_text="cranks_normally").click()
    assert text_of(page) == before


def test_many_rules_are_sorted_searched_and_followed(edit, files, page, expect):
    text, rows = many_rules(400, 3)
    edit(*files(text, rows + "333,c1\n333,c1\n222,c1\n"))
    listed = page.locator("#rules tbody th")
    press(page, "Errors")
    expect(listed.first).to_have_text("r333")
    expect(listed.nth(1)).to_have_text("r222")
    press(page, "Rule")
    page.get_by_role("searchbox").press_sequentially("x = 399")
    expect(listed).to_have_text(["r399"])
    page.get_by_role("searchbox").clear()
    expect(listed.first).to_have_text("r0")
    retype(page, "x = 287", "x = 2.5 ")
    expect(page.locator("#rules .edited th")).to_have_text("r287")
    expect(page.locator("#rules .edited")).to_be_in_viewport()


@pytest.mark.parametrize("width", [800, 390])
def test_on_a_narrow_screen_a_clicked_rule_shows_its_text(edit, files, page, expect, width):
    page.set_viewport_size({"width": width, "height": 700})
    edit(*files())
    press(page, "thin")
    expect(page.locator("#rows .rule")).to_contain_text("income <= 2000")
    expect(page.locator("#rows .rule")).to_be_in_viewport()
    assert page.locator("#rows .rule").bounding_box()["y"] >= 48  # below the header
    press(page, "edit it")
    expect(page.locator(".cm-activeLine")).to_have_text("RULE thin:")
    expect(page.locator(".cm-activeLine")).to_be_in_viewport()


def test_a_file_with_no_brackets_can_be_counted(edit, files, page, expect):
    edit(*files())
    press(page, "Recount on this table")
    expect(page.locator(".cm-content")).to_contain_text("matched 3")


def test_rows_are_numbered_as_diff_numbers_them(edit, files, page, expect):
    rules, rows = files(rows="A title\n\n" + APPLICANTS)
    edit(rules, rows)
    retype(page, "5000", "3500")
    [flow] = rulegen.diff(rules, rulegen.parse(text_of(page)), rows).impact.flows
    assert list(flow.rows) == [12]
    expect(page.locator("#rows tbody td").first).to_have_text("12")


def test_it_follows_the_dark_theme(edit, files, page):
    edit(*files())
    for scheme, is_dark in (("dark", True), ("light", False)):
        page.emulate_media(color_scheme=scheme)
        for part in ("header", "#editor", "#rules", ".tile"):
            paper, ink = lightness(page, part, "backgroundColor"), lightness(page, part, "color")
            assert (paper < 0.2 < 0.8 < ink) if is_dark else (ink < 0.2 < 0.8 < paper)


def test_a_click_on_a_rule_finds_it_while_the_text_has_an_error(edit, files, page, expect):
    edit(*files())
    select(page, "TARGET")
    page.keyboard.insert_text("IF\n\n\nTARGET")
    expect(page.locator("#stale")).to_be_visible()
    press(page, "owner")
    expect(page.locator(".cm-activeLine")).to_have_text("RULE owner:")


def test_with_no_table_a_click_on_a_rule_leads_to_its_text(edit, files, page, expect):
    page.set_viewport_size({"width": 800, "height": 500})
    edit(files()[0])
    press(page, "rich")
    expect(page.locator(".cm-activeLine")).to_have_text("RULE rich:")
    expect(page.locator(".cm-activeLine")).to_be_in_viewport()


def test_the_chosen_rule_and_the_search_outlast_a_reload(edit, files, page, expect):
    edit(*files())
    page.get_by_role("searchbox").fill("own")
    press(page, "owner")
    page.reload()
    expect(page.locator("#rows h2")).to_have_text("Rows decided by owner")
    expect(page.get_by_role("searchbox")).to_have_value("own")
