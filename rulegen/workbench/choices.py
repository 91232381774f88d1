"""The controls of the learning form, derived from the options, and messages that name them."""

import csv
import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from rulegen.api.dataset import Dataset
from rulegen.api.tables import describe_columns, read_for_learning
from rulegen.data.cells import name_key
from rulegen.data.options import CHOICES, EVERY_COLUMN, read_options
from rulegen.language.spelling import format_name, format_string
from rulegen.model.options import BOUNDS, OPTIONS, Option, options_naming
from rulegen.model.rulebase import RuleBase
from rulegen.support.diagnostics import RulegenError

if TYPE_CHECKING:
    from rulegen.api.tables import ColumnReport, TrainingTable

# An option's name, then the keys within its value, as in ("monotone", "debt").
Path = tuple[str, ...]

_MOST_CLASSES_COSTED = 4
_READINGS = {  # the reading options that are set column by column, with their help
    "types": "",
    "missing": "values that mean “not known”, such as -999, n/a",
    "recode": "what each code stands for, such as 1:male, 2:female, or <5:4.9",
    "decimal": "",
    "dates": "",
    "case": "whether aa and AA are one category",
}
# Any other option is labelled with its own name.
_LABELS = {
    "target": "Column to predict",
    "types": "Read as",
    "missing": "Blank if",
    "recode": "Codes",
    "decimal": "Decimal mark",
    "dates": "Order of dates",
    "case": "Letter case",
    "balance": "Giving every class the same weight",
    "min_recall": "Finding at least",
    "max_rate": "Flagging at most",
    "pooled": "A list",
    "points": "A score",
    "textbook": "A list by the textbook method",
    "size": "Length",
    "max_rules": "Most rules",
    "max_conditions": "Most conditions",
    "max_inputs": "Most columns",
    "min_matched": "Fewest rows",
    "max_points": "Most points",
    "special": "Special codes",
    "positive": "Class of interest",
    "monotone": "Direction",
    "missing_tests": "Tests for blanks",
}
_HELP = {  # where the command line's help does not suit a text box
    "scale": "600 50 20 gives a credit score of 600 at odds of 50 to 1; 20 more double the odds",
    "positive": "the one whose risk is estimated (default: the rarer)",
    "cuts": "the only thresholds allowed, such as 18, 65",
    "step": "thresholds are multiples of this",
    "special": "values that are codes and not amounts, such as -7, -8",
}
# These have controls of their own in the template, or no bearing on the rules.
_NOT_DERIVED = ("method", "balance", *BOUNDS, "ignore", "only", "threads")
# A message may also name an option by its keyword: at its start, or if that is no plain word.
_KEYWORD = "|".join(rf"\b{name}\b" if "_" in name else rf"^{name}\b" for name in OPTIONS)
_QUOTED_OR_FLAG = re.compile(
    r"""(?<!\w)(['"`]).*?\1(?!\w)"""
    rf"|(?P<keyword>{_KEYWORD})"
    r"|(?<![\w-])--(?P<flag>[a-z][a-z-]*)"
    r"""(?:\ (?P<value>(?<=method\ )\w+|(?:'[^']*'|"'")+|[^\s=]+=[^\s)]*[^\s),;.]))?"""
)


class Control(NamedTuple):
    path: Path
    label: str
    value: str
    choices: tuple[str, ...]  # none for one that is typed
    help: str

    @property
    def name(self) -> str:
        return field_name(*self.path)


