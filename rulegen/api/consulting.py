"""Reaching a decision by questions and answers."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from rulegen.analysis.consult.consultation import Consultation
from rulegen.api.arguments import Rules, rule_set
from rulegen.support.diagnostics import DataError


def consult(
    rules: Rules,
    facts: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    answers: Iterable[tuple[str, Any]] = (),
) -> Consultation:
    """A dialogue that asks only what can still change the outcome.

    `facts` are known from the start: a mapping, or a YAML file that holds one. `answers` are
    those of an earlier consultation, each used if its question comes up.
    """
    base = rule_set(rules).base
    if not isinstance(facts, str | os.PathLike):
        return Consultation(base, facts, answers)
    from rulegen.data.yaml_files import load_yaml

    try:
        return Consultation(base, load_yaml(facts), answers)
    except DataError as error:
        raise DataError(f"{os.fspath(facts)}: {error}", error.field) from None
