import re

import pytest

import rulegen
from tests.browser.driving import consult, press, until
from tests.reporting.samples import EXAMPLES

SYMPTOMS = """\
INPUT fever: {yes, no}
INPUT cough: {yes, no}
INPUT rash: {yes, no}
IF fever = yes AND cough = yes AND rash = yes THEN advice = isolate
IF fever = no AND rash = yes THEN advice = cream
DEFAULT advice = rest
"""
ONE_QUESTION = {
    "born": "INPUT born: date\nIF born < 1960-01-01 THEN band = old\nDEFAULT band = young",
    "temperature": "IF temperature > 38 THEN fever = yes\nDEFAULT fever = no",
    "allergy": "IF allergy != penicillin THEN drug = amoxicillin\nDEFAULT drug = other",
}


@pytest.fixture
def begin(edit, files, page, expect):
    def start(text):
        edit(files(text)[0])
        consult(page)
        expect(page.locator("#question")).to_be_visible()

    return start


def answer(page, text):
    page.locator("#dialogue input").fill(text)
    page.keyboard.press("Enter")


def test_a_chained_consultation_without_data(edit, page, expect):
    edit(EXAMPLES / "car-trouble.rules")
    consult(page)
    press(page, "no")
    expect(page.locator("#question")).to_have_text("fuel_leak?")
    page.get_by_text("Why this question?").click()
    expect(page.locator(".why")).to_contain_text("advice is the goal")
    press(page, "yes")
    expect(page.locator("#outcome")).to_have_text("get_clear")
    expect(page.locator(".step").last).to_contain_text("hazard = yes")


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_a_double_press_answers_one_question(begin, page, expect, device):
    begin(SYMPTOMS)
    yes = page.get_by_role("button", name="yes", exact=True)
    if device == "mouse":
        yes.hover()
        page.mouse.down()
        page.mouse.up()
    else:
        yes.press("Enter")
    # The second half comes just after the next question has appeared.
    expect(page.locator(".answers li")).to_have_count(1)
    asked = page.locator("#question").inner_text()
    if device == "mouse":
        yes.hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    else:
        page.keyboard.press("Enter")
    press(page, "no")
    expect(page.locator(".answers li").nth(1)).to_have_text(f"{asked} no change")


def test_a_change_or_a_reload_keeps_the_answers_that_still_apply(begin, page, expect):
    begin(SYMPTOMS)
    for number in range(3):
        expect(page.locator(".answers li")).to_have_count(number)
        press(page, "yes")
    expect(page.locator("#outcome")).to_have_text("isolate")
    page.reload()
    expect(page.locator("#outcome")).to_have_text("isolate")
    press(page, "Change fever?")
    expect(page.locator("#question")).to_have_text("fever?")
    press(page, "no")
    expect(page.locator("#outcome")).to_have_text("cream")
    expect(page.locator(".answers span")).to_have_text(["fever?", "rash?"])
    expect(page.locator("#spare")).to_contain_text("cough? yes")
    press(page, "Start again")
    expect(page.locator(".answers")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "typed", "reading", "outcome"),
    [
        ("born", "25/12/55", "1955", "old"),
        ("temperature", "(38.5)", "38.5", "yes"),
        ("allergy", "penicilin", "penicillin", "other"),
    ],
)
def test_a_doubtful_answer_is_asked_back(begin, page, expect, name, typed, reading, outcome):
    begin(ONE_QUESTION[name])
    answer(page, typed)
    offered = page.locator("#dialogue [role=alert] button").filter(has_not_text="-38.5")
    offered.filter(has_text=reading).click()
    expect(page.locator("#outcome")).to_have_text(outcome)


@pytest.mark.parametrize(
    ("name", "typed"),
    [("temperature", "none"), ("temperature", "."), ("born", "01/02/1955"), ("born", "soon")],
)
def test_a_refusal_speaks_to_the_person_answering(begin, page, expect, name, typed):
    begin(ONE_QUESTION[name])
    answer(page, typed)
    refusal = page.locator("#dialogue [role=alert]")
    expect(refusal).to_contain_text(typed)
    expect(page.locator(".answers")).to_have_count(0)
    assert not any(word in refusal.inner_text() for word in ("READ", "declare", "--"))


