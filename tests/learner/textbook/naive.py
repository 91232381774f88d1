"""ID3 and its prunings as the books state them, on lists of dictionaries."""

import math
import random
from collections import Counter
from itertools import pairwise

import polars as pl

from rulegen.learner.tree.bin_conditions import shortest_between

CLASSES = ["a", "b", "c"]
COLUMNS = {"w": "pqr", "n": range(8), "v": "st", "m": range(40), "u": "klmno"}


def random_rows(seed, size, missing=0.0):
    rng, rows = random.Random(seed), []
    for _ in range(size):
        row = {name: rng.choice(values) for name, values in COLUMNS.items()}
        signal = (row["w"] == "p") + (row["n"] > 3) * (row["v"] == "s")
        label = CLASSES[signal] if rng.random() < 0.7 else rng.choice(CLASSES)
        rows.append(
            {n: None if rng.random() < missing else v for n, v in row.items()} | {"y": label}
        )
    return rows


def frame(rows):
    return pl.DataFrame(rows, infer_schema_length=None)


def class_counts(rows):
    """`rows` here and below are pairs of a record and its weight."""
    return [sum(weight for row, weight in rows if row["y"] == label) for label in CLASSES]


def impurity(counts, criterion):
    shares = [count / sum(counts) for count in counts if count]
    if criterion == "gini":
        return 1 - sum(share**2 for share in shares)
    return -sum(share * math.log2(share) for share in shares)


def score(groups, total, criterion):
    sizes = [sum(class_counts(group)) for group in groups]
    before = impurity(class_counts([pair for group in groups for pair in group]), criterion)
    after = sum(
        n * impurity(class_counts(g), criterion) for n, g in zip(sizes, groups, strict=True)
    )
    gain = (before * sum(sizes) - after) / total
    if criterion != "gain-ratio":
        return gain
    return gain / impurity(sizes, "gain") if len(sizes) > 1 else 0.0


def best_split(rows, name, criterion):
    """The score and, for a number, the values on either side of the cut; None if there is none."""
    total, known = sum(class_counts(rows)), [pair for pair in rows if pair[0][name] is not None]
    values = sorted({row[name] for row, _ in known})
    if isinstance(COLUMNS[name], str):
        groups = [[pair for pair in known if pair[0][name] == value] for value in values]
        return (score(groups, total, criterion), None) if groups else None
    best = None
    for gap in pairwise(values):
        sides = [[p for p in known if (p[0][name] > gap[0]) == side] for side in (False, True)]
        gain = score(sides, total, "gini" if criterion == "gini" else "gain")
        if best is None or gain > best[0] + 1e-10:
            best = gain, score(sides, total, criterion), gap
    return best and best[1:]


def grow(rows, criterion, above=(), used=()):
    node = {"counts": class_counts(rows), "scores": {}, "column": None}
    if sum(node["counts"]) - max(node["counts"]) < 0.5 - 1e-9:
        return node
    best = None
    for name in COLUMNS:
        if name not in used and (found := best_split(rows, name, criterion)):
            node["scores"][name] = found[0]
            if best is None or found[0] > best[0] + 1e-10:
                best, node["column"] = found, name
    if best is None:
        return node
    name, gap = node["column"], best[1]
    node["cut"] = gap and shortest_between(*map(float, gap))
    node["shares"], node["children"] = shares(name, gap, (rows, *above)), {}
    for branch, share in sorted(node["shares"].items()):
        own = [
            (row, weight * share if row[name] is None else weight)
            for row, weight in rows
            if row[name] is None or branch_of(node, row) == branch
        ]
        node["children"][branch] = grow(own, criterion, (rows, *above), used + (name,) * (not gap))
    return node


def shares(name, gap, lineage):
    """Of the known values here, or at the nearest ancestor that has three."""
    for rows in lineage:
        weights = Counter()
        for row, weight in rows:
            value = row[name]
            if value is not None and gap and gap[0] < value < gap[1]:
                weights.update({False: weight / 2, True: weight / 2})
            elif value is not None:
                weights[value > gap[0] if gap else value] += weight
        if weights.total() >= 3 - 1e-9:
            break
    return {branch: weight / weights.total() for branch, weight in weights.items()}


def branch_of(node, row):
    value = row[node["column"]]
    return value if node["cut"] is None else value > node["cut"]


def walk(node):
    """The nodes that have rows, in reading order."""
    if any(node["counts"]):
        yield node
    for child in node["children"].values() if node["column"] else ():
        yield from walk(child)


def endings(node, row, part=1.0):
    """The class counts of each leaf that a part of the row reaches, None if unknown."""
    if node is None or not node["column"]:
        yield node["counts"] if node and any(node["counts"]) else None, part
    elif row[node["column"]] is not None:
        yield from endings(node["children"].get(branch_of(node, row)), row, part)
    else:
        for branch, share in node["shares"].items():
            yield from endings(node["children"][branch], row, part * share)


def probabilities(tree, row):
    found = [(counts or [1, 1, 1], part) for counts, part in endings(tree, row)]
    return [sum(part * counts[c] / sum(counts) for counts, part in found) for c in range(3)]


def majority(counts):
    return next(c for c, n in zip(CLASSES, counts, strict=True) if n >= max(counts) - 1e-9)


def right(tree, rows):
    return sum(
        part
        for row in rows
        for counts, part in endings(tree, row)
        if counts and majority(counts) == row["y"]
    )


def prune(tree, rows):
    """Try every inner node as a leaf, take the best, and repeat until all do harm."""
    while True:
        best, now = None, right(tree, rows)
        for node in [node for node in walk(tree) if node["column"]]:
            column, node["column"] = node["column"], None
            then, node["column"] = right(tree, rows), column
            if then >= now - 1e-9 and (best is None or then > best[0] + 1e-9):
                best = then, node
        if best is None:
            return tree
        best[1]["column"] = None
