"""Cards against optbinning, FasterRisk and logistic regression: AUC, log loss, size and speed.

It takes the corpus's sets with two classes, and some that come with scikit-learn and statsmodels.
Figures are means over five folds. It needs `optbinning`, and `fasterrisk` installed with --no-deps.
"""

import argparse
import inspect
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from fasterrisk import rounding
from optbinning import BinningProcess, Scorecard
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import anes96, fair

import rulegen
from benchmarks.corpus import TARGET, DataSet, Fold, data_sets
from benchmarks.timing import geometric_mean, machine, markdown_table

TUNED_ON = {
    *("adult", "breast-cancer", "credit-a", "credit-g", "diabetes", "heart-c", "lending-club"),
    *("spambase", "titanic"),
}
MOST_ROWS_FOR_FASTERRISK = 1500
LINES, POINTS = 10, 5


class Result(NamedTuple):
    chances: np.ndarray  # of the positive class, for the fold's test rows
    seconds: float  # of processor time, to learn
    bands: int = 0  # that give points to some row
    lines: int = 0  # that give points, those for blanks that no row had included


def tables(corpus: Path) -> Iterator[DataSet]:
    for data in data_sets(corpus):
        if not data.is_large and data.table[TARGET].n_unique() == 2:
            yield data
    cancer = load_breast_cancer(as_frame=True)
    progression = load_diabetes(as_frame=True, scaled=False)
    affairs, votes = fair.load_pandas().data, anes96.load_pandas().data
    for name, inputs, is_positive in (
        ("scikit-learn's breast cancer", cancer.data, cancer.target == 0),
        ("scikit-learn's diabetes, over 200", progression.data, progression.target > 200),
        ("statsmodels' fair", affairs.drop(columns="affairs"), affairs["affairs"] > 0),
        ("statsmodels' anes96", votes.drop(columns=["vote", "PID"]), votes["vote"] == 1),
    ):
        labels = pl.Series(TARGET, np.where(is_positive, "yes", "no"))
        yield DataSet(name, pl.from_pandas(inputs).with_columns(labels))


def card(fold: Fold, positive: str, **options: int) -> Result:
    start = time.process_time()
    rules = rulegen.learn(fold.train, target=TARGET, method="points", positive=positive, **options)
    seconds = time.process_time() - start
    lines = [rule for rule in rules.base.rules if rule.sign != "=" and rule.outcome]
    bands = sum(bool(rule.measures.matched) for rule in lines)
    chances = rules.predict(fold.test)[rules.base.outputs[1]].to_numpy()
    return Result(chances, seconds, bands, len(lines))


def small_card(fold: Fold, positive: str) -> Result:
    return card(fold, positive, max_rules=LINES, max_points=POINTS)


def as_pandas(fold: Fold, positive: str) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    x, new = (table.drop(TARGET).to_pandas() for table in fold)
    words = {name: object for name in x if not pd.api.types.is_numeric_dtype(x[name])}
    return x.astype(words), (fold.train[TARGET] == positive).to_numpy() * 1, new.astype(words)


def logistic(fold: Fold, positive: str) -> Result:
    """With one-hot categories, and medians for blanks."""
    x, y, new = as_pandas(fold, positive)
    both = pd.get_dummies(pd.concat([x, new], ignore_index=True)).astype(float)
    both = both.fillna(both[: len(x)].median()).fillna(0).to_numpy()
    start = time.process_time()
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.3, max_iter=300))
    model.fit(both[: len(x)], y)
    return Result(model.predict_proba(both[len(x) :])[:, 1], time.process_time() - start)


def optbinning(fold: Fold, positive: str) -> Result:
    """Its bands are its bins that have rows, less one for each input."""
    x, y, new = as_pandas(fold, positive)
    words = [name for name in x if x[name].dtype == object]
    start = time.process_time()
    binning = BinningProcess(
        list(x), categorical_variables=words, selection_criteria={"iv": {"min": 0.02}}
    )
    model = Scorecard(binning, LogisticRegression(max_iter=300))
    model.fit(x, y, metric_missing="empirical")
    seconds, bins = time.process_time() - start, model.table(style="detailed").query("Count > 0")
    return Result(model.predict_proba(new)[:, 1], seconds, len(bins) - bins.Variable.nunique())


