"""Driving the workbench in headless Chromium, for the tests, the benchmark and the screenshots."""

import re
import shutil
import time

PATIENCE = 120  # in seconds

_IN_EDITOR = """async (text) => {
  const { EditorView } = await import(new URL("static/vendor/codemirror.js", location));
  const view = EditorView.findFromDOM(document.querySelector(".cm-editor"));
  const all = view.state.doc.toString();
  if (text === null) return all;
  const anchor = all.indexOf(text);
  if (anchor < 0) throw new Error(`the editor has no ${text}`);
  const effects = EditorView.scrollIntoView(anchor, { y: "center" });
  view.dispatch({ selection: { anchor, head: anchor + text.length }, effects });
  view.focus();
}"""


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def until(attempt):
    deadline = time.monotonic() + PATIENCE
    while not (found := attempt()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def come_back(page):
    """As when the user returns from another program."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def settle(page):
    """Wait until the figures and the findings are those of the text."""
    for panel in ("figures", "findings"):
        page.wait_for_selector(f"#{panel}[aria-busy=false]", state="attached")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def consult(page):
    page.get_by_role("tab", name="Consult").click()


def lightness(page, selector, colour):
    """From 0 to 1, of the style `color` or `backgroundColor`."""
    style = page.locator(selector).first.evaluate(f"(e) => getComputedStyle(e).{colour}")
    return sum(map(int, re.findall(r"\d+", style)[:3])) / (3 * 255)


def text_of(page):
    return page.evaluate(_IN_EDITOR, None)


def select(page, text):
    page.evaluate(_IN_EDITOR, text)


def retype(page, old, new):
    select(page, old)
    page.keyboard.type(new)
    settle(page)
