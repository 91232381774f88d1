"""Finding, for each column, the best step and the best slope within the rows of one term."""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import at, integer
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel

_COARSE_KNOTS = 8  # between which all slopes are tried, before the ends of the best are moved
_NEARLY_ALL = 0.999  # so that of two sides that gain the same, the smaller wins
# Running sums over the bins: of the term times the residual, and of its square, also times the
# column's value or the square of that.
_FIT, _FIT_X, _MASS, _MASS_X, _MASS_XX = range(5)


class Columns(NamedTuple):
    """The binned inputs. Values are scaled to run from 0 to 1."""

    cells: Array  # uint8[rows, columns]
    sizes: Array  # the number of bins, that of "missing" included
    ordered: Array
    may_slope: Array
    directions: Array  # 1 or -1 if the sum must rise or fall with the column, else 0
    means: Array  # [columns, 256]: the mean value in each bin
    knots: Array  # [columns, 256]: the top of each bin; first, where the lowest one starts
    medians: Array


class Request(NamedTuple):
    """What to look for within one term, the parent. Prices are in squared error."""

    first: int  # column
    stop: int
    sign: int  # of the parent's values
    is_fitted: bool  # whether the parent is in the sum, so that only a contrast within it gains
    is_everywhere: bool
    wants_slopes: bool
    allows_missing: bool
    least_rows: float
    knot_price: float
    missing_price: float
    category_price: float


class Finds(NamedTuple):
    """The results for each column, and then working memory."""

    gains: Array  # [columns, 2]: of its best step and its best slope
    passing: Array  # bool[columns, 256]: the bins of the step
    ends: Array  # [columns, 3]: the slope's two knots, and whether it is 0 at the upper one
    rows: Array  # int32[rows + 1]
    histograms: Array  # float32[columns, 256, 2]
    sums: Array  # [256, 5]
    order: Array  # int64[256]


def empty_finds(n_rows: int, n_columns: int) -> Finds:
    return Finds(
        np.zeros((n_columns, 2)),
        np.zeros((n_columns, 256), np.bool_),
        np.zeros((n_columns, 3), np.int64),
        np.empty(n_rows + 1, np.int32),
        np.empty((n_columns, 256, 2), np.float32),
        np.zeros((256, 5)),
        np.zeros(256, np.int64),
    )


@kernel
def scan(parent: Array, residuals: Array, columns: Columns, asked: Request, finds: Finds) -> None:
    """Write the gains of the columns asked for, in O(rows + the parent's rows * columns)."""
    n_rows = _tally(parent, residuals, columns, asked, finds)
    for column in range(asked.first, asked.stop):
        histogram, size = finds.histograms[column], columns.sizes[column]
        _order_bins(histogram, size, columns.ordered[column], finds.order)
        _accumulate(histogram, size, columns.means[column], finds)
        least = asked.least_rows * (finds.sums[size - 1, _MASS] + histogram[0, 1]) / max(n_rows, 1)
        finds.gains[column, 0] = _best_step(columns, column, asked, least, finds)
        finds.gains[column, 1] = 0.0
        if asked.wants_slopes and columns.may_slope[column]:
            finds.gains[column, 1] = _best_slope(columns, column, asked, least, finds)


@inner
def _tally(parent: Array, residuals: Array, columns: Columns, asked: Request, finds: Finds) -> int:
    histograms, n_rows = finds.histograms, 0
    for column in range(asked.first, asked.stop):
        for found in range(columns.sizes[column]):
            histograms[column, found, 0] = histograms[column, found, 1] = 0
    for row in range(len(parent)):
        finds.rows[at(n_rows)] = row
        n_rows += parent[at(row)] != 0
    for place in range(n_rows):
        row = at(finds.rows[at(place)])
        fit, mass = parent[row] * residuals[row], parent[row] * parent[row]
        for column in range(asked.first, asked.stop):
            found = at(columns.cells[row, at(column)])
            histograms[at(column), found, 0] += fit
            histograms[at(column), found, 1] += mass
    return n_rows


@inner
def _order_bins(histogram: Array, size: int, is_ordered: bool, order: Array) -> None:
    """Categories are sorted by their mean residual, so that the best subset is at one end."""
    for found in range(1, size):
        place = found
        fit, mass = histogram[found, 0], histogram[found, 1] + 1e-9
        while not is_ordered and place > 1:
            before = histogram[order[place - 1]]
            if before[0] * mass <= fit * (before[1] + 1e-9):
                break
            order[place], place = order[place - 1], place - 1
        order[place] = found


@inner
def _accumulate(histogram: Array, size: int, means: Array, finds: Finds) -> None:
    sums = finds.sums
    for place in range(1, size):
        found = finds.order[place]
        fit, mass, value = histogram[found, 0], histogram[found, 1], means[found]
        sums[place, _FIT] = sums[place - 1, _FIT] + fit
        sums[place, _FIT_X] = sums[place - 1, _FIT_X] + fit * value
        sums[place, _MASS] = sums[place - 1, _MASS] + mass
        sums[place, _MASS_X] = sums[place - 1, _MASS_X] + mass * value
        sums[place, _MASS_XX] = sums[place - 1, _MASS_XX] + mass * value * value