class Form:
    """What the rules in the editor record, with the user's `changes` laid over it.

    Only the controls that suit the target and the method are shown, and only those are passed on.
    """

    def __init__(self, dataset: Dataset, earlier: RuleBase | None, changes: Mapping[str, str]):
        self.dataset, earlier = dataset, earlier or RuleBase(())
        self._values = dict(_recorded_values(dataset, earlier))
        self._values |= {tuple(json.loads(name)): value for name, value in changes.items()}
        self.names = dataset.cells.columns
        self.readings = {name: list(self._reading_controls(name)) for name in self.names}
        self._reading = json.dumps(_nest(c for own in self.readings.values() for c in own))
        self.reports = {report.name: report for report in _describe(dataset, self._reading)}
        # With --target, every figure is measured against that column, so no other can be learned.
        given = dataset.label_header(RuleBase(()))
        self.targets = self.names if given is None else [given]
        chosen = self.value("target")
        self.target = chosen if chosen in self.targets else self._likely_target(earlier)
        self.read: TrainingTable | None = None
        self.refusal: str | None = None
        try:
            self.read = _read(dataset, self._reading, self.target, self.unreadable)
        except RulegenError as error:
            self.refusal = str(error)
        self.classes = self.read.target.categories if self.read else ()

    def value(self, *path: str) -> str:
        return self._values.get(path, "")

    @cached_property
    def unreadable(self) -> tuple[str, ...]:
        """These columns are left out, since each would stop the learning."""
        return tuple(n for n, found in self.reports.items() if not found.kind and n != self.target)

    @property
    def notices(self) -> tuple[str, ...]:
        """Those of reading the table. A column with another role is no input, so it cannot leak."""
        if self.read is None:
            return ()
        roles = {self.value(name) for name in options_naming("a role")}
        aside = sorted(column.name for column in self.read.inputs if column.name in roles)
        return _read(self.dataset, self._reading, self.target, (*self.unreadable, *aside)).notices

    @property
    def method(self) -> str:
        chosen = self.value("method")
        if not self.classes:
            return "points"
        return chosen if chosen in self.methods else self.methods[0]

    @property
    def methods(self) -> tuple[str, ...]:
        return (
            ("pooled", "points", "textbook") if len(self.classes) == 2 else ("pooled", "textbook")
        )

    def bound(self, name: str) -> tuple[str, str]:
        """The class, at first the rarest, and the share in percent."""
        label, share = self.value(name, "class"), self.value(name, "share")
        if label not in self.classes and self.read:
            codes = self.read.table.values[self.read.target.name]
            label = min(self.classes, key=lambda c: (codes == self.classes.index(c)).sum())
        return label, share or ("90" if name == "min_recall" else "10")

    def is_used(self, name: str) -> bool:
        return self.value("use", name) != "no"

    @cached_property
    def controls(self) -> list[Control]:
        """Those of the learning options that apply."""
        return [
            control
            for name, option in OPTIONS.items()
            if name not in _NOT_DERIVED and self.read and self.method in option.methods
            if self.classes or not option.needs_classes
            for control in self._option_controls(name, option)
        ]

    def keywords(self) -> dict[str, Any]:
        """Those of `learn`. A value that an option cannot take is refused by its label."""
        if self.refusal:
            raise RulegenError(self.refusal)
        keywords = _nest(self.controls)
        for control in self.controls:
            _check_control(control)
        aim = self.value("aim") if self.classes else ""
        if aim in BOUNDS:
            label, share = self.bound(aim)
            keywords[aim] = {label: f"{share}e-2"}
        unticked = (name for name in self.names if not self.is_used(name) and name != self.target)
        return {
            **keywords,
            **_reading_keywords(self.dataset, self._reading),
            "method": self.method,
            "balance": aim == "balance",
            "ignore": list(dict.fromkeys([*unticked, *self.unreadable])),
        }

    def _likely_target(self, earlier: RuleBase) -> str:
        with suppress(RulegenError):  # the earlier rules may not suit the table
            if header := self.dataset.label_header(earlier):
                return header
        # The columns as they were first read, so that a setting does not move the target.
        sound = [report.name for report in _describe(self.dataset, "{}") if not report.left_out]
        return (sound or self.targets)[-1] if len(self.targets) > 1 else self.targets[0]

    def _reading_controls(self, column: str) -> Iterator[Control]:
        for name, help_text in _READINGS.items():
            yield self._control((name, column), CHOICES.get(name, ()), help_text)

    def _option_controls(self, name: str, option: Option) -> Iterator[Control]:
        assert self.read is not None
        help_text = _HELP.get(name, option.help)
        if name == "cost":
            yield from self._cost_controls()
        elif option.names == "inputs":
            choices = ("up", "down") if name == "monotone" else ()
            applies = not choices or len(self.classes) <= 2
            for column in self.read.inputs:
                is_set = bool(self.value(name, column.name))
                if self.is_used(column.name) and ((applies and column.is_numeric) or is_set):
                    own_help = help_text.replace("COL", "this column")
                    yield self._control((name, column.name), choices, own_help)
        else:
            others = tuple(column for column in self.names if column != self.target)
            named = {"a role": others, "classes": self.classes, None: option.check.choices}
            yield self._control((name,), named[option.names], help_text)

    def _cost_controls(self) -> Iterator[Control]:
        for actual in self.classes:
            for predicted in self.classes:
                path = ("cost", actual, predicted)
                is_offered = len(self.classes) <= _MOST_CLASSES_COSTED and actual != predicted
                if is_offered or self.value(*path):
                    yield self._control(path, (), f"of taking {actual} for {predicted}; else 1")

    def _control(self, path: Path, choices: tuple[str, ...], help_text: str) -> Control:
        value = self.value(*path)
        if choices and value not in choices:
            value = ""
        return Control(path, label_of(path[0]), value, choices, help_text)


