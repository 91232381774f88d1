"""Reading one value as a number, a date, a time, a boolean or a category.

Every reader gives None for a missing value and raises ValueError for one that cannot be read.
Exported Python modules embed this source, so it imports only the standard library.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

# In lower case. They mean "no value" among numbers and dates only: `NA` is also a country.
MISSING_MARKERS = frozenset(
    ["", "?", ".", "-", "--", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"]
) | {"\\n", "-nan"}
INFINITIES = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞"))
EXACT_INTEGERS = 2.0**53  # from here on, a float64 cannot tell neighbours apart
# White space, with the invisible marks that copying from a web page leaves behind.
SPACES = (
    " \t\n\r\v\f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u200b\u200e\u200f\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
)

BOOLEAN_WORDS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)
SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}  # units of a duration

_UNIT = r"(?:(?:US|[ACR])?[$¢£¥\u20a0-\u20c0%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY)"
_SAME_UNIT = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_AMOUNT = (
    rf"(?P<sign>[-+]?)(?:{_UNIT} ?(?P<late_sign>[-+]?))?"
    rf"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)(?P<power>[eE][-+]?[0-9]+)?(?: ?{_UNIT})?"
)
# Digits in threes (or India's twos) with one kind of separator, then a fraction.
_DIGITS = (
    r"(?P<whole>[0-9]*|[1-9][0-9]{0,2}(?P<gap>[GAP' ])(?:[0-9]{3}(?P=gap))*[0-9]{3}"
    r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:[MARK](?P<fraction>[0-9]*))?"
)
_DIGITS_BY_MARK = {
    mark: _DIGITS.replace("GAP", gap).replace("MARK", mark) for mark, gap in (".,", ",.")
}
is_plain_number = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]+)?").fullmatch
_is_iso_date = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}").fullmatch
_is_iso_time = re.compile(r"(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){1,2}").fullmatch
_NUMBER_SIGNS = str.maketrans(
    "−’\xa0\u202f\u2009０１２３４５６７８９．，－％", "-'   0123456789.,-%"
)

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-6][0-9])(?:[.,](?P<fraction>[0-9]+))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:z|utc|[a-z]{2,4}t))?(?: ?[-+][0-9]{2}(?::?[0-9]{2})?)?"
)
_TIME = rf"(?:(?:t|,? ){_CLOCK})?"
# `36:15:00`, `2 days 03:00:00` as Python and pandas write it, and ISO 8601's `P2DT3H`.
_DURATION_FORMS = (
    r"(?:(?P<days>-?[0-9]+) days?,?(?: \+?|$))?"
    r"(?:(?P<hours>[0-9]+):(?P<minutes>[0-5][0-9]):(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?",
    r"(?P<minus>-?)p(?:(?P<days>[0-9]+)d)?"
    r"(?:t(?:(?P<hours>[0-9]+)h)?(?:(?P<minutes>[0-9]+)m)?(?:(?P<seconds>[0-9]+(?:\.[0-9]+)?)s)?)?",
)
SHORT_DURATION = r"([0-9]{1,6}):([0-5][0-9])"
_YEAR, _DAY = r"(?P<year>[0-9]{4}|[0-9]{2})", r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_DATE_FORMS = (
    r"(?P<year>[0-9]{4})(?P<gap>[-/.])(?P<month>[0-9]{1,2}|[a-z]+)(?P=gap)(?P<day>[0-9]{1,2})",
    rf"(?P<day>[0-9][0-9]?)(?P<either>[-/.])(?P<month>[0-9][0-9]?)(?P=either){_YEAR}",
    rf"{_DAY}\.?[- /]?(?P<month>[a-z]+)\.?,?[- /]?{_YEAR}",
    rf"(?P<month>[a-z]+)\.?[- /]{_DAY}(?:, ?|[- /]){_YEAR}",
    r"(?P<year>[0-9]{4})[年년] ?(?P<month>[0-9]{1,2})[月월] ?(?P<day>[0-9]{1,2})[日일]",
    r"(?P<year>[0-9]{4})(?P<month>[0-9]{2})(?P<day>[0-9]{2})(?:t[0-9]{4,6}z?)?",
)
_FIRST_SHORT_YEAR = 1969  # as in POSIX, `69` to `99` are in the 1900s
FIRST_DOUBTFUL_YEAR = 2040  # from here on, two digits more likely mean the century before


def is_absent(value: Any) -> bool:
    """Whether this is None, NaN, or the NA or NaT of NumPy and pandas."""
    value = _unwrap_numpy(value)
    if value is None or type(value).__name__ == "NAType":
        return True
    return not isinstance(value, Collection) and bool(value != value)


def _unwrap_numpy(value: Any) -> Any:
    """A NumPy scalar as a Python value; anything else as it is."""
    if getattr(value, "shape", None) != ():
        return value
    if value.dtype.name in ("float16", "float32"):  # the 0.1 that it prints, not 0.10000000149
        return float(str(value))
    # At a finer unit, times and durations would turn into plain integers.
    unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind)
    return (value.astype(unit) if unit else value).item()


def shown(value: object) -> str:
    """A value as a message quotes it."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else f"{value[:57]}...")
    return f"{value!r:.60}"


