"""Arithmetic for a trace, written with enough decimal places that it adds up as shown."""

from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal

_MOST_PLACES = 10


def shown_as(number: float | Decimal, places: int) -> Decimal:
    """Rounded as on paper, where a half goes up."""
    exact = Decimal(f"{number:.12f}")
    return exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP) + 0


def fewest_places(adds_up: Callable[[int], bool], least: int) -> int:
    return next(filter(adds_up, range(least, _MOST_PLACES)), _MOST_PLACES)


def amount_text(count: float, places: int | None = None) -> str:
    """A number of rows, of which some may be parts: `14`, `2.36`, `0.0042`."""
    if places is None and 1e-9 < abs(count) < 0.1:
        return f"{count:.2g}"
    return f"{shown_as(count, places or 2):,f}".rstrip("0").removesuffix(".")


def fraction_text(part: float, whole: float, smoothed: bool = False) -> str:
    """`3/4 = 0.7500`, or `(3 + 1)/(4 + 2) = 0.6667`."""
    above, below = (1, 2) if smoothed else (0, 0)
    share = shown_as((part + above) / (whole + below), 4)

    def adds_up(places: int) -> bool:
        divisor = shown_as(whole, places) + below
        return divisor > 0 and shown_as((shown_as(part, places) + above) / divisor, 4) == share

    places, form = fewest_places(adds_up, 2), "({} + 1)/({} + 2)" if smoothed else "{}/{}"
    return f"{form.format(amount_text(part, places), amount_text(whole, places))} = {share}"
