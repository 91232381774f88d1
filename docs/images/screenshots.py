"""Makes the manual's screenshots from the examples: `python -m docs.images.screenshots`."""

import os
import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from threading import Thread

from playwright.sync_api import Page, sync_playwright

import rulegen
from rulegen.workbench.server import Workbench
from tests.browser.driving import chromium_path, press, retype, settle, text_of

IMAGES = Path(__file__).resolve().parent
EXAMPLES = IMAGES.parents[1] / "examples"


def edit(page: Page, rules: str, table: str) -> None:
    workbench = Workbench(rules, EXAMPLES / table)
    Thread(target=workbench.serve, daemon=True).start()
    page.goto(workbench.url)
    settle(page)


def an_edit(page: Page) -> None:
    edit(page, shutil.copy(EXAMPLES / "flights.rules", "."), "flights-2013-h2.csv")
    retype(page, re.search(r"dep_delay > \d+", text_of(page))[0], "dep_delay > 30")


def a_learned_score(page: Page) -> None:
    edit(page, "loans.rules", "loans.csv")
    page.get_by_label("The share to find, in percent").fill("70")
    page.get_by_role("radio", name="A score").check()
    page.get_by_label("Scale").fill("600 50 20")
    press(page, "Learn the rules")
    page.wait_for_selector("#slider", timeout=300_000)
    settle(page)


def a_report(page: Page) -> None:
    rules, table = EXAMPLES / "flights.rules", EXAMPLES / "flights-2013-h2.csv"
    rulegen.report(rules, table, title="Late arrivals").save("report.html")
    page.goto(Path("report.html").resolve().as_uri())


SCENES = {
    "workbench": (an_edit, 1280, 720),
    "threshold": (a_learned_score, 1280, 720),
    "report": (a_report, 1000, 940),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        os.environ["XDG_STATE_HOME"] = folder  # where the workbench keeps unsaved text
        browser = playwright.chromium.launch(executable_path=chromium_path())
        for name, (stage, width, height) in SCENES.items():
            page = browser.new_page(viewport={"width": width, "height": height})
            stage(page)
            page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