def trimmed(text: str) -> str:
    return text.strip(SPACES)


def folded(text: str, exact_case: bool = False) -> str:
    """What is left of a spelling without its outer spaces, Unicode form, case and `.0` or `,0`."""
    text = unicodedata.normalize("NFKC", trimmed(text))
    if not exact_case or text.lower() in ("true", "false"):
        text = unicodedata.normalize("NFKC", text.casefold())
    whole = text.endswith("0") and re.fullmatch(r"(-?(?:0|[1-9][0-9]*))(?:\.0+|,00?)", text)
    return whole[1] if whole else text


class Respelt(str):
    """Text in the spelling that the rules test. A copy of it gives `typed`, the cell's own."""

    typed: str


def as_typed(value: Any) -> Any:
    return value.typed if isinstance(value, Respelt) else value


def comparable(text: str, ignores_case: bool) -> str:
    """What counts when one input of text is compared with another."""
    return folded(as_typed(text)) if ignores_case else as_typed(text)


def spelling(value: Any) -> str:
    """A value as the text of a category: `True`, `1` for 1.0, `2024-01-31`."""
    value = _unwrap_numpy(as_typed(value))
    if isinstance(value, str):
        return str.__str__(value)  # not str(), which gives the name of an enumeration's member
    if isinstance(value, bytes):  # as SciPy and HDF5 give text
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if type(value).__name__ == "Decimal":
        return re.sub(r"\.0*$|(\.[0-9]*[1-9])0+$", r"\1", format(value, "f"))
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00").replace("T", " ")
    if isinstance(value, Collection):
        raise ValueError(f"{shown(value)} is not a single value")
    return str(value)


def is_marker(text: str, missing: Iterable[str] = ()) -> bool:
    """Whether the text means "no value" among numbers or dates."""
    key = folded(text)
    return key in MISSING_MARKERS or any(key == folded(marker) for marker in missing)


def number_readings(text: str) -> dict[str, float]:
    """The number that the text spells, for each decimal mark under which it spells one.

    Signs of currency and percent are dropped, so `12%` is 12. `(5)` is -5, as in accounts.
    """
    text = trimmed(text).translate(_NUMBER_SIGNS)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    amount = re.fullmatch(_AMOUNT, text)
    if not amount or (amount["sign"] and amount["late_sign"]):
        return {}
    sign, readings = amount["sign"] or amount["late_sign"] or "", {}
    for mark, pattern in _DIGITS_BY_MARK.items():
        digits = re.fullmatch(pattern, amount["digits"])
        if digits and (digits["whole"] or digits["fraction"]) and mark not in digits["whole"]:
            whole, fraction = re.sub("[^0-9]", "", digits["whole"]), digits["fraction"] or ""
            readings[mark] = float(f"{sign}0{whole}.{fraction}{amount['power'] or ''}")
    return readings