def test_an_unknown_that_matters_is_the_plainest_thing_on_the_page(begin, page, expect):
    text = "IF tsh <= 6 OR tsh IS MISSING THEN thyroid = fine\nDEFAULT thyroid = low"
    begin(text)
    press(page, "I don’t know")
    assert rulegen.parse(text).explain({}).decision.needs == ("tsh",)
    expect(page.locator("#needs")).to_contain_text("tsh")
    expect(page.locator("#doubt")).to_be_focused()
    expect(page.locator("#announcement")).to_contain_text("tsh")
    expect(page.locator("#dialogue")).not_to_contain_text("✓")
    size = "(e) => parseFloat(getComputedStyle(e).fontSize)"
    assert page.locator("#doubt").evaluate(size) > page.locator("#outcome").evaluate(size)

    press(page, "tsh?")
    expect(page.locator("#old-answer")).to_contain_text("not known")
    answer(page, "9")
    expect(page.locator("#outcome")).to_be_focused()
    expect(page.locator("#announcement")).to_have_text("thyroid. low")


def test_an_empty_screen_has_no_answers_behind_it(begin, page, expect):
    begin(SYMPTOMS)
    page.keyboard.type("yes\nyes\nyes\n")
    press(page, "Change fever?")
    press(page, "no")
    expect(page.locator("#outcome")).to_have_text("cream")
    for left in (1, 0):
        press(page, "Back")
        expect(page.locator(".answers li")).to_have_count(left)
    press(page, "yes")
    expect(page.locator(".answers li")).to_have_count(1)
    expect(page.locator("#question")).to_be_visible()


def test_a_change_shows_the_old_answer_and_can_be_cancelled(begin, page, expect):
    begin(ONE_QUESTION["temperature"])
    answer(page, "39.5")
    page.locator(".answers button").click()
    expect(page.locator("#dialogue input")).to_have_value("39.5")
    page.keyboard.type("36")
    press(page, "Cancel")
    expect(page.locator("#outcome")).to_have_text("yes")
    expect(page.locator(".answers b")).to_have_text("39.5")


@pytest.mark.parametrize(
    ("first", "answers", "unused"), [("12", ["12", "yes", "345"], ""), ("x", [], "yes; 345")]
)
def test_typing_ahead_of_a_slow_server_loses_no_key(begin, page, expect, first, answers, unused):
    begin("INPUT b: {yes, no}\nIF a > 1 AND b = yes AND c > 1 THEN y = p\nDEFAULT y = q")
    held = []
    # A route that expires after one request would let that one go, too.
    page.route("**/consult", lambda route: route.continue_() if held else held.append(route))
    page.keyboard.type(f"{first}\nyes\n345\n")
    until(lambda: page.evaluate("true") and held)
    held[0].continue_()
    expect(page.locator(".answers b")).to_have_text(answers)
    expect(page.locator("#unused")).to_have_text(f"Typed ahead, and not used: {unused}")
    expect(page.locator("#unused")).to_be_visible(visible=bool(unused))


def test_a_refusal_and_what_it_set_aside_stay_on_show(begin, page, expect):
    begin("IF a > 1 AND c > 1 THEN y = p\nDEFAULT y = q")
    held = []
    page.route("**/consult", lambda route: held.append(route))
    for turn, (typed, unused) in enumerate([("x\n5\n", "5"), ("z\n6\n", "5; 6")]):
        page.keyboard.type(typed)
        until(lambda turn=turn: page.evaluate("true") and held[turn:])
        held[turn].continue_()
        expect(page.locator("#unused")).to_have_text(f"Typed ahead, and not used: {unused}")
        expect(page.locator("#dialogue [role=alert]")).to_contain_text(f"'{typed[0]}' is not")
    assert len(held) == 2


def test_an_unknown_that_cannot_tip_a_score_leaves_it_settled(begin, page, expect):
    begin(
        "IF a > 1 THEN score += 1\nIF b > 1 THEN score += 5\n"
        "IF score >= 1 THEN risk = high\nDEFAULT risk = low"
    )
    page.keyboard.type("don't know\n9\n")
    expect(page.locator("#outcome")).to_have_text("high")
    expect(page.locator("#doubt")).to_have_count(0)
    expect(page.locator("#dialogue")).to_contain_text(re.compile("between [15] and 6"))


def test_a_test_that_must_hold_has_a_tick_though_the_outcome_is_not_settled(begin, page, expect):
    begin(
        "IF a > 1 THEN total += 1\nIF b > 1 THEN total += 2\n"
        "IF total >= 3 THEN risk = high\nIF total >= 2 THEN risk = medium\nDEFAULT risk = low"
    )
    page.keyboard.type("unknown\n9\n")
    expect(page.locator("#outcome")).to_have_text("medium")
    expect(page.locator(".check", has_text="total >= 2").locator("span")).to_have_text("✓")
    expect(page.locator(".check", has_text="total >= 3").locator("span")).to_have_text("?")
