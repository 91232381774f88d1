"""Running test cases against a rule set."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rulegen.analysis.cases.files import read_cases, table_cases
from rulegen.analysis.cases.runner import CaseReport, run
from rulegen.api.arguments import Rules, rule_set
from rulegen.data.files import TABLE_ENDINGS, file_ending, origin_of
from rulegen.data.yaml_files import load_yaml
from rulegen.engine.record.runtime import OnMissing

if TYPE_CHECKING:
    from rulegen.data.options import Source


def run_cases(
    rules: Rules,
    cases: "Source | Sequence[Mapping[str, Any]] | Mapping[str, Any]",
    *,
    on_missing: OnMissing = "default",
) -> CaseReport:
    """Decide each case and compare with what it expects.

    `cases` is a YAML file, the same lists and mappings in Python, or a table with a case in each
    row. A case that cannot be read raises `RulegenError`; one that fails is in `failures`.
    """
    base = rule_set(rules).base
    if isinstance(cases, Mapping | Sequence) and not isinstance(cases, str):
        return run(base, read_cases(cases, base, "<cases>"), on_missing)
    if isinstance(cases, str | os.PathLike) and file_ending(cases) not in TABLE_ENDINGS:
        return run(base, read_cases(load_yaml(cases), base, origin_of(cases)), on_missing)
    from rulegen.data.tables import open_table

    return run(base, table_cases(open_table(cases), base), on_missing)
