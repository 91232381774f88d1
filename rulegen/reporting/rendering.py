"""The templates' environment, in which whatever a user wrote stays text."""

from functools import cache, partial
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from rulegen.analysis.check.findings import record_text
from rulegen.engine.metrics.bands import format_points
from rulegen.engine.metrics.quantities import QuantityEvaluation
from rulegen.engine.record.facts import value_text
from rulegen.exports.diagram.flow import outcome_text, typeset
from rulegen.language.printing.printer import (
    format_conclusion,
    format_formula,
    format_preconditions,
)
from rulegen.language.spelling import format_name
from rulegen.model.columns import type_word
from rulegen.model.measures import wilson_interval
from rulegen.model.rulebase import Vocabulary
from rulegen.model.statements import Default, Rule, conclusions
from rulegen.reporting.plots import Palette, coverage_scale
from rulegen.reporting.verdict import verdict
from rulegen.support.display import and_text, counted, decimals, percent, printable


@cache
def templates(*packages: str) -> Environment:
    """The report's templates, and those of any further packages."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "rulegen.reporting")]),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        percent=lambda share, absent="–": percent(share, absent),
        share="{:.2%}".format,
        number="{:,}".format,
        amount=_amount,
        decimals=partial(decimals, absent="–"),
        points=format_points,
        counted=counted,
        listed=and_text,
        interval=wilson_interval,
        name=format_name,
        type_word=type_word,
        formula=format_formula,
        outcome=outcome_text,
        value=_value,
        exact=escape,  # for what the browser sends back, which must not be altered
        record=record_text,
        tests=_tests,
        typeset=typeset,
        breakable=_breakable,
        conclusion=_conclusion,
        palette=Palette,
        coverage_scale=coverage_scale,
        verdict=verdict,
    )
    environment.tests["quantity"] = lambda found: isinstance(found, QuantityEvaluation)
    return environment


def _visible(value: Any) -> Any:
    """Direction overrides and the like would make a page read other than the rules run."""
    return printable(value) if type(value) is str else value


def _breakable(name: str) -> Markup:
    """A name that may wrap after its underscores."""
    return Markup("_<wbr>").join(printable(name).split("_"))


def _amount(number: float | None) -> str:
    """A measured number, to the digits that matter."""
    if number is None:
        return "–"
    return f"{number:,.0f}" if 100 <= abs(number) < 1e15 else f"{number:.3g}"


def _value(value: Any, is_computed: bool = True) -> str:
    if isinstance(value, tuple | list):
        return "; ".join(value) or "none"
    return value if isinstance(value, str) else value_text(value, is_computed)


def _tests(decider: Rule | Default, vocabulary: Vocabulary) -> list[str]:
    """The preconditions as the rule file writes them. A default has none."""
    return format_preconditions(decider.condition, vocabulary) if isinstance(decider, Rule) else []


def _conclusion(decider: Rule | Default) -> tuple[str, str]:
    """As the rule file writes it, in two parts: up to the sign, and the outcome."""
    head = f"{format_name(decider.concludes)} {decider.sign} "
    return head, format_conclusion(*conclusions(decider)[0]).removeprefix(head)