def unit_of(text: str) -> str | None:
    """The sign of percent or of a currency that the text shows, in its usual spelling."""
    found = re.search(_UNIT, text.translate(_NUMBER_SIGNS))
    return found and _SAME_UNIT.get(found[0], found[0])


def duration_of(text: str, unit: str = "minutes") -> timedelta | None:
    """`39:59` is hours and minutes if the `unit` is hours or days, else minutes and seconds."""
    text = trimmed(text).lower()
    if short := re.fullmatch(SHORT_DURATION, text):
        larger = "hours" if unit in ("hours", "days") else "minutes"
        return timedelta(**{larger: int(short[1]) + int(short[2]) / 60})
    for form in _DURATION_FORMS:
        found = re.fullmatch(form, text)
        parts = {unit: float(found[unit]) for unit in SECONDS_IN if found and found[unit]}
        if found and parts and max(map(abs, parts.values())) < 1e8:
            return timedelta(**parts) * (-1 if found.groupdict().get("minus") else 1)
    return None


def _parse_number(text: str, decimal: str | None) -> float:
    readings = number_readings(text)
    if decimal in readings:
        return readings[decimal]
    if "." in readings and "," not in text:  # the notation of rule files is always understood
        return readings["."]
    if not readings:
        raise ValueError(f"{shown(text)} is not a number")
    if decimal:
        raise ValueError(f"{shown(text)} is not a number with {decimal!r} as its decimal mark")
    if len(readings) > 1:
        raise ValueError(
            f"{shown(text)} could be {spelling(readings['.'])} or {spelling(readings[','])}: "
            'write it so, or declare READ decimal "." or ","'
        )
    return next(iter(readings.values()))


def read_number(
    value: Any,
    missing: Collection[str] = (),
    decimal: str | None = None,
    unit: str | None = None,
    whole: bool = False,
) -> float | None:
    """`missing` holds further markers; one such as -999 stands for that number, however spelt.

    A text may show the `unit`, but no other. True is 1, and a duration is counted in the unit.
    """
    if isinstance(value, str):
        if not missing and not whole and decimal != "," and is_plain_number(value):
            return float(value)
        if is_marker(value, missing):
            return None
        if folded(value) in ("true", "false"):
            value = BOOLEAN_WORDS[folded(value)]
        elif unit in SECONDS_IN and (duration := duration_of(value, unit)) is not None:
            value = duration
    elif is_absent(value):
        return None
    value = _unwrap_numpy(value)
    if isinstance(value, str):
        number = _parse_number(value, decimal)
        if unit and unit_of(value) not in (None, unit_of(unit)):
            raise ValueError(f"{shown(value)} is not in {unit}, as the rules' numbers are")
    elif isinstance(value, timedelta) and unit in SECONDS_IN:
        number = value.total_seconds() / SECONDS_IN[unit]
    elif not hasattr(value, "__float__") or hasattr(value, "__len__"):
        raise ValueError(f"{shown(value)} is not a number")
    else:
        try:
            number = float(value)
        except OverflowError:
            raise ValueError("the number is too large") from None
    if missing and number in marker_numbers(missing, decimal):
        return None
    if math.isinf(number):
        raise ValueError(f"{shown(value)} is not a finite number")
    if whole and number % 1:
        raise ValueError(f"{shown(value)} is not a whole number")
    return number


def marker_numbers(missing: Iterable[str], decimal: str | None = None) -> set[float]:
    """The numbers that these markers spell."""
    infinities = {"inf": math.inf, "-inf": -math.inf}
    numbers = set()
    for marker in missing:
        readings = number_readings(marker)
        if readings:
            numbers.add(readings.get(decimal or ".", next(iter(readings.values()))))
        elif folded(marker) in infinities:
            numbers.add(infinities[folded(marker)])
    return numbers


