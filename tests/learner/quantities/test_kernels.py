"""The kernels against plain least squares."""

import numpy as np
import pytest

from rulegen.learner.quantities.scanning import Columns, Request, empty_finds, scan
from rulegen.learner.quantities.stepwise import Pool, select_terms

every_seed = pytest.mark.parametrize("seed", range(5))


def squared_error(columns, targets):
    fitted = columns @ np.linalg.lstsq(columns, targets)[0]
    return np.square(targets - fitted).sum()


@every_seed
def test_no_addition_drop_or_swap_improves_a_selection(seed):
    random = np.random.default_rng(seed)
    x = np.column_stack([np.ones(80), random.normal(size=(80, 4)) @ random.normal(size=(4, 11))])
    x[:, 1:] += random.normal(size=(80, 11))
    y = x[:, 1:5].sum(axis=1) + random.normal(size=80)
    prices = random.uniform(2, 8, 12)
    pool = Pool(x.T @ x, x.T @ y, prices, np.zeros(12), np.zeros(12))
    chosen, coefficients = select_terms(pool, np.array([0, 11]), 12)
    assert coefficients == pytest.approx(np.linalg.lstsq(x[:, chosen], y)[0])

    def cost(terms):
        return squared_error(x[:, sorted(terms)], y) + prices[sorted(terms)].sum()

    own = set(chosen.tolist())
    others = [own ^ {one} for one in range(1, 12)]
    others += [own ^ {old, new} for old in own - {0} for new in set(range(12)) - own]
    assert cost(own) <= min(map(cost, others)) * 1.001


def test_signs_and_the_number_of_terms_are_kept_to():
    x = np.column_stack([np.ones(50), np.random.default_rng(0).normal(size=(50, 4))])
    y = x @ [1, 5, -4, 3, 2]
    pool = Pool(x.T @ x, x.T @ y, np.ones(5), np.array([0, 0, 1, 0, 0]), np.zeros(5))
    assert select_terms(pool, np.arange(3), 3)[0].tolist() == [0, 1, 3]


@every_seed
def test_a_scan_finds_the_best_step_subset_and_slope(seed):
    random, n_bins = np.random.default_rng(seed), 7
    cells = random.integers(1, n_bins, (300, 2)).astype(np.uint8)
    parent = (random.random(300) < 0.7).astype(np.float32)
    residuals = random.normal(size=(n_bins, 2))[cells, [0, 1]].sum(axis=1).astype(np.float32)
    knots = np.tile(np.arange(256) / (n_bins - 1), (2, 1))
    is_number = np.array([True, False])
    columns = Columns(
        cells, np.full(2, n_bins), is_number, is_number, np.zeros(2, int), knots, knots, np.zeros(2)
    )
    finds = empty_finds(300, 2)
    request = Request(0, 2, 1, False, False, True, True, 1.0, 0.0, 0.0, 0.0)
    scan(parent, residuals, columns, request, finds)

    def best(offers):
        return max((offer * parent @ residuals) ** 2 / (offer**2 @ parent) for offer in offers)

    number, category = cells.T.astype(float)
    steps = [side for cut in range(1, n_bins - 1) for side in (number <= cut, number > cut)]
    subsets = [mask >> cells[:, 1].astype(int) - 1 & 1 for mask in range(1, 63)]
    ends = [(low, high) for low in range(n_bins) for high in range(low + 2, n_bins)]
    slopes = [number.clip(*pair) - origin for pair in ends for origin in pair]
    found = finds.gains[0, 0], finds.gains[1, 0], finds.gains[0, 1]
    assert found == pytest.approx((best(np.array(steps) * 1), best(subsets), best(slopes)), 1e-3)
    assert best([finds.passing[1][category.astype(int)] * 1]) == pytest.approx(found[1], 1e-3)
