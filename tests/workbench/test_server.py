"""Who gets an answer, on a workbench that each test starts for itself."""

import json
import signal
import subprocess
import sys
from http.client import HTTPConnection
from queue import Queue
from urllib.parse import urlsplit

import pytest

from rulegen.cli.main import main
from tests.reporting.samples import LOANS


def request(url, body=None, **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=30)
    headers = {"Content-Type": "application/json", **headers}
    sent = None if body is None else json.dumps(body)
    connection.request("GET" if body is None else "POST", address.path, sent, headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def origin_of(url):
    return url.rsplit("/", 2)[0]


def test_it_listens_on_loopback_with_a_new_token_each_time(launch, files):
    one, two = launch(*files()), launch(*files())
    assert one._server.socket.getsockname()[0] == "127.0.0.1"
    assert request(one.url).status == 200
    assert request(origin_of(one.url) + urlsplit(two.url).path).status == 403


@pytest.mark.parametrize("path", ["/", "/open", "/static/scripts/editor.js", "/%C3%A9/", "//"])
def test_nothing_is_served_without_the_token(launch, files, path):
    workbench = launch(*files())
    response = request(origin_of(workbench.url) + path)
    assert response.status == 403
    assert urlsplit(workbench.url).path not in response.text


def test_host_and_origin_must_be_its_own(launch, files):
    rules, rows = files()
    url = launch(rules, rows).url
    own, port = origin_of(url), urlsplit(url).port
    version = json.loads(request(f"{url}open", {}, Origin=own).text)["version"]
    save = f"{url}save", {"text": "DEFAULT risk = good", "version": version}
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"http://other.example:{port}", "Host": f"other.example:{port}"},
    ):
        assert request(*save, **headers).status == 403
    assert request(url, Host=f"other.example:{port}").status == 403
    assert request(url, Origin="http://other.example").status == 403
    assert rules.read_text() == LOANS
    assert request(*save, Host=f"localhost:{port}", Origin=f"http://localhost:{port}").status == 200


def test_the_address_for_the_browser_works_once(launch, files):
    workbench = launch(*files())
    assert request(workbench.one_time_url).headers["Location"] == urlsplit(workbench.url).path
    assert request(workbench.one_time_url).status == 403


def test_only_its_own_assets_are_served_and_under_a_strict_policy(launch, files):
    url = launch(*files()).url
    policy = request(url).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert "javascript" in request(f"{url}static/scripts/editor.js").headers["Content-Type"]
    for path in ("loans.rules", "static/../app.py", "shared/../report.py"):
        assert request(url + path).status == 404


@pytest.mark.parametrize("body", [[], {}, {"text": 1}, {"text": LOANS, "rows_from": "x"}])
def test_a_malformed_request_is_refused(launch, files, body):
    url = launch(*files()).url
    assert request(f"{url}figures", body, Origin=origin_of(url)).status == 400


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.rules"], "No such file"),
        (["absent/new.rules", "rows.csv"], "there is no folder absent"),
        (["-"], "not a file that edits could be saved to"),
        (["loans.json"], "is an export"),
        (["rows.csv", "loans.rules"], "this is a rule file"),
        (["loans.rules", "--goal", "rsk"], "did you mean 'risk'"),
        (["loans.rules", "rows.csv", "--target", "x"], "no column named 'x'"),
        (["loans.rules", "--target", "x"], "of no use without data"),
        (["loans.rules", "--port", "70000"], "up to 65535"),
    ],
)
def test_bad_input_is_refused_before_it_serves(launch, files, capsys, arguments, message):
    files()
    assert main(["edit", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_a_port_in_use(launch, files, capsys):
    port = urlsplit(launch(*files()).url).port
    assert main(["edit", "loans.rules", "--port", str(port)]) == 2
    assert f"cannot listen on port {port}" in capsys.readouterr().err


def test_without_flask_it_names_the_extra(files, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "flask", None)
    assert main(["edit", str(files()[0])]) == 2
    assert "`workbench` extra" in capsys.readouterr().err


def test_the_browser_is_not_given_the_token(launch, files, capsys, monkeypatch):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setattr(
        "rulegen.workbench.server.Workbench.serve", lambda w: w._server.server_close()
    )
    assert main(["edit", str(files()[0])]) == 0
    printed, given = capsys.readouterr().out.strip(), opened.get(timeout=10)
    assert origin_of(given) == origin_of(printed)
    assert given != printed


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_the_command_serves_until_it_is_interrupted(launch, files):
    command = [sys.executable, "-m", "rulegen", "edit", *files(), "--no-browser"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs deaf to Ctrl+C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert "rows.csv, 10 rows" in request(process.stdout.readline().strip()).text
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
            assert len(process.stderr.read().splitlines()) == 1
        finally:
            process.kill()
