"""Selection on many rows takes its candidates in batches, to bound memory."""

import numpy as np
import polars as pl

import rulegen
from rulegen.learner import tuning
from rulegen.learner.select.selection_rows import SelectionRows


def test_rules_that_come_in_small_batches_are_as_good(monkeypatch):
    random = np.random.default_rng(0)
    x = random.random((12_000, 4)).round(2)
    noisy = random.random(len(x)) < 0.05
    table = pl.DataFrame(x).with_columns(y=(x[:, 0] + x[:, 1] > 1) != noisy)
    train, test = table[:8000], table[8000:]
    whole = rulegen.learn(train)

    sizes, ranked = [], SelectionRows.rank

    def noting_size(self, rules, *rest):
        sizes.append(len(rules.labels))
        return ranked(self, rules, *rest)

    monkeypatch.setattr(SelectionRows, "rank", noting_size)
    monkeypatch.setattr(tuning, "BATCH_WORDS", 0)
    monkeypatch.setattr(tuning, "LEAST_BATCH", 90)
    batched = rulegen.learn(train)
    assert len(sizes) > 5 and max(sizes) < 200
    assert batched.evaluate(test).accuracy > whole.evaluate(test).accuracy - 0.015
