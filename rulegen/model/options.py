"""What the user can ask of the learner.

Each option is declared once, as a field of `LearnOptions`. The command line, Python, YAML, the
`LEARNED` statement and the scikit-learn estimators all take it from there, through `OPTIONS`.
"""

# ruff: noqa: RUF009  (`_option` returns a dataclass field)

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, get_args

from rulegen.model.rulebase import RuleBase
from rulegen.model.values import spelling
from rulegen.support.diagnostics import RulegenError, did_you_mean

Method = Literal["pooled", "textbook", "points"]
PruningMethod = Literal["textbook", "pooled"]
Criterion = Literal["gain", "gain-ratio", "gini"]
Direction = Literal["up", "down"]
MissingTests = Literal["auto", "never"]
Group = Literal["method", "aim", "size", "steering", "rows"]

METHODS: tuple[Method, ...] = get_args(Method)
_SELECTING: tuple[Method, ...] = ("pooled", "points")


class Check(NamedTuple):
    """How a value is read, from Python or from text as a person typed it."""

    read: Callable[[Any], Any]  # raises ValueError, or the like, for a bad value
    expected: str  # what completes "max_rules must be ..."
    choices: tuple[str, ...] = ()

    def __call__(self, name: str, value: Any) -> Any:
        try:
            return self.read(value)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
            # A flag that can be repeated gives a list, which is not what was typed.
            is_typed = isinstance(value, list) and value and all(isinstance(v, str) for v in value)
            given = ", ".join(map(repr, value)) if is_typed else repr(value)
            raise RulegenError(f"{name} must be {self.expected}, not {given}") from None


def one_of(literal: Any) -> Check:
    words = get_args(literal)
    expected = f"{', '.join(words[:-1])} or {words[-1]}"
    return Check(lambda value: words[words.index(value)], expected, words)


def whole_number(least: int) -> Check:
    def read(value: Any) -> int:
        number = int(value)
        _require(number == _number(value, least, 1 << 53))
        return number

    return Check(read, f"a whole number, {least} or more")


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


def _number(value: Any, least: float = 0.0, most: float = 1e12) -> float:
    _require(least <= float(value) <= most and not isinstance(value, bool))
    return float(value)


def _numbers(value: Any) -> tuple[float, ...]:
    """One or more, or a text of them with commas between."""
    if isinstance(value, str):
        _require(not re.search(r"\d,0\d", value))  # 1,000 is a thousand, not 1 and 0
        value = value.split(",")
    items = list(value) if isinstance(value, Iterable) else [value]
    _require(len(items) > 0)
    return tuple(sorted({_number(item, -1e300, 1e300) for item in items}))


def _scale(value: Any) -> tuple[float, ...]:
    score, odds, doubling = re.split(r"[ ,]+", value.strip()) if isinstance(value, str) else value
    return _number(score, -1e6, 1e6), _number(odds, 1e-6, 1e6), _number(doubling, 1, 1e4)


def _name(value: Any) -> str:
    _require(isinstance(value, str | int))
    return str(value)


