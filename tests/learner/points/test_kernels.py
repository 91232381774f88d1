"""The kernels against plain linear algebra."""

from itertools import product

import numpy as np
import pytest

from rulegen.learner.points.search.stepwise import Pool, stepwise
from rulegen.learner.points.search.sums import add_points, sliced, sums_over
from rulegen.learner.tree.binning import floor_to_grid, round_tops


def as_words(holds):
    return np.packbits(holds, axis=1, bitorder="little").view(np.int64)


def test_sums_and_scores_match_a_matrix_product():
    random = np.random.default_rng(0)
    holds, values = random.random((9, 640)) < 0.3, random.permutation(640) % 256 / 4 - 7
    found = sums_over(as_words(holds), sliced(values, 8, random.random(640) * 0.9))
    assert found == pytest.approx(holds @ values)
    points, scores = random.normal(size=9), np.zeros(640)
    add_points(as_words(holds), points, scores)
    assert scores == pytest.approx(points @ holds)


@pytest.mark.parametrize("seed", range(8))
def test_no_single_step_improves_on_the_stepwise_result(seed):
    random, n_rules, ridge = np.random.default_rng(seed), 14, 2.0
    holds = random.random((n_rules, 320)) < 0.5
    holds[7:] &= holds[:7] | (random.random((7, 320)) < 0.2)
    holds[0] = True
    y = (random.normal(size=n_rules) * (random.random(n_rules) < 0.5)) @ holds
    y += random.normal(size=320)
    ridges, prices = np.r_[0, np.full(n_rules - 1, ridge)], random.uniform(1, 4, n_rules)

    def fit(chosen):
        chosen = sorted(chosen)
        x = holds[chosen].astype(float)
        points = np.linalg.solve(x @ x.T + np.diag(ridges[chosen]), x @ y)
        return points, prices[chosen].sum() - points @ (x @ y) / 2

    start = np.array([0.3, -1.0, 2.0])
    gradients, curvatures = holds @ (y - start @ holds[:3]), holds.sum(axis=1) * 1.0
    pool = Pool(as_words(holds), gradients, curvatures, ridges, prices, np.zeros(n_rules))
    chosen, points = stepwise(pool, sliced(np.ones(320), 5, np.zeros(320)), start, n_rules)
    expected, cost = fit(chosen)
    assert points[np.argsort(chosen)] == pytest.approx(expected)
    for leaving, entering in product([None, *chosen[1:]], range(n_rules)):
        assert fit({*chosen, entering} - {leaving})[1] > cost - 1e-4


def test_a_value_on_the_grid_is_its_own_floor():
    values = np.array([0.3, 0.29999999, 0.7, -0.3, -0.31, np.nan])
    np.testing.assert_array_equal(floor_to_grid(values, 0.1), [0.3, 0.2, 0.7, -0.3, -0.4, np.nan])
    found = floor_to_grid(np.array([99, 100, 125.9, 126, 500, np.nan]), (126.0, 100.0))
    assert found[0] < 100
    np.testing.assert_array_equal(found[1:], [100, 100, 126, 126, np.nan])


def test_tops_are_the_roundest_numbers_in_their_stretches():
    values = np.array([-0.7, 0.213, 0.341, 3914, 4210, 4290, 4291.5])
    assert round_tops(values, 7).tolist() == [0, 0.3, 1000, 4000, 4250, 4290]
