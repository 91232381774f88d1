"""Rules in a service: with Lark alone, as an exported module, over HTTP and in forked workers."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import lark
import pytest

import rulegen
from tests.engine.test_formulas_and_sums import APPLICANT
from tests.pages import ROOT

POLICY = Path(__file__).with_name("policy.rules")
RECORD = json.dumps(APPLICANT, default=str)
WORKER = """
import multiprocessing, sys, rulegen

def attempt(job):
    try:
        return eval(job) and "done"
    except rulegen.RulegenError as error:
        return str(error)

rules, table = rulegen.parse("IF bill_length_mm > 40 THEN y = long"), "examples/penguins.csv"
exec(sys.argv[1])
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map_async(attempt, sys.argv[2:]).get(60), sep="\\n")
"""


def python(*arguments, **keywords):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **keywords).stdout


@pytest.fixture
def with_lark_alone(tmp_path):
    """A folder from which `python -S` can import rulegen and Lark, and nothing else."""
    package = tmp_path / "rulegen"
    package.mkdir()
    for part in [*Path(rulegen.__file__).parent.iterdir(), ROOT / "grammars"]:
        if not (package / part.name).exists():
            (package / part.name).symlink_to(part)
    (tmp_path / "lark").symlink_to(Path(lark.__file__).parent)
    return tmp_path


def test_lark_is_enough_to_parse_decide_and_explain(with_lark_alone):
    script = (
        "import importlib.util, json, sys, rulegen\n"
        "assert not importlib.util.find_spec('numpy')\n"
        "rules, record = rulegen.parse(sys.argv[1]), json.loads(sys.argv[2])\n"
        "print(rules.decide(record).values['fee'], rules.explain(record))"
    )
    assert python(
        "-S", "-c", script, POLICY.read_text("utf-8"), RECORD, cwd=with_lark_alone
    ).startswith("23.46 decision = refer\n")


@pytest.mark.parametrize("is_exported", [False, True])
def test_the_service_in_the_manual_answers(with_lark_alone, is_exported):
    page = (ROOT / "docs" / "running.md").read_text("utf-8")
    (source,) = re.findall(r"`service.py`.*?```py\n(.*?)```", page, re.S)
    (with_lark_alone / "loan.rules").write_bytes(POLICY.read_bytes())
    if is_exported:
        (with_lark_alone / "loan.py").write_text(rulegen.export(POLICY, "python"), "utf-8")
        (with_lark_alone / "lark").unlink()
        loading = re.compile(r"^import rulegen\n\n.*\.decide\n", re.M)
        source, found = loading.subn("from loan import decide\n", source)
        assert found
    serving = "server = make_server('127.0.0.1', 0, app); print(server.server_port, flush=True)"
    (with_lark_alone / "service.py").write_text(source, "utf-8")
    script = f"from service import *; {serving}; server.serve_forever()"
    with subprocess.Popen(
        [sys.executable, "-S", "-c", script], cwd=with_lark_alone, stdout=subprocess.PIPE
    ) as service:
        try:
            address = f"http://127.0.0.1:{int(service.stdout.readline())}"
            post = build_opener(ProxyHandler({})).open
            with post(address, RECORD.encode()) as answer:
                assert json.load(answer) == rulegen.load(POLICY).decide(APPLICANT).to_dict()
            with pytest.raises(HTTPError) as refusal:
                post(address, b'{"debt": 1}')
            assert refusal.value.code == 400
            assert "the record has no 'applied'" in json.load(refusal.value)["error"]
        finally:
            service.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="only there is fork the default")
def test_a_forked_worker_works_or_says_why_not():
    jobs = ["rules.decide({'bill_length_mm': 1})", "len(rules.predict(table))"]
    assert python("-c", WORKER, "import polars", *jobs, cwd=ROOT) == "done\ndone\n"
    jobs += ["rules.evaluate(table)", "rulegen.learn(table)"]
    decided, *refused = python("-c", WORKER, jobs[1], *jobs, cwd=ROOT).splitlines()
    assert decided == "done"
    assert len(refused) == 3 and all('get_context("spawn")' in line for line in refused)