def date_readings(text: str) -> dict[str, date]:
    """The date that the text spells, under `day-first`, `month-first`, both or neither."""
    text = " ".join(trimmed(text).lower().split())
    for form in _DATE_FORMS:
        if found := re.fullmatch(_WEEKDAY + form + _TIME, text):
            break
    else:
        return {}
    year, day = int(found["year"]), int(found["day"])
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.get(found["month"], 0)
    if len(found["year"]) == 2:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    swapped = (day, month) if "either" in found.groupdict() else (month, day)
    readings = {}
    for order, month_and_day in (("day-first", (month, day)), ("month-first", swapped)):
        try:
            readings[order] = date(year, *month_and_day)
        except ValueError:
            continue
    return readings


def has_doubtful_year(text: str) -> bool:
    """As `3/14/55` has, which may be in either century."""
    years = (day.year for day in date_readings(text).values())
    return any(year >= FIRST_DOUBTFUL_YEAR and str(year) not in text for year in years)


def _parse_date(text: str, order: str | None) -> date:
    readings = date_readings(text)
    if any(day.year >= FIRST_DOUBTFUL_YEAR for day in readings.values()) and has_doubtful_year(
        text
    ):
        raise ValueError(
            f"{shown(text)} could be in either century: write the year with four digits"
        )
    if order in readings:
        return readings[order]
    if order or not readings:
        raise ValueError(f"{shown(text)} is not a {f'{order} ' if readings else ''}date")
    days = list(dict.fromkeys(readings.values()))
    if len(days) > 1 and not re.match(r"[0-9]+\.", trimmed(text)):  # 01.02.2024 is day-first
        raise ValueError(
            f"{shown(text)} could be {days[0]} or {days[1]}: "
            'write it so, or declare READ dates "day-first" or "month-first"'
        )
    return days[0]


def read_date(value: Any, missing: Collection[str] = (), dates: str | None = None) -> date | None:
    """A timestamp is read as its own date, whatever its time zone."""
    if type(value) is str and not missing and _is_iso_date(value):
        with suppress(ValueError):
            return date.fromisoformat(value)
    if is_absent(value):
        return None
    value = _unwrap_numpy(value)
    if isinstance(value, date):
        day = date(value.year, value.month, value.day)
    elif isinstance(value, str | int | float):
        if is_marker(spelling(value), missing):
            return None
        day = _parse_date(spelling(value), dates)
    else:
        raise ValueError(f"{shown(value)} is not a date")
    is_marked = any(date_readings(m).get(dates or "day-first") == day for m in missing)
    return None if is_marked else day


def time_of(text: str) -> time | None:
    """The time of day that the text spells, by itself or after a date."""
    text = " ".join(trimmed(text).lower().split())
    found = re.fullmatch(rf"(?:(?P<date>.+?)(?:t|,? ))??{_CLOCK}", text)
    if not found or (found["date"] and not date_readings(found["date"])):
        return None
    hour, second = int(found["hour"]), int(found["second"] or 0)
    if second > 59 or (found["half"] and not 1 <= hour <= 12):
        return None
    hour = hour % 12 + 12 * (found["half"] == "p") if found["half"] else hour
    return time(
        hour, int(found["minute"]), second, int((found["fraction"] or "").ljust(6, "0")[:6])
    )


def read_time(value: Any, missing: Collection[str] = ()) -> time | None:
    """A timestamp is read as its own time of day, whatever its time zone."""
    if type(value) is str and not missing and _is_iso_time(value):
        return time.fromisoformat(value)
    if is_absent(value) or (isinstance(value, str) and is_marker(value, missing)):
        return None
    value = _unwrap_numpy(value)
    if isinstance(value, time | datetime):
        found: time | None = time(value.hour, value.minute, value.second, value.microsecond)
    else:
        found = time_of(value) if isinstance(value, str) else None
    if found is None:
        raise ValueError(f"{shown(value)} is not a time of day, such as 14:30")
    return None if any(time_of(marker) == found for marker in missing) else found