def _names(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return tuple(map(_name, value if several else [value]))


def _switch(value: Any) -> bool:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    return words[str(value).lower()]


def _by_name(read: Callable[[Any], Any], expected: str) -> Check:
    """For a mapping, or texts such as `name=value`."""

    def read_all(value: Any) -> dict[str, Any]:
        if isinstance(value, Mapping):
            return {spelling(name): read(item) for name, item in value.items()}
        parts = [text.rpartition("=") for text in _names(value)]
        found = {name: read(item) for name, equals, item in parts if equals}
        _require(len(found) == len(parts))
        return found

    return Check(read_all, expected)


def _costs(value: Any) -> dict[str, dict[str, float]]:
    """A mapping by actual and then predicted class, or the triples of the command line."""
    if isinstance(value, Mapping):
        value = [(actual, *pair) for actual, row in value.items() for pair in row.items()]
    costs: dict[str, dict[str, float]] = {}
    for actual, predicted, cost in value:
        costs.setdefault(spelling(actual), {})[spelling(predicted)] = _number(cost)
    return costs


_COLUMN = Check(_name, "the name of a column")
_COLUMNS = Check(_names, "the names of columns")
_SHARE = _by_name(
    lambda share: _number(share, most=1), "a class and a share from 0 to 1, such as fraud=0.9"
)


class Option(NamedTuple):
    default: Any  # an empty tuple or mapping makes a flag that can be repeated
    check: Check
    group: Group
    value: str | tuple[str, ...] | None  # as `--help` shows it; a tuple if the flag takes several
    help: str
    methods: tuple[Method, ...] = METHODS  # those that take it
    needs_classes: bool = False  # it means nothing for a quantity
    names: Literal["inputs", "a role", "classes"] | None = None  # what its value or its keys name
    is_recorded: bool = True  # in the LEARNED statement


def _option(*arguments: Any, **keywords: Any) -> Any:
    option = Option(*arguments, **keywords)
    return field(default_factory=lambda: option.default, metadata={"option": option})


@dataclass(frozen=True)
class LearnOptions:
    """Made by `learn_options`. docs/learning.md and docs/steering.md describe each."""

    method: Method = _option(
        "pooled",
        one_of(Method),
        "method",
        None,
        "pooled (the default) or textbook for a list; points for a score or a quantity",
    )
    criterion: Criterion = _option(
        "gain",
        one_of(Criterion),
        "method",
        None,
        "for the textbook method's splits",
        methods=("textbook",),
    )
    seed: int = _option(0, whole_number(0), "rows", "N", "for the random choices (default 0)")
    threads: int | None = _option(
        None, whole_number(1), "rows", "N", "the rules are the same for any N", is_recorded=False
    )
    ignore: tuple[str, ...] = _option(
        (), _COLUMNS, "rows", "COL", "do not learn from COL", names="inputs"
    )
    group: str | None = _option(
        None, _COLUMN, "rows", "COL", "hold out whole groups, such as customers", names="a role"
    )
    time: str | None = _option(
        None, _COLUMN, "rows", "COL", "hold out the latest rows", names="a role"
    )
    weight: str | None = _option(
        None, _COLUMN, "aim", "COL", "the column of row weights", names="a role"
    )
    balance: bool = _option(
        False,
        Check(_switch, "true or false"),
        "aim",
        None,
        "give every class the same say",
        needs_classes=True,
    )
    cost: Mapping[str, Mapping[str, float]] = _option(
        {},
        Check(_costs, "costs of 0 or more by actual and predicted class, as {bad: {good: 5}}"),
        "aim",
        ("ACTUAL", "PREDICTED", "COST"),
        "the cost of one kind of mistake, where the others cost 1 (repeatable)",
        needs_classes=True,
        names="classes",
    )
    min_recall: Mapping[str, float] = _option(
        {},
        _SHARE,
        "aim",
        "CLASS=X",
        "catch at least this share of a class",
        needs_classes=True,
        names="classes",
    )
    max_rate: Mapping[str, float] = _option(
        {},
        _SHARE,
        "aim",
        "CLASS=X",
        "catch the most of a class, giving it to at most this share of rows",
        needs_classes=True,
        names="classes",
    )
    size: float = _option(
        1.0,
        Check(lambda value: _number(value, 0.01, 100), "a number from 0.01 to 100"),
        "size",
        "X",
        "below 1 for smaller rules, above 1 for a closer fit",
        methods=_SELECTING,
    )
    max_rules: int | None = _option(
        None, whole_number(0), "size", "N", "at most N rules besides the default"
    )
    max_conditions: int | None = _option(
        None, whole_number(1), "size", "N", "at most N conditions in a rule"
    )
    min_matched: int = _option(
        1, whole_number(0), "size", "N", "every rule matches at least N rows"
    )
    positive: str | None = _option(
        None,
        Check(spelling, "a class"),
        "steering",
        "CLASS",
        "the class that a score is about (default: the rarer)",
        needs_classes=True,
        names="classes",
    )
    only: tuple[str, ...] = _option(
        (), _COLUMNS, "steering", "COL", "learn from these columns alone", names="inputs"
    )
    max_inputs: int | None = _option(
        None, whole_number(1), "steering", "N", "use at most N columns"
    )
    monotone: Mapping[str, Direction] = _option(
        {},
        _by_name(one_of(Direction).read, "a column and up or down, such as debt=up"),
        "steering",
        "COL=up|down",
        "more of COL never lowers (up) or raises (down) the outcome",
        methods=_SELECTING,
        names="inputs",
    )
    cuts: Mapping[str, tuple[float, ...]] = _option(
        {},
        _by_name(
            _numbers,
            "a column and numbers (no dates, no thousands separators), such as debt=500,1000",
        ),
        "steering",
        "COL=X,Y",
        "cut COL only at these values",
        methods=_SELECTING,
        names="inputs",
    )
    step: Mapping[str, float] = _option(
        {},
        _by_name(lambda step: _number(step, 1e-12), "a column and a step, such as age=5"),
        "steering",
        "COL=X",
        "cut COL only at multiples of X",
        methods=_SELECTING,
        names="inputs",
    )
    missing_tests: MissingTests = _option(
        "auto",
        one_of(MissingTests),
        "steering",
        None,
        "never: no rule relies on a blank",
        methods=_SELECTING,
    )
    special: Mapping[str, tuple[float, ...]] = _option(
        {},
        _by_name(_numbers, "a column and its codes, such as months=-7,-8"),
        "steering",
        "COL=X,Y",
        "these values of COL are codes, not amounts",
        methods=_SELECTING,
        names="inputs",
    )
    scale: tuple[float, ...] | None = _option(
        None,
        Check(_scale, "a score, its odds, and the points that double them, such as 600 50 20"),
        "method",
        ("SCORE", "ODDS", "DOUBLING"),
        "a credit score: SCORE at ODDS to 1 against the positive class; DOUBLING more double them",
        methods=("points",),
        needs_classes=True,
    )
    max_points: int | None = _option(
        None,
        whole_number(1),
        "size",
        "N",
        "a score to add up by hand: no line gives more than N points",
        methods=("points",),
        needs_classes=True,
    )
    reasons: int | None = _option(
        None,
        whole_number(1),
        "method",
        "N",
        "add an output with the N lines that moved the score most",
        methods=("points",),
        needs_classes=True,
    )

    @property
    def named_inputs(self) -> set[str]:
        """The columns and formulas that any limit names."""
        return {name for option in options_naming("inputs") for name in getattr(self, option)}

    def grid(self, name: str) -> tuple[float, ...] | float | None:
        """The cuts that are allowed in a column, or the step between them."""
        return self.cuts.get(name) or self.step.get(name)

    @property
    def aside(self) -> tuple[str, ...]:
        """The columns that steer learning and are not learned from."""
        return tuple(
            dict.fromkeys(n for n in (self.weight, self.group, self.time) if n is not None)
        )

    @property
    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = {name: getattr(self, name) for name in OPTIONS}
        return {name: value for name, value in values.items() if value != OPTIONS[name].default}


OPTIONS: Mapping[str, Option] = {f.name: f.metadata["option"] for f in fields(LearnOptions)}
BOUNDS = ("min_recall", "max_rate")  # on one class; at most one may be given
# What else a LEARNED statement holds.
OF_THE_TABLE = ("rows", "hash", "validation_rows", "revised", "counted")


def options_in(*groups: Group) -> tuple[str, ...]:
    return tuple(name for name, option in OPTIONS.items() if option.group in groups)


def options_naming(what: Literal["inputs", "a role", "classes"]) -> tuple[str, ...]:
    return tuple(name for name, option in OPTIONS.items() if option.names == what)


def learn_options(**keywords: Any) -> LearnOptions:
    """Check options, which may be text as a person typed it. None stands for "not set"."""
    checked = {}
    for name, value in keywords.items():
        if name not in OPTIONS:
            raise RulegenError(f"there is no option {name!r}{did_you_mean(name, OPTIONS)}")
        if value is not None:
            checked[name] = OPTIONS[name].check(name, value)
    options = LearnOptions(**checked)
    if sum(len(getattr(options, name)) for name in BOUNDS) > 1:
        raise RulegenError(f"give one operating point: {' or '.join(BOUNDS)}, for one class")
    for name in options.given:
        # With no method named, the target or the file that is revised may yet call for points.
        if "method" in checked or "points" not in OPTIONS[name].methods:
            check_method(name, options.method)
    return options


def recorded_options(base: RuleBase) -> LearnOptions:
    """Those of the file's LEARNED statement."""
    stored = {name: value for name, value in base.learned.items() if name not in OF_THE_TABLE}
    try:
        return learn_options(**stored)
    except RulegenError as error:
        raise RulegenError(f"in the LEARNED statement, {error}") from None


def recorded_rows(base: RuleBase) -> int:
    """On how many rows the rules were held to their limits, or 0 if the file does not say."""
    counts = (str(base.learned.get(name)) for name in ("rows", "validation_rows"))
    return sum(int(count) for count in counts if count.isdecimal())


def check_method(name: str, method: Method) -> None:
    if method not in (methods := OPTIONS[name].methods):
        raise RulegenError(
            f"the {method} method does not take {name}; give --method {' or '.join(methods)}"
        )
