"""Weights, rows that are set aside, and a score's evidence, against scikit-learn and SciPy."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import rulegen
from rulegen.engine.metrics.results import Share
from rulegen.engine.table import running

CARD = """TARGET y: {bad, good}
DEFAULT score = 600
RULE a1: IF a < -0.5 THEN score -= 0
RULE a2: IF -0.5 <= a < 0.5 THEN score -= 14
RULE a3: IF a >= 0.5 THEN score -= 38
RULE b1: IF b < 0 THEN score -= 21
RULE b2: IF b >= 0 THEN score -= 0
RULE b3: IF b IS MISSING THEN score -= 9
RULE c1: IF c > 1 THEN score -= 5
LET probability = 1 / (1 + exp((score - 570) / 12))
RULE high: IF score < 570 THEN y = bad
DEFAULT y = good
"""
WEIGHTS = pytest.mark.parametrize("weight", [None, "w"])


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(1)
    a, b, c, noise = random.normal(size=(4, 600))
    labels = np.where(a - b + 1.5 * noise > 0.8, "bad", "good")
    b[::9] = np.nan
    columns = {"a": a, "b": b, "c": c, "w": random.uniform(0.1, 4, 600), "y": labels}
    return pl.DataFrame(columns, nan_to_null=True)


@pytest.fixture(autouse=True)
def in_several_parts(monkeypatch):
    monkeypatch.setattr(running, "_ROWS_IN_CACHE", 256)


def scored(table, weight):
    """The evaluation, and for each row whether it is bad, its probability and its weight."""
    rules = rulegen.parse(CARD)
    chances = rules.predict(table, probability="bad")["probability_bad"].to_numpy()
    weights = table[weight].to_numpy() if weight else np.ones(table.height)
    found = json.loads(json.dumps(rules.evaluate(table, weight=weight).to_dict(), allow_nan=False))
    return found, (table["y"] == "bad").to_numpy(), chances, weights


@WEIGHTS
def test_the_figures_of_a_score(table, weight):
    whole, is_bad, chances, weights = scored(table, weight)
    by_weight, flagged, log_odds = {"sample_weight": weights}, chances > 0.5, special.logit(chances)
    alarms, hits, _ = metrics.roc_curve(is_bad, chances, **by_weight)
    auc = metrics.roc_auc_score(is_bad, chances, **by_weight)
    fit = LogisticRegression(C=1e12, tol=1e-10).fit(log_odds[:, None], is_bad, weights)
    ratios = metrics.class_likelihood_ratios(is_bad, flagged, **by_weight)
    right = {
        "sensitivity": metrics.recall_score(is_bad, flagged, **by_weight),
        "specificity": metrics.recall_score(~is_bad, ~flagged, **by_weight),
        "ppv": metrics.precision_score(is_bad, flagged, **by_weight),
        "npv": metrics.precision_score(~is_bad, ~flagged, **by_weight),
        "auc": auc,
        "gini": 2 * auc - 1,
        "ks": (hits - alarms).max(),
        "brier": metrics.brier_score_loss(is_bad, chances, **by_weight),
        "log_loss": metrics.log_loss(is_bad, chances, **by_weight),
        "calibration_slope": fit.coef_[0, 0],
        "calibration_intercept": optimize.brentq(
            lambda shift: weights @ (is_bad - special.expit(log_odds + shift)), -9, 9
        ),
        "positive_likelihood_ratio": ratios[0],
        "negative_likelihood_ratio": ratios[1],
    }
    assert {name: whole["positive"][name] for name in right} == pytest.approx(right, rel=1e-5)
    assert whole["accuracy"] == pytest.approx(metrics.accuracy_score(is_bad, flagged, **by_weight))
    assert whole["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(is_bad, flagged, **by_weight)
    )
    assert whole["rules"][0]["accuracy"] == pytest.approx(right["ppv"])
    assert whole["classes"]["bad"]["f1"] == pytest.approx(
        metrics.f1_score(is_bad, flagged, **by_weight)
    )


@WEIGHTS
def test_the_interval_of_the_auc_is_that_of_a_bootstrap(table, weight):
    whole, is_bad, chances, weights = scored(table, weight)

    def auc(rows):
        ups, downs = rows[is_bad[rows]], rows[~is_bad[rows]]
        wins = (1 + np.sign(chances[ups, None] - chances[downs])) / 2
        return weights[ups] @ wins @ weights[downs] / weights[ups].sum() / weights[downs].sum()

    samples = np.random.default_rng(0).integers(len(is_bad), size=(600, len(is_bad)))
    right = np.quantile([auc(rows) for rows in samples], [0.025, 0.975])
    assert whole["positive"]["auc_interval"] == pytest.approx(right, abs=0.007)


@WEIGHTS
def test_net_benefit_and_score_ranges(table, weight):
    whole, is_bad, chances, weights = scored(table, weight)
    for found in whole["positive"]["thresholds"]:
        risk = found["probability"]
        gains = np.where(is_bad, 1, -risk / (1 - risk))
        flagged = chances >= risk - 1e-9
        assert found["net_benefit"] == pytest.approx(np.average(gains * flagged, weights=weights))
        everyone = np.average(gains, weights=weights)
        assert found["net_benefit_of_flagging_all"] == pytest.approx(everyone)
    scores, ranges = 570 - 12 * special.logit(chances), whole["positive"]["score_ranges"]
    assert sum(found["rows"] for found in ranges) == table.height
    for found in ranges:
        own = (found["low"] - 0.5 < scores) & (scores < found["high"] + 0.5)
        means = [np.average(values[own], weights=weights[own]) for values in (chances, is_bad)]
        assert [found["predicted"], found["observed"]] == pytest.approx(means)


@WEIGHTS
def test_bands_have_their_weight_of_evidence(table, weight):
    whole, is_bad, _, weights = scored(table, weight)
    a, b, c = whole["inputs"]
    codes = np.digitize(table["a"], [-0.5, 0.5])
    bads, goods = (np.bincount(codes, weights * own) for own in (is_bad, ~is_bad))
    woe = np.log(goods / goods.sum()) - np.log(bads / bads.sum())
    assert [band["woe"] for band in a["bands"]] == pytest.approx(woe)
    assert [band["event_rate"] for band in a["bands"]] == pytest.approx(bads / (bads + goods))
    assert [band["rows"] for band in a["bands"]] == np.bincount(codes).tolist()
    assert [band["points"] for band in a["bands"]] == [0, -14, -38]
    divergence = stats.entropy(bads, goods) + stats.entropy(goods, bads)
    assert a["information_value"] == pytest.approx(divergence)
    assert [band["condition"] for band in b["bands"]] == ["b < 0", "b >= 0", "b IS MISSING"]
    assert [band["rule"] for band in c["bands"]] == ["c1", None]  # the rest are a band too


def test_lines_that_overlap_have_no_information_value(table):
    found = rulegen.parse(CARD.replace("a >= 0.5", "a >= 0")).evaluate(table)
    assert [bands.information_value is None for bands in found.inputs] == [True, False, False]


def test_the_terminal_shows_the_evidence_only_on_request(command, table, tmp_path):
    (rules := tmp_path / "card.rules").write_text(CARD)
    table.write_csv(data := tmp_path / "t.csv")
    short, full = (command("evaluate", rules, data, *flags)[1] for flags in ([], ["--full"]))
    assert len(short.splitlines()) <= 32
    for words in ("Gini", "Brier", "net benefit", "observed", "a: information value", "WoE"):
        assert words in full and words not in short
    assert "cost" not in full
    assert "\n< 570 " in short and "in use" in short  # as written, though no row scores 570


@WEIGHTS
@pytest.mark.parametrize("bracket", ["", "[matched 8, correct 7]"])
def test_probabilities_are_judged_on_the_rows_that_the_score_decides(table, weight, bracket):
    above = f"PINNED IF c < -1 THEN y = good {bracket} PINNED IF c > 1.5 THEN y = bad {bracket}"
    rules = rulegen.parse(f"{above}\n{CARD}")
    found = rules.evaluate(table, weight=weight).positive
    rest = table.filter(pl.col("c").is_between(-1, 1.5))
    right = rulegen.parse(CARD).evaluate(rest, weight=weight).ranking
    for figure in ("brier", "log_loss", "calibration_slope", "calibration_intercept"):
        assert getattr(found.ranking, figure) == pytest.approx(getattr(right, figure))
    assert np.allclose(found.ranking.calibration(), right.calibration())
    assert "where score decides" in "".join(found.parts(full=True))
    none_scored = rules.evaluate(table.filter(pl.col("c") < -1)).positive.to_dict()
    assert (none_scored["brier"], none_scored["calibration"]) == (None, [])


def test_rows_that_a_rule_decides_above_the_cut_keep_their_own_probabilities(table):
    rules = rulegen.parse(f"PINNED IF c < -1 THEN y = good [matched 8, correct 7]\n{CARD}")
    chances = rules.predict(table.filter(pl.col("c") < -1), probability="bad")["probability_bad"]
    assert chances.to_numpy() == pytest.approx(0.2)


@pytest.mark.parametrize(("scale", "words"), [(0.0, "a weight of 0"), (1e160, "nearer to 1")])
def test_weights_that_cannot_be_used_are_refused(table, scale, words):
    for measure in (rulegen.RuleSet.evaluate, rulegen.report):
        with pytest.raises(rulegen.DataError, match=words):
            measure(rulegen.parse(CARD), table.with_columns(w=scale), weight="w")


def test_the_sign_test_is_exact():
    for wins, tosses in ((4, 4), (6, 6), (0, 3), (13, 20), (5100, 10_000)):
        right = stats.binomtest(wins, tosses, alternative="greater").pvalue
        assert Share(wins, tosses).chance_by_luck() == pytest.approx(right)


def undersampled():
    """Each good row stands for ten. Arrears mark 7.6% of the weight, and 37.5% of that is bad."""
    cells = [(1, 1, "bad")] * 120 + [(1, 10, "good")] * 20 + [(0, 1, "bad")] * 80
    return pl.DataFrame(cells + [(0, 10, "good")] * 380, ["arrears", "w", "y"], orient="row")


def test_the_recorded_weights_reach_the_aim_everywhere():
    options = {"method": "points", "weight": "w", "max_rate": {"bad": 0.1}}
    rules, summary = rulegen.learn_with_summary(undersampled(), **options)
    found, page = rules.evaluate(undersampled()), rulegen.report(rules, undersampled())
    assert str(found).split()[1:9] == ["at", "most", "10%", "given", "bad:", "met,", "with", "7.6%"]
    assert [one.positive.ppv.value for one in (found, page.evaluation)] == pytest.approx(
        [0.375] * 2
    )
    assert "The rules meet their aim" in str(page) and "23.3%" not in str(page)
    headings = [figure.heading for figure in summary.figures]
    assert headings[headings.index("Threshold") + 1] == "Rate"
    assert "7.6% for bad" in str(summary) and "37.5% for bad" in str(summary)


def test_an_interval_is_from_the_effective_number_of_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=1200)
    is_bad = x + random.normal(size=1200) > 1
    weights = np.ones(1200)
    weights[np.flatnonzero(is_bad)[:4]] = 500
    table = pl.DataFrame({"x": x, "w": weights, "c": np.where(is_bad, "bad", "good")})
    _, summary = rulegen.api.learning.learn_quietly(table, weight="w", min_recall={"bad": 0.7})
    effective = weights[is_bad].sum() ** 2 / (weights[is_bad] ** 2).sum()
    recall = summary.estimate.evaluation.detection("bad").sensitivity
    assert recall.effective_rows == pytest.approx(effective) and effective < 6
    assert np.ptp(recall.interval) > 0.4
    figures = {figure.heading: figure for figure in summary.figures}
    assert f"{effective:.1f} effective rows" in figures["Recall"].remarks
    assert {"Specificity", "NPV"} <= figures.keys()


def test_separated_classes_leave_the_auc_an_interval():
    x = np.r_[np.linspace(10, 20, 12), np.linspace(0, 8, 108)]
    table = pl.DataFrame({"x": x, "c": np.where(x > 9, "bad", "good")})
    card = rulegen.parse("IF x > 9 THEN s += 1 IF s >= 1 THEN c = bad DEFAULT c = good")
    found = card.evaluate(table).to_dict()["positive"]
    assert found["auc_interval"] == pytest.approx(
        stats.binomtest(12, 12).proportion_ci(0.95, "wilson")
    )
    assert found["calibration_slope"] is None and found["positive_likelihood_ratio"] is None
    estimate = rulegen.learn_with_summary(table, method="points")[1].to_dict()["estimate"]
    assert estimate["auc_interval"][0] < 0.9 < estimate["auc"]


def test_withheld_rows_are_not_cleared():
    rules = rulegen.parse("""
        TARGET event: {no, yes}
        IF trop >= 14 THEN score += 10
        IF score >= 5 THEN event = yes
        DEFAULT event = no""")
    table = pl.DataFrame({"trop": [None, 200, 3, 3], "event": ["yes", "yes", "no", "no"]})
    found = rules.evaluate(table, on_missing="abstain")
    assert (found.withheld, found.accuracy, found.positive.npv.value) == (1, 1, 1)
    assert found.positive.sensitivity[:2] == (1, 1) and found.positive.auc == 1
    assert "1 row with needs, counted apart (1 labelled yes)" in str(found)
    assert rules.evaluate(table).positive.npv.value == pytest.approx(2 / 3)


def test_referred_rows_are_neither_right_nor_wrong():
    rules = rulegen.parse("""
        PINNED IF x IS MISSING THEN y = refer
        IF x > 0 THEN y = bad
        DEFAULT y = good""")
    table = pl.DataFrame(
        {"x": [None, None, 1, 1, 0, 0], "y": ["bad", "good", *["bad"] * 3, "good"]}
    )
    with pytest.warns(UserWarning, match="no label is refer"):
        counted = rulegen.refresh(rules, table)
    found = counted.evaluate(table, positive="bad")
    assert (found.referred, found.accuracy, found.positive.npv.value) == (2, 0.75, 0.5)
    assert found.rate("refer").value == pytest.approx(1 / 3)
    assert "2 rows given refer, counted apart (1 labelled bad and 1 labelled good)" in str(found)
    assert "2 referred rows count as neither" in str(rulegen.report(counted, table))
    assert rules.evaluate(table).referred == 2  # with no brackets, since the rule is pinned
    # A class that the file has counted is no referral, though this sample lacks it.
    three = rulegen.refresh(rules, pl.concat([table, pl.DataFrame({"x": [None], "y": ["refer"]})]))
    assert three.evaluate(table).accuracy == 0.5


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_each_threshold_refers_the_rows_that_the_edited_file_would(positive, weight):
    text = """TARGET y: {{bad, good, refer}}  DEFAULT score = 0  IF x > 0 THEN score += x
        PINNED IF z = 0 THEN y = refer
        IF score >= {} THEN y = bad
        PINNED IF score >= 4 AND z > 1 THEN y = refer
        DEFAULT y = good"""
    random = np.random.default_rng(0)
    x, z = random.integers(0, 10, (2, 400))
    labels = np.where(random.random(400) < (x + 1) / 12, "bad", "good")
    table = pl.DataFrame({"x": x, "z": z, "w": random.uniform(0.5, 2, 400), "y": labels})

    def detection(cut):
        found = rulegen.parse(text.format(cut)).evaluate(table, positive=positive, weight=weight)
        return found.positive

    lines = detection(7).thresholds()
    assert len(lines) == 10
    for line in lines:
        edited = detection(line.threshold + (positive == "good"))
        shares = (edited.sensitivity, edited.specificity, edited.ppv)
        assert (line.recall, line.specificity, line.precision) == pytest.approx(
            [s.value for s in shares]
        )


def test_learning_counts_referred_rows_apart():
    x = np.random.default_rng(0).normal(size=600)
    table = pl.DataFrame(
        {"x": np.where(np.arange(600) % 6, x, np.nan), "y": np.where(x > 0, "a", "b")}
    )
    start = rulegen.parse("PINNED IF x IS MISSING THEN y = refer")
    _, summary = rulegen.learn_with_summary(table, start=start)
    assert summary.estimate.evaluation.accuracy > 0.97
    assert "100 rows given refer, counted apart" in str(summary)