def read_boolean(
    value: Any, missing: Collection[str] = (), true: str = "True", false: str = "False"
) -> str | None:
    """Gives `true` or `false`, which are the spellings that the rules use."""
    if is_absent(value) or is_marker(text := spelling(value), missing):
        return None
    if folded(text) not in BOOLEAN_WORDS:
        raise ValueError(f"{shown(text)} is not true or false (nor yes or no, y or n, 1 or 0)")
    return true if BOOLEAN_WORDS[folded(text)] else false


class Spellings:
    """Reads values as known spellings: the exact one, else the only one with the same `folded`.

    With `verbatim`, only outer spaces are forgiven, and the case of `true` and `false`.
    """

    def __init__(
        self,
        known: Iterable[str],
        missing: Iterable[str] = (),
        exact_case: bool = False,
        verbatim: bool = False,
        keeps_spelling: bool = False,
    ) -> None:
        self._keeps_spelling = keeps_spelling
        self._exact_case, self._verbatim = exact_case, verbatim
        markers = {trimmed(marker) for marker in missing}
        self._missing = {folded(marker, exact_case) for marker in markers} | {""}
        self.known = frozenset(text for text in known if trimmed(text) not in {"", *markers})
        self._alike: dict[str, list[str]] = {}
        for text in self.known:
            self._alike.setdefault(self._key(text), []).append(text)

    def _key(self, text: str) -> str:
        if self._verbatim and trimmed(text).lower() not in ("true", "false"):
            return trimmed(text)
        return folded(text, self._exact_case)

    def read(self, value: Any) -> str | None:
        """The known spelling, else the value's own without outer spaces, or None if missing."""
        found = self._find(value)
        if self._keeps_spelling and found and found != (typed := trimmed(spelling(value))):
            found = Respelt(found)
            found.typed = typed
        return found

    def _find(self, value: Any) -> str | None:
        if is_absent(value):
            return None
        text = spelling(value)
        if text in self.known:
            return text
        text = trimmed(text)
        if text in self.known:
            return text
        if folded(text, self._exact_case) in self._missing:
            return None
        alike = self._alike.get(self._key(text), [])
        if not alike and type(_unwrap_numpy(value)).__name__ in (
            "float",
            "Decimal",
        ):  # 2.5 has lost the 0 of `2.50`
            padded = re.escape(text) + ("0+" if "." in text else r"\.0+")
            alike = [known for known in self.known if re.fullmatch(padded, known)]
        return alike[0] if len(alike) == 1 else text


class Recoding:
    """`READ values`: the value that each of some spellings stands for.

    A spelling that is a number stands for that number however it is written, so `1` is also `1.0`.
    """

    def __init__(
        self,
        recodes: Iterable[tuple[str, str]],
        decimal: str | None = None,
        exact_case: bool = False,
    ) -> None:
        self._decimal, self._exact_case = decimal or ".", exact_case
        self.by_number: dict[float, str] = {}
        self.by_text: dict[str, str] = {}
        for spelt, value in recodes:
            if is_plain_number(trimmed(spelt)):
                self.by_number[float(spelt)] = value
            else:
                self.by_text[folded(spelt, exact_case)] = value

    def find(self, cell: Any) -> str | None:
        """The value that the cell stands for, if it is one of the spellings."""
        if is_absent(cell):
            return None
        text = spelling(cell)
        found = self.by_text.get(folded(text, self._exact_case))
        if found is not None or not self.by_number:
            return found
        readings = number_readings(text)
        marks = (self._decimal if isinstance(cell, str) else ".", ".", ",")
        return next((self.by_number.get(readings[m]) for m in marks if m in readings), None)

    def wrap(self, read: Callable[[Any], Any], is_number: bool) -> Callable[[Any], Any]:
        """A reader that recodes a cell before it reads it."""
        if not (self.by_text or self.by_number):
            return read

        def read_recoded(cell: Any) -> Any:
            value = self.find(cell)
            return read(cell if value is None else float(value) if is_number else value)

        return read_recoded
