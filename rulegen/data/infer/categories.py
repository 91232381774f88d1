"""Which of a column's spellings are one category, and which of them names it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells import some
from rulegen.data.columns.distinct import Texts, code_type
from rulegen.data.encoded import MISSING
from rulegen.data.options import ReadOptions, flag
from rulegen.model.columns import FALSE, TRUE, TYPES, Column, Reading
from rulegen.model.values import Spellings, folded, is_marker, number_readings, shown, trimmed
from rulegen.support.display import and_text

SHEET_ERRORS = frozenset(("#div/0!", "#name?", "#null!", "#num!", "#ref!", "#spill!", "#value!"))
_BOOLEANS = {"true": "True", "false": "False"}
# How Excel spells TRUE and FALSE in a CSV file, in other languages. Its workbooks hold booleans.
_SHEET_BOOLEANS = (
    ("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("VERDADERO", "FALSO"), ("VERO", "FALSO"),
    ("VERDADEIRO", "FALSO"), ("WAAR", "ONWAAR"), ("PRAWDA", "FAŁSZ"), ("SANT", "FALSKT"),
    ("SAND", "FALSK"), ("SANN", "USANN"), ("TOSI", "EPÄTOSI"), ("ИСТИНА", "ЛОЖЬ"),
)  # fmt: skip
_WORDS = frozenset(("y", "n", "t", "f", "no", "ok"))
_SHORT_CODE = re.compile(r"[^\W\d_]{1,2}|(?:([a-z])[/|]?\1)+")
_WHOLE = re.compile(r"-?[0-9]+")

Groups = dict[str, list[str]]  # the spellings that share each key


def categories_of(
    column: Texts,
    options: ReadOptions,
    notices: list[str],
    is_target: bool = False,
    ranks: Sequence[str] = (),
) -> tuple[Column, NDArray[Any]]:
    """The column's type, and each row's code. `ranks` are its spellings, if they have an order."""
    name, texts = column.name, column.texts.to_list()
    told, missing = options.setting("case", name), options.reading(name).missing
    is_exact = told == "exact"
    read = Spellings((), missing, is_exact).read if missing else trimmed
    groups = _group_by(filter(read, ranks or texts), folded)
    if not is_exact and (markers := _markers_among_typed(groups, is_target)):
        missing += tuple(sorted(trimmed(groups.pop(key)[0]).upper() for key in markers))
    if told is None and (codes := _case_codes(groups)):
        is_exact, merge = True, flag("case", name, "merge")
        kept = f"look like different codes and were kept apart ({merge} merges them)"
        notices.append(f"{name!r}: {some(codes)} {kept}")
    if is_exact:
        groups = _group_by(chain(*groups.values()), _compose)
    named = _name_groups(groups, column, as_written=told == "exact", is_target=is_target)
    recodes = options.reading(name).recodes
    is_as_written = is_target or is_exact or recodes or ranks
    for true, false in () if is_as_written else _SHEET_BOOLEANS:
        if named.keys() == {true, false}:
            named = {FALSE: named[false], TRUE: named[true]}
            recodes = ((true, TRUE), (false, FALSE))
            notices.append(f"{name!r}: read {true} and {false} as {TRUE} and {FALSE}")
    if ranks:
        rank_of = {text: rank for rank, text in enumerate(ranks)}
        named = dict(sorted(named.items(), key=lambda item: rank_of[item[1][0]]))
    is_boolean = is_target and named.keys() == {TRUE, FALSE}
    if is_boolean:
        named = {name: named[name] for name in TYPES["boolean"].categories}
    if merged := {text: group for text, group in named.items() if group[1:]}:
        notices.append(_describe_merges(name, merged))
    notices += [
        f"{name!r}: the spreadsheet error {text!r} is read as a category "
        f"({flag('missing', name, text)} reads it as no value)"
        for text in named
        if text.lower() in SHEET_ERRORS
    ]
    code_of = {text: code for code, group in enumerate(named.values()) for text in group}
    by_text = np.array([code_of.get(text, MISSING) for text in texts], code_type(len(named)))
    # A value that no row has is no category, so its spelling would be unknown in any case.
    present = set(map(folded, named))
    recodes = tuple(pair for pair in recodes if folded(pair[1]) in present)
    reading = Reading(missing, exact_case=is_exact, recodes=recodes)
    typed = Column(name, "category", tuple(named), reading, boolean=is_boolean)
    return replace(typed, ranked=bool(ranks) and len(named) > 2), column.spread(by_text, MISSING)


def _group_by(texts: Iterable[str], key: Callable[[str], str]) -> Groups:
    groups: Groups = {}
    for text in texts:
        groups.setdefault(key(text), []).append(text)
    return groups


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", trimmed(text))


def _markers_among_typed(groups: Groups, is_target: bool) -> list[str]:
    """`NA` is no category beside True and False, or beside classes that are numbers."""
    if not all(key in _BOOLEANS or is_target or is_marker(key) for key in groups):
        return []
    markers = [k for k in groups if is_marker(k) and not (is_target and k in ("none", "-", "--"))]
    others = groups.keys() - markers if markers else ()
    return markers if others and all(k in _BOOLEANS or number_readings(k) for k in others) else []


def _case_codes(groups: Groups) -> list[str]:
    """Short codes in mixed case, as `Aa` and `mW` are, or a column of nothing but `M` and `m`."""
    for key in sorted(key for key, group in groups.items() if group[1:] and key not in _WORDS):
        spellings = sorted(set(map(_compose, groups[key])))
        is_mixed = bool({*spellings} - {key, key.upper()}) or len(groups) == 1
        if spellings[1:] and is_mixed and _SHORT_CODE.fullmatch(key):
            return spellings
    return []


def _name_groups(groups: Groups, column: Texts, as_written: bool, is_target: bool) -> Groups:
    """By each one's commonest spelling; but `True` for `TRUE`, and in an input `1` for `1.0`."""
    spelt = trimmed if as_written else _compose
    if not as_written and groups.keys() <= _BOOLEANS.keys():
        names = [_BOOLEANS[key] for key in groups]
    elif not as_written and not is_target and all(map(_WHOLE.fullmatch, groups)):
        names = list(groups)
    else:
        rows: Counter[str] = Counter()
        if any(group[1:] for group in groups.values()):
            for text, count in zip(column.texts, column.counts.tolist(), strict=True):
                rows[spelt(text)] += count
        names = [max(map(spelt, group), key=lambda t: (rows[t], t)) for group in groups.values()]
    named = dict(zip(names, groups.values(), strict=True))
    # Letter case must not change the order, or it could change how the learner breaks ties.
    return {name: named[name] for name in sorted(sorted(names), key=str.casefold)}


def _describe_merges(column: str, groups: Groups) -> str:
    parts = [
        f"{some(sorted({*group} - {name}), 3)} as {shown(name)}" for name, group in groups.items()
    ]
    notice = f"{column!r}: merged spellings, reading {and_text(parts, 3)}"
    if any(len({folded(text, True) for text in group}) > 1 for group in groups.values()):
        notice += f" ({flag('case', column, 'exact')} keeps letter cases apart)"
    return notice
