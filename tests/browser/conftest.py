import pytest

from tests.browser.driving import chromium_path, settle
from tests.workbench.conftest import files, launch

__all__ = ["files", "launch"]


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if chromium_path() is None:
        pytest.skip("there is no Chromium on the PATH")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def open_page(browser):
    """A page fails its test on a script error, a breach of its policy, or a remote request."""
    context = browser.new_context(viewport={"width": 1300, "height": 850})
    faults = []
    local = ("http://127.0.0.1:", "blob:", "data:", "file:")

    def answer(dialog):
        if dialog.type != "beforeunload":
            faults.append(dialog.message)
        dialog.accept()

    context.on("weberror", lambda failure: faults.append(failure.error))
    context.on("dialog", answer)
    context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    context.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield context.new_page
    context.close()
    assert faults == []


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture
def edit(launch, page):
    def start(*arguments):
        workbench = launch(*arguments)
        page.goto(workbench.one_time_url)
        settle(page)
        return workbench

    return start