def fasterrisk(fold: Fold, positive: str) -> Result:
    """It chooses among each number's deciles, the commonest categories, and blanks."""
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    x, y, new = as_pandas(fold, positive)

    def tests(table: pd.DataFrame) -> Iterator[pd.Series]:
        for name, values in x.items():
            if values.dtype == object:
                yield from (table[name] == value for value in values.value_counts().index[:12])
            else:
                cuts = values.quantile(np.arange(1, 10) / 10, "lower").unique()
                yield from (table[name] <= cut for cut in cuts)
            yield table[name].isna()

    own, others = (np.array(list(tests(table)), float).T for table in (x, new))
    varies, start = own.std(axis=0) > 0, time.process_time()
    search = RiskScoreOptimizer(own[:, varies], 2.0 * y - 1, LINES, select_top_m=10)
    search.optimize()
    seconds, (multiplier, intercept, points) = time.process_time() - start, search.get_models(0)
    log_odds = (intercept + others[:, varies] @ points) / multiplier
    return Result(1 / (1 + np.exp(-log_odds)), seconds, np.count_nonzero(points))


def measure(data: DataSet, learn: Callable[[Fold, str], Result], n_folds: int) -> np.ndarray:
    """The AUC, log loss, milliseconds, bands and lines."""
    positive, found = data.table[TARGET].value_counts(sort=True)[-1, 0], []
    for fold in data.folds()[:n_folds]:
        chances, seconds, *sizes = learn(fold, positive)
        y = (fold.test[TARGET] == positive).to_numpy()
        found.append(
            [100 * roc_auc_score(y, chances), log_loss(y, chances), 1000 * seconds, *sizes]
        )
    return np.mean(found, axis=0)


def show(head: dict[str, int], n_means: int, results: dict[str, list[float]]) -> None:
    """`head` has each column's decimals. The means of all but the first few are geometric."""
    rows = []
    for is_tuned, title in ((True, "Mean, tuned on"), (False, "Mean, not tuned on")):
        if part := {name: row for name, row in results.items() if (name in TUNED_ON) == is_tuned}:
            columns = np.array(list(part.values())).T
            means = [*columns[:n_means].mean(axis=1), *map(geometric_mean, columns[n_means:])]
            rows += [*part.items(), (f"**{title}**", means)]
    lines = [[name, *map("{:.{}f}".format, row, head.values())] for name, row in rows]
    print(markdown_table(["Set", *head], lines), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS_FOLDER")
    parser.add_argument("--folds", type=int, default=5, help="fewer are enough for the speeds")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    # FasterRisk 0.1.10 calls a method that NumPy has since renamed.
    exec(inspect.getsource(rounding).replace(".tostring()", ".tobytes()"), vars(rounding))
    sets, default, small = list(tables(args.corpus)), {}, {}
    measure(sets[-1], small_card, 1)  # loads the compiled code
    for data in sets:
        ours, bins, line = (measure(data, f, args.folds) for f in (card, optbinning, logistic))
        default[data.name] = [ours[0], bins[0], line[0], ours[1], line[1]]
        default[data.name] += [ours[3], ours[4], bins[3], bins[2] / ours[2]]
        if data.table.height <= MOST_ROWS_FOR_FASTERRISK:
            ours, theirs = (measure(data, f, args.folds) for f in (small_card, fasterrisk))
            small[data.name] = [ours[0], theirs[0], ours[2], theirs[2], theirs[2] / ours[2]]
    print(machine(), end="\n\n")
    head = {"AUC": 2, "optbinning": 2, "Logistic": 2, "Log loss": 3, "Logistic's": 3}
    show(head | {"Bands": 1, "Lines": 1, "optbinning's bands": 1, "Times as fast": 1}, 5, default)
    show({"AUC": 2, "FasterRisk": 2, "ms": 0, "FasterRisk's ms": 0, "Times as fast": 0}, 2, small)


if __name__ == "__main__":
    main()