def field_name(*path: str) -> str:
    return json.dumps(path)


def label_of(option: str) -> str:
    return _LABELS.get(option, option.replace("_", " ").capitalize())


def name_controls(message: str) -> str:
    """The message with each flag replaced by the form's control for it."""

    def rename(found: re.Match[str]) -> str:
        option, column, value = _parse_flag(found)
        if option == "method":
            return f"“{label_of(value)}”" if value else "the kind of rules"
        if option in ("ignore", "only"):
            return "its tick box"
        if option in ("sheet", "header_row", "separator", "encoding"):
            return f"“{label_of(option)}” under “Table…”"
        if option not in (*OPTIONS, *_LABELS):
            return found[0]
        if column is None:
            return f"“{label_of(option)}{f': {value}' if value else ''}”"
        return f"“{label_of(option)}: {value}” in the settings of {column!r}"

    return _QUOTED_OR_FLAG.sub(rename, message)


def name_clauses(message: str) -> str:
    """The message with each flag for reading a column replaced by what a rule file says for it."""

    def rename(found: re.Match[str]) -> str:
        option, column, value = _parse_flag(found)
        if column is None or option not in _READINGS:
            return found[0]
        if option == "types":
            return f"the line INPUT {format_name(column)}: {value.replace('category', 'text')}"
        spelt, _, meant = value.rpartition(":")
        clause = {
            "missing": f"missing ({format_string(value)})",
            "recode": f"values {{{format_string(spelt)}: {meant}}}",
        }.get(option, f"{option} {format_string(value)}")
        return f"READ {clause} on the INPUT line of {column!r}"

    return _QUOTED_OR_FLAG.sub(rename, message)


def _parse_flag(found: re.Match[str]) -> tuple[str, str | None, str]:
    """The option, any column, and the value. Quoted text is the user's own, and is no option."""
    option = (found["flag"] or found["keyword"] or "").replace("-", "_")
    value = found["value"] or ""
    if value.startswith("'"):
        value = shlex.split(value)[0]
    column, equals, value = value.rpartition("=")
    return "types" if option == "type" else option, column if equals else None, value


