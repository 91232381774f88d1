import gc
import io
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rulegen
from rulegen.cli.main import main
from rulegen.data.formats import streams

# The same examples on every run, and no limit that depends on how busy the machine is.
settings.register_profile(
    "seeded",
    max_examples=100 if os.environ.get("CI") else 20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.data_too_large],
)
# For a longer search with new examples: pytest --hypothesis-profile=thorough
settings.register_profile(
    "thorough", settings.get_profile("seeded"), derandomize=False, max_examples=2000
)
settings.load_profile("seeded")


def scale_examples(in_ci):
    """How many examples a property test gets under this profile, given how many it gets in CI."""
    return max(in_ci * settings().max_examples // 100, 5)


def pytest_collection_finish():
    """The libraries and the tests last to the end, so the collector need not keep visiting them."""
    gc.collect()
    gc.freeze()


def pytest_sessionfinish(session):
    """Where everything is installed, as in CI, a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("RULEGEN_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs rulegen in an empty folder, and gives the exit status, the output and the messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rulegen.cli.output._PATIENCE", 3600)

    def run(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def ctrl_c_raises():
    """A background job starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save


@pytest.fixture
def piped(monkeypatch):
    def pipe(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return "-"

    return pipe


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few kilobytes come in many batches."""
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(streams, "_BLOCK_LINES", 0)


@pytest.fixture(scope="session")
def loans_path():
    return str(Path(__file__).parent / "engine/loans.rules")


@pytest.fixture(scope="session")
def loans(loans_path):
    return rulegen.load(loans_path)


@pytest.fixture
def applicant():
    """One whom rule r2 refuses, through the conclusion `stability`."""
    return {
        "income": 3000,
        "housing": "rent",
        "months employed": 3,
        "opened": "2023-05-01",
        "employer": "Widgets",
    }
