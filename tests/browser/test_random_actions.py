"""Whatever users do in several pages, no text is lost unless one of them chooses that.

For a longer run: `RULEGEN_RANDOM_RUNS=40 pytest tests/browser/test_random_actions.py`.
"""

import os
import re
from dataclasses import dataclass, field
from itertools import count
from random import Random

import pytest

from tests.browser.driving import come_back, press, select, text_of, until
from tests.reporting.samples import LOANS

STEPS = 40
MOST_TABS = 3
WEIGHTS = {
    "type": 6,
    "undo": 4,
    "redo": 2,
    "save": 5,
    "reload": 2,
    "change_on_disk": 2,
    "look": 2,
    "open_tab": 1,
    "restart": 0.5,
}


def marks(text):
    return set(re.findall(r"# mark \d+", text))


@dataclass
class Tab:
    page: object
    text: str
    typed: set = field(default_factory=set)


class Users:
    """Each thing that is typed, or changed on disk, is a line with a mark of its own."""

    def __init__(self, rules, launch, open_page, expect, seed):
        self.rules, self.launch, self.open_page, self.expect = rules, launch, open_page, expect
        self.random, self.numbers = Random(seed), count()
        self.on_disk = {LOANS}  # every text that the file has had
        self.workbenches, self.tabs = [launch(rules), launch(rules)], []
        self.open_tab(None)

    def act(self):
        [action] = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        getattr(self, action)(self.random.choice(self.tabs))
        self.on_disk.add(self.rules.read_text())
        for tab in self.tabs:  # only a text that was saved may give way to a newer file
            now = text_of(tab.page)
            assert now == tab.text or {now, tab.text} <= self.on_disk, action
            tab.text = now

    def type(self, tab):
        mark = f"# mark {next(self.numbers)}"
        select(tab.page, "DEFAULT")
        tab.page.keyboard.press("Home")
        tab.page.keyboard.insert_text(f"{mark}\n")
        before, tab.text = tab.text, text_of(tab.page)
        assert mark in tab.text
        assert marks(before) <= marks(tab.text) or before in self.on_disk
        tab.typed.add(mark)

    def undo(self, tab, keys="Control+z"):
        tab.page.keyboard.press(keys)
        tab.text = text_of(tab.page)

    def redo(self, tab):
        self.undo(tab, "Control+Shift+z")

    def save(self, tab):
        page, before = tab.page, self.rules.read_text()
        if page.locator("#save").is_disabled() or tab.text == before:
            return
        with page.expect_response("**/save") as saving:
            page.keyboard.press("Control+s")
        if saving.value.ok:
            assert self.rules.read_text() == tab.text
            assert marks(before) - marks(tab.text) <= tab.typed  # its own, which it has undone
        else:
            self.expect(page.locator("#alert-changed")).to_be_visible()
            assert self.rules.read_text() == before
            choice = self.random.choice(["Keep mine", "Take theirs", None])
            if choice is None:
                return
            self.expect(page.locator("#differences")).to_contain_text(
                max(marks(before) ^ marks(tab.text), default="", key=lambda m: int(m[7:]))
            )
            press(page, choice)
            tab.text = tab.text if choice == "Keep mine" else before
        self.expect(page.locator("#state")).to_have_text("Saved")
        assert self.rules.read_text() == tab.text

    def reload(self, tab):
        tab.page.reload()
        self.expect(tab.page.locator("#state")).not_to_be_empty()

    def change_on_disk(self, _):
        staged = self.rules.with_suffix(".new")
        staged.write_text(f"# mark {next(self.numbers)}\n{self.rules.read_text()}")
        staged.replace(self.rules)

    def look(self, tab):
        with tab.page.expect_response("**/open"):
            come_back(tab.page)

    def open_tab(self, _):
        if len(self.tabs) < MOST_TABS:
            page = self.open_page()
            page.goto(self.random.choice(self.workbenches).url)
            self.expect(page.locator("#state")).to_have_text("Saved")
            self.tabs.append(Tab(page, self.rules.read_text()))

    def restart(self, _):
        """Each text that was never saved is offered by a page of the new workbench."""
        unsaved = [tab.text for tab in self.tabs if tab.text not in self.on_disk]
        copies = self.workbenches[0].session.unsaved
        until(lambda: {edit.text for edit in copies.read().values()} >= set(unsaved))
        for workbench in self.workbenches:
            workbench.stop()
        for tab in self.tabs:
            tab.page.close()
        self.workbenches, self.tabs = [self.launch(self.rules), self.launch(self.rules)], []
        self.open_tab(None)
        [tab], offered = self.tabs, []
        for _ in self.workbenches[0].session.open()[1]:
            if offered:
                press(tab.page, "Undo")
            press(tab.page, "Open them here")
            offered.append(text_of(tab.page))
        assert set(offered) >= set(unsaved)
        tab.text = text_of(tab.page)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RULEGEN_RANDOM_RUNS", "1"))))
def test_no_text_is_lost_without_a_choice(files, launch, open_page, expect, seed):
    users = Users(files()[0], launch, open_page, expect, seed)
    for _ in range(STEPS):
        users.act()
    users.restart(None)
