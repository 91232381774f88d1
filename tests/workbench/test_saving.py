import codecs
import os
from pathlib import Path

import pytest

from rulegen.workbench.document import ChangedOnDiskError, Document
from tests.reporting.samples import LOANS

EDITED = LOANS.replace("2000", "2100  # für")


def test_saving_writes_the_text_as_typed_and_nothing_else(connect, files):
    rules, rows = files()
    rules.chmod(0o640)
    post = connect(rules, rows)
    version = post("save", text=EDITED, version=post("open")["version"])["version"]
    assert post("open") == {"text": EDITED, "version": version, "unsaved": []}
    assert rules.read_bytes() == EDITED.encode()
    assert rules.stat().st_mode & 0o777 == 0o640
    assert set(Path().iterdir()) == {rules, rows}


def test_a_file_that_changed_on_disk_is_not_overwritten(connect, files):
    rules, _ = files()
    post = connect(rules)
    version, times = post("open")["version"], rules.stat()
    theirs = LOANS.replace("2000", "3000")
    rules.write_text(theirs)
    os.utime(rules, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert post("save", 409, text=EDITED, version=version)["kind"] == "changed"
    assert rules.read_text() == theirs


def test_a_new_file_is_written_unless_one_has_appeared_meanwhile(connect, files):
    new, rows = Path("new.rules"), files()[1]
    post = connect(new, rows)
    assert post("open") == {"text": "", "version": "", "unsaved": []}
    new.write_text("theirs")
    assert post("save", 409, text=LOANS, version="")["kind"] == "changed"
    new.unlink()
    post("save", text=LOANS, version="")
    assert new.read_text() == LOANS


def test_unsaved_text_is_kept_in_private_for_its_own_file(connect, files):
    rules, rows = files()
    connect(rules)("keep", page="a1", text=EDITED, version="v1")
    post = connect(rules.resolve())
    assert post("open")["unsaved"] == ["a1"]
    assert post("unsaved", page="a1").items() >= {"text": EDITED, "version": "v1"}.items()
    assert connect("other.rules", rows)("open")["unsaved"] == []
    post("keep", 422, page="../a1", text=EDITED, version="v1")
    assert set(Path().iterdir()) == {rules, rows}
    folder = Path(os.environ["XDG_STATE_HOME"], "rulegen", "unsaved")
    assert folder.stat().st_mode & 0o777 == 0o700
    connect(rules)("keep", page="a1", text=None)
    assert not any(folder.iterdir())


@pytest.mark.parametrize("fault", [ChangedOnDiskError, OSError])
def test_trouble_during_the_write_leaves_the_file_alone(files, monkeypatch, fault):
    rules, rows = files()
    document = Document(rules)
    version = document.read().version

    def meddle(_):
        rules.write_text("theirs")
        if fault is OSError:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", meddle)
    with pytest.raises(fault):
        document.save(EDITED, version)
    assert rules.read_text() == "theirs"
    assert set(Path().iterdir()) == {rules, rows}


def test_text_with_errors_is_saved_only_on_request(connect, files):
    rules, _ = files()
    post = connect(rules)
    version = post("open")["version"]
    assert post("save", 409, text="IF", version=version)["kind"] == "errors"
    for unwritable in ("\0", "\ud800"):
        post("save", 422, text=unwritable, version=version, despite_errors=True)
    assert rules.read_text() == LOANS
    post("save", text="IF", version=version, despite_errors=True)
    assert rules.read_text() == "IF"


def test_a_read_only_file_is_not_replaced(connect, files, monkeypatch):
    rules, _ = files()
    post = connect(rules)
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write whatever the mode is
    assert "read-only" in post("save", 422, text=EDITED, version=post("open")["version"])["error"]
    assert rules.read_text() == LOANS


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8-sig", codecs.BOM_UTF8), ("utf-16", b""), ("cp1252", b"")]
)
def test_a_windows_file_keeps_its_line_ends(files, encoding, mark):
    rules, _ = files()
    rules.write_text(EDITED, encoding, newline="\r\n")
    document = Document(rules)
    text, version = document.read()
    assert text == EDITED
    document.save(text, version)
    assert rules.read_bytes() == mark + EDITED.replace("\n", "\r\n").encode()


def test_a_link_stays_a_link_and_a_deleted_file_comes_back(files):
    rules, link = files()[0], Path("link.rules")
    link.symlink_to(rules)
    document = Document(link)
    version = document.read().version
    rules.unlink()
    document.save(EDITED, version)
    assert link.is_symlink()
    assert rules.read_text("utf-8") == EDITED
