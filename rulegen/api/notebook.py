"""Rules as a table in a notebook."""

from html import escape

from rulegen.language.printing.printer import format_conclusion, format_preconditions
from rulegen.model.measures import COUNTS, SHARES, Measures
from rulegen.model.rulebase import RuleBase, RuleList, Vocabulary
from rulegen.model.statements import Default, Rule
from rulegen.support.display import counted, printable

_RULES_SHOWN = 200  # for each list
_LEFT = ' style="text-align:left;vertical-align:top"'
_RIGHT = ' style="text-align:right;vertical-align:top"'
_FIGURES = (*SHARES, *COUNTS)


def rules_html(base: RuleBase) -> str:
    # Without these classes, a notebook would typeset the text between two dollar signs.
    tables = "".join(_table(found, base.vocabulary) for found in reversed(base.lists.values()))
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}</div>'


def _text(text: str) -> str:
    return escape(printable(text))


def _table(rule_list: RuleList, vocabulary: Vocabulary) -> str:
    if rule_list.let:
        formula = format_conclusion(rule_list.name, rule_list.let.formula)
        return f"<p><b>LET</b> <code>{_text(formula)}</code></p>"
    brackets = [decider.measures for decider in rule_list.deciders if decider.measures]
    figures = tuple(f for f in _FIGURES if any(getattr(b, f) is not None for b in brackets))
    head = "".join(f"<th{_LEFT}>{title}</th>" for title in ("rule", "IF", "THEN"))
    head += "".join(f"<th{_RIGHT}>{title}</th>" for title in figures)
    rules = zip(rule_list.rules[:_RULES_SHOWN], rule_list.labels, strict=False)
    rows = [_row(rule, label, figures, vocabulary) for rule, label in rules]
    if len(rule_list.rules) > _RULES_SHOWN:
        rest = counted(len(rule_list.rules) - _RULES_SHOWN, "more rule")
        rows.append(f'<tr><td></td><td colspan="2"{_LEFT}><i>{rest}: print them</i></td></tr>')
    if rule_list.default:
        otherwise = "to start with" if rule_list.adds else "otherwise"
        rows.append(_row(rule_list.default, rule_list.labels[-1], figures, vocabulary, otherwise))
    caption = f"<b>{_text(rule_list.name)}</b>: {counted(len(rule_list.rules), 'rule')}"
    how = "every one that is true counts" if rule_list.adds else "the first that is true decides"
    return (
        f"<table><caption{_LEFT}>{caption}; {how}</caption>"
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    )


def _row(
    decider: Rule | Default,
    label: str,
    figures: tuple[str, ...],
    vocabulary: Vocabulary,
    otherwise: str = "",
) -> str:
    name, condition = _text(label), f"<i>{otherwise}</i>"
    if isinstance(decider, Rule):
        name += " <small>pinned</small>" if decider.pinned else ""
        texts = format_preconditions(decider.condition, vocabulary)
        condition = "<br><b>AND</b> ".join(f"<code>{_text(text)}</code>" for text in texts)
    conclusion = format_conclusion(decider.concludes, decider.outcome, decider.sign)
    reason = "" if decider.reason is None else f"<br><i>{_text(decider.reason)}</i>"
    cells = (name, condition, f"<code>{_text(conclusion)}</code>{reason}")
    values = (getattr(decider.measures or Measures(), figure) for figure in figures)
    return (
        f"<tr>{''.join(f'<td{_LEFT}>{cell}</td>' for cell in cells)}"
        f"{''.join(f'<td{_RIGHT}>{_figure(value)}</td>' for value in values)}</tr>"
    )


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:,}"