def _recorded_values(dataset: Dataset, base: RuleBase) -> Iterator[tuple[Path, str]]:
    """From the declarations, the options given at launch and the LEARNED statement."""
    headers = {name_key(header): header for header in dataset.cells.columns}

    def header_of(name: str) -> str:
        return name if name in dataset.cells.schema else headers.get(name_key(name), name)

    inferred = {report.name: report for report in _describe(dataset, "{}")}
    for name, declared in base.declarations.items():
        if declared.role == "OUTPUT" or (report := inferred.get(header_of(name))) is None:
            continue
        kind, reading = declared.column.kind.replace("text", "category"), declared.column.reading
        # A few numbers are inferred to be classes if they are the target.
        if report.left_out or report.kind != kind or (declared.is_target and kind == "number"):
            yield ("types", report.name), kind
        yield ("missing", report.name), _join(reading.missing)
        yield ("recode", report.name), _join(map(":".join, reading.recodes))
        yield ("decimal", report.name), reading.decimal or ""
        yield ("dates", report.name), reading.dates or ""
        yield ("case", report.name), "exact" if reading.exact_case else ""
    given = read_options(**dataset.reading)
    for option in _READINGS:
        for name, value in getattr(given, option).items():
            if name is not EVERY_COLUMN:
                items = map(":".join, value.items()) if option == "recode" else value
                yield (option, header_of(name)), value if isinstance(value, str) else _join(items)

    for option, value in base.learned.items():
        if option in BOUNDS and isinstance(value, Mapping):
            for label, share in value.items():
                with suppress(TypeError, ValueError):  # a hand-edited figure that is no number
                    yield (option, "share"), f"{100 * float(share):.10g}"
                yield from ((("aim",), option), ((option, "class"), label))
        elif option in ("ignore", "only"):
            listed = set(map(header_of, [value] if isinstance(value, str) else value))
            unused = listed if option == "ignore" else {*dataset.cells.columns} - listed
            yield from ((("use", name), "no") for name in unused)
        elif option in options_naming("inputs") and isinstance(value, Mapping):
            yield from _flatten((option,), {header_of(n): item for n, item in value.items()})
        elif option == "balance" and value == "true" and base.learned.keys().isdisjoint(BOUNDS):
            yield ("aim",), "balance"
        else:
            yield from _flatten((option,), value)


def _flatten(path: Path, value: Any) -> Iterator[tuple[Path, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flatten((*path, key), item)
    else:
        yield path, value if isinstance(value, str) else _join(value)


def _check_control(control: Control) -> None:
    """A refusal shows what was typed, and not the option that is built from it."""
    for name, value in _nest([control]).items():
        check = OPTIONS[name].check
        try:
            check(name, value)
        except RulegenError:
            keys = " for ".join(map(repr, control.path[1:]))
            subject, expected = f"“{control.label}”{keys and f' of {keys}'}", check.expected
            if name == "cost":
                subject, expected = f"“{control.label}” of taking {keys}", "a number, 0 or more"
            raise RulegenError(f"{subject} must be {expected}, not {control.value!r}") from None


def _nest(controls: Iterable[Control]) -> dict[str, Any]:
    """The values that are set, as keywords."""
    keywords: dict[str, Any] = {}
    for control in controls:
        if value := control.value if control.choices else control.value.strip(" ,"):
            *outer, last = control.path
            parent = keywords
            for key in outer:
                parent = parent.setdefault(key, {})
            parent[last] = _parse_value(control.path[0], value)
    return keywords


def _parse_value(option: str, text: str) -> Any:
    if option == "recode":
        pairs = (item.rpartition(":") for item in _split(text))
        return {spelt: meant for spelt, _, meant in pairs}
    return _split(text) if option == "missing" else text


def _join(items: Iterable[str]) -> str:
    """As `_split` reads them: with commas between, and quotes round any that needs them."""
    return ", ".join(
        '"{}"'.format(item.replace('"', '""')) if re.search('[,"]', item) else item
        for item in items
    )


def _split(text: str) -> list[str]:
    return [item for item in next(csv.reader([text], skipinitialspace=True)) if item]


def _reading_keywords(dataset: Dataset, reading: str) -> dict[str, Any]:
    """Those of the launch, with each column's own settings replaced by the form's."""
    given, own = read_options(**dataset.reading), json.loads(reading)
    keywords = dict(dataset.reading)
    for option in _READINGS:
        for_all = {c: v for c, v in getattr(given, option).items() if c is EVERY_COLUMN}
        keywords[option] = for_all | own.get(option, {}) or None
    return keywords


# Most changes to the form leave the table's reading as it was. `reading` is JSON, to be hashable.
@lru_cache(4)
def _describe(dataset: Dataset, reading: str) -> "list[ColumnReport]":
    return describe_columns(dataset.cells, **_reading_keywords(dataset, reading))


@lru_cache(2)
def _read(dataset: Dataset, reading: str, target: str, ignore: Path) -> "TrainingTable":
    return read_for_learning(dataset.cells, target, ignore, **_reading_keywords(dataset, reading))