@inner
def _gain(
    fit: float, total: float, squares: float, whole: tuple[float, float], asked: Request, way: int
) -> float:
    """What a term would take off the squared error; 0 if it would go against `way`.

    `total` is its product with the parent, and `whole` has the parent's own fit and mass.
    """
    if asked.is_fitted:
        fit -= whole[0] * total / whole[1]
        squares -= _NEARLY_ALL * total * total / whole[1]
    return fit * fit / squares if fit * way * asked.sign >= 0 and squares > 1e-9 else 0.0


@inner
def _whole(histogram: Array, known: Array, asked: Request) -> tuple[float, float]:
    """Where blanks may not be tested, they must not serve as a contrast either."""
    share = 1.0 if asked.allows_missing else 0.0
    return known[_FIT] + share * histogram[0, 0], known[_MASS] + share * histogram[0, 1] + 1e-9


@inner
def _best_step(columns: Columns, column: int, asked: Request, least: float, finds: Finds) -> float:
    histogram, sums, last = finds.histograms[column], finds.sums, columns.sizes[column] - 1
    whole, is_ordered = _whole(histogram, sums[last], asked), columns.ordered[column]
    best, start, stop, takes_blanks = 0.0, 0, 0, 0
    for with_blanks in range(2 if asked.allows_missing and histogram[0, 1] > 0 else 1):
        for cut in range(last):
            if cut and sums[cut, _MASS] == sums[cut - 1, _MASS]:
                continue
            price = with_blanks * asked.missing_price if cut else 0.0
            price += 0.0 if is_ordered else asked.category_price * (min(cut, last - cut) - 1)
            for way, low, high in ((-1, 0, cut), (1, cut, last)):
                fit = sums[high, _FIT] - sums[low, _FIT] + with_blanks * histogram[0, 0]
                mass = sums[high, _MASS] - sums[low, _MASS] + with_blanks * histogram[0, 1]
                if mass >= least and whole[1] - mass >= least:
                    wanted = way * columns.directions[column] if cut else 0
                    gain = _gain(fit, mass, mass, whole, asked, wanted) - max(price, 0.0)
                    if gain > best:
                        best, start, stop, takes_blanks = gain, low, high, with_blanks
    finds.passing[column, 0] = takes_blanks > 0
    for place in range(1, last + 1):
        found = finds.order[place]
        finds.passing[column, found] = start < place <= stop and (
            is_ordered or histogram[found, 1] > 0
        )
    return best


@inner
def _best_slope(columns: Columns, column: int, asked: Request, least: float, finds: Finds) -> float:
    """Try all pairs of a few knots, then move the lower end of the best, and then the upper."""
    last = columns.sizes[column] - 1
    step = (last + _COARSE_KNOTS - 1) // _COARSE_KNOTS
    best, ends = 0.0, finds.ends[column]
    ends[0], ends[1] = 0, last
    for stage in range(3):
        lows, highs = (0, last, step), (last, 0, -step)
        if stage == 1:
            lows = (max(ends[0] - step, 0), ends[0] + step, 1)
            highs = (ends[1], ends[1] - 1, -1)
        elif stage == 2:
            lows = (ends[0], ends[0] + 1, 1)
            highs = (min(ends[1] + step, last), ends[1] - step, -1)
        for low in range(*lows):
            for high in range(highs[0], max(highs[1], low + 1), highs[2]):
                for is_from_top in range(1 if asked.is_everywhere else 2):
                    ends_tried = (integer(low), integer(high), integer(is_from_top))
                    gain = _slope_gain(columns, column, ends_tried, asked, least, finds)
                    gain -= asked.knot_price * ((low > 0) + (high < last))
                    if gain > best:
                        best = gain
                        ends[0], ends[1], ends[2] = ends_tried
    return best


@inner
def _slope_gain(
    columns: Columns,
    column: int,
    ends: tuple[int, int, int],
    asked: Request,
    least: float,
    finds: Finds,
) -> float:
    low, high = columns.knots[column, ends[0]], columns.knots[column, ends[1]]
    below, upto, known = (
        finds.sums[ends[0]],
        finds.sums[ends[1]],
        finds.sums[columns.sizes[column] - 1],
    )
    fit, mass = upto[_FIT] - below[_FIT], upto[_MASS] - below[_MASS]
    if mass < least:
        return 0.0
    origin = high if ends[2] else low
    if asked.is_everywhere:
        origin = min(max(columns.medians[column], low), high)
    bottom, top, above = low - origin, high - origin, known[_MASS] - upto[_MASS]
    moment = upto[_MASS_X] - below[_MASS_X]
    fit = upto[_FIT_X] - below[_FIT_X] - origin * fit
    fit += bottom * below[_FIT] + top * (known[_FIT] - upto[_FIT])
    total = moment - origin * mass + bottom * below[_MASS] + top * above
    squares = upto[_MASS_XX] - below[_MASS_XX] - 2 * origin * moment + origin * origin * mass
    squares += bottom * bottom * below[_MASS] + top * top * above
    whole = _whole(finds.histograms[column], known, asked)
    return _gain(fit, total, squares, whole, asked, columns.directions[column])
