"""What the generated `decide` functions call.

Exported Python modules embed this source, with that of the little it imports from rulegen.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, time
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, get_args

from rulegen.model.arithmetic import as_float
from rulegen.model.values import Recoding, Spellings, as_typed, marker_numbers, read_number
from rulegen.support.diagnostics import DataError, RulegenError, did_you_mean

OnMissing = Literal["default", "abstain"]
ON_MISSING = get_args(OnMissing)
# Types by name, since NumPy's cannot be imported here. They only choose a quicker path.
_WHOLE_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMBER_TYPES = frozenset(["float", "float64", *_WHOLE_TYPES])
_REMEMBERED_TYPES = frozenset(["str", "str_", "bool", "int", "date", "time", *_WHOLE_TYPES])

# The names that comparisons cannot be sure of, each with the inputs that would settle it.
Unknown = dict[str, tuple[str, ...]]
# A rule that could hold: its place, the place of the first rule with the same value, whether it
# could also fail, the names that it tests, those that it guesses at, and those in its value.
Possible = tuple[int, int, bool, tuple[str, ...], tuple[str, ...], tuple[str, ...]]


class Decision(NamedTuple):
    """What the rules make of one record."""

    outcome: Any  # a class, a boolean, a number, a date, or None if there is no decision
    rule: str | None  # its name, its position as `#3`, or `DEFAULT`
    confidence: float | None = None
    needs: tuple[str, ...] = ()  # unknown inputs that could change the outcome
    reason: str | None = None  # the rule's BECAUSE
    unseen: tuple[str, ...] = ()  # inputs whose value is outside the declared set
    concluded: tuple[tuple[str, Any], ...] = ()  # `values`, in a form that cannot change
    decided_by: tuple[tuple[str, str | None], ...] = ()  # likewise `rules`

    @property
    def values(self) -> dict[str, Any]:
        """The value of every concluded and LET name, or None."""
        return {name: list(v) if isinstance(v, tuple) else v for name, v in self.concluded}

    @property
    def rules(self) -> dict[str, str | None]:
        """For each name that the first true rule decides: that rule, or None if there is none."""
        return dict(self.decided_by)

    def to_dict(self) -> dict[str, Any]:
        fields = dict(zip(self._fields[:-2], self, strict=False))
        lists = {"needs": list(self.needs), "unseen": list(self.unseen)}
        values = {name: as_json(value) for name, value in self.values.items()}
        typed = {"outcome": as_json(self.outcome), "values": values}
        return {**fields, **lists, **typed, "rules": self.rules}


def as_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date | time) else as_typed(value)


def abstains(on_missing: str) -> bool:
    if on_missing not in ON_MISSING:
        raise RulegenError(f"on_missing must be 'default' or 'abstain', not {on_missing!r}")
    return on_missing == "abstain"


class Input:
    """Reads the values of one input that are not already in the form that the rules test."""

    def __init__(self, name: str, read: Callable[[Any], Any]) -> None:
        self.name, self._needs = name, (name,)
        self._read, self._recall = read, lru_cache(maxsize=1024, typed=True)(read)

    def typed(self, value: Any) -> Any:
        read = self._recall if type(value).__name__ in _REMEMBERED_TYPES else self._read
        try:
            return read(value)
        except ValueError as error:
            raise DataError(f"{self.name!r}: {error}", self.name) from None


class NumberInput(Input):
    """Gives a float, and NaN for missing: no comparison with that is true."""

    def __init__(self, name: str, read: Callable[..., Any], **reading: Any) -> None:
        recoding = Recoding(reading.pop("recodes", ()), reading.get("decimal"))
        read_cell = recoding.wrap(partial(read, **reading), is_number=True)
        super().__init__(name, lambda value: _float_or_none(read_cell(value)))
        markers = marker_numbers(reading.get("missing", ()), reading.get("decimal"))
        self._codes = markers | recoding.by_number.keys()
        self._plain_types = _NUMBER_TYPES if read is read_number and "whole" not in reading else ()

    def read(self, value: Any, unknown: Unknown) -> float:
        if type(value).__name__ in self._plain_types:
            plain = float(value)
            if math.isfinite(plain) and plain not in self._codes:
                return plain
        number: float | None = None if value is None else self.typed(value)
        if number is None:
            unknown[self.name] = self._needs
            return math.nan
        return number


def _float_or_none(value: float | date | time | None) -> float | None:
    return None if value is None else as_float(value)


class CategoryInput(Input):
    """Gives a spelling, None for missing, and "" for a value outside a closed set."""

    def __init__(
        self, name: str, known: list[str], closed: bool = True, read: Any = None, **reading: Any
    ) -> None:
        self._reports = reading.pop("reports", False)
        recoding = Recoding(reading.pop("recodes", ()), None, reading.pop("exact_recodes", False))
        read = partial(read, **reading) if read else Spellings(known, **reading).read
        read = recoding.wrap(read, is_number=False)
        super().__init__(name, read)
        self.known, self._closed = frozenset(text for text in known if read(text) == text), closed

    def read(self, value: Any, unknown: Unknown, unseen: list[str]) -> str | None:
        text: str | None = None if value is None else self.typed(value)
        if text is None or (self._closed and text not in self.known):
            unknown[self.name] = self._needs
            if text is not None:
                unseen.append(self.name)
                return ""
        elif self._reports and text not in self.known:
            unseen.append(self.name)
        return text


def nested(record: Any, name: str) -> Any:
    """The value of a dotted name, under that very key or in a record within the record."""
    if record is None or name in record:
        return None if record is None else record[name]
    for at in (at for at, char in enumerate(name) if char == "."):
        if name[:at] in record and isinstance(record[name[:at]], Mapping | None):
            with suppress(KeyError):
                return nested(record[name[:at]], name[at + 1 :])
    raise KeyError(name)


def has_input(record: Any, name: str) -> bool:
    try:
        nested(record, name)
    except KeyError:
        return False
    return True


def needs_of_list(possible: Iterable[Possible], first: int, unknown: Unknown) -> tuple[str, ...]:
    """The inputs that could change the value that the rule in place `first` gave a list."""
    within_reach = []
    for place, alike, could_fail, tested, guessed, operands in possible:
        if place == first:
            value, doubts = alike, list(operands)
        within_reach.append((alike, tested, guessed) if could_fail else (alike, (), ()))
        if not could_fail:
            break
    has_later_rival = False
    for alike, tested, guessed in reversed(within_reach):
        if alike != value:
            doubts += tested
            has_later_rival = True
        elif has_later_rival:
            doubts += guessed
    return needs_behind(doubts, unknown)


def needs_behind(names: Iterable[str], unknown: Unknown) -> tuple[str, ...]:
    """The inputs that would settle those of these names that are unknown."""
    found = unknown.keys() & names
    if len(found) <= 1:
        return unknown[found.pop()] if found else ()
    return tuple(sorted({need for name in found for need in unknown[name]}))


def qualified(
    decision: Decision, needs: tuple[str, ...], unseen: list[str], abstain: bool
) -> Decision:
    outcome, rule, confidence, _, reason, _, concluded, decided_by = decision
    if abstain and needs:
        outcome = rule = confidence = reason = None
        concluded = tuple((name, None) for name, _ in concluded)
        decided_by = tuple((name, None) for name, _ in decided_by)
    return Decision(outcome, rule, confidence, needs, reason, tuple(unseen), concluded, decided_by)


def refusal(record: Any, inputs: Iterable[str]) -> DataError:
    """Why these inputs could not be taken from the record."""
    if not (isinstance(record, Mapping) or hasattr(record, "keys")):
        return DataError(f"a record maps names to values, unlike a {type(record).__name__}")
    keys = {str(key) for key in record.keys()}  # noqa: SIM118 (a pandas row iterates its values)
    absent = [name for name in inputs if not has_input(record, name)]
    hint = "".join(did_you_mean(name, keys.difference(inputs)) for name in absent[:1])
    return DataError(
        f"the record has no {', '.join(map(repr, absent))}"
        f"{hint or ' (give None for a value that is missing)'}",
        absent[0] if len(absent) == 1 else None,
    )
